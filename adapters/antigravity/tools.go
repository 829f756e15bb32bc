package antigravity

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/permission"
)

// categories has the tools' names from before version 1.5 and since, and the
// names of the actions in a denial.
var categories = map[string]permission.Category{
	"run_command": permission.Execute, "command": permission.Execute,
	"view_file": permission.Read, "read_file": permission.Read,
	"write_to_file": permission.Edit, "write_file": permission.Edit,
	"replace_file_content": permission.Edit, "edit_file": permission.Edit,
	"multi_replace_file_content": permission.Edit, "sed_file": permission.Edit, "notebook_edit": permission.Edit,
	"list_dir": permission.Search, "grep_search": permission.Search, "find_by_name": permission.Search,
	"send_command_input": permission.Execute,
	"read_url_content":   permission.Fetch, "read_url": permission.Fetch, "search_web": permission.Fetch,
	"call_mcp_tool": permission.MCP, "mcp": permission.MCP,
	"ask_question": permission.Think,
}

func categoryOf(name string) permission.Category {
	if strings.HasPrefix(name, "mcp_") {
		return permission.MCP
	}
	return cmp.Or(categories[name], permission.Other)
}

// coveredBy reports whether a denial of that category can be about the call. Antigravity
// has no action for searching, which needs leave to read.
func (c *call) coveredBy(denied permission.Category) bool {
	searchNeedsRead := c.Category == permission.Search && denied == permission.Read
	return c.Category == denied || searchNeedsRead
}

// stepID names a message or a call. Steps are counted across turns and resumes.
func stepID(index int) string { return "step-" + strconv.Itoa(index) }

func describe(s step) permission.Call {
	var in struct {
		CommandLine, Cwd                           string
		Path, AbsolutePath, TargetFile             string
		DirectoryPath, SearchPath, SearchDirectory string
		URL                                        string
		ServerName, ToolName                       string
		Arguments                                  json.RawMessage
	}
	_ = json.Unmarshal(s.Tool.Parameters, &in) // the call is reported with what is known
	name := cmp.Or(s.ToolName, s.Tool.Name)
	c := permission.Call{CallID: stepID(s.Index), Tool: name, Category: categoryOf(name), Title: name, Input: s.Tool.Parameters}
	path := cmp.Or(in.Path, in.AbsolutePath, in.TargetFile, in.DirectoryPath, in.SearchPath, in.SearchDirectory)
	if path != "" && c.Category != permission.MCP {
		c.Title, c.Paths = name+" "+path, []string{path}
	}
	switch {
	case c.Category == permission.Execute:
		c.Title, c.Command, c.Dir = cmp.Or(in.CommandLine, name), in.CommandLine, in.Cwd
	case c.Category == permission.Fetch:
		c.Host = common.Host(in.URL)
	case name == "call_mcp_tool":
		c.Tool, c.Input = "mcp__"+in.ServerName+"__"+in.ToolName, in.Arguments
		c.Title = c.Tool
	}
	return c
}
