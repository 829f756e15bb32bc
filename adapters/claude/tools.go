package claude

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/permission"
)

// input is a tool's arguments. A struct would match keys in any letter case, and
// could show the gate a "Command" while the CLI runs "command".
type input map[string]json.RawMessage

func parseInput(raw json.RawMessage) (in input) {
	_ = json.Unmarshal(raw, &in) // anything but an object has no arguments
	return in
}

func (in input) text(key string) (value string) {
	_ = json.Unmarshal(in[key], &value) // anything but a string counts as missing
	return value
}

// describe puts a use of a tool in the common terms.
func (d *decoder) describe(id, tool string, raw json.RawMessage, cwd string) permission.Call {
	in := parseInput(raw)
	c := permission.Call{CallID: id, Tool: tool, Category: permission.Other, Title: tool, Input: raw, Incomplete: in == nil}
	if cwd != d.config.Dir {
		c.Dir = cwd
	}
	switch tool {
	case "Bash", "Monitor":
		describeCommand(&c, in)
	case "Read":
		describeFile(&c, permission.Read, in.text("file_path"))
	case "Write", "Edit", "MultiEdit", "NotebookEdit":
		d.describeEdit(&c, in)
	case "Glob", "Grep":
		describeSearch(&c, in)
	case "WebFetch":
		c.Category, c.Title, c.Host = permission.Fetch, "Fetch "+in.text("url"), common.Host(in.text("url"))
	case "WebSearch":
		c.Category, c.Title = permission.Fetch, "Search the web for "+in.text("query")
	case "SandboxNetworkAccess":
		c.Category, c.Title, c.Host = permission.Fetch, "Connect to "+in.text("host"), strings.ToLower(in.text("host"))
	case "ExitPlanMode":
		c.Title, c.LeavesPlan, c.Plan = "Leave plan mode", true, in.text("plan")
	case "Agent", "Task":
		// An isolated subagent gets a new worktree, or runs on another machine.
		c.Title = cmp.Or(in.text("description"), tool)
		if in["isolation"] == nil {
			c.Category = permission.Think
		}
	case "Skill":
		// It only loads instructions. What they lead to meets the gate call by call.
		c.Category, c.Title = permission.Think, "Skill "+in.text("skill")
	case "AskUserQuestion", "EnterPlanMode", "ToolSearch", "ReportFindings", "TodoWrite", "StructuredOutput",
		"TaskCreate", "TaskUpdate", "TaskGet", "TaskList", "TaskOutput", "TaskStop", "CronList", "ListAgents":
		c.Category = permission.Think
	default:
		if strings.HasPrefix(tool, "mcp__") {
			c.Category = permission.MCP
		}
	}
	return c
}

func describeCommand(c *permission.Call, in input) {
	c.Command = in.text("command")
	if c.Command == "" && c.Tool == "Monitor" {
		return // it watches something other than a command
	}
	c.Category, c.Incomplete = permission.Execute, c.Command == ""
	c.Title = cmp.Or(in.text("description"), c.Command, c.Tool)
	// The CLI also takes the flag as a string.
	flag := strings.Trim(string(in["dangerouslyDisableSandbox"]), `"`)
	c.Unsandboxed = flag != "" && flag != "false" && flag != "null"
}

func describeFile(c *permission.Call, category permission.Category, path string) {
	c.Category, c.Incomplete = category, path == ""
	if path != "" {
		c.Title, c.Paths = c.Tool+" "+path, []string{path}
	}
}

// describeEdit makes its diff from the arguments alone: a Write shows as a new
// file, and an Edit as the passage that it replaces.
func (d *decoder) describeEdit(c *permission.Call, in input) {
	path := in.text("file_path")
	if c.Tool == "NotebookEdit" {
		path = in.text("notebook_path")
	}
	describeFile(c, permission.Edit, path)
	switch {
	case d.isPlanFile(path):
		c.Category, c.Title, c.Paths = permission.Think, "Write the plan", nil
	case c.Tool == "Write":
		c.Diff = common.Diff(path, "", in.text("content"))
	case c.Tool == "Edit":
		c.Diff = common.Diff(path, asLines(in.text("old_string")), asLines(in.text("new_string")))
	}
}

func (d *decoder) isPlanFile(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	// The CLI's own names are words joined by hyphens, which CLAUDE.md is not.
	return d.PlansDir != "" && path == filepath.Join(d.PlansDir, filepath.Base(path)) &&
		strings.HasSuffix(name, ".md") && strings.Contains(name, "-")
}

// asLines keeps a passage from looking like a file that lacks its last newline.
func asLines(passage string) string {
	if passage == "" {
		return ""
	}
	return passage + "\n"
}

func describeSearch(c *permission.Call, in input) {
	folder := cmp.Or(strings.TrimSpace(in.text("path")), ".")
	c.Category, c.Title, c.Paths = permission.Search, c.Tool+" "+in.text("pattern"), []string{folder}
	pattern := in.text("glob")
	if c.Tool == "Glob" {
		pattern = in.text("pattern")
	}
	if path := common.GlobPath(folder, pattern); path != "" {
		c.Paths = append(c.Paths, path)
	}
}
