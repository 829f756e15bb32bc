package codex

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/internal/lazy"
	"github.com/supermux-go/supermux/permission"
)

// The tools' names, as the hook has them.
const (
	toolShell = "Bash"
	toolPatch = "apply_patch"
	toolImage = "view_image"
	mcpPrefix = "mcp__"

	maxTitle = 120
)

// innerTools act only inside Codex, or make a request of their own. The hook
// writes a tool's namespace straight before its name.
var innerTools = lazy.Regexp(`^(?:update_plan|request_user_input(?:_async)?|request_permissions|tool_search|wait|` +
	`(?:get|create|update)_goal|clock(?:__)?(?:sleep|curr_time)|list_mcp_resource(?:s|_templates)|` +
	`(collaboration|multi_agent_v1)?((?:spawn|wait|close|resume|interrupt)_agent|list_agents|send_input|send_message|followup_task))$`)

func (d *decoder) hookCall(in hookInput) permission.Call {
	// A struct would take the model's "Path" for "path", which Codex does not.
	args := read[map[string]json.RawMessage](in.Input)
	command, path := read[*string](args["command"]), read[string](args["path"])
	described := permission.Call{CallID: in.CallID, Tool: in.Tool, Category: permission.Other, Title: in.Tool, Input: in.Input}
	switch inner := innerTools().FindStringSubmatch(in.Tool); {
	case in.Tool == toolShell && command != nil:
		if patch, dir, ok := patchInShell(*command); ok {
			return patchCall(in.CallID, resolve(in.Cwd, dir), patch)
		}
		return commandCall(in.CallID, in.Cwd, *command)
	case in.Tool == toolShell:
		described.Category, described.Incomplete = permission.Execute, true
	case in.Tool == toolPatch && command != nil:
		return patchCall(in.CallID, in.Cwd, *command)
	case in.Tool == toolPatch:
		described.Category, described.Incomplete = permission.Edit, true
	case in.Tool == toolImage && path != "":
		return imageCall(in.CallID, resolve(in.Cwd, path))
	case strings.HasPrefix(in.Tool, mcpPrefix):
		described.Category, described.Tool = permission.MCP, d.withServerName(in.Tool)
		described.Title = described.Tool
	case inner != nil:
		described.Category, described.Tool = permission.Think, strings.TrimPrefix(in.Tool, inner[1])
		described.Title = described.Tool
	}
	return described
}

var notWord = lazy.Regexp(`\W`)

// withServerName restores the server's name, whose punctuation the hook has as "_".
func (d *decoder) withServerName(tool string) string {
	var names []string
	for _, server := range d.Servers {
		if name, ok := strings.CutPrefix(tool, mcpPrefix+notWord().ReplaceAllString(server, "_")+"__"); ok {
			names = append(names, mcpPrefix+server+"__"+name)
		}
	}
	if len(names) != 1 {
		return tool
	}
	return names[0]
}

// itemCall describes an item, and reports whether it is a call at all.
func itemCall(it item) (permission.Call, bool) {
	described := permission.Call{CallID: it.ID, Tool: it.Tool, Category: permission.Other, Input: it.Arguments}
	switch it.Type {
	case "commandExecution":
		return commandCall(it.ID, it.Cwd, unwrapShell(it.Command)), true
	case "fileChange":
		return changesCall(it.ID, it.Changes), true
	case "imageView":
		return imageCall(it.ID, it.Path), true
	case "mcpToolCall":
		described.Category, described.Tool = permission.MCP, mcpPrefix+it.Server+"__"+it.Tool
	case "collabAgentToolCall":
		described.Category = permission.Think
	case "webSearch":
		return permission.Call{
			CallID: it.ID, Tool: "web_search", Category: permission.Fetch, Title: firstLine(it.Query), Host: common.Host(it.Action.URL),
		}, true
	case "imageGeneration":
		described.Tool = "image_generation"
	case "dynamicToolCall":
	default:
		return permission.Call{}, false
	}
	described.Title = described.Tool
	return described, true
}

func commandCall(id, dir, command string) permission.Call {
	return permission.Call{CallID: id, Tool: toolShell, Category: permission.Execute, Title: firstLine(command), Command: command, Dir: dir}
}

func imageCall(id, path string) permission.Call {
	return permission.Call{CallID: id, Tool: toolImage, Category: permission.Read, Title: "View " + path, Paths: []string{path}}
}

// resolve cleans the path as Codex does, before it looks at any symlink.
func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// firstLine cuts only between words: half a secret would escape the blackout.
func firstLine(text string) string {
	line, _, cut := strings.Cut(strings.TrimSpace(text), "\n")
	if len(line) > maxTitle {
		line, cut = line[:max(0, strings.LastIndexByte(line[:maxTitle], ' '))], true
	}
	if cut {
		return line + " …"
	}
	return line
}

// unwrapShell returns the model's own line from the quoted `/bin/bash -lc LINE`
// that Codex reports. Anything else stays whole.
func unwrapShell(command string) string {
	words, ok := splitQuoted(command)
	if !ok || len(words) != 3 {
		return command
	}
	isShell := filepath.IsAbs(words[0]) && slices.Contains([]string{"sh", "bash", "zsh"}, filepath.Base(words[0]))
	runsLine := words[1] == "-lc" || words[1] == "-c"
	if isShell && runsLine {
		return words[2]
	}
	return command
}

// isEscaped reports whether a backslash escapes c, inside that quote or, for 0, outside any.
func isEscaped(c, quote byte) bool {
	if quote == '"' {
		return strings.IndexByte("\"\\$`", c) >= 0
	}
	return quote == 0
}

// splitQuoted undoes Codex's quoting byte for byte. A shell parser would
// change line endings, and the line would no longer equal the hook's.
func splitQuoted(text string) (words []string, ok bool) {
	var word []byte
	var quote byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text) && isEscaped(text[i+1], quote):
			i++
			word = append(word, text[i])
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		case quote == 0 && c == ' ':
			words, word = append(words, string(word)), nil
		default:
			word = append(word, c)
		}
	}
	return append(words, string(word)), quote == 0
}
