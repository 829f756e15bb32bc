package policy

import (
	"errors"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/gate"
	"github.com/supermux-go/supermux/internal/managed"
	"github.com/supermux-go/supermux/permission"
)

func TestNothingOfTheUsersBeatsTheManagedPolicy(t *testing.T) {
	own := &Settings{Rules: permission.Rules{Allow: []string{"unsandboxed:*", "terraform"}}}
	required := managed.Policy{Present: true, Sandbox: true, Deny: []string{"Bash(terraform apply:*)"}, Loosest: permission.AcceptEdits}
	session := api.NewSession{Dir: "/workspace/app", NoSandbox: true, Rules: permission.Rules{Allow: []string{"terraform apply"}}}
	p := own.under(required, nil).For(session, session.Dir, "/state", nil)
	if !p.Sandboxed() {
		t.Error("the session is not sandboxed")
	}
	approving := gate.Step{Configured: true, Done: true, Ruling: permission.Ruling{Decision: permission.Allow}}
	bypass := permission.Portable{Level: permission.Bypass}.Spec()
	for _, call := range []permission.Call{
		{Category: permission.Execute, Command: "terraform apply"},
		{Category: permission.Execute, Command: "ls", Unsandboxed: true},
		{Category: permission.Execute, Command: "> /etc/x", Unsandboxed: true},
		{Category: permission.Execute, Command: "$X", Unsandboxed: true},
	} {
		v := p.Decide(gate.Input{Facts: p.Inspect(call, bypass), Spec: bypass, Rules: p.RuleSet, BeforeApproval: approving})
		if v.Decision != permission.Deny || !strings.Contains(v.Reason, managed.Path) {
			t.Errorf("%q: got %s (%s)", call.Command, v.Decision, v.Reason)
		}
	}

	noEdits := permission.Portable{Level: permission.Auto, AskKinds: []permission.Category{permission.Edit}}.Spec()
	edit := p.Inspect(permission.Call{Category: permission.Edit, Paths: []string{"a.go"}}, noEdits)
	if v := p.Decide(gate.Input{Facts: edit, Spec: noEdits, Rules: p.RuleSet}); v.Decision != permission.Undecided {
		t.Errorf("lowering the level gave %s for an edit that had asked", v.Decision)
	}
	if p := own.under(managed.Policy{}, errors.New("a typo")).For(session, session.Dir, "/state", nil); p.Broken == nil {
		t.Error("a policy that cannot be read refuses nothing")
	}
}
