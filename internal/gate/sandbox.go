package gate

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/supermux-go/supermux/permission"
)

const ruleRegistries = "@registries"

// Held is what a sandbox asks for. No level allows it: only a rule, a remembered answer or a person.
type Held struct {
	// Grant is the folder to make writable, or with IsFile the file.
	Grant  string
	IsFile bool
	// Host is the host to reach. Private says that no wildcard may allow it, and
	// Registry that it is one of @registries.
	Host              string
	Private, Registry bool
	// Refusal says why the sandbox has refused by itself, and only reports it.
	Refusal string
}

// InspectHeld is [Inspect] for a call that a sandbox is holding.
func InspectHeld(held Held, call permission.Call, place Place) *Facts {
	f := Inspect(call, place)
	f.held = &held
	return f
}

// loopbackNames all mean this machine.
var loopbackNames = []string{"localhost", "127.0.0.1", "::1"}

func (h *Held) names() []string {
	if slices.Contains(loopbackNames, h.Host) {
		return loopbackNames
	}
	return []string{h.Host}
}

// heldRefusal goes beyond the refusals of any call.
func (c *check) heldRefusal() (by, reason string) {
	h := c.f.held
	switch {
	case h.Refusal != "":
		return permission.BySandbox, h.Refusal
	case h.Host == "" && !c.f.site.offerable(h.Grant) && !within(h.Grant, c.f.workspace):
		return permission.BySandbox, h.Grant + " is never offered as a grant"
	case h.Host == "":
		return "", ""
	}
	for _, name := range h.names() {
		if x := c.Rules.denying(); x != nil && x.host(name) != "" {
			return permission.ByDenyRule, "the host " + h.Host + " matches the deny rule " + x.host(name)
		}
		for g := c.Grants; g != nil; g = g.next {
			if g.refused != nil && g.refused.host(name) != "" {
				return permission.ByGrant, "the host " + h.Host + " was refused for good, as " + g.refused.host(name)
			}
		}
	}
	return "", ""
}

// heldStanding applies the allow rules at every level, since they are the sandbox's lists.
func (c *check) heldStanding() standing {
	h := c.f.held
	for g := c.Grants; g != nil; g = g.next {
		if rule := cmp.Or(c.lists(g.project), c.lists(g.run)); rule != "" {
			return standing{allowed: true, by: permission.ByGrant, reason: cover{permission.ByGrant, rule}.reason()}
		}
	}
	s := standing{by: permission.BySandbox, card: permission.CardFolder, reason: "the sandbox lets nothing change " + h.Grant}
	if h.Host != "" {
		s.card, s.reason = permission.CardHost, "the sandbox has no rule for the host "+h.Host
	}
	if asked, reason := c.askRules(); len(asked) > 0 {
		s.by, s.reason = permission.ByRule, reason
		return s
	}
	if c.Rules != nil && c.lists(c.Rules.allow) != "" {
		return standing{allowed: true, by: permission.ByRule, reason: cover{permission.ByRule, c.lists(c.Rules.allow)}.reason()}
	}
	if within(h.Grant, c.f.workspace) {
		return standing{allowed: true, by: permission.BySandbox, reason: "the workspace was moved there"}
	}
	return s
}

// lists returns the rule that covers all of what is held.
func (c *check) lists(x *index) (rule string) {
	h := c.f.held
	switch {
	case x == nil:
		return ""
	case h.Host == "" && h.IsFile:
		return matchGlobs(x.edits, h.Grant, c.f.bases(), false)
	case h.Host == "":
		// Only a glob that takes any name at any depth matches this.
		return matchGlobs(x.edits, h.Grant+"/\x01/\x01/\x01/\x01", c.f.bases(), false)
	case h.Registry && x.registries:
		return ruleRegistries
	case !h.Private:
		return x.host(h.Host)
	}
	for _, name := range h.names() {
		rule = cmp.Or(rule, x.hosts[name])
	}
	return rule
}

func (c *check) heldOptions() []permission.Option {
	h := c.f.held
	rules := []string{"fetch:" + h.Host}
	switch {
	case h.IsFile:
		rules[0] = "edit:" + escapeGlob(h.Grant)
	case h.Host == "":
		rules[0] = "edit:" + escapeGlob(h.Grant) + "/**"
	}
	// A sandbox cannot be narrowed again, so there is no "once".
	options := []permission.Option{
		{Kind: permission.AllowOnce, Label: "Allow while this agent runs"},
		{ID: permission.OptionAllowRun, Kind: permission.AllowAlways, Label: "Allow for this run", Scope: permission.ScopeRun, Rules: rules},
		{Kind: permission.AllowAlways, Label: "Always", Scope: permission.ScopeProject, Rules: rules},
		{Kind: permission.RejectOnce, Label: "Deny"},
		{Kind: permission.RejectAlways, Label: "Always deny", Scope: permission.ScopeProject, Rules: rules},
	}
	options = slices.DeleteFunc(options, func(o permission.Option) bool {
		refusesWorkspace := o.Kind == permission.RejectAlways && within(c.f.workspace, h.Grant)
		return o.Rules != nil && (strings.Contains(h.Host, "*") || refusesWorkspace || !c.works(o))
	})
	nameOptions(options, nil)
	return options
}

// leftToSandbox reports whether the sandbox will itself ask about an edit, or refuse it.
// A card from the gate would only come before that one.
func (c *check) leftToSandbox(n need) bool {
	return c.f.confined && n.kind == needEdit && n.outside() && !n.path.unknown && c.f.site.offerable(n.path.real) &&
		!within(c.f.workspace, n.path.real)
}

// inPrivateTemp reports whether a path is in a sandbox's own /tmp, which ends with it.
func (in *inspector) inPrivateTemp(real string) bool {
	shown := []string{in.site.home, in.workspace, in.place.Project}
	related := func(folder string) bool {
		return within(folder, "/tmp") && (within(real, folder) || within(folder, real))
	}
	return in.place.Confined && strings.HasPrefix(real, "/tmp/") && !slices.ContainsFunc(shown, related)
}

// Lists are the gate's lists as paths, for a sandbox to enforce.
type Lists struct {
	// Secrets are the credential stores and the protected paths, and Private supermux's own.
	Secrets, Private []string
	// Startup are the shell start-up files and the settings that are never offered.
	Startup []string
	// Settings are the names of the agents' settings in a workspace.
	Settings []string
	// Writable is what rules and remembered answers allow outside the workspace.
	Writable []string
	// Frozen and Unreadable are what they refuse to have changed, or read.
	Frozen, Unreadable []string
	// Registries says that @registries is allowed.
	Registries bool
	// Hosts are the patterns of the hosts that they allow.
	Hosts []string
}

// ListsFor reads the disk, to find what a glob that refuses matches now.
func ListsFor(place Place, rules *RuleSet, grants *Grants) Lists {
	f := Inspect(permission.Call{Category: permission.Think}, place)
	s, bases := f.site, f.bases()
	spelt := func(lists ...[]string) (paths []string) {
		for _, lower := range slices.Concat(lists...) {
			paths = append(paths, s.trueCase[lower])
		}
		return paths
	}
	l := Lists{Secrets: spelt(s.secrets), Private: spelt(s.private), Startup: spelt(s.startups, s.settings)}
	for _, name := range s.instructions {
		configures := strings.HasSuffix(name, "/") || strings.HasPrefix(path.Ext(name), ".json")
		if configures && !strings.HasPrefix(name, "/.git/") {
			l.Settings = append(l.Settings, strings.Trim(name, "/"))
		}
	}
	rules, grants = cmp.Or(rules, &RuleSet{}), cmp.Or(grants, &Grants{})
	for _, x := range []*index{rules.allow, grants.project, grants.run} {
		x = cmp.Or(x, &index{})
		l.Registries = l.Registries || x.registries
		for host := range x.hosts {
			l.Hosts = append(l.Hosts, host)
		}
		for _, g := range x.edits {
			file, isPlain := plainPath(bases[g.base], strings.TrimSuffix("/"+g.pattern, "/**"))
			_, isFolder := new(disk).kind(file)
			whole := strings.HasSuffix(g.pattern, "**") || !isFolder
			asked := rules.ask != nil && x == rules.allow && matchGlobs(rules.ask.edits, file, bases, true) != ""
			if isPlain && whole && !asked && !within(file, f.workspace) {
				l.Writable = append(l.Writable, file)
			}
		}
	}
	for _, x := range []*index{rules.deny, grants.refused} {
		x = cmp.Or(x, &index{})
		for _, g := range x.reads {
			l.Unreadable = append(l.Unreadable, g.paths(bases)...)
		}
		for _, g := range x.edits {
			l.Frozen = append(l.Frozen, g.paths(bases)...)
			// No mount can tell the files of a wildcard from the rest, so the whole folder stays as it is.
			_, isPlain := plainPath("/", strings.TrimSuffix(g.pattern, "/**"))
			folder := path.Join(bases[g.base], g.stem)
			if !isPlain && g.stem != "" && !within(folder, f.workspace) && !within(f.workspace, folder) {
				l.Frozen = append(l.Frozen, folder)
			}
		}
	}
	return l
}

// paths returns what a glob that restricts names outright, or matches without
// searching a whole tree. A name that counts at any depth is looked for in the workspace.
func (g glob) paths(bases [3]string) []string {
	base, pattern := bases[g.base], strings.TrimSuffix("/"+g.pattern, "/**")
	if rest, anyDepth := strings.CutPrefix(pattern, "/**/"); anyDepth {
		base, pattern = bases[fromWorkspace], "/"+rest
	}
	if file, isPlain := plainPath(base, pattern); isPlain {
		return []string{file}
	}
	if strings.Contains(pattern, "**") {
		return nil
	}
	found, _ := doublestar.FilepathGlob(path.Join(escapeGlob(base), pattern)) // the pattern was checked when it was added
	return found
}

// plainPath undoes [escapeGlob], if the pattern has no wildcard.
func plainPath(base, pattern string) (file string, isPlain bool) {
	var name []byte
	for i := 0; i < len(pattern); i++ {
		if pattern[i] == '\\' && i+1 < len(pattern) {
			i++
		} else if strings.IndexByte(globSpecials, pattern[i]) >= 0 {
			return "", false
		}
		name = append(name, pattern[i])
	}
	return path.Join(base, string(name)), base != ""
}
