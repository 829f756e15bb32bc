package scripted

import (
	"slices"
	"strings"
)

func setupOpenCode(url, home string) (map[string]string, []string) {
	const model = `{"limit":{"context":200000,"output":8000},"cost":{"input":3,"output":15},"attachment":true,"reasoning":true,
"modalities":{"input":["text","image"],"output":["text"]},
"variants":{"low":{"reasoningEffort":"low"},"high":{"reasoningEffort":"high"}}}`
	config := fill(`{"model":"scripted/one","small_model":"scripted/one","enabled_providers":["scripted"],"snapshot":false,
"provider":{"scripted":{"npm":"@ai-sdk/openai-compatible","options":{"baseURL":$,"apiKey":"dummy"},
"models":{"one":`+model+`,"two":`+model+`}}}}`, url+"/v1")
	return map[string]string{".config/opencode/opencode.json": config}, []string{
		"XDG_CONFIG_HOME=" + home + "/.config",
		"OPENCODE_DISABLE_AUTOUPDATE=1",
		"OPENCODE_DISABLE_MODELS_FETCH=1",
		"OPENCODE_DISABLE_LSP_DOWNLOAD=1",
		"npm_config_offline=true",
	}
}

// openCodeTool takes a call in the words of OpenCode 1, and rewords it if OpenCode 2 is asking.
func openCodeTool(name, input string) call {
	return func(r Request) toolCall {
		c := toolCall{name: name, input: input}
		if !slices.Contains(r.tools, "shell") {
			return c
		}
		if name == "bash" {
			c.name = "shell"
		}
		c.input = strings.Replace(input, `{"filePath":`, `{"path":`, 1)
		return c
	}
}

func openCodeCalls(s Step) []call {
	switch s.action {
	case run:
		return []call{openCodeTool("bash", fill(`{"command":$}`, s.text))}
	case serve:
		return openCodeCalls(Run(s.text + " >/dev/null 2>&1 &"))
	case read:
		return []call{openCodeTool("read", fill(`{"filePath":$}`, s.path))}
	case write:
		return []call{openCodeTool("write", fill(`{"filePath":$,"content":$}`, s.path, s.text))}
	case edit:
		return append(openCodeCalls(Read(s.path)),
			openCodeTool("edit", fill(`{"filePath":$,"oldString":$,"newString":$}`, s.path, s.old, s.text)))
	case todo:
		return []call{tool("todowrite", fill(`{"todos":[{"content":$,"status":"in_progress","priority":"high"}]}`, s.text))}
	case callMCP:
		return []call{tool(s.server+"_"+s.tool, s.text)}
	case delegate:
		return []call{tool("task", fill(`{"description":"Help","subagent_type":"general","prompt":$}`, s.text))}
	}
	return nil
}
