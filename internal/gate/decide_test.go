package gate

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/permission"
)

var (
	fetch = permission.Call{Tool: "WebFetch", Category: permission.Fetch, Host: "Docs.Example.com:443"}
	mcp   = permission.Call{Tool: "mcp__mail__send", Category: permission.MCP, Input: json.RawMessage(`{"to":"a@example.com", "n":1}`)}
	plan  = permission.Call{Tool: "ExitPlanMode", Category: permission.Other, LeavesPlan: true}

	native = permission.Claude{}.Spec().WithDefaults()
)

func unsandboxed(command string) permission.Call {
	call := line(command)
	call.Unsandboxed = true
	return call
}

func incomplete(call permission.Call) permission.Call {
	call.Incomplete = true
	return call
}

func inDir(dir string, call permission.Call) permission.Call {
	call.Dir = dir
	return call
}

// remembered reads "!RULE" as a refusal and "run RULE" as a grant for the run.
func remembered(rules ...string) *Grants {
	var grants []permission.Grant
	for _, rule := range rules {
		g := permission.Grant{Rule: rule, Decision: permission.Allow, Scope: permission.ScopeProject}
		if rest, ok := strings.CutPrefix(rule, "!"); ok {
			g.Rule, g.Decision = rest, permission.Deny
		} else if rest, ok := strings.CutPrefix(rule, "run "); ok {
			g.Rule, g.Scope = rest, permission.ScopeRun
		}
		grants = append(grants, g)
	}
	return CompileGrants(grants)
}

func TestLevelTable(t *testing.T) {
	calls := []permission.Call{
		file(permission.Read, "a"), file(permission.Read, "/srv/a"), file(permission.Edit, "a"), file(permission.Delete, "a"),
		file(permission.Move, "a", "/srv/a"), line("make"), fetch, mcp, {Tool: "TodoWrite", Category: permission.Think}, plan, unsandboxed("ls"),
	}
	for level, row := range map[permission.Level]string{
		permission.ReadOnly:    "allow ask   deny  deny  deny  deny  ask   ask   allow ask   ask",
		permission.Ask:         "allow ask   ask   ask   ask   ask   ask   ask   allow ask   ask",
		permission.Allowlist:   "allow ask   ask   ask   ask   ask   ask   ask   allow ask   ask",
		permission.AcceptEdits: "allow ask   allow allow ask   ask   ask   ask   allow ask   ask",
		permission.Smart:       "allow judge allow allow ask   judge judge judge allow ask   ask",
		permission.Auto:        "allow allow allow allow ask   allow allow allow allow allow ask",
		permission.Bypass:      "allow allow allow allow allow allow allow allow allow allow allow",
	} {
		for i, want := range strings.Fields(row) {
			v := Decide(Input{Facts: Inspect(calls[i], nowhere), Spec: at(level), Judge: Step{Configured: true}})
			got := outcome(v)
			if v.Need != "" {
				got = v.Need
			}
			if got != want || v.Reason == "" {
				t.Errorf("%s, call %d: got %s (%q), want %s", level, i, got, v.Reason, want)
			}
		}
	}
}

func TestOrderOfChecks(t *testing.T) {
	type rules = permission.Rules
	list := func(rules ...string) []string { return rules }
	says := func(d permission.Decision) Step {
		return Step{Configured: true, Done: true, Ruling: permission.Ruling{Decision: d}}
	}
	due, yes, no := Step{Configured: true}, says(permission.Allow), says(permission.Deny)
	broken := Step{Configured: true, Done: true, Ruling: yes.Ruling, Err: errors.New("timeout")}
	readOnly, ask, allowlist := at(permission.ReadOnly), at(permission.Ask), at(permission.Allowlist)
	smart, auto, bypass := at(permission.Smart), at(permission.Auto), at(permission.Bypass)
	acp := func(policy permission.Policy, kinds ...permission.Category) permission.Spec {
		return permission.ACP{Policy: policy, AskKinds: kinds, ReadableRoots: []string{"/workspace/app", "/home/user"}}.Spec()
	}
	switches := func(kinds ...permission.Category) permission.Spec {
		return permission.Portable{Level: permission.Auto, AskKinds: kinds}.Spec()
	}
	push, force, agents := line("git push"), line("git push -f"), file(permission.Edit, "AGENTS.md")
	const here = "instructions:/workspace/app/AGENTS.md"

	for i, c := range []struct {
		call  permission.Call
		in    Input
		rules rules
		want  string
	}{
		{push, Input{Spec: bypass, BeforeTool: due}, rules{Deny: list("git")}, "need before-tool"},
		{push, Input{Spec: bypass, BeforeTool: no}, rules{}, "deny before-tool"},
		{push, Input{Spec: bypass, BeforeTool: broken}, rules{}, "deny before-tool"},
		{push, Input{Spec: ask, BeforeTool: yes}, rules{}, "ask level"},

		{push, Input{Spec: bypass, Grants: remembered("git push")}, rules{Deny: list("git push")}, "deny deny-rule"},
		{push, Input{Spec: bypass, Grants: remembered("git push", "!git push")}, rules{}, "deny grant"},
		{push, Input{Spec: readOnly, Grants: remembered("git push")}, rules{}, "deny level"},
		{line("make && sudo env A=1 /usr/bin/git -c a=b push"), Input{Spec: bypass}, rules{Deny: list("git push")}, "deny deny-rule"},
		{line("terraform -chdir=x apply"), Input{Spec: auto}, rules{Deny: list("terraform apply")}, "deny deny-rule"},
		{line("terraform plan apply"), Input{Spec: auto}, rules{Deny: list("terraform apply")}, "allow level"},
		{line("terraform apply\n("), Input{Spec: bypass}, rules{Deny: list("terraform apply")}, "deny deny-rule"},
		{line("eval terraform apply"), Input{Spec: bypass}, rules{Deny: list("terraform apply")}, "deny deny-rule"},
		{line("terraform $STEP"), Input{Spec: auto}, rules{Deny: list("terraform apply")}, "ask rule"},
		{line("bash scripts/deploy.sh"), Input{Spec: auto}, rules{Deny: list("./scripts/deploy.sh")}, "deny deny-rule"},
		{line("test -f x"), Input{Spec: auto}, rules{Deny: list("./scripts/test")}, "allow level"},
		{line("cat web/.env"), Input{Spec: auto}, rules{Deny: list("read:.env")}, "deny deny-rule"},
		{line("mv .env x"), Input{Spec: auto}, rules{Deny: list("read:.env")}, "deny deny-rule"},
		{line("rm -r db"), Input{Spec: auto}, rules{Deny: list("edit:db/migrations/**")}, "deny deny-rule"},
		{line("cat db/migrations/1.sql"), Input{Spec: auto}, rules{Deny: list("edit:db/migrations/**")}, "allow level"},
		{line("curl https://a.example.com/x"), Input{Spec: auto}, rules{Deny: list("fetch:*.example.com")}, "deny deny-rule"},
		{mcp, Input{Spec: bypass}, rules{Deny: list("tool:mcp__mail__*")}, "deny deny-rule"},
		{permission.Call{Tool: "mcp__a-b__do_it_now", Category: permission.MCP}, Input{Spec: auto}, rules{Deny: list("tool:mcp__a-b__do-it.now")}, "deny deny-rule"},
		{permission.Call{Tool: "network", Category: permission.Fetch}, Input{Spec: auto}, rules{Deny: list("fetch:example.com")}, "ask rule"},
		{permission.Call{Tool: "network", Category: permission.Fetch}, Input{Spec: allowlist}, rules{Allow: list("fetch:*")}, "ask level"},
		{permission.Call{Tool: "WebSearch", Category: permission.Fetch}, Input{Spec: auto}, rules{Deny: list("fetch:example.com")}, "allow level"},
		{permission.Call{Tool: "WebSearch", Category: permission.Fetch}, Input{Spec: auto}, rules{Deny: list("fetch:*")}, "deny deny-rule"},
		{force, Input{Spec: bypass}, rules{Deny: list("protected:force-push")}, "deny deny-rule"},
		{force, Input{Spec: bypass}, rules{Deny: list("protected:reset")}, "allow level"},
		{line("supermux ls"), Input{Spec: bypass}, rules{Deny: list("protected:*")}, "deny deny-rule"},
		{agents, Input{Spec: bypass, Grants: remembered(here)}, rules{Deny: list("protected:instructions")}, "deny deny-rule"},

		{force, Input{Spec: native, VetoOnly: true, Unattended: true}, rules{Ask: list("git")}, "allow "},
		{force, Input{Spec: native, VetoOnly: true}, rules{Deny: list("git push")}, "deny deny-rule"},
		{force, Input{Spec: native, Repeated: true}, rules{Deny: list("git push")}, "deny deny-rule"},
		{line("terraform $STEP"), Input{Spec: native, VetoOnly: true, Unattended: true}, rules{Deny: list("terraform apply")}, "deny unattended"},
		{line("terraform $STEP"), Input{Spec: native, VetoOnly: true, Unattended: true}, rules{Allow: list("terraform"), Deny: list("terraform apply")}, "deny unattended"},
		{permission.Call{Category: permission.Execute, Incomplete: true}, Input{Spec: native, VetoOnly: true, Unattended: true}, rules{Deny: list("terraform apply")}, "deny unattended"},
		{line("terraform $STEP"), Input{Spec: permission.Spec{Kind: permission.FamilyACP, Policy: permission.PolicyAutoApprove}, Unattended: true}, rules{Deny: list("terraform apply")}, "deny unattended"},
		{line("terraform $STEP"), Input{Spec: native, VetoOnly: true}, rules{Deny: list("git push")}, "allow "},
		{line("$TF apply"), Input{Spec: native, VetoOnly: true, Unattended: true}, rules{Deny: list("terraform apply")}, "deny unattended"},
		{line("$TF apply"), Input{Spec: native, VetoOnly: true}, rules{}, "allow "},
		{line("terraform $STEP"), Input{Spec: native, Repeated: true}, rules{Deny: list("terraform apply")}, "allow "},
		{force, Input{Spec: native, VetoOnly: true, Grants: remembered("!git push")}, rules{}, "deny grant"},
		{line(strings.Repeat("( ", 99) + "x" + strings.Repeat(" )", 99)), Input{Spec: native, VetoOnly: true}, rules{Deny: list("x")}, "deny deny-rule"},

		{force, Input{Spec: auto, Grants: remembered("git push", "run all:commands")}, rules{Allow: list("git", "tool:Bash")}, "protected protected"},
		{force, Input{Spec: smart, Judge: yes}, rules{}, "protected protected"},
		{force, Input{Spec: auto, BeforeApproval: yes}, rules{}, "allow before-approval"},
		{agents, Input{Spec: bypass, Grants: remembered("edit:**", "run all:edits")}, rules{Allow: list("edit:**")}, "protected protected"},
		{agents, Input{Spec: ask, Grants: remembered(here)}, rules{}, "allow grant"},
		{file(permission.Edit, "web/AGENTS.md"), Input{Spec: auto, Grants: remembered(here)}, rules{}, "protected protected"},
		{line("echo >> AGENTS.md; make"), Input{Spec: allowlist, Grants: remembered(here, "echo")}, rules{}, "ask level"},
		{unsandboxed("npm ci"), Input{Spec: auto, Grants: remembered("npm ci", "run all:commands")}, rules{Allow: list("npm")}, "ask protected"},
		{unsandboxed("npm ci"), Input{Spec: ask, Grants: remembered("unsandboxed:npm ci")}, rules{}, "allow grant"},
		{unsandboxed("npm ci"), Input{Spec: auto}, rules{Allow: list("unsandboxed:npm")}, "allow rule"},
		{unsandboxed("npm ci"), Input{Spec: ask}, rules{Allow: list("unsandboxed:npm")}, "ask protected"},
		{unsandboxed("npm ci; make"), Input{Spec: auto}, rules{Allow: list("unsandboxed:npm")}, "ask protected"},
		{unsandboxed("npm ci"), Input{Spec: auto}, rules{Allow: list("unsandboxed:npm"), Ask: list("npm ci")}, "ask protected"},
		{unsandboxed("npm ci"), Input{Spec: bypass}, rules{Deny: list("unsandboxed:*")}, "deny deny-rule"},
		{line("npm ci"), Input{Spec: auto}, rules{Deny: list("unsandboxed:*")}, "allow level"},
		{unsandboxed("git push -f"), Input{Spec: auto}, rules{Allow: list("unsandboxed:git")}, "protected protected"},
		{unsandboxed("echo > AGENTS.md"), Input{Spec: auto, Grants: remembered(here)}, rules{}, "ask protected"},
		{plan, Input{Spec: allowlist}, rules{Allow: list("tool:ExitPlanMode")}, "ask protected"},

		{push, Input{Spec: ask, Grants: remembered("git push")}, rules{Ask: list("git push")}, "allow grant"},
		{push, Input{Spec: ask, Grants: remembered("run all:commands")}, rules{}, "allow grant"},
		{push, Input{Spec: ask, Grants: remembered("run all:commands")}, rules{Ask: list("git push")}, "ask rule"},
		{line("cp a /srv/a"), Input{Spec: ask, Grants: remembered("run all:commands")}, rules{}, "ask level"},
		{line("make > /srv/a"), Input{Spec: ask, Grants: remembered("run all:commands")}, rules{}, "ask level"},
		{line("A=1 make > a"), Input{Spec: ask, Grants: remembered("run all:commands")}, rules{}, "allow grant"},
		{file(permission.Edit, "/srv/a"), Input{Spec: ask, Grants: remembered("run all:edits")}, rules{}, "ask level"},
		{line("rm a b"), Input{Spec: ask, Grants: remembered("exact:rm a")}, rules{}, "ask level"},
		{line("rm *.o"), Input{Spec: ask, Grants: remembered("exact:rm '*.o'")}, rules{}, "ask level"},
		{line("make && git push"), Input{Spec: allowlist, Grants: remembered("git push")}, rules{Allow: list("make")}, "allow grant"},
		{line("cat /srv/a"), Input{Spec: readOnly, Grants: remembered("read:/srv/**")}, rules{}, "allow grant"},
		{line("cat /srv/a"), Input{Spec: readOnly}, rules{Allow: list("read:/srv/**")}, "ask level"},

		{push, Input{Spec: bypass}, rules{Ask: list("git push"), Allow: list("git")}, "ask rule"},
		{push, Input{Spec: smart, Judge: yes}, rules{Ask: list("git push")}, "ask rule"},
		{push, Input{Spec: auto}, rules{Allow: list("git")}, "allow rule"},
		{line("go test ./..."), Input{Spec: allowlist}, rules{Allow: list("CI=1 timeout 60 go test")}, "allow rule"},
		{inDir("/srv", push), Input{Spec: allowlist}, rules{Allow: list("git")}, "ask level"},
		{inDir("web", push), Input{Spec: allowlist}, rules{Allow: list("git")}, "allow rule"},
		{inDir("/srv", line("ls")), Input{Spec: readOnly}, rules{}, "ask level"},
		{inDir("/srv", line("rm -r a")), Input{Spec: auto}, rules{}, "protected protected"},
		{file(permission.Edit, "docs/a/b.md"), Input{Spec: allowlist}, rules{Allow: list("edit:docs/**")}, "allow rule"},
		{file(permission.Edit, "docs/../b.md"), Input{Spec: allowlist}, rules{Allow: list("edit:docs/**")}, "ask level"},
		{file(permission.Edit, "docs/a", "b"), Input{Spec: allowlist}, rules{Allow: list("edit:docs/**")}, "ask level"},
		{file(permission.Read, "/srv/a"), Input{Spec: allowlist}, rules{Allow: list("read:**")}, "ask level"},
		{file(permission.Read, "~/notes/a.md"), Input{Spec: allowlist}, rules{Allow: list("read:~/notes/*.{md,txt}")}, "allow rule"},
		{fetch, Input{Spec: allowlist}, rules{Allow: list("fetch:docs.example.com")}, "allow rule"},
		{fetch, Input{Spec: allowlist}, rules{Allow: list("fetch:example.com")}, "ask level"},
		{mcp, Input{Spec: allowlist}, rules{Allow: list(`tool:mcp__mail__send {"n":1,"to":"a@example.com"}`)}, "allow rule"},
		{mcp, Input{Spec: allowlist}, rules{Allow: list(`tool:mcp__mail__send {"n":1,"to":"b@example.com"}`)}, "ask level"},

		{incomplete(mcp), Input{Spec: allowlist, Grants: remembered("tool:mcp__mail__send")}, rules{Allow: list("tool:*")}, "ask level"},
		{incomplete(mcp), Input{Spec: smart, Judge: yes}, rules{}, "ask level"},
		{line(""), Input{Spec: auto}, rules{}, "protected protected"},
		{line(""), Input{Spec: bypass}, rules{Deny: list("x")}, "ask rule"},
		{file(permission.Edit), Input{Spec: auto}, rules{Allow: list("edit:**")}, "ask level"},
		{file(permission.Read), Input{Spec: allowlist}, rules{}, "ask level"},
		{file(permission.Search), Input{Spec: readOnly}, rules{}, "allow level"},
		{file(permission.Search, "src/**/*.{ts,tsx}"), Input{Spec: readOnly}, rules{}, "allow level"},
		{file(permission.Search, "{/srv,src}/**"), Input{Spec: readOnly}, rules{}, "ask level"},
		{file(permission.Search, "**/../../x"), Input{Spec: readOnly}, rules{}, "ask level"},
		{file(permission.Search, "~/.ss*/*"), Input{Spec: auto}, rules{}, "protected protected"},
		{file(permission.Search, "~"), Input{Spec: auto}, rules{}, "protected protected"},
		{file(permission.Read, "app/[id]/page.tsx"), Input{Spec: ask}, rules{}, "allow level"},
		{permission.Call{Category: permission.Read, Command: "make"}, Input{Spec: readOnly}, rules{}, "deny level"},
		{permission.Call{Category: permission.MCP, Input: json.RawMessage(`{"path":"~/.ssh/id"}`)}, Input{Spec: auto}, rules{}, "protected protected"},
		{permission.Call{Category: permission.Execute, Command: "make", Host: "example.com"}, Input{Spec: native}, rules{Allow: list("make")}, "ask level"},

		{push, Input{Spec: switches(permission.Execute)}, rules{}, "ask level"},
		{push, Input{Spec: switches(permission.Execute)}, rules{Allow: list("git")}, "allow rule"},
		{push, Input{Spec: switches(permission.Fetch)}, rules{}, "allow level"},
		{file(permission.Delete, "a"), Input{Spec: switches(permission.Edit)}, rules{}, "ask level"},

		{push, Input{Spec: native}, rules{}, "ask level"},
		{line("cd web"), Input{Spec: native}, rules{}, "ask level"},
		{push, Input{Spec: native}, rules{Allow: list("git")}, "allow rule"},
		{force, Input{Spec: native}, rules{Allow: list("git")}, "protected protected"},
		{push, Input{}, rules{}, "ask level"},
		{force, Input{Spec: acp(permission.PolicyAutoApprove)}, rules{}, "allow level"},
		{agents, Input{Spec: acp(permission.PolicyAutoApprove)}, rules{}, "allow level"},
		{plan, Input{Spec: acp(permission.PolicyAutoApprove)}, rules{}, "allow level"},
		{plan, Input{Spec: acp(permission.PolicyReadOnly)}, rules{}, "ask protected"},
		{force, Input{Spec: acp(permission.PolicyAsk)}, rules{Allow: list("git")}, "protected protected"},
		{force, Input{Spec: acp(permission.PolicyAsk, permission.Edit)}, rules{}, "allow level"},
		{line("ls"), Input{Spec: acp(permission.PolicyReadOnly)}, rules{}, "deny level"},
		{fetch, Input{Spec: acp(permission.PolicyReadOnly)}, rules{}, "allow level"},
		{file(permission.Read, "a"), Input{Spec: acp(permission.PolicyAsk)}, rules{}, "allow rule"},
		{file(permission.Read, "/srv/a"), Input{Spec: acp(permission.PolicyAsk)}, rules{}, "ask level"},
		{file(permission.Read, "~/.ssh/id"), Input{Spec: acp(permission.PolicyAsk)}, rules{}, "protected protected"},

		{push, Input{Spec: smart, Judge: yes}, rules{}, "allow judge"},
		{push, Input{Spec: smart, Judge: no, BeforeApproval: yes}, rules{}, "deny judge"},
		{push, Input{Spec: smart, Judge: broken, BeforeApproval: due}, rules{}, "need before-approval"},
		{push, Input{Spec: allowlist, Judge: yes}, rules{}, "ask level"},
		{line("cp a /srv/a"), Input{Spec: smart, Judge: yes}, rules{}, "ask level"},
		{push, Input{Spec: ask, BeforeApproval: no}, rules{}, "deny before-approval"},
		{push, Input{Spec: ask, BeforeApproval: yes, Unattended: true}, rules{}, "allow before-approval"},
		{push, Input{Spec: ask, BeforeApproval: broken, Unattended: true}, rules{}, "deny unattended"},
		{push, Input{Spec: ask, StoppedAsking: true}, rules{}, "deny expiry"},
		{push, Input{Spec: auto, StoppedAsking: true, Unattended: true}, rules{}, "allow level"},
	} {
		c.in.Facts, c.in.Rules = Inspect(c.call, nowhere), compile(t, c.rules)
		v := Decide(c.in)
		got := outcome(v) + " " + v.By
		if v.Need != "" {
			got = "need " + v.Need
		}
		if got != c.want {
			t.Errorf("case %d, %q %q: got %s (%s), want %s", i, c.call.Command, c.call.Paths, got, v.Reason, c.want)
		}
	}
}

func TestReasonNamesThePartThatAsked(t *testing.T) {
	for command, want := range map[string]string{
		"npm test && git push":     "git push is not on the list",
		"make; npm test | tee x":   "make, tee x are not on the list",
		"npm test > out.log":       "no rule can cover the redirection to out.log",
		"NODE_OPTIONS=x npm test":  "no rule can cover the assignment to NODE_OPTIONS",
		"npm test; git push -f":    "git push -f is a force-push",
		"npm test; rm -r ../other": "the recursive delete of /workspace/other is not strictly inside the workspace",
	} {
		v := Decide(Input{Facts: Inspect(line(command), nowhere), Spec: at(permission.Allowlist), Rules: compile(t, permission.Rules{Allow: []string{"npm test"}})})
		if v.Reason != want {
			t.Errorf("%q: reason %q, want %q", command, v.Reason, want)
		}
	}
}

func TestReasonNamesNoListWhereNoneApplies(t *testing.T) {
	for want, spec := range map[string]permission.Spec{"at level ask, approval is needed for make": at(permission.Ask), "approval is needed for make": native} {
		if v := Decide(Input{Facts: Inspect(line("make"), nowhere), Spec: spec}); v.Reason != want {
			t.Errorf("reason %q, want %q", v.Reason, want)
		}
	}
}

func TestAFailedStepIsNamedInTheReason(t *testing.T) {
	failed := func(why string) Step { return Step{Configured: true, Done: true, Err: errors.New(why)} }
	const want = "make is not on the list; the judge failed: no key; the before-approval hook failed: timeout"
	for _, in := range []Input{{}, {Unattended: true}, {StoppedAsking: true}} {
		in.Facts, in.Spec = Inspect(line("make"), nowhere), at(permission.Smart)
		in.Judge, in.BeforeApproval = failed("no key"), failed("timeout")
		if v := Decide(in); v.Decision == permission.Allow || !strings.HasPrefix(v.Reason, want) {
			t.Errorf("unattended %v, stopped asking %v: %s, as %q", in.Unattended, in.StoppedAsking, v.Decision, v.Reason)
		}
	}
}
