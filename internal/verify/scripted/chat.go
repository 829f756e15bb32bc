package scripted

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// parseChat reads a call of the chat completions API, which most of the ACP agents speak.
func parseChat(path string, body []byte) (Request, bool) {
	var in struct {
		Model    string
		Stream   bool
		Effort   string `json:"reasoning_effort"`
		Tools    []struct{ Function struct{ Name string } }
		Messages []struct {
			Role    string
			Content json.RawMessage
		}
	}
	if !strings.HasSuffix(path, "/chat/completions") || json.Unmarshal(body, &in) != nil {
		return Request{}, false
	}
	r := Request{Model: in.Model, Effort: in.Effort, stream: in.Stream}
	for _, t := range in.Tools {
		r.tools = append(r.tools, t.Function.Name)
	}
	for _, message := range in.Messages {
		if message.Role == "assistant" {
			break
		}
		r.task += string(message.Content)
	}
	if len(in.Tools) < 2 { // a call for a title offers one tool at most
		r.sideAnswer = "A title"
	}
	return r, true
}

func respondChat(w http.ResponseWriter, r Request, answer reply) {
	head := fill(`{"id":$,"created":1,"model":$,`, "chat-"+answer.id, r.Model)
	usage := fmt.Sprintf(`"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d}}`,
		InputTokens, OutputTokens, InputTokens+OutputTokens)
	finish, whole := "stop", fill(`"content":$`, answer.text)
	var deltas []string
	if answer.thought != "" {
		deltas = append(deltas, fill(`"reasoning_content":$`, answer.thought))
	}
	if c := answer.call; c.name != "" {
		finish = "tool_calls"
		whole = fill(`"tool_calls":[{"index":0,"type":"function","id":$,"function":{"name":$,"arguments":$}}]`, "call_"+answer.id, c.name, c.input)
		deltas = append(deltas, whole)
	} else {
		for _, word := range words(answer.text) {
			deltas = append(deltas, fill(`"content":$`, word))
		}
	}
	if answer.ending == censor {
		finish = "content_filter"
	}
	end := fill(`"finish_reason":$}],`, finish) + usage
	if !r.stream {
		sendJSON(w, http.StatusOK, head+`"object":"chat.completion","choices":[{"index":0,"message":{"role":"assistant",`+whole+"},"+end)
		return
	}
	chunk := head + `"object":"chat.completion.chunk","choices":[{"index":0,"delta":{`
	for _, delta := range deltas {
		sendData(w, chunk+`"role":"assistant",`+delta+`},"finish_reason":null}]}`)
	}
	if answer.ending == breakOff {
		sendData(w, `{"error":{"type":"server_error","code":"server_error","message":"Overloaded"}}`)
		return
	}
	sendData(w, chunk+"},"+end)
	sendData(w, "[DONE]")
}
