package gate

import (
	"cmp"
	"encoding/json"
	"net"
	"path"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/internal/shell"
	"github.com/supermux-go/supermux/internal/vendors"
	"github.com/supermux-go/supermux/permission"
)

// Place is where a call is made. Its folders are absolute, and need not exist.
type Place struct {
	Workspace string
	// Dir is the agent's working folder, where relative paths start. Empty means Workspace.
	Dir      string
	Home     string
	TempDirs []string
	// Private are the folders and files of supermux's own state and config.
	Private   []string
	Protected permission.Protected
	// Agents are the settings and logins of every known agent, and Working the files of the one that runs.
	Agents  *vendors.Files
	Working WorkingFiles
	// Env is the agent's environment, which may move its home.
	Env []string
	// Roots are the spec's readableRoots, whose symlinks [Decide] cannot resolve for itself.
	Roots []string
	// Confined says that the agent is in supermux's sandbox, and Project is then the main work tree of its repository.
	Confined bool
	Project  string
}

// Facts is what a call would do.
type Facts struct {
	call     permission.Call
	category permission.Category
	// unread says which limit kept the gate from seeing the whole call.
	unread string
	// unknown marks a call whose arguments the agent did not show.
	unknown bool
	script  *shell.Script
	host    string
	paths   []access
	// uses holds the paths of each command, after those that belong to none.
	uses    [][]*access
	hazards []hazard
	// startsOutside marks a command that the agent runs in a folder outside the workspace, which is paths[0].
	startsOutside bool
	// held is set for what a sandbox asks, and confined for any call made in one.
	held     *Held
	confined bool

	// workspace and dir have their symlinks resolved.
	workspace, dir, homeNamed string
	site                      *site
	links                     []link
}

// access is one path that a call touches.
type access struct {
	// real has its symlinks resolved, and named has not.
	real, named string
	op          shell.Op
	// owner indexes the command that speaks for it, or is [shell.Redirection].
	owner int
	tree  bool
	// moved marks the source of a move; created, what a copy or a move makes.
	moved, created bool
	// overwrites marks a file that exists, and that a copy or a move replaces.
	overwrites bool
	// unknown marks a path that holds [shell.Unknown].
	unknown      bool
	inside, temp bool
	// working marks a path that counts as inside because it is one of the agent's [WorkingFiles].
	working bool
	// folder is set for a folder outside the workspace; plausible, if the path's first folder exists.
	folder, plausible bool
	// optionLike marks a file name from a glob that a program would take for an option.
	optionLike bool
	// swept marks a path that stands for what find may come upon, in a folder that the line does not name.
	swept bool
}

func (a *access) surelyInside() bool { return a.inside && !a.unknown }

// outside reports whether the path is seen to lie outside the workspace.
func (a *access) outside() bool { return !a.inside && path.IsAbs(a.real) }

var noScript = &shell.Script{}

// Inspect works out what a call would do. It reads symlinks and lists the folders
// that a glob names, and changes nothing.
func Inspect(call permission.Call, place Place) *Facts {
	f := &Facts{call: call, category: call.Category, unknown: call.Incomplete, script: noScript, host: cleanHost(call.Host), homeNamed: place.Home}
	switch {
	case call.Command != "":
		f.category = permission.Execute
	case call.LeavesPlan || !slices.Contains(permission.Categories(), f.category):
		f.category = permission.Other
	}
	in := inspector{Facts: f, place: place}
	f.site = siteOf(place)
	f.confined = place.Confined
	in.disk.tempDirs = place.TempDirs
	in.workspaceNamed = path.Clean(cmp.Or(place.Workspace, place.Dir, shell.Unknown))
	f.workspace = in.disk.anchor(in.workspaceNamed)
	dir := path.Clean(cmp.Or(place.Dir, in.workspaceNamed))
	if call.Dir != "" {
		dir = in.absolute(call.Dir, dir)
	}
	f.dir = in.disk.resolve(dir, true)

	if f.category == permission.Execute {
		in.command(dir)
	} else {
		in.tool(dir)
	}
	if slices.ContainsFunc(f.paths, func(a access) bool { return a.outside() }) {
		in.disk.planned = nil
		for _, root := range place.Roots {
			in.disk.resolve(root, true)
		}
	}
	f.links = in.disk.links
	f.uses = make([][]*access, len(f.script.Commands)+1)
	for i := range f.paths {
		a := &f.paths[i]
		f.uses[a.owner+1] = append(f.uses[a.owner+1], a)
	}
	return f
}

// inspector gathers the facts.
type inspector struct {
	*Facts
	place          Place
	workspaceNamed string
	disk           disk
}

// absolute reads a path that an agent gave outside a shell.
func (in *inspector) absolute(file, dir string) string {
	file = strings.TrimPrefix(file, "file://")
	switch {
	case path.IsAbs(file):
		return file
	case in.place.Home != "" && (file == "~" || strings.HasPrefix(file, "~/")):
		return in.place.Home + file[1:]
	}
	return dir + "/" + file
}

func (in *inspector) command(dir string) {
	if strings.TrimSpace(in.call.Command) == "" {
		in.unknown = true
	}
	if in.unknown {
		in.flag(shell.Opaque, "the agent did not show the whole command", "")
	}
	// A shell that starts through a symlink counts ".." from where the link leads.
	climbsFromLink := dir != in.dir && strings.Contains(in.call.Command, "..")
	if climbsFromLink || strings.Contains(dir, "/..") {
		dir = in.dir
	}
	env := shell.Env{Dir: path.Clean(dir), Home: in.place.Home, Workspace: in.workspaceNamed, Vars: in.place.Env, Disk: &in.disk}
	if len(in.place.TempDirs) > 0 {
		env.Temp = path.Clean(in.place.TempDirs[0])
	}
	in.script = shell.Parse(in.call.Command, env)
	for _, h := range in.script.Hazards {
		in.addHazard(hazard{kind: h.Kind, reason: h.Reason, loss: h.Loss, command: h.Command})
	}
	for i := range in.script.Commands {
		args := in.script.Commands[i].Args
		if rule, certain := in.site.commands.restrict(args, in.place.Home); rule != "" && certain {
			in.flag(kindCommand, shell.Show(args...)+" is a protected command", "")
		}
	}
	in.paths = make([]access, 0, len(in.script.Uses))
	if !within(in.dir, in.workspace) {
		in.add(access{op: shell.Enter, owner: shell.Redirection}, dir)
		// As with cd, the same words mean something else there. The agent's own folder is not its choice.
		in.startsOutside = in.call.Dir != "" && !within(in.dir, in.disk.resolve(cmp.Or(in.place.Dir, in.workspaceNamed), true))
	}
	in.unread = in.script.Unread
	if in.unread == "" {
		in.scriptUses()
	}
	for _, file := range in.call.Paths {
		in.add(access{op: shell.Hint, owner: shell.Redirection}, in.absolute(file, dir))
	}
}

func (in *inspector) tool(dir string) {
	a := access{op: shell.Mention, owner: shell.Redirection}
	paths := slices.DeleteFunc(slices.Clone(in.call.Paths), func(p string) bool { return p == "" })
	switch in.category {
	case permission.Read:
		a.op = shell.Read
	case permission.Search:
		a.op, a.tree = shell.Read, true
		if listsNames(in.call.Tool) {
			a.op, a.tree = shell.List, false
		}
		if len(paths) == 0 && !in.unknown {
			paths = []string{dir}
		}
	case permission.Edit:
		a.op = shell.Write
	case permission.Delete, permission.Move:
		a.op, a.tree, a.moved = shell.Remove, true, in.category == permission.Move
	case permission.Think:
		return
	default:
		for _, file := range pathArguments(in.call.Input) {
			in.add(access{op: shell.Hint, owner: shell.Redirection}, in.absolute(file, dir))
		}
	}
	// A web search has no host to name. Any other fetch without one may go anywhere.
	anywhere := in.category == permission.Fetch && in.host == "" && !strings.Contains(strings.ToLower(in.call.Tool), "search")
	filesUnnamed := len(paths) == 0 && a.op != shell.Mention
	in.unknown = in.unknown || anywhere || filesUnnamed
	for _, file := range paths {
		if in.reads() && strings.ContainsAny(file, "*?[{") {
			in.search(a, file, dir)
			continue
		}
		file = in.absolute(file, dir)
		in.add(a, file)
		// An agent may tidy the path before the kernel sees it, or follow a link that it removes.
		if tidy := path.Clean(file); strings.Contains(file, "..") {
			in.add(a, tidy)
		}
		if a.op == shell.Remove {
			in.removal(a, file)
		}
	}
}

// listsNames reports whether a search tool returns names, not contents.
func listsNames(tool string) bool {
	tool = strings.ToLower(tool)
	return tool == "ls" || strings.Contains(tool, "glob") || strings.HasPrefix(tool, "list")
}

// pathArguments returns the arguments of an unknown tool that look like absolute paths.
func pathArguments(input json.RawMessage) (paths []string) {
	if len(input) > shell.MaxBytes || !slices.Contains(input, '/') {
		return nil
	}
	walkArguments(input, func(_, text string) {
		if len(paths) < 256 && len(text) < 4096 && !strings.Contains(text, "\n") &&
			(strings.HasPrefix(text, "/") || strings.HasPrefix(text, "~/") || strings.HasPrefix(text, "file://")) {
			paths = append(paths, text)
		}
	})
	return paths
}

func cleanHost(host string) string {
	if host == "" {
		return ""
	}
	if name, _, err := net.SplitHostPort(host); err == nil && name != "" {
		host = name
	}
	return strings.TrimSuffix(strings.ToLower(strings.Trim(host, "[]")), ".")
}

func (f *Facts) reads() bool { return f.category == permission.Read || f.category == permission.Search }

func (f *Facts) edits() bool {
	return f.category == permission.Edit || f.category == permission.Delete || f.category == permission.Move
}

// allRule returns the rule for every call of this kind, if there is one.
func (f *Facts) allRule() string {
	switch {
	case f.category == permission.Execute:
		return ruleAllCommands
	case f.edits():
		return ruleAllEdits
	case f.reads():
		return ruleAllReads
	}
	return ""
}

func (f *Facts) usesOf(command int) []*access { return f.uses[command+1] }

// leaves reports whether a command enters a folder that is not known to be in the workspace.
func (f *Facts) leaves(command int) bool {
	return slices.ContainsFunc(f.usesOf(command), func(a *access) bool { return a.op == shell.Enter && (a.unknown || !a.inside) })
}

// inspects reports whether a command is of @inspect.
func (f *Facts) inspects(command int) bool {
	c := &f.script.Commands[command]
	return (c.Inspects || c.Role == shell.Free) &&
		!slices.ContainsFunc(f.usesOf(command), func(a *access) bool { return a.op.Changes() || a.unknown || a.optionLike })
}

// readsGitHub reports whether n is a command of @github-read.
func (f *Facts) readsGitHub(n need) bool {
	return n.kind == needCommand && f.script.Commands[n.command].ReadsGitHub
}

// discards reports whether the call may throw away work in the workspace. A line that cannot be known may.
func (f *Facts) discards() bool {
	if f.script.Discards || f.category == permission.Delete || f.has(shell.Opaque) {
		return true
	}
	for i := range f.paths {
		a := &f.paths[i]
		removes := a.op >= shell.Remove && !a.moved
		inWorkspace := a.unknown || within(a.real, f.workspace) || within(f.workspace, a.real)
		if inWorkspace && (removes || a.overwrites) {
			return true
		}
	}
	return false
}

func (f *Facts) bases() [3]string {
	return [3]string{fromWorkspace: f.workspace, fromHome: f.site.home, fromRoot: "/"}
}

// throughLinks resolves dir by the symlinks that the call was seen to pass.
func (f *Facts) throughLinks(dir string) string {
	dir = path.Clean(dir)
	for range maxLinks {
		i := slices.IndexFunc(f.links, func(l link) bool { return within(dir, l.from) })
		if i < 0 {
			break
		}
		dir = path.Join(f.links[i].to, dir[len(f.links[i].from):])
	}
	return dir
}

// show writes a path for a person to read.
func (f *Facts) show(a *access) string { return f.showFile(a.real) }

func (f *Facts) showFile(file string) string {
	return shell.Show(shell.Word{Text: strings.TrimPrefix(file, strings.TrimSuffix(f.workspace, "/")+"/")})
}
