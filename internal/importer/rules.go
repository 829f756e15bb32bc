package importer

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/internal/gate"
	"github.com/supermux-go/supermux/internal/shell"
	"github.com/supermux-go/supermux/internal/vendors"
	"github.com/supermux-go/supermux/permission"
)

// confinedTools are the file tools that Gemini CLI and OpenCode keep inside the workspace even when they are allowed.
// A tool: rule would allow them anywhere.
var confinedTools = strings.Fields(`read grep glob list lsp read_file read_many_files list_directory grep_search
	search_file_content write_file replace`)

// addRules adds an item for each rule. Those that restrict come first, as an allow rule may depend on them.
func (p *Plan) addRules(rules []vendors.Rule, servers []vendors.Server) {
	var lost []vendors.Rule
	for _, rule := range rules {
		if !rule.Restricts() {
			continue
		}
		item := p.ruleItem(rule, restricting(rule))
		excepted := slices.ContainsFunc(rules, func(other vendors.Rule) bool { return isException(other, rule) })
		switch {
		case item.Status == Skipped || !excepted:
		case slices.ContainsFunc(item.Becomes, coversWholeTool):
			item.skip("it has exceptions, which supermux's rules cannot have; it still holds in sessions of " + p.agent)
		default:
			item.Notes = append(item.Notes, "its exceptions are lost, as no allow rule beats it here")
		}
		if item.Status == Skipped {
			lost = append(lost, rule)
		}
		p.Items = append(p.Items, item)
	}
	for _, rule := range rules {
		if rule.Restricts() {
			continue
		}
		item := p.ruleItem(rule, allowing(rule, servers))
		narrows := func(other vendors.Rule) bool { return rule.Priority <= other.Priority && mayOverlap(rule, other) }
		if i := slices.IndexFunc(lost, narrows); i >= 0 && item.Status != Skipped && item.Status != Present {
			item.skip("it would allow more without the " + string(lost[i].Decision) + " rule " + p.redact(lost[i].Text))
		}
		if item.Status == Add && rule.Repository {
			item.Status = Untrusted
		}
		p.Items = append(p.Items, item)
	}
}

// translation is what a rule becomes, or else why it cannot.
type translation struct {
	rules   []string
	problem string
}

func (p *Plan) ruleItem(rule vendors.Rule, t translation) Item {
	item := Item{Kind: string(rule.Decision), Found: p.redact(rule.Text), Source: rule.Source, Status: Add}
	if rule.Repository {
		item.Project = p.launch.Project
	}
	for _, text := range t.rules {
		item.Becomes = append(item.Becomes, p.anchored(rule, text)...)
	}
	lists := permission.Rules{Deny: item.Becomes}
	if !rule.Restricts() {
		lists = permission.Rules{Allow: item.Becomes}
	}
	_, invalid := gate.CompileRules(lists)
	listed := p.listed(item.Project, item.Kind)
	switch {
	case item.Found != rule.Text:
		item.skip("it holds what looks like a secret")
	case t.problem != "":
		item.skip(t.problem)
	case invalid != nil:
		item.skip(errors.Unwrap(invalid).Error())
	case !slices.ContainsFunc(item.Becomes, func(text string) bool { return !listed[text] }):
		item.Status = Present
	}
	return item
}

// restricting translates an ask or a deny rule. The result covers at least what the rule does.
func restricting(rule vendors.Rule) translation {
	t := translation{rule.Rules, rule.Problem}
	wordsSayAll := len(rule.Rules) > 0 && !strings.Contains(strings.TrimSuffix(rule.Pattern, " *"), "*")
	switch {
	case t.problem != "" || wordsSayAll:
	case rule.Pattern != "":
		t.rules = append(slices.Clone(t.rules), "like:"+strings.ReplaceAll(rule.Pattern, "?", "*"))
	default:
		t.problem = noRegexps
	}
	return t
}

const noRegexps = "supermux has no rule with a regular expression; write it as like:PATTERN"

// allowing translates an allow rule. The result covers at most what the rule does.
func allowing(rule vendors.Rule, servers []vendors.Server) translation {
	t := translation{withKnownServers(rule.Rules, servers), rule.Problem}
	confined := func(text string) bool {
		return slices.Contains(confinedTools, strings.TrimPrefix(text, "tool:")) && strings.HasPrefix(text, "tool:")
	}
	switch {
	case t.problem != "":
	case slices.Contains(t.rules, "tool:*"):
		t.problem = "no rule allows everything; use level auto"
	case slices.ContainsFunc(t.rules, confined):
		t.problem = "a rule for that tool would reach outside the workspace; reading inside needs none, and level accept-edits allows editing there"
	case len(t.rules) > 0:
	case rule.Pattern != "" && !strings.Contains(rule.Pattern, "?"):
		t.rules = []string{"like:" + rule.Pattern}
	case rule.Command != "":
		t.problem = noRegexps
	default:
		t.problem = "its name does not tell which server's tool it is; write tool:mcp__SERVER__TOOL"
	}
	return t
}

// withKnownServers settles a name such as a_b_c, which some agents give to tool b_c of server a and to tool c of server a_b.
func withKnownServers(rules []string, servers []vendors.Server) []string {
	const prefix = "tool:mcp__"
	byJoinedName := map[string]int{}
	joined := func(rule string) string { return strings.ReplaceAll(strings.TrimPrefix(rule, prefix), "__", "_") }
	for _, rule := range rules {
		byJoinedName[strings.TrimPrefix(joined(rule), "tool:")]++
	}
	return slices.DeleteFunc(slices.Clone(rules), func(rule string) bool {
		known := func(server vendors.Server) bool { return strings.HasPrefix(rule, prefix+server.Name+"__") }
		return strings.HasPrefix(rule, prefix) && byJoinedName[joined(rule)] > 1 && !slices.ContainsFunc(servers, known)
	})
}

// anchored ties a repository's rule for a path to the folder where it starts. supermux starts a relative glob at the
// session's folder, which may lie deeper. One that restricts stays relative too, so that it holds in other worktrees.
func (p *Plan) anchored(rule vendors.Rule, text string) []string {
	kind, glob, _ := strings.Cut(text, ":")
	relative := !strings.HasPrefix(glob, "/") && !strings.HasPrefix(glob, "~")
	if !rule.Repository || rule.Base == "" || !relative || (kind != "read" && kind != "edit") {
		return []string{text}
	}
	atAnyDepth := strings.HasPrefix(strings.TrimPrefix(glob, "./"), "**/") || (rule.Restricts() && !strings.Contains(glob, "/"))
	absolute := kind + ":" + path.Join(globEscaper.Replace(shell.EscapeGlob(rule.Base)), glob)
	if strings.HasSuffix(glob, "/") || glob == "." {
		absolute += "/**"
	}
	switch {
	case atAnyDepth && (rule.Restricts() || rule.Base == p.launch.Project):
		return []string{text}
	case rule.Restricts():
		return []string{text, absolute}
	}
	return []string{absolute}
}

var globEscaper = strings.NewReplacer("{", `\{`, "}", `\}`)

func coversWholeTool(rule string) bool {
	return strings.HasPrefix(rule, "all:") || (strings.HasPrefix(rule, "tool:") && !strings.HasPrefix(rule, "tool:mcp__"))
}

// isException reports whether the agent lets a looser rule win over another for some calls.
func isException(looser, rule vendors.Rule) bool {
	isLooser := looser.Decision != permission.Deny && looser.Decision != rule.Decision
	return isLooser && looser.Priority > rule.Priority && looser.Repository == rule.Repository && mayOverlap(looser, rule)
}

// mayOverlap reports whether some call could match both rules. In doubt it could.
func mayOverlap(a, b vendors.Rule) bool {
	if !mayMeet(a.Tool, b.Tool) {
		return false
	}
	for _, first := range reach(a) {
		if slices.ContainsFunc(reach(b), func(second string) bool { return mayMeet(first+"*", second+"*") }) {
			return true
		}
	}
	return false
}

// mayMeet reports whether two names, of which each may end in * or be empty, can be the same.
func mayMeet(a, b string) bool {
	covers := func(pattern, name string) bool {
		start, wild := strings.CutSuffix(pattern, "*")
		return pattern == "" || pattern == name || (wild && strings.HasPrefix(name, start))
	}
	return covers(a, b) || covers(b, a)
}

// reach returns texts with which all that a rule matches starts: a command's first letters, or a kind of rule and its own.
func reach(rule vendors.Rule) (starts []string) {
	if len(rule.Rules) == 0 {
		expression := strings.TrimPrefix(strings.TrimPrefix(strings.TrimPrefix(rule.Command, "(?s)"), "^"), "(?:")
		if strings.Contains(rule.Command, "|") && rule.Pattern == "" {
			return []string{""}
		}
		start := expression[:strings.IndexAny(expression+".", `\.+*?()[]{}^$`)]
		return []string{start[:max(0, len(start)-1)]} // The last letter may be optional.
	}
	for _, text := range rule.Rules {
		if coversWholeTool(text) {
			return []string{""}
		}
		text = strings.TrimPrefix(strings.TrimPrefix(text, "exact:"), "like:")
		starts = append(starts, text[:strings.IndexAny(text+"*", `*?[{'"`)])
	}
	return starts
}

// excludedTools returns a deny rule for each tool that a server's entry keeps from the model.
func excludedTools(servers []vendors.Server) (rules []vendors.Rule) {
	for _, server := range servers {
		for _, tool := range server.Excluded {
			name := "mcp__" + server.Name + "__" + tool
			rules = append(rules, vendors.Rule{
				Decision: permission.Deny, Text: "the tool " + tool + " of " + server.Name, Tool: name,
				Source: server.Source, Repository: server.Repository, Rules: []string{"tool:" + name},
			})
		}
	}
	return rules
}
