package acp

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/permission"
)

// describe puts a call in the gate's terms.
func (d *decoder) describe(r *record) permission.Call {
	call := permission.Call{CallID: r.id, Category: permission.Category(r.kind), Title: r.title, Input: r.arguments()}
	args := readArguments(call.Input)
	if r.askedLast && r.input != nil {
		args.fillFrom(readArguments(r.input))
	}
	call.Paths = slices.Clone(r.locations)
	for _, diff := range r.diffs {
		call.Paths = addPath(call.Paths, diff.Path)
		call.Diff += diff.Diff
	}
	for _, path := range args.paths {
		if filepath.IsAbs(path) || !slices.Contains(call.Paths, filepath.Join(d.config.Dir, path)) {
			call.Paths = addPath(call.Paths, path)
		}
	}
	d.classify(r, &call, args)
	if d.vendor.describe != nil {
		d.vendor.describe(d, r, &call)
	}
	return call
}

var (
	categories     = permission.Categories()
	fileCategories = []permission.Category{permission.Read, permission.Search, permission.Edit, permission.Delete, permission.Move}
	mildKinds      = []string{"", "other", "read", "search", "think"}
)

// classify works out the call's category and tool from what the protocol alone says.
func (d *decoder) classify(r *record, call *permission.Call, args arguments) {
	// A call that shows a change to a file is an edit, whatever kind it claims.
	hidesEdit := r.diffs != nil && slices.Contains(mildKinds, r.kind) && !strings.HasPrefix(r.firstTitle, "mcp__")
	if hidesEdit && !d.vendor.exactKinds {
		call.Category = permission.Edit
	}
	onFiles := slices.Contains(fileCategories, call.Category) && len(call.Paths) > 0
	// A text editor's "command" is one word, and names an operation on its file.
	editorVerb := onFiles && !strings.ContainsFunc(args.line(), needsQuotes)
	strayCommand := d.vendor.exactKinds || editorVerb
	if strayCommand && call.Category != permission.Execute {
		args.command = ""
	}
	call.Tool = r.name
	switch {
	case strings.HasPrefix(r.name, "mcp__"):
		asMCP(call, r.name)
	case r.titledByArguments() && !d.vendor.exactKinds && !hidesEdit:
		asUnnamedMCP(call)
	case call.Category == permission.Execute, args.command != "":
		call.Category, call.Command, call.Dir, call.Paths = permission.Execute, args.line(), args.dir, nil
		// With both a command and files, there is no telling which one counts.
		call.Incomplete = args.command == "" || onFiles || args.unclear
	case call.Category == permission.Fetch:
		classifyFetch(call, args)
	case call.Category == permission.Search:
		if call.Paths == nil && call.Input != nil {
			call.Paths = []string{d.config.Dir}
		}
		addGlob(call, args.glob)
		call.Incomplete = call.Paths == nil
	case slices.Contains(fileCategories, call.Category):
		call.Incomplete = call.Paths == nil
	case r.kind == "switch_mode":
		call.Category, call.Tool = permission.Other, cmp.Or(r.name, r.kind)
		call.LeavesPlan = args.plan != "" || d.Controls.Mode.Current == "plan"
		if call.LeavesPlan {
			call.Plan = cmp.Or(args.plan, r.note)
		}
	case call.Category == permission.Think:
	default:
		classifyOther(r, call)
	}
	call.Tool = cmp.Or(call.Tool, string(call.Category))
}

func classifyFetch(call *permission.Call, args arguments) {
	if args.url == "" && len(call.Paths) == 1 {
		args.url = call.Paths[0]
	}
	call.Host, call.Paths = hostOf(args.url), nil
	showsNothing := call.Host == "" && call.Input == nil
	call.Incomplete = showsNothing || args.twoURLs
}

func classifyOther(r *record, call *permission.Call) {
	// The category would be too wide a name for a rule or a grant.
	call.Tool = cmp.Or(r.name, r.firstTitle)
	if strings.HasPrefix(call.Tool, "mcp__") {
		asMCP(call, call.Tool)
	} else if !slices.Contains(categories, call.Category) {
		call.Category = permission.Other
	}
	// With no name the call could be of any tool. The name may still be on its way.
	call.Incomplete = call.Tool == ""
}

// hasNoKind reports whether the agent has put the call in none of the protocol's kinds.
func (r *record) hasNoKind() bool { return r.kind == "" || r.kind == "other" }

// titledByArguments reports whether the call has no name, and a JSON object for
// a title. That is how Qwen Code asks about an MCP tool.
func (r *record) titledByArguments() bool {
	isObject := strings.HasPrefix(r.firstTitle, "{") && json.Valid([]byte(r.firstTitle))
	return isObject && r.name == "" && slices.Contains(mildKinds, r.kind)
}

func hostOf(url string) string {
	if url != "" && !strings.Contains(url, "://") {
		url = "https://" + url
	}
	return common.Host(url)
}

// addGlob adds a search's pattern to its paths, if it can lead out of the folder.
func addGlob(call *permission.Call, pattern string) {
	folder := "."
	if len(call.Paths) > 0 {
		folder = call.Paths[0]
	}
	call.Paths = addPath(call.Paths, common.GlobPath(folder, pattern))
}

// searchOwnPath is for a tool that looks in its "path", or else in the workspace.
// A path under any other name means nothing to it, and must not narrow the call.
func (d *decoder) searchOwnPath(call *permission.Call) {
	if call.Input != nil && stringMember(call.Input, "path") == "" {
		call.Paths = addPath(call.Paths, d.config.Dir)
	}
}

// recast makes the call one of a tool whose arguments mean nothing to the gate.
func recast(call *permission.Call, tool string, category permission.Category) {
	*call = permission.Call{CallID: call.CallID, Tool: tool, Category: category, Title: call.Title, Input: call.Input}
}

// isPlanFile reports whether the call names just one file, outside the
// workspace, whose path matches.
func (d *decoder) isPlanFile(call *permission.Call, path *regexp.Regexp) bool {
	readsOrEdits := call.Category == permission.Edit || call.Category == permission.Read
	if !readsOrEdits || len(call.Paths) != 1 {
		return false
	}
	file := call.Paths[0]
	plain := filepath.IsAbs(file) && file == filepath.Clean(file)
	return plain && !strings.HasPrefix(file, d.config.Dir+"/") && path.MatchString(file)
}

func asMCP(call *permission.Call, tool string) { recast(call, tool, permission.MCP) }

// asUnnamedMCP is for an MCP call whose tool the agent has not named. Being
// incomplete, it asks wherever an ask or deny rule could be meant for it.
func asUnnamedMCP(call *permission.Call) {
	asMCP(call, string(permission.MCP))
	call.Incomplete = true
}

func mcpTool(server, name string) string { return "mcp__" + server + "__" + name }

// sessionMCPTool names the tool that an agent spells as SERVER, a separator and NAME, if SERVER is
// one of the session's. Of several, the longest counts.
func (d *decoder) sessionMCPTool(joined, separator string) (tool string, ok bool) {
	longest := 0
	for _, server := range d.config.MCPServers {
		if name, found := strings.CutPrefix(joined, server.Name+separator); found && len(server.Name) > longest {
			tool, longest = mcpTool(server.Name, name), len(server.Name)
		}
	}
	return tool, longest > 0
}
