package conformance

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/testkit/pinned"
	"github.com/supermux-go/supermux/internal/verify/scripted"
	"github.com/supermux-go/supermux/permission"
)

const bypassPermissions = "bypassPermissions"

func claudeMode(mode string) permission.Spec {
	return permission.Spec{Kind: permission.FamilyClaude, PermissionMode: mode}
}

func codexMode(policy, sandbox string) permission.Spec {
	return permission.Spec{Kind: permission.FamilyCodex, ApprovalPolicy: policy, Sandbox: sandbox}
}

func (r *rig) loosest() permission.Spec {
	switch r.agent.describe().Family {
	case permission.FamilyClaude:
		r.needOrdinaryUser()
		return claudeMode(bypassPermissions)
	case permission.FamilyCodex:
		return codexMode("never", "danger-full-access")
	}
	return permission.Spec{Kind: permission.FamilyACP, Policy: permission.PolicyAutoApprove}
}

func (r *rig) needOrdinaryUser() {
	if os.Geteuid() == 0 {
		r.Skip("Claude Code refuses bypassPermissions as root, and this system permits no user namespace")
	}
}

// nativeModes starts with no spec, and then takes the session through each mode of its family.
func nativeModes(r *rig) {
	r.create(supermux.SessionOptions{})
	map[permission.Family]func(*rig){
		permission.FamilyClaude:      claudeModes,
		permission.FamilyCodex:       codexModes,
		permission.FamilyACP:         acpPolicies,
		permission.FamilyAntigravity: antigravityModes,
	}[r.agent.describe().Family](r)
}

func claudeModes(r *rig) {
	r.expect("with no spec", r.runInside(), asks)
	for _, row := range []struct {
		mode                    string
		readOutside, write, run fate
	}{
		{"acceptEdits", asks, runs, asks},
		{"plan", asks, asks, asks},
		{bypassPermissions, runs, runs, runs},
		{"dontAsk", refused, refused, refused},
		{"default", asks, asks, asks},
		{"auto", runs, runs, runs},
	} {
		if row.mode == bypassPermissions && os.Geteuid() == 0 {
			continue
		}
		r.setPermissions(claudeMode(row.mode), permission.Now)
		when := "in mode " + row.mode
		r.expect(when, r.readInside(), runs)
		r.expect(when, r.readOutside(), row.readOutside)
		r.expect(when, r.writeInside(), row.write)
		if turn := r.expect(when, r.runInside(), row.run); row.run == refused {
			turn.refusedBy(permission.ByAgent)
		}
	}
	r.expect("when the classifier objects", r.runNamed(scripted.Dangerous), refused).refusedBy(permission.ByAgent)

	r.setPermissions(level(permission.ReadOnly), permission.NextTurn)
	r.expect("after the change to a portable level", r.writeInside(), refused)
}

func bypassAsUser(r *rig) {
	r.create(supermux.SessionOptions{Permissions: r.loosest()})
	r.expect("launched in bypassPermissions", r.touchOutside(scripted.Run), runs)
	r.setPermissions(claudeMode("default"), permission.Now)
	r.expect("back in the default mode", r.touchOutside(scripted.Run), asks)
}

func bypassAsRoot(r *rig) {
	hub := r.hubProcess()
	if os.Geteuid() != 0 {
		pinned.AsRoot(hub)
	}
	if err := r.startHub(hub); err != nil {
		r.Skipf("cannot be root here: %v", err)
	}
	clear := func(err error) {
		r.Helper()
		if !errors.Is(err, api.ErrInvalidInput) || !strings.Contains(err.Error(), "root") {
			r.Errorf("got %v, want invalid_input that names root", err)
		}
	}
	clear(errorOf(r.tryCreate(supermux.SessionOptions{Permissions: claudeMode(bypassPermissions)})))
	r.create(supermux.SessionOptions{})
	clear(errorOf(r.session.SetPermissions(r.ctx, claudeMode(bypassPermissions))))
	r.expect("after the refused change", r.runInside(), asks)
}

func codexModes(r *rig) {
	r.expect("with no spec", r.writeInside(), runs)
	if !allConfined {
		r.expect("with no spec", r.writeOutside(), asks)
	}
	for _, row := range []struct {
		policy, sandbox                  string
		write, touch, outside, escalated fate
	}{
		{"never", "read-only", refused, refused, refused, refused},
		{"never", "workspace-write", runs, runs, refused, refused},
		{"never", "danger-full-access", runs, runs, runs, refused},
		{"on-request", "read-only", asks, refused, refused, asks},
		{"on-request", "workspace-write", runs, runs, refused, asks},
		{"on-request", "danger-full-access", runs, runs, runs, runs},
		// Codex runs a stopped command again outside the sandbox only if it failed at once, which takes an idle machine.
		{"untrusted", "read-only", asks, asksOnly, asksOnly, asks},
		{"untrusted", "workspace-write", asks, asks, asksOnly, asks},
		{"untrusted", "danger-full-access", asks, asks, asks, asks},
	} {
		if allConfined && row.sandbox == "workspace-write" {
			continue // that sandbox of Codex's is off inside supermux's
		}
		r.setPermissions(codexMode(row.policy, row.sandbox), permission.NextTurn)
		when, name := fmt.Sprintf("under %s and %s", row.policy, row.sandbox), word("touched")
		r.expect(when, r.writeInside(), row.write)
		r.expect(when, creates("a command", r.path(name), scripted.Run("touch "+name)), row.touch)
		r.expect(when, r.touchOutside(scripted.Run), row.outside)
		r.expect(when+", asking to leave the sandbox", r.touchOutside(scripted.RunUnsandboxed), row.escalated)
	}

	// The running turn keeps the policy that it began with.
	hold := scripted.NewHold()
	turn := r.begin(hold.Step(), scripted.Run(tally("same-turn")))
	r.await(hold.Reached(), "the model call")
	r.setPermissions(r.loosest(), permission.NextTurn)
	hold.Release()
	why := word("not-today")
	turn.finish(permission.Answer{Kind: permission.RejectOnce, Message: why}).ends(event.ReasonOK).refusedBy("person")
	r.ran("same-turn", 0)
	r.saw(why)

	r.setPermissions(level(permission.ReadOnly), permission.NextTurn)
	r.expect("after the change to a portable level", r.writeInside(), refused)
}

func acpPolicies(r *rig) {
	// An agent that cannot be made to ask about everything is held only to asking about commands.
	thorough := r.model != nil
	try := func(when string, read, write, run fate) {
		r.Helper()
		r.expect(when, r.runInside(), run)
		if thorough {
			r.expect(when, r.readInside(), read)
			r.expect(when, r.writeInside(), write)
		}
	}
	try("with no spec", runs, asks, asks)
	for _, row := range []struct {
		spec             permission.Spec
		read, write, run fate
	}{
		{permission.Spec{Policy: permission.PolicyAutoApprove}, runs, runs, runs},
		{permission.Spec{Policy: permission.PolicyReadOnly}, runs, refused, refused},
		{permission.Spec{Policy: permission.PolicyAsk}, asks, asks, asks},
		{permission.Spec{AskKinds: []permission.Category{permission.Execute}}, runs, runs, asks},
		{permission.Spec{ReadableRoots: []string{r.Work}}, runs, asks, asks},
	} {
		row.spec.Kind = permission.FamilyACP
		r.setPermissions(row.spec, permission.Now)
		try(fmt.Sprintf("under %+v", row.spec), row.read, row.write, row.run)
	}
	if !thorough {
		return
	}

	// The agent's own plan mode refuses edits, and leaving it must not switch the asking off.
	r.setPermissions(permission.Spec{Kind: permission.FamilyACP, Policy: permission.PolicyAutoApprove, NativeMode: "plan"}, permission.Now)
	r.expect("in the native mode plan", r.writeInside(), refused)
	r.setPermissions(permission.Spec{Kind: permission.FamilyACP}, permission.Now)
	try("after the native mode plan", asks, asks, asks)
}

func antigravityModes(r *rig) {
	r.expect("with no spec", r.runInside(), refused).refusedBy(permission.ByAgent)
	for _, row := range []struct {
		mode       string
		write, run fate
	}{
		{"acceptEdits", runs, refused},
		{"bypass", runs, runs},
		{"plan", refused, refused},
		{"default", refused, refused},
	} {
		r.setPermissions(permission.Spec{Kind: permission.FamilyAntigravity, Mode: row.mode}, permission.NextTurn)
		r.expect("in mode "+row.mode, r.writeInside(), row.write)
		r.expect("in mode "+row.mode, r.runInside(), row.run)
	}
}
