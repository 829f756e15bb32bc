package acp

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/permission"
)

// arguments are those of a call that matter to the gate, under any of the names
// that agents give them.
type arguments struct {
	command, dir, url, glob, plan string
	paths                         []string
}

func readArguments(input []byte) (a arguments) {
	for name, value := range members(input) {
		switch string(name) {
		case "command":
			a.command = commandLine(value)
		case "cmd", "CommandLine":
			a.command = cmp.Or(a.command, commandLine(value))
		case "cwd", "workdir", "Cwd", "working_directory":
			a.dir = stringOf(value)
		case "url":
			a.url = stringOf(value)
		case "Url", "uri":
			a.url = cmp.Or(a.url, stringOf(value))
		case "glob", "glob_pattern", "include":
			a.glob = stringOf(value)
		case "plan":
			a.plan = stringOf(value)
		case "path", "Path", "filePath", "filepath", "file_path", "absolute_path", "target_file", "target_directory",
			"dir_path", "source", "destination", "old_path", "new_path", "oldPath", "newPath":
			a.paths = addPath(a.paths, stringOf(value))
		case "paths":
			for _, path := range parse[[]string](value) {
				a.paths = addPath(a.paths, path)
			}
		}
	}
	return a
}

// commandLine reads a command that is a line, or a list of words.
func commandLine(value []byte) string {
	if len(value) == 0 || value[0] != '[' {
		return stringOf(value)
	}
	words := parse[[]string](value)
	for i, word := range words {
		if word == "" || strings.ContainsFunc(word, needsQuotes) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

func needsQuotes(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("-_./:@%+,", r)
}

func addPath(paths []string, path string) []string {
	if path == "" || slices.Contains(paths, path) {
		return paths
	}
	return append(paths, path)
}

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

// fillFrom adds what a request left out and an earlier update had.
func (a *arguments) fillFrom(b arguments) {
	a.command, a.dir, a.url = cmp.Or(a.command, b.command), cmp.Or(a.dir, b.dir), cmp.Or(a.url, b.url)
	a.glob, a.plan = cmp.Or(a.glob, b.glob), cmp.Or(a.plan, b.plan)
	for _, path := range b.paths {
		a.paths = addPath(a.paths, path)
	}
}

var (
	categories     = permission.Categories()
	fileCategories = []permission.Category{permission.Read, permission.Search, permission.Edit, permission.Delete, permission.Move}
)

func (d *decoder) classify(r *record, call *permission.Call, args arguments) {
	onFiles := slices.Contains(fileCategories, call.Category) && len(call.Paths) > 0
	// A text editor's "command" is one word, and names an operation on its file.
	if call.Category != permission.Execute && (d.vendor.exactKinds || onFiles && !strings.ContainsFunc(args.command, needsQuotes)) {
		args.command = ""
	}
	call.Tool = r.name
	switch {
	case strings.HasPrefix(r.name, "mcp__"):
		asMCP(call, r.name)
	case call.Category == permission.Execute, args.command != "":
		call.Category, call.Command, call.Dir, call.Paths = permission.Execute, args.command, args.dir, nil
		// With both a command and files, there is no telling which one counts.
		call.Incomplete = args.command == "" || onFiles
	case call.Category == permission.Fetch:
		if args.url == "" && len(call.Paths) == 1 {
			args.url = call.Paths[0]
		}
		call.Host, call.Paths = hostOf(args.url), nil
		call.Incomplete = call.Host == "" && call.Input == nil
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
		if call.LeavesPlan = args.plan != "" || d.Controls.Mode.Current == "plan"; call.LeavesPlan {
			call.Plan = cmp.Or(args.plan, r.note)
		}
	case call.Category == permission.Think:
	default:
		// The category would be too wide a name for a rule or a grant.
		call.Tool = cmp.Or(r.name, r.firstTitle)
		if strings.HasPrefix(call.Tool, "mcp__") {
			asMCP(call, call.Tool)
		} else if !slices.Contains(categories, call.Category) {
			call.Category = permission.Other
		}
	}
	call.Tool = cmp.Or(call.Tool, string(call.Category))
}

func hostOf(url string) string {
	if url != "" && !strings.Contains(url, "://") {
		url = "https://" + url
	}
	return common.Host(url)
}

// addGlob adds a search's pattern to its paths, if it can lead out of the folder.
func addGlob(call *permission.Call, pattern string) {
	switch {
	case filepath.IsAbs(pattern), strings.HasPrefix(pattern, "~"):
		call.Paths = addPath(call.Paths, pattern)
	case strings.Contains(pattern, "..") && len(call.Paths) > 0:
		call.Paths = addPath(call.Paths, call.Paths[0]+"/"+pattern)
	}
}

// recast makes the call one of a tool whose arguments mean nothing to the gate.
func recast(call *permission.Call, tool string, category permission.Category) {
	*call = permission.Call{CallID: call.CallID, Tool: tool, Category: category, Title: call.Title, Input: call.Input}
}

// isPlanFile reports whether the call names just one file, outside the
// workspace, whose path matches.
func (d *decoder) isPlanFile(call *permission.Call, path *regexp.Regexp) bool {
	if len(call.Paths) != 1 || call.Category != permission.Edit && call.Category != permission.Read {
		return false
	}
	file := call.Paths[0]
	return filepath.IsAbs(file) && file == filepath.Clean(file) && !strings.HasPrefix(file, d.config.Dir+"/") && path.MatchString(file)
}

func asMCP(call *permission.Call, tool string) { recast(call, tool, permission.MCP) }

func mcpTool(server, name string) string { return "mcp__" + server + "__" + name }

// sessionMCPTool names the tool that an agent spells SERVER_NAME, if SERVER is
// one of the session's. Of several, the longest counts.
func (d *decoder) sessionMCPTool(joined string) (tool string, ok bool) {
	longest := 0
	for _, server := range d.config.MCPServers {
		if name, found := strings.CutPrefix(joined, server.Name+"_"); found && len(server.Name) > longest {
			tool, longest = mcpTool(server.Name, name), len(server.Name)
		}
	}
	return tool, longest > 0
}
