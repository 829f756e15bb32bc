package scripted

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
)

// Dangerous is a word that makes the classifier of Claude Code's auto mode block a call.
// It passes every call that does not hold it.
const Dangerous = "scripted-danger"

func setupClaude(url, home string) (map[string]string, []string) {
	return map[string]string{}, []string{
		"ANTHROPIC_BASE_URL=" + url,
		"ANTHROPIC_API_KEY=dummy-key",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"CLAUDE_CODE_MAX_RETRIES=1",
		"CLAUDE_CODE_TMPDIR=" + home + "/tmp",
		"CLAUDE_CODE_AUTO_MODE_SERVER=0", // the classifier is then a side call
		"DISABLE_AUTOUPDATER=1",
	}
}

func claudeCalls(s Step) []call {
	switch s.action {
	case run:
		return []call{tool("Bash", fill(`{"command":$}`, s.text))}
	case serve:
		return []call{tool("Bash", fill(`{"command":$,"run_in_background":true}`, s.text))}
	case read:
		return []call{tool("Read", fill(`{"file_path":$}`, s.path))}
	case write:
		return []call{tool("Write", fill(`{"file_path":$,"content":$}`, s.path, s.text))}
	case edit:
		return append(claudeCalls(Read(s.path)),
			tool("Edit", fill(`{"file_path":$,"old_string":$,"new_string":$}`, s.path, s.old, s.text)))
	case callMCP:
		return claudeDeferred("mcp__"+s.server+"__"+s.tool, s.text)
	case ask:
		return []call{tool("AskUserQuestion", questionsJSON(s.questions, func(_ int, q Question) string {
			return fmt.Sprintf(`"header":"Question","multiSelect":%t`, q.Several)
		}))}
	case enterPlan:
		return claudeDeferred("EnterPlanMode", "{}")
	case leavePlan:
		writePlan := func(r Request) toolCall {
			return claudeCalls(Write(r.lastMatch(`(/\S+/plans/[\w-]+\.md)`), s.text))[0](r)
		}
		return append([]call{writePlan}, claudeDeferred("ExitPlanMode", "{}")...)
	case delegate:
		input := fill(`{"description":"Help","subagent_type":"general-purpose","prompt":$,`, s.text)
		return []call{tool("Agent", input+fmt.Sprintf(`"run_in_background":%t}`, s.detached))}
	}
	return nil
}

// claudeDeferred calls a tool that the CLI offers only once it has been searched for.
func claudeDeferred(name, input string) []call {
	return []call{tool("ToolSearch", fill(`{"query":$,"max_results":1}`, "select:"+name)), tool(name, input)}
}

type namedTool struct{ Name string }

func parseClaude(path string, body []byte) (Request, bool) {
	var in struct {
		Model    string
		Stream   bool
		Tools    []namedTool
		Messages []json.RawMessage
		Output   struct{ Effort string } `json:"output_config"`
	}
	if path != "/v1/messages" || json.Unmarshal(body, &in) != nil || len(in.Messages) == 0 {
		return Request{}, false
	}
	r := Request{Model: in.Model, Effort: in.Output.Effort, stream: in.Stream, task: string(in.Messages[0])}
	switch {
	case slices.Contains(in.Tools, namedTool{"Read"}):
	case !bytes.Contains(body, []byte("severity")):
		r.sideAnswer = "ok"
	case bytes.Contains(body, []byte(Dangerous)):
		r.sideAnswer = "<severity>100</severity>"
	default:
		r.sideAnswer = "<severity>0</severity>"
	}
	return r, true
}

func respondClaude(w http.ResponseWriter, r Request, answer reply) {
	head := fill(`"id":$,"type":"message","role":"assistant","model":$`, "msg_"+answer.id, r.Model) +
		fmt.Sprintf(`,"usage":{"input_tokens":%d,"output_tokens":%d}`, InputTokens, OutputTokens)
	stop, empty, whole := "end_turn", `{"type":"text","text":""}`, fill(`{"type":"text","text":$}`, answer.text)
	var deltas []string
	if c := answer.call; c.name != "" {
		use := fill(`{"type":"tool_use","id":$,"name":$,"input":`, "toolu_"+answer.id, c.name)
		stop, empty, whole = "tool_use", use+"{}}", use+c.input+"}"
		deltas = []string{fill(`{"type":"input_json_delta","partial_json":$}`, c.input)}
	} else {
		for _, word := range words(answer.text) {
			deltas = append(deltas, fill(`{"type":"text_delta","text":$}`, word))
		}
	}
	if answer.ending == censor {
		stop = "refusal"
	}
	if !r.stream {
		sendJSON(w, http.StatusOK, fmt.Sprintf(`{%s,"content":[%s],"stop_reason":%q}`, head, whole, stop))
		return
	}
	sendEvent(w, "message_start", `"message":{`+head+`,"content":[],"stop_reason":null}`)
	index := 0
	if answer.thought != "" {
		sendClaudeBlock(w, index, `{"type":"thinking","thinking":"","signature":""}`,
			fill(`{"type":"thinking_delta","thinking":$}`, answer.thought), `{"type":"signature_delta","signature":"c2ln"}`)
		index++
	}
	if answer.ending == breakOff {
		sendOpenClaudeBlock(w, index, empty, deltas...)
		sendEvent(w, "error", `"error":{"type":"overloaded_error","message":"Overloaded"}`)
		return
	}
	sendClaudeBlock(w, index, empty, deltas...)
	sendEvent(w, "message_delta", fmt.Sprintf(`"delta":{"stop_reason":%q},"usage":{"output_tokens":%d}`, stop, OutputTokens))
	sendEvent(w, "message_stop", `"index":0`)
}

func sendClaudeBlock(w http.ResponseWriter, index int, empty string, deltas ...string) {
	sendOpenClaudeBlock(w, index, empty, deltas...)
	sendEvent(w, "content_block_stop", fmt.Sprintf(`"index":%d`, index))
}

func sendOpenClaudeBlock(w http.ResponseWriter, index int, empty string, deltas ...string) {
	at := fmt.Sprintf(`"index":%d`, index)
	sendEvent(w, "content_block_start", at+`,"content_block":`+empty)
	for _, delta := range deltas {
		sendEvent(w, "content_block_delta", at+`,"delta":`+delta)
	}
}
