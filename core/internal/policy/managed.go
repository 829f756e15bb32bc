package policy

import (
	"slices"
	"strings"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/internal/gate"
	"github.com/supermux-go/supermux/internal/managed"
	"github.com/supermux-go/supermux/permission"
)

// under returns the user's settings with the administrator's policy laid over them. If that could not
// be read, the hub still starts, so that its agents can be stopped, but it refuses them everything.
func (s *Settings) under(m managed.Policy, unreadable error) *Settings {
	if !m.Present && unreadable == nil {
		return s
	}
	tightened := *s
	tightened.Managed, tightened.managedErr = m, unreadable
	tightened.Approvals.LocalOnly = s.Approvals.LocalOnly || m.LocalOnly
	tightened.Rules.Deny = slices.Concat(s.Rules.Deny, m.Rules())
	tightened.rules, _ = gate.CompileRules(tightened.Rules) // both parts have been checked
	return &tightened
}

// ManagedDefault returns the spec that a new session asks for. For one that asks for none under a loosest
// level, that is the level which comes nearest to an agent's own asking mode.
func (s *Settings) ManagedDefault(spec permission.Spec) permission.Spec {
	if !spec.IsZero() || s.Managed.Loosest == "" {
		return spec
	}
	if spec := (permission.Portable{Level: permission.Allowlist}).Spec(); s.Managed.Allows(spec) {
		return spec
	}
	return permission.Portable{Level: s.Managed.Loosest}.Spec()
}

// CheckManaged checks that the administrator's policy lets a session work with that spec.
func (s *Settings) CheckManaged(spec permission.Spec) error {
	switch {
	case s.managedErr != nil:
		return s.managedErr
	case s.Managed.Allows(spec):
		return nil
	}
	given := "level " + string(spec.Level)
	if spec.Kind != permission.FamilyPortable {
		given = "a native spec"
	}
	return invalid("the managed policy %s does not allow %s; give the session level %s or a stricter one",
		managed.Path, given, s.Managed.Loosest)
}

// CheckManagedLaunch is [Settings.CheckManaged] for an agent that runs already, and may be older than the policy.
func (p *Policy) CheckManagedLaunch(launch adapters.Config, spec permission.Spec) error {
	staysNative := launch.Spec.Kind != permission.FamilyPortable && spec.Kind != permission.FamilyPortable
	escapesRules := len(p.Managed.Deny) > 0 && staysNative && !launch.Veto
	escapesSandbox := p.Managed.Sandbox && !launch.Confined
	if escapesRules || escapesSandbox {
		return invalid("the agent of session %s was started before the managed policy %s, and is not held to it; "+
			"close the session, and send again", p.Options.ID, managed.Path)
	}
	return p.CheckManaged(spec)
}

// Decide is [gate.Decide] under the administrator's policy, which the reason names where it made the difference.
// A turn that is older than the policy goes on at the loosest level.
func (p *Policy) Decide(in gate.Input) gate.Verdict {
	lowered := in.Spec.Kind == permission.FamilyPortable && !p.Managed.Allows(in.Spec)
	switch {
	case lowered && len(in.Spec.AskKinds) > 0:
		// Only auto has those switches, and the next level down could allow what they had switched off.
		in.Spec = p.ManagedDefault(permission.Spec{})
	case lowered:
		in.Spec.Level = p.Managed.Loosest
	}
	v := gate.Decide(in)
	named := func(rule string) bool { return strings.HasSuffix(v.Reason, "deny rule "+strings.TrimSpace(rule)) }
	switch {
	case slices.ContainsFunc(p.Managed.Rules(), named):
		v.Reason += " of " + managed.Path
	case lowered && v.Reason != "":
		v.Reason += "; " + managed.Path + " lowers the level to " + string(in.Spec.Level)
	}
	return v
}
