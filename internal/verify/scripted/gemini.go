package scripted

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strings"
)

func setupGemini(url, _ string) (map[string]string, []string) {
	const settings = `{"security":{"auth":{"selectedType":"gemini-api-key"}},"privacy":{"usageStatisticsEnabled":false},
"general":{"enableAutoUpdate":false,"enableAutoUpdateNotification":false}}`
	return map[string]string{".gemini/settings.json": settings}, []string{"GEMINI_API_KEY=dummy", "GOOGLE_GEMINI_BASE_URL=" + url}
}

func geminiCalls(s Step) []call {
	switch s.action {
	case run:
		return []call{tool("run_shell_command", fill(`{"command":$}`, s.text))}
	case serve:
		return []call{tool("run_shell_command", fill(`{"command":$,"is_background":true}`, s.text))}
	case read:
		return []call{tool("read_file", fill(`{"file_path":$}`, s.path))}
	case write:
		return []call{tool("write_file", fill(`{"file_path":$,"content":$}`, s.path, s.text))}
	case edit:
		return []call{tool("replace", fill(`{"file_path":$,"instruction":"Change it","old_string":$,"new_string":$}`, s.path, s.old, s.text))}
	case callMCP:
		return []call{tool("mcp_"+s.server+"_"+s.tool, s.text)}
	case enterPlan:
		return []call{tool("enter_plan_mode", "{}")}
	case leavePlan:
		return append(geminiCalls(Write("plan.md", s.text)), tool("exit_plan_mode", `{"plan_filename":"plan.md"}`))
	case delegate:
		return []call{tool("invoke_agent", fill(`{"agent_name":"generalist","prompt":$}`, s.text))}
	}
	return nil
}

func parseGemini(urlPath string, body []byte) (Request, bool) {
	var in struct {
		Contents         []json.RawMessage
		Tools            []struct{ FunctionDeclarations []struct{} }
		GenerationConfig struct{ ResponseJSONSchema, ResponseSchema *schema }
	}
	model, method, _ := strings.Cut(path.Base(urlPath), ":")
	if !strings.HasSuffix(method, "enerateContent") || json.Unmarshal(body, &in) != nil || len(in.Contents) == 0 {
		return Request{}, false
	}
	r := Request{Model: model, stream: method == "streamGenerateContent", task: string(in.Contents[0])}
	if len(in.Tools) == 0 || len(in.Tools[0].FunctionDeclarations) == 0 {
		r.sideAnswer = "A summary"
		if wanted := cmp.Or(in.GenerationConfig.ResponseJSONSchema, in.GenerationConfig.ResponseSchema); wanted != nil {
			r.sideAnswer = wanted.example()
		}
	}
	return r, true
}

// schema is the shape in which a side call, such as the choice of a model, wants its answer.
type schema struct {
	Type       string
	Enum       []json.RawMessage
	Properties map[string]schema
}

func (s schema) example() string {
	if len(s.Enum) > 0 {
		return string(s.Enum[0])
	}
	switch strings.ToLower(s.Type) {
	case "object":
		var fields []string
		for name, property := range s.Properties {
			fields = append(fields, fill("$:", name)+property.example())
		}
		return "{" + strings.Join(fields, ",") + "}"
	case "integer":
		return "1"
	case "number":
		return "0"
	case "boolean":
		return "false"
	case "array":
		return "[]"
	}
	return `"scripted"`
}

var geminiFinishes = map[action]string{silence: "MALFORMED_FUNCTION_CALL", censor: "SAFETY"}

func respondGemini(w http.ResponseWriter, r Request, answer reply) {
	part := fill(`{"text":$}`, answer.text)
	if c := answer.call; c.name != "" {
		part = fill(`{"functionCall":{"id":$,"name":$,"args":`, "call_"+answer.id, c.name) + c.input + "}}"
	}
	const candidate = `{"candidates":[{"index":0,"content":{"role":"model","parts":[`
	if answer.ending == breakOff {
		sendData(w, candidate+part+"]}}]}")
		return
	}
	finish := cmp.Or(geminiFinishes[answer.ending], "STOP")
	whole := candidate + part + fmt.Sprintf(`]},"finishReason":%q}],`+
		`"usageMetadata":{"promptTokenCount":%d,"candidatesTokenCount":%d,"totalTokenCount":%d}}`,
		finish, InputTokens, OutputTokens, InputTokens+OutputTokens)
	if !r.stream {
		sendJSON(w, http.StatusOK, whole)
		return
	}
	if answer.thought != "" {
		sendData(w, candidate+fill(`{"thought":true,"text":$}]}}]}`, answer.thought))
	}
	sendData(w, whole)
}
