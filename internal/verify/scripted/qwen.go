package scripted

import "fmt"

func setupQwen(url, _ string) (map[string]string, []string) {
	model := func(id string) string {
		return fill(`{"id":$,"baseUrl":$,"envKey":"OPENAI_API_KEY","generationConfig":{"modalities":{"image":true}}}`, id, url+"/v1")
	}
	config := `{"$version":4,"security":{"auth":{"selectedType":"openai"}},"model":{"name":"one"},"tools":{"todoWrite":{"enabled":true}},
"modelProviders":{"openai":[` + model("one") + "," + model("two") + `]}}`
	return map[string]string{".qwen/settings.json": config}, []string{"OPENAI_API_KEY=dummy", "QWEN_USAGE_STATISTICS_ENABLED=0"}
}

func qwenCalls(s Step) []call {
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
		return append(qwenCalls(Read(s.path)),
			tool("edit", fill(`{"file_path":$,"old_string":$,"new_string":$}`, s.path, s.old, s.text)))
	case todo:
		return []call{tool("todo_write", fill(`{"todos":[{"id":"1","content":$,"status":"in_progress"}]}`, s.text))}
	case callMCP:
		return []call{tool("mcp__"+s.server+"__"+s.tool, s.text)}
	case ask:
		return []call{tool("ask_user_question", questionsJSON(s.questions, func(_ int, q Question) string {
			return fmt.Sprintf(`"header":"Choice","multiSelect":%t`, q.Several)
		}))}
	}
	return nil
}
