package policy

import (
	"strings"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/gate"
	"github.com/supermux-go/supermux/internal/typed"
	"github.com/supermux-go/supermux/internal/wire"
	"github.com/supermux-go/supermux/permission"
)

const (
	maxChecks      = 16
	maxCheckLength = 16 << 10
	maxAttempts    = 100
)

// CheckExpects checks what a message asks of its turn.
func CheckExpects(m api.Message) error {
	switch {
	case m.IfBusy == api.Steer && (m.Schema != nil || len(m.Checks) > 0):
		return invalid("a message that steers joins another's turn, and so can have no schema or check; queue it")
	case len(m.Checks) > maxChecks:
		return invalid("there are over %d checks; put them in a script", maxChecks)
	case m.Attempts < 0 || m.Attempts > maxAttempts:
		return invalid("attempts is %d; give 1 to %d", m.Attempts, maxAttempts)
	case m.Attempts > 0 && len(m.Checks) == 0:
		return invalid("attempts are counted only for a check; give one, or leave attempts out")
	}
	for _, command := range m.Checks {
		if strings.TrimSpace(command) == "" || len(command) > maxCheckLength || strings.ContainsRune(command, 0) {
			return invalid("the check %.80q is not a command; give a command line of at most %d KiB", command, maxCheckLength>>10)
		}
	}
	if m.Schema == nil {
		return nil
	}
	if _, err := typed.Compile(m.Schema); err != nil {
		return invalid("%v", err)
	}
	return nil
}

// AuthorizeChecks checks that the caller may have the hub run those commands. They
// are the caller's own and so raise no card, but a deny rule holds for them too.
func (p *Policy) AuthorizeChecks(c wire.Caller, checks []string) error {
	if len(checks) > 0 && !c.Local && p.LocalOnly {
		return forbidden("approvals are local only, so a remote caller may not give a check, which runs unasked")
	}
	spec := permission.Portable{Level: permission.Bypass}.Spec()
	for _, command := range checks {
		call := permission.Call{Tool: "check", Category: permission.Execute, Command: command}
		in := gate.Input{Facts: p.Inspect(call, spec), Spec: spec, Rules: p.RuleSet}
		if verdict := p.Decide(in); verdict.Decision == permission.Deny {
			return forbidden("the check %.80q may not run: %s", command, verdict.Reason)
		}
		// Nobody is asked about a check, so one that only may match a deny rule is refused too.
		in.VetoOnly = true
		if verdict := p.Decide(in); verdict.Decision != permission.Allow {
			return forbidden("the check %.80q may not run: %s; spell the command out", command, verdict.Reason)
		}
	}
	return nil
}
