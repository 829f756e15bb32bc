package gate

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/internal/shell"
	"github.com/supermux-go/supermux/permission"
)

// allows returns the rule or grant in x that allows n.
func (c *check) allows(x *index, n need) string {
	if x == nil {
		return ""
	}
	f, rule := c.f, ""
	switch n.kind {
	case needCommand:
		rule = c.matchCommand(&x.commands, n.command)
	case needFolder:
		rule = x.commands.match(cdTo(n.path), f.homeNamed)
	case needHost:
		rule = x.host(n.text)
	case needUnlisted:
		if n.path != nil {
			rule = x.instructions[n.path.real]
		}
	case needRead, needEdit:
		rule = c.allowsPath(x, n)
	}
	hostOfCommand := n.kind == needHost && f.category == permission.Execute
	if rule != "" || hostOfCommand {
		return rule
	}
	// What follows is about a whole tool or a whole kind of call.
	if !c.reachesOutside(n) {
		rule = x.all[f.allRule()]
	} else if x.forRun {
		return ""
	}
	return cmp.Or(rule, x.tool(f))
}

func (c *check) allowsPath(x *index, n need) string {
	a := n.path
	if a == nil {
		return ""
	}
	rule := ""
	if n.kind == needEdit && a.owner >= 0 {
		rule = c.matchCommand(&x.commands, a.owner)
	}
	switch {
	case rule != "" || a.unknown:
		return rule
	case n.kind == needRead:
		return matchGlobs(x.reads, a.real, c.f.bases(), false)
	}
	return cmp.Or(x.instructions[a.real], matchGlobs(x.edits, a.real, c.f.bases(), false))
}

// reachesOutside reports whether n names a path outside the workspace.
func (c *check) reachesOutside(n need) bool {
	outside := func(a *access) bool {
		likelyPath := a.op == shell.Mention && a.plausible
		return a.outside() && (a.op > shell.Mention || likelyPath)
	}
	switch {
	case n.path != nil:
		unknownToolPath := n.path.unknown && c.f.category != permission.Execute
		return outside(n.path) || unknownToolPath
	case n.kind == needCommand && slices.ContainsFunc(c.f.usesOf(n.command), outside):
		return true
	}
	return slices.ContainsFunc(c.f.usesOf(shell.Redirection), outside)
}

func (c *check) matchCommand(t *trie, i int) string {
	command := &c.f.script.Commands[i]
	rule := t.match(command.Args, c.f.homeNamed)
	if rule == "" && command.Plain != nil && !c.f.leaves(i) {
		rule = t.match(command.Plain, c.f.homeNamed)
	}
	return rule
}

func (c *check) coversUnsandboxed(x *index, n need) bool {
	switch {
	case x == nil || c.f.unknown:
		return false
	case n.kind == needCommand:
		return c.matchCommand(&x.unsandboxed, n.command) != ""
	case n.kind == needFolder:
		return x.unsandboxed.match(cdTo(n.path), c.f.homeNamed) != ""
	}
	return x.unsandboxed.prefix != ""
}

func cdTo(a *access) []shell.Word { return []shell.Word{{Text: "cd"}, {Text: a.real}} }

func (x *index) host(host string) string {
	if x.hosts == nil {
		return ""
	}
	rule := cmp.Or(x.hosts[host], x.hosts["*"])
	for i := 0; rule == "" && i < len(host); i++ {
		if host[i] == '.' {
			rule = x.hosts["*"+host[i:]]
		}
	}
	return rule
}

func (x *index) tool(f *Facts) string {
	name := toolKey(f.call.Tool)
	if rule := x.tools[name]; rule != "" {
		return rule
	}
	for _, prefix := range x.toolPrefixes {
		if strings.HasPrefix(name, prefix[0]) {
			return prefix[1]
		}
	}
	if rule := x.family(f); rule != "" {
		return rule
	}
	if x.calls != nil && f.category != permission.Execute {
		return x.calls[name+" "+canonicalJSON(f.call.Input)]
	}
	return ""
}

// hit is an ask or deny rule that matches a part of the call.
type hit struct {
	need    need
	rule    string
	certain bool
}

// hits yields the matches of rules that restrict. One part of a call is enough.
func (c *check) hits(x *index) iter.Seq[hit] {
	return func(yield func(hit) bool) {
		if x == nil {
			return
		}
		found := func(n need, rule string, certain bool) bool { return rule == "" || yield(hit{n, rule, certain}) }
		_ = c.hitsOnCall(x, found) && c.hitsOnCommands(x, found) && c.hitsOnPaths(x, found)
	}
}

// finding passes on a match, if there is a rule, and reports whether to look for more.
type finding func(n need, rule string, certain bool) bool

func (c *check) hitsOnCall(x *index, found finding) bool {
	f := c.f
	for _, h := range f.hazards {
		rule := cmp.Or(x.protected[h.kind], x.protected["*"])
		if h.kind == kindInstructions {
			rule = cmp.Or(rule, x.instructions[h.path])
		}
		if rule != "" && !found(need{kind: needUnlisted, text: h.reason + ", which"}, rule, true) {
			return false
		}
	}
	for _, host := range f.script.Hosts {
		if !found(need{kind: needHost, text: cleanHost(host)}, x.host(cleanHost(host)), true) {
			return false
		}
	}
	fetches := f.host != "" || f.category == permission.Fetch
	if fetches && !found(need{kind: needHost, text: f.host}, x.host(f.host), true) {
		return false
	}
	// With its arguments unseen, a call may match any rule of its kind.
	rule := ""
	switch {
	case !f.unknown:
	case f.category == permission.Execute:
		rule = x.commands.first()
		if rule == "" && len(x.lines) > 0 {
			rule = x.lines[0].rule
		}
	case f.category == permission.Fetch && x.hosts != nil:
		rule = slices.Min(slices.Collect(maps.Values(x.hosts)))
	case f.edits() && len(x.edits) > 0:
		rule = x.edits[0].rule
	case f.reads() && len(x.reads) > 0:
		rule = x.reads[0].rule
	}
	whole := need{kind: needTool}
	anyUnsandboxed := ""
	if f.call.Unsandboxed {
		anyUnsandboxed = x.unsandboxed.prefix // It also covers a line that has no command, only a redirection.
	}
	return found(whole, cmp.Or(x.tool(f), x.all[f.allRule()], anyUnsandboxed), true) &&
		found(need{kind: needUnlisted, text: "the command line"}, x.line(f), true) &&
		found(whole, cmp.Or(rule, x.unseenArguments(f)), false)
}

func (c *check) hitsOnCommands(x *index, found finding) bool {
	for i := range c.f.script.Commands {
		command := &c.f.script.Commands[i]
		rule, certain := x.commands.restrict(command.Args, c.f.homeNamed)
		matched := rule != "" && certain
		if c.f.call.Unsandboxed && !matched {
			if other, sure := x.unsandboxed.restrict(command.Args, c.f.homeNamed); other != "" {
				rule, certain = other, sure
			}
		}
		if !found(need{kind: needCommand, command: command.Owner}, rule, certain) {
			return false
		}
	}
	return true
}

func (c *check) hitsOnPaths(x *index, found finding) bool {
	if len(x.reads)+len(x.edits) == 0 {
		return true
	}
	bases := c.f.bases()
	for i := range bases {
		bases[i] = foldCase(bases[i])
	}
	for i := range c.f.paths {
		a := &c.f.paths[i]
		match := func(globs []glob, above bool) string {
			rule := matchGlobs(globs, foldCase(a.real), bases, above)
			if rule == "" && a.named != a.real {
				rule = matchGlobs(globs, foldCase(a.named), bases, above)
			}
			return rule
		}
		// A file that is moved can be read under its new name.
		isRead := !a.op.Changes() || a.moved
		if isRead && !found(need{kind: needRead, path: a}, match(x.reads, false), true) {
			return false
		}
		removesTree := a.tree && a.op >= shell.Remove
		if a.op.Changes() && !found(need{kind: needEdit, path: a}, match(x.edits, removesTree), true) {
			return false
		}
	}
	return true
}
