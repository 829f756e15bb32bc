package scripted

import "fmt"

func setupGrok(url, _ string) (map[string]string, []string) {
	config := "[models]\ndefault = \"one\"\nsession_summary = \"one\"\n"
	for _, name := range []string{"one", "two"} {
		config += fmt.Sprintf(`
[model.%s]
model = %[1]q
name = %[1]q
base_url = %q
api_key = "dummy"
api_backend = "chat_completions"
context_window = 200000
supports_reasoning_effort = true
`, name, url+"/v1")
	}
	return map[string]string{".grok/config.toml": config}, []string{
		"XAI_API_KEY=dummy",
		"GROK_XAI_API_BASE_URL=" + url + "/v1",
		"GROK_CLI_CHAT_PROXY_BASE_URL=" + url + "/v1",
		"GROK_DISABLE_AUTOUPDATER=1",
		"GROK_TELEMETRY_ENABLED=0",
		// These side calls carry the whole conversation and its tools, so they would take steps.
		"GROK_TURN_SUMMARY=0",
		"GROK_TITLE_REFRESH=0",
		"GROK_SESSION_RECAP=0",
		"GROK_PROMPT_SUGGESTIONS=0",
	}
}

func grokCalls(s Step) []call {
	switch s.action {
	case run:
		return []call{tool("run_terminal_command", fill(`{"command":$,"description":"Run a command"}`, s.text))}
	case serve:
		return []call{tool("run_terminal_command", fill(`{"command":$,"description":"Serve","background":true}`, s.text))}
	case read:
		return []call{tool("read_file", fill(`{"target_file":$}`, s.path))}
	case write:
		return []call{tool("write", fill(`{"file_path":$,"content":$}`, s.path, s.text))}
	case edit:
		return append(grokCalls(Read(s.path)),
			tool("search_replace", fill(`{"file_path":$,"old_string":$,"new_string":$}`, s.path, s.old, s.text)))
	case todo:
		return []call{tool("todo_write", fill(`{"merge":false,"todos":[{"id":"1","content":$,"status":"in_progress"}]}`, s.text))}
	case callMCP:
		return []call{tool("use_tool", fill(`{"tool_name":$,"tool_input":`, s.server+"__"+s.tool)+s.text+"}")}
	case ask:
		return []call{tool("ask_user_question", questionsJSON(s.questions, func(_ int, q Question) string {
			return fmt.Sprintf(`"multi_select":%t`, q.Several)
		}))}
	case enterPlan:
		return []call{tool("enter_plan_mode", "{}")}
	case leavePlan:
		writePlan := func(r Request) toolCall {
			return grokCalls(Write(r.lastMatch(`(/\S+/sessions/\S+/plan\.md)`), s.text))[0](r)
		}
		return []call{writePlan, tool("exit_plan_mode", "{}")}
	case delegate:
		return []call{tool("spawn_subagent", fill(`{"description":"Help","prompt":$,`, s.text)+fmt.Sprintf(`"background":%t}`, s.detached))}
	}
	return nil
}
