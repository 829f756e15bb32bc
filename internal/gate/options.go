package gate

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/supermux-go/supermux/internal/shell"
	"github.com/supermux-go/supermux/permission"
)

// A lasting option must be short enough for a person to read before choosing it.
const (
	maxRules     = 16
	maxRuleBytes = 2000
)

// options returns the ways to answer a card. A lasting option is offered only if its rules would answer this call.
func (c *check) options(s standing) []permission.Option {
	if c.f.held != nil {
		return c.heldOptions()
	}
	once := permission.Option{Kind: permission.AllowOnce, Label: "Allow"}
	if c.f.call.Unsandboxed {
		once.Label = "Run outside once"
	}
	always := permission.Option{Kind: permission.AllowAlways, Label: "Always", Scope: permission.ScopeProject}
	never := permission.Option{Kind: permission.RejectAlways, Label: "Always deny", Scope: permission.ScopeProject}
	run := permission.Option{ID: permission.OptionAllowRun, Kind: permission.AllowAlways, Label: "Allow for this run", Scope: permission.ScopeRun}
	move := permission.Option{ID: permission.OptionMoveWorkspace, Kind: permission.AllowAlways, Label: "Move workspace here"}

	switch s.card {
	case permission.CardCommand, permission.CardTool:
		always.Rules, never.Rules = c.rulesFor(s.open, false), c.rulesFor(s.open, true)
		rule, width := c.wholeTool()
		run.Rules, run.Label = []string{rule}, run.Label+" ("+width+")"
	case permission.CardFolder, permission.CardHost:
		always.Rules, never.Rules = c.rulesFor(s.open, false), c.rulesFor(s.open, true)
		run.Rules = always.Rules
	case permission.CardUnsandboxed:
		always.Label, always.Confirm = "Always for this workspace", true
		for _, rule := range c.rulesFor(s.open, false) {
			always.Rules = append(always.Rules, "unsandboxed:"+rule)
		}
		never.Rules = always.Rules
	case permission.CardInstructions:
		never.Rules = c.instructionRules()
		always.Label, always.Rules = "Always here", slices.Concat(never.Rules, c.writerRules(never.Rules))
	case permission.CardOutsideWrite:
		move.Workspace = c.newWorkspace(s.open)
	}

	offered := []permission.Option{once}
	offer := func(o permission.Option, ok bool) {
		if ok {
			offered = append(offered, o)
		}
	}
	lasts := c.works(always)
	if s.card == permission.CardFolder || s.card == permission.CardHost {
		offer(run, c.works(run))
		offer(always, lasts)
	} else {
		offer(always, lasts)
		offer(run, c.works(run))
	}
	offer(move, move.Workspace != "")
	offer(permission.Option{Kind: permission.RejectOnce, Label: "Deny"}, true)
	offer(never, lasts && c.works(never))
	nameOptions(offered, c.AgentOptions)
	return offered
}

// works reports whether remembering o's rules would answer this same call as o does.
func (c *check) works(o permission.Option) bool {
	if len(o.Rules) == 0 || len(o.Rules) > maxRules || c.f.unknown {
		return false
	}
	for _, rule := range o.Rules {
		if len(rule) > maxRuleBytes || c.secret(rule) || !printable(rule) {
			return false
		}
	}
	if o.Kind.Allows() {
		return c.with(o.Rules, o.Scope, permission.Allow).standing().allowed
	}
	trial := c.with(o.Rules, o.Scope, permission.Deny)
	trial.Rules, trial.Grants.next = nil, nil // Only the new refusal is on trial, so the older rules and grants are left out.
	by, _ := trial.refusal()
	return by != ""
}

// with returns the same check after rules, which are not empty, have been remembered.
func (c *check) with(rules []string, scope permission.Scope, decision permission.Decision) *check {
	grants := make([]permission.Grant, len(rules))
	for i, rule := range rules {
		grants[i] = permission.Grant{Rule: rule, Scope: scope, Decision: decision}
	}
	trial := *c
	trial.Grants = CompileGrants(grants)
	trial.Grants.next = c.Grants
	return &trial
}

func printable(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar })
}

func (c *check) secret(text string) bool { return c.HasSecret != nil && c.HasSecret(text) }

// nameOptions gives each option the agent's own id for its kind, or else the kind's name.
func nameOptions(options, agents []permission.Option) {
	taken := []string{"", permission.OptionAllowRun, permission.OptionMoveWorkspace}
	var unnamed []*permission.Option
	for i := range options {
		o := &options[i]
		if o.ID != "" {
			continue
		}
		if at := slices.IndexFunc(agents, func(a permission.Option) bool { return a.Kind == o.Kind && !slices.Contains(taken, a.ID) }); at >= 0 {
			o.ID, taken = agents[at].ID, append(taken, agents[at].ID)
		} else {
			unnamed = append(unnamed, o)
		}
	}
	for _, o := range unnamed {
		for o.ID = string(o.Kind); slices.Contains(taken, o.ID); {
			o.ID += "_"
		}
		taken = append(taken, o.ID)
	}
}

// wholeTool returns the rule of "Allow for this run", and how wide it is.
func (c *check) wholeTool() (rule, width string) {
	switch rule = c.f.allRule(); rule {
	case ruleAllCommands:
		return rule, "all commands"
	case ruleAllEdits:
		return rule, "all edits in the workspace"
	case ruleAllReads:
		return rule, "all reads in the workspace"
	}
	return toolRule(c.f.call.Tool), "every call of " + c.f.call.Tool
}

func toolRule(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || strings.ContainsRune("*?()\"'`", r) }) {
		name = strconv.Quote(name)
	}
	return "tool:" + name
}

// rulesFor returns one rule for each part that asked, or none if a part can have none.
func (c *check) rulesFor(open []need, refusing bool) (rules []string) {
	for _, n := range open {
		rule := c.ruleFor(n, refusing)
		if rule == "" || len(rules) > maxRules {
			return nil
		}
		if !slices.Contains(rules, rule) {
			rules = append(rules, rule)
		}
	}
	return rules
}

func (c *check) ruleFor(n need, refusing bool) string {
	f := c.f
	switch n.kind {
	case needCommand:
		return c.commandRule(n.command, false)
	case needFolder:
		return "exact:" + shell.Quote(cdTo(n.path))
	case needHost:
		if strings.Contains(n.text, "*") {
			return ""
		}
		return "fetch:" + n.text
	case needRead, needEdit:
		return c.pathRule(n, refusing)
	case needTool:
		switch arguments := canonicalJSON(f.call.Input); {
		case f.allRule() != "":
			// An ask rule named the tool; only its parts can be granted.
			if parts := c.parts(nil); len(parts) == 1 {
				return c.ruleFor(parts[0], refusing)
			}
		case f.category == permission.Fetch || f.category == permission.Think:
			return toolRule(f.call.Tool)
		case arguments != "" && !c.secretArguments():
			return toolRule(f.call.Tool) + " " + arguments
		}
	}
	return ""
}

// secretArguments looks for secrets before JSON's escapes can disguise them.
func (c *check) secretArguments() (found bool) {
	walkArguments(c.f.call.Input, func(_, text string) { found = found || c.secret(text) })
	return found
}

func (c *check) pathRule(n need, refusing bool) string {
	f, a, kind := c.f, n.path, "read:"
	if n.kind == needEdit {
		kind = "edit:"
	}
	if a == nil || a.unknown || c.secret(a.real) || (f.confined && a.inside && !within(a.real, f.workspace)) {
		return ""
	}
	if a.inside {
		name := escapeGlob(strings.TrimPrefix(a.real[len(f.workspace):], "/"))
		switch {
		case !f.site.offerable(a.real) && !below(strings.ToLower(f.workspace), f.site.private):
			return ""
		case name == "":
			return kind + "**"
		case refusing && !strings.Contains(name, "/"):
			name = "./" + name // Without a slash, a refusal would hold at any depth.
		}
		return kind + name
	}
	folder := a.real
	if !a.folder {
		folder = path.Dir(folder)
		for strings.Contains(folder, "*") {
			folder = path.Dir(folder)
		}
	}
	switch {
	case n.kind == needRead && f.site.offerable(folder) && (!refusing || !within(f.workspace, folder)):
		return kind + escapeGlob(folder) + "/**"
	case !a.folder && f.site.offerable(a.real):
		return kind + escapeGlob(a.real)
	}
	return ""
}

func (c *check) instructionRules() (rules []string) {
	for _, h := range c.f.hazards {
		if h.kind != kindInstructions || c.instructionGranted(h.path) {
			continue
		}
		if !c.f.site.offerable(h.path) && !below(strings.ToLower(c.f.workspace), c.f.site.private) {
			return nil
		}
		rules = append(rules, "instructions:"+h.path)
	}
	return rules
}

// writerRules returns what a line needs beside the grants for its instruction files:
// the exact command that writes one, and the commands that only feed it.
func (c *check) writerRules(files []string) (rules []string) {
	if len(files) == 0 {
		return nil
	}
	writesOne := func(a *access) bool { return a.op.Changes() && slices.Contains(files, "instructions:"+a.real) }
	for _, n := range c.with(files, permission.ScopeProject, permission.Allow).standing().open {
		if n.kind != needCommand || len(rules) > maxRules {
			return nil
		}
		if !c.f.inspects(n.command) && !slices.ContainsFunc(c.f.usesOf(n.command), writesOne) {
			return nil
		}
		if rule := c.commandRule(n.command, !c.f.inspects(n.command)); !slices.Contains(rules, rule) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// newWorkspace returns the one folder that holds every edit outside the workspace, if it may be offered.
func (c *check) newWorkspace(open []need) (folder string) {
	for _, n := range open {
		if n.kind != needEdit {
			continue
		}
		if n.path == nil || n.path.unknown {
			return ""
		}
		if !n.outside() {
			continue
		}
		dir := n.path.real
		if !n.path.folder || n.path.op >= shell.Remove {
			dir = path.Dir(dir)
		}
		for folder = cmp.Or(folder, dir); !within(dir, folder); {
			folder = path.Dir(folder)
		}
	}
	if lower := strings.ToLower(folder); !c.f.site.offerable(folder) || c.f.site.namesInstructions(lower) || below(lower, c.f.site.agentHomes) ||
		within(folder, "/dev") || within(folder, "/proc") || within(folder, "/sys") || c.secret(folder) {
		return ""
	}
	return folder
}
