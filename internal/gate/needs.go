package gate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/supermux-go/supermux/internal/shell"
	"github.com/supermux-go/supermux/permission"
)

// need is one part of a call that something must allow.
type need struct {
	kind needKind
	// command indexes the script's commands, for needCommand.
	command int
	// path is nil for a read or an edit of unknown files.
	path *access
	// text is the host, or describes an unlisted part.
	text string
	// inspected marks a read by a command of @inspect.
	inspected bool
}

type needKind uint8

const (
	// needTool is the call as a whole.
	needTool needKind = iota
	needCommand
	// needUnlisted is a part of a line that no rule for a command covers.
	needUnlisted
	// needNothing stands for commands that need no rule, or are of @inspect and read no file.
	needNothing
	// needFolder is the folder outside the workspace that a line starts in, as if by cd.
	needFolder
	needRead
	needEdit
	needHost
)

// parts appends the parts of the call, as they are at every level.
func (c *check) parts(out []need) []need {
	f := c.f
	switch {
	case f.category == permission.Execute:
		return c.lineParts(out)
	case f.reads() || f.edits():
		kind := needRead
		if f.edits() {
			kind = needEdit
		}
		for i := range f.paths {
			out = append(out, need{kind: kind, path: &f.paths[i]})
		}
		if f.unknown || len(f.paths) == 0 {
			out = append(out, need{kind: kind})
		}
		return out
	case f.category == permission.Fetch && f.host != "":
		return append(out, need{kind: needHost, text: f.host})
	}
	return append(out, need{kind: needTool})
}

func (c *check) lineParts(out []need) []need {
	f := c.f
	for i := range f.script.Commands {
		role := f.script.Commands[i].Role
		leavesWorkspace := role == shell.Free && f.leaves(i)
		if role == shell.Listed || leavesWorkspace {
			out = append(out, need{kind: needCommand, command: i})
		}
	}
	for _, text := range f.script.Unlistable {
		out = append(out, need{kind: needUnlisted, text: text})
	}
	for i := range f.paths {
		if a := &f.paths[i]; a.owner == shell.Redirection && a.op.Changes() {
			out = append(out, need{kind: needUnlisted, path: a})
		}
	}
	if f.startsOutside {
		out = append(out, need{kind: needFolder, path: &f.paths[0]})
	}
	if f.unknown {
		out = append(out, need{kind: needUnlisted, text: "a command that the agent did not show"})
	}
	if f.host != "" {
		out = append(out, need{kind: needHost, text: f.host})
	}
	return out
}

// needs returns the parts of the call, adjusted for the session's settings. Where @inspect applies, each of its
// commands is replaced by the reads that it makes. At auto and smart, a write outside the workspace is added as an edit.
func (c *check) needs(out []need, listable bool) []need {
	out = c.parts(out)
	f := c.f
	if f.category != permission.Execute {
		return out
	}
	rules := c.allowRules()
	inspectListed := listable && rules != nil && rules.inspect
	if c.level() == permission.ReadOnly || inspectListed {
		out = c.inspectionsAsReads(out)
	}
	if c.level() == permission.Auto || c.level() == permission.Smart {
		for i := range f.paths {
			if a := &f.paths[i]; a.op.Changes() && a.outside() && !a.temp {
				out = append(out, need{kind: needEdit, path: a})
			}
		}
	}
	if len(out) == 0 {
		out = append(out, need{kind: needNothing})
	}
	return out
}

func (c *check) inspectionsAsReads(needs []need) []need {
	f, found := c.f, false
	read := func(a *access) {
		if a.op != shell.Hint && !a.op.Changes() {
			needs = append(needs, need{kind: needRead, path: a, inspected: true})
		}
	}
	for i, n := range needs {
		if n.kind == needFolder && !slices.ContainsFunc(needs, func(n need) bool { return n.kind == needCommand && !f.inspects(n.command) }) {
			needs[i], found = need{kind: needNothing, inspected: true}, true
		}
		if n.kind != needCommand || !f.inspects(n.command) || c.cover(n).step != "" {
			continue
		}
		needs[i], found = need{kind: needNothing, inspected: true}, true
		for _, a := range f.usesOf(n.command) {
			read(a)
		}
	}
	if found || c.level() == permission.ReadOnly {
		for _, a := range f.usesOf(shell.Redirection) {
			read(a)
		}
	}
	return needs
}

// cover is the grant or rule that allows a need.
type cover struct{ step, rule string }

// or picks the cover to report for a whole call: a grant before a rule, and one that names a rule before one that does not.
func (a cover) or(b cover) cover {
	earlierStep := b.step == permission.ByGrant && a.step != b.step
	namesRule := a.rule == "" && b.step != ""
	if a.step == "" || earlierStep || namesRule {
		return b
	}
	return a
}

func (a cover) reason() string {
	switch {
	case a.step == permission.ByGrant:
		return "it is covered by the remembered answer " + a.rule
	case a.rule == "":
		return "it runs nothing that needs a rule"
	}
	return "it is covered by the rule " + a.rule
}

func (c *check) cover(n need) cover {
	if c.f.unknown {
		return cover{}
	}
	if rule := c.granted(n, true); rule != "" {
		return cover{permission.ByGrant, rule}
	}
	if n.kind == needRead && n.path != nil && !n.path.unknown {
		for _, root := range c.Spec.ReadableRoots {
			if within(n.path.real, c.f.throughLinks(root)) {
				return cover{permission.ByRule, "readableRoots " + root}
			}
		}
	}
	if rule := c.allows(c.allowRules(), n); rule != "" {
		return cover{permission.ByRule, rule}
	}
	if rules := c.allowRules(); rules != nil && rules.githubRead && c.f.readsGitHub(n) {
		return cover{permission.ByRule, ruleGitHubRead}
	}
	switch {
	case c.level() == permission.ReadOnly || c.level() == permission.Ask:
	case n.inspected && (n.path == nil || n.path.surelyInside()):
		return cover{permission.ByRule, ruleInspect}
	case n.kind == needNothing && (c.level() == permission.Allowlist || c.level() == permission.AcceptEdits || c.level() == permission.Smart):
		return cover{step: permission.ByRule}
	}
	return cover{}
}

// granted returns the grant that allows n: one for the project or, if forRun, for the run.
func (c *check) granted(n need, forRun bool) string {
	if c.f.unknown {
		return ""
	}
	for g := c.Grants; g != nil; g = g.next {
		if rule := c.grantIn(g.project, n); rule != "" {
			return rule
		}
		if forRun {
			if rule := c.allows(g.run, n); rule != "" {
				return rule
			}
		}
	}
	return ""
}

// name describes a need in a reason.
func (c *check) name(n need) string {
	switch {
	case n.kind == needCommand:
		return shell.Show(c.f.script.Commands[n.command].Args...)
	case n.kind == needUnlisted && n.path != nil:
		return "the redirection to " + c.f.show(n.path)
	case n.kind == needRead && n.path != nil:
		return "reading " + c.f.show(n.path)
	case n.kind == needEdit && n.path != nil:
		return "changing " + c.f.show(n.path)
	case n.kind == needFolder:
		return "working in " + c.f.show(n.path)
	case n.kind == needHost && n.text != "":
		return "the host " + n.text
	case n.kind == needNothing:
		return "the command"
	case n.kind == needRead || n.kind == needEdit:
		return "a call on files that the agent did not name"
	case n.text != "":
		return n.text
	}
	return cmp.Or(c.f.call.Tool, "the call")
}

// whyOpen says which parts made the call ask.
func (c *check) whyOpen(open []need) string {
	const most = 3
	n := open[0]
	if i := slices.IndexFunc(open, need.outside); i >= 0 {
		return c.name(open[i]) + " reaches outside the workspace"
	}
	names, verb := c.name(n), " is"
	seen := []string{names}
	for _, n := range open[1:min(len(open), 64)] {
		if name := c.name(n); !slices.Contains(seen, name) {
			seen, verb = append(seen, name), " are"
			if len(seen) <= most {
				names += ", " + name
			}
		}
	}
	if len(seen) > most {
		names += fmt.Sprintf(" and %d more", len(seen)-most)
	}
	switch {
	case c.level() == permission.Ask || c.level() == permission.ReadOnly:
		return "at " + c.setting() + ", approval is needed for " + names
	case c.level() == "" && c.allowRules() == nil:
		return "approval is needed for " + names
	case n.kind == needUnlisted && len(seen) == 1:
		return "no rule can cover " + names
	}
	return names + verb + " not on the list"
}

// outside reports whether n is a read or an edit that is seen to leave the workspace.
func (n need) outside() bool {
	return (n.kind == needRead || n.kind == needEdit) && n.path != nil && n.path.outside()
}

func (c *check) card(open []need) permission.Card {
	has := func(test func(need) bool) bool { return slices.ContainsFunc(open, test) }
	switch {
	case has(func(n need) bool { return n.kind == needEdit && n.outside() }):
		return permission.CardOutsideWrite
	case has(func(n need) bool { return n.kind == needHost }):
		return permission.CardHost
	case !has(func(n need) bool { return !n.outside() }):
		return permission.CardFolder
	case c.f.category == permission.Execute:
		return permission.CardCommand
	}
	return permission.CardTool
}
