package scripted

func setupCopilot(url, _ string) (map[string]string, []string) {
	return map[string]string{}, []string{
		"COPILOT_PROVIDER_BASE_URL=" + url + "/v1",
		"COPILOT_PROVIDER_API_KEY=dummy",
		"COPILOT_MODEL=one",
		"COPILOT_OFFLINE=true",
	}
}

func copilotCalls(s Step) []call {
	switch s.action {
	case run:
		return []call{tool("bash", fill(`{"command":$,"description":"Run a command"}`, s.text))}
	case serve:
		return []call{tool("bash", fill(`{"command":$,"description":"Serve","mode":"async"}`, s.text))}
	case read:
		return []call{tool("view", fill(`{"path":$}`, s.path))}
	case write:
		return []call{tool("create", fill(`{"path":$,"file_text":$}`, s.path, s.text))}
	case edit:
		return []call{tool("edit", fill(`{"path":$,"old_str":$,"new_str":$}`, s.path, s.old, s.text))}
	case callMCP:
		return []call{tool(s.server+"-"+s.tool, s.text)}
	}
	return nil
}
