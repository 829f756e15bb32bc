package gate

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/internal/claudesyntax"
	"github.com/supermux-go/supermux/permission"
)

var malformed = map[string]string{
	"":                          "names no command",
	"npm test; git push":        "one rule for each command",
	"npm test\ngit push":        "one line",
	"npm test > log":            "not one simple command",
	"npm 'test":                 "not one simple command",
	"npm test *":                "no wildcard",
	"npm {test,ci}":             "braces",
	"npm $X":                    "variable",
	"PATH=x npm test":           "assignment to PATH",
	"for x":                     "not a program",
	"@inspekt":                  "@inspect",
	"write:docs/**":             "edit:",
	"read:":                     "glob",
	"edit:docs/[a":              "balanced",
	"read:../other/**":          `"~/"`,
	"read:$HOME/x":              `"~/"`,
	"fetch:https://example.com": "only a host",
	"fetch:example.com:8080":    "only a host",
	"tool:":                     "tool's name",
	"tool:a*b":                  "final *",
	"tool:my tool":              "quotes",
	"unsandboxed:":              "names no command",
	"protected:push":            "force-push",
	"all:things":                "all:commands",
}

func TestAMalformedRuleIsAnError(t *testing.T) {
	for rule, cure := range malformed {
		_, err := CompileRules(permission.Rules{Allow: []string{"ls"}}, permission.Rules{Deny: []string{rule}})
		if err == nil || !strings.Contains(err.Error(), strconv.Quote(rule)) || !strings.Contains(err.Error(), cure) {
			t.Errorf("%q: error %v, want the rule and %q", rule, err, cure)
		}
	}
	for _, rules := range []permission.Rules{
		{Allow: []string{"protected:*"}}, {Ask: []string{"protected:reset"}}, {Deny: []string{"@inspect"}}, {Allow: []string{"instructions:/a/AGENTS.md"}},
	} {
		if _, err := CompileRules(rules); err == nil {
			t.Errorf("%v was accepted in that list", rules)
		}
	}
}

func TestHasDeny(t *testing.T) {
	var none *RuleSet
	if none.HasDeny() || compile(t, permission.Rules{Ask: []string{"ls"}}).HasDeny() || !compile(t, permission.Rules{Deny: []string{"ls"}}).HasDeny() {
		t.Error("HasDeny is not true for deny rules alone")
	}
}

var plainRule = regexp.MustCompile(`^[a-z]+( [\w=./-]+)*$`)

func FuzzRule(f *testing.F) {
	for rule := range malformed {
		f.Add(rule)
	}
	for _, rule := range []string{"npm test", "exact:rm a*", "edit:docs/**", "read:~/{a,b}", "fetch:*.a.b", `tool:"a b" {"c":1}`, "unsandboxed:make", "protected:*"} {
		f.Add(rule)
	}
	for rule := range meaninglessAllowRules {
		f.Add(rule)
	}
	for _, c := range slices.Concat(pastedDenyRules, rulesWithOptions) {
		f.Add(c.rule)
	}
	unliftable := func(h hazard) bool { return !h.loss }
	f.Fuzz(func(t *testing.T, rule string) {
		deny, err := CompileRules(permission.Rules{Deny: []string{rule}})
		if err != nil {
			return
		}
		allow, _ := CompileRules(permission.Rules{Allow: []string{rule}})
		if plainRule.MatchString(rule) && !claudesyntax.Is(rule) {
			facts := Inspect(line(rule), nowhere)
			v := Decide(Input{Facts: facts, Spec: at(permission.Bypass), Rules: deny})
			if v.Decision != permission.Deny && len(facts.script.Commands) > 0 {
				t.Errorf("the deny rule does not refuse its own words")
			}
		}
		for _, call := range []permission.Call{line(rule), file(permission.Edit, rule), fetch, mcp} {
			facts := Inspect(call, nowhere)
			if v := Decide(Input{Facts: facts, Spec: at(permission.Allowlist), Rules: deny}); v.Decision == permission.Allow && v.By != permission.ByRule {
				t.Errorf("a deny rule allowed %v", call)
			}
			if v := Decide(Input{Facts: facts, Spec: at(permission.Allowlist), Rules: allow}); v.Decision == permission.Allow && slices.ContainsFunc(facts.hazards, unliftable) {
				t.Errorf("an allow rule lifted a protection of %v", call)
			}
		}
	})
}

func TestAPastedRuleThatCouldNeverMatchIsAnError(t *testing.T) {
	for rule, cause := range map[string]string{
		"terraform\u00a0apply": "U+00A0", "git\u200b push": "U+200B", "edit:my\u202fdocs/**": "U+202F",
		"git push –force": "–", "git commit -m “wip”": "“",
	} {
		if _, err := CompileRules(permission.Rules{Deny: []string{rule}}); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gives %v, which does not name %s", rule, err, cause)
		}
	}
}
