package scripted

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// CodexDirectModel is offered its tools directly. Codex's default model, which the scratch home
// leaves in place, reaches them through JavaScript. The steps work on both.
const CodexDirectModel = "gpt-5.5"

func setupCodex(url, home string) (map[string]string, []string) {
	config := fill(`model_provider = "scripted"
check_for_update_on_startup = false
suppress_unstable_features_warning = true
features = { plugins = false, apps = false }
analytics = { enabled = false }

[model_providers.scripted]
name = "scripted"
base_url = $
env_key = "SCRIPTED_MODEL_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 1
`, url+"/v1")
	return map[string]string{".codex/config.toml": config}, []string{"CODEX_HOME=" + home + "/.codex", "SCRIPTED_MODEL_KEY=dummy"}
}

func codexCalls(s Step) []call {
	switch s.action {
	case run:
		input := fill(`{"cmd":$,"yield_time_ms":30000`, s.text)
		if s.detached {
			input += `,"sandbox_permissions":"require_escalated","justification":"It cannot work in the sandbox."`
		}
		return codexTool(toolCall{name: "exec_command", input: input + "}"})
	case serve:
		return codexTool(toolCall{name: "exec_command", input: fill(`{"cmd":$,"yield_time_ms":250}`, s.text)})
	case read:
		return codexCalls(Run("cat '" + strings.ReplaceAll(s.path, "'", `'\''`) + "'"))
	case write:
		return codexPatch("*** Add File: " + s.path + "\n+" + strings.ReplaceAll(strings.TrimSuffix(s.text, "\n"), "\n", "\n+"))
	case edit:
		return codexPatch("*** Update File: " + s.path + "\n@@\n-" + s.old + "\n+" + s.text)
	case todo:
		return codexTool(toolCall{name: "update_plan", input: fill(`{"plan":[{"step":$,"status":"in_progress"}]}`, s.text)})
	case callMCP:
		return codexTool(toolCall{namespace: "mcp__" + s.server, name: s.tool, input: s.text})
	case ask:
		return []call{tool("request_user_input", questionsJSON(s.questions, func(i int, _ Question) string {
			return fmt.Sprintf(`"header":"Question","id":"question_%d"`, i)
		}))}
	case delegate:
		return codexSubagent(s)
	}
	return nil
}

func codexPatch(hunk string) []call {
	return codexTool(toolCall{name: "apply_patch", input: "*** Begin Patch\n" + hunk + "\n*** End Patch\n", freeform: true})
}

// codexTool makes the call directly or from JavaScript, as the request's model does.
func codexTool(direct toolCall) []call {
	return []call{func(r Request) toolCall {
		if !r.scriptedTools {
			return direct
		}
		name, input := direct.name, direct.input
		if direct.namespace != "" {
			name = direct.namespace + "__" + name
		}
		if direct.freeform {
			input = fill("$", input)
		}
		return toolCall{name: "exec", input: "text(await tools." + name + "(" + input + "));", freeform: true}
	}}
}

func codexSubagent(s Step) []call {
	spawn := func(r Request) toolCall {
		if !r.scriptedTools {
			return toolCall{namespace: "multi_agent_v1", name: "spawn_agent", input: fill(`{"message":$}`, s.text)}
		}
		name := "help_" + strings.ToLower(s.text[len(s.text)-6:])
		return toolCall{namespace: "collaboration", name: "spawn_agent", input: fill(`{"task_name":$,"fork_turns":"none","message":$}`, name, s.text)}
	}
	await := func(r Request) toolCall {
		if !r.scriptedTools {
			input := fill(`{"targets":[$],"timeout_ms":600000}`, r.lastMatch(`"agent_id":"([^"]+)"`))
			return toolCall{namespace: "multi_agent_v1", name: "wait_agent", input: input}
		}
		return toolCall{namespace: "collaboration", name: "wait_agent", input: `{"timeout_ms":600000}`}
	}
	if s.detached {
		return []call{spawn}
	}
	return []call{spawn, await}
}

func parseCodex(path string, body []byte) (Request, bool) {
	var in struct {
		Model     string
		Reasoning struct{ Effort string }
		Tools     []namedTool
		Client    struct {
			Turn     string `json:"x-codex-turn-metadata"`
			Subagent string `json:"x-openai-subagent"`
		} `json:"client_metadata"`
	}
	if !strings.HasSuffix(path, "/responses") || json.Unmarshal(body, &in) != nil {
		return Request{}, false
	}
	r := Request{Model: in.Model, Effort: in.Reasoning.Effort, scriptedTools: !slices.Contains(in.Tools, namedTool{"exec_command"})}
	if in.Client.Subagent != "" {
		r.task = string(body)
	}
	var turn struct {
		Kind string `json:"request_kind"`
	}
	if json.Unmarshal([]byte(in.Client.Turn), &turn) == nil && turn.Kind != "" && turn.Kind != "turn" {
		r.sideAnswer = "ok"
	}
	return r, true
}

func respondCodex(w http.ResponseWriter, _ Request, answer reply) {
	response := fill(`"response":{"id":$`, "resp_"+answer.id)
	sendEvent(w, "response.created", response+"}")
	if answer.ending == censor {
		sendEvent(w, "response.incomplete", response+`,"incomplete_details":{"reason":"content_filter"}}`)
		return
	}
	if answer.thought != "" {
		item := fill(`"item":{"type":"reasoning","id":$,"summary":[`, "rs_"+answer.id)
		sendEvent(w, "response.output_item.added", item+"]}")
		sendEvent(w, "response.reasoning_summary_text.delta", fill(`"item_id":$,"summary_index":0,"delta":$`, "rs_"+answer.id, answer.thought))
		sendEvent(w, "response.output_item.done", item+fill(`{"type":"summary_text","text":$}]}`, answer.thought))
	}
	if c := answer.call; c.name != "" {
		item := fill(`"type":"function_call","arguments":$`, c.input)
		if c.freeform {
			item = fill(`"type":"custom_tool_call","input":$`, c.input)
		}
		if c.namespace != "" {
			item += fill(`,"namespace":$`, c.namespace)
		}
		sendEvent(w, "response.output_item.done", fill(`"item":{"id":$,"call_id":$,"name":$,`, "fc_"+answer.id, "call_"+answer.id, c.name)+item+"}")
	} else {
		item := fill(`"item":{"type":"message","role":"assistant","id":$,"content":[`, "msg_"+answer.id)
		sendEvent(w, "response.output_item.added", item+"]}")
		for _, word := range words(answer.text) {
			sendEvent(w, "response.output_text.delta", fill(`"item_id":$,"delta":$`, "msg_"+answer.id, word))
		}
		if answer.ending == breakOff {
			return
		}
		sendEvent(w, "response.output_item.done", item+fill(`{"type":"output_text","text":$}]}`, answer.text))
	}
	sendEvent(w, "response.completed", response+fmt.Sprintf(`,"usage":{"input_tokens":%d,"output_tokens":%d,"total_tokens":%d}}`,
		InputTokens, OutputTokens, InputTokens+OutputTokens))
}
