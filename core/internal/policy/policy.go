package policy

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/blackout"
	"github.com/supermux-go/supermux/internal/gate"
	"github.com/supermux-go/supermux/internal/managed"
	"github.com/supermux-go/supermux/internal/state"
	"github.com/supermux-go/supermux/permission"
)

// Policy is the settings as they apply to one session in one workspace. Only
// [Policy.Grants] changes it, so its other methods are safe for concurrent use.
type Policy struct {
	*Settings
	// Options are the session's.
	Options api.NewSession
	Place   gate.Place
	// Project is the workspace's, and origin that of the folder where the session began.
	Project, origin string
	// RuleSet has the rules of the config, the session and its projects.
	RuleSet *gate.RuleSet
	// Own has the rules in the agent's own settings, once [Policy.Adopt] has been called.
	Own *gate.OwnRules
	// LocalOnly is set by the config, the session or one of its projects.
	LocalOnly bool
	// Confinement is the config's [sandbox] with that of the session's projects.
	Confinement api.Sandbox
	// Broken says why the session's own rules, or the managed policy, cannot be applied. Every call is then refused.
	Broken error

	grants    *gate.Grants
	grantsFor grantsKey
}

// grantsKey is what the grants that apply depend on.
type grantsKey struct {
	revision uint64
	// tooOld counts those that an unattended session may no longer use.
	tooOld int
}

// For returns the policy of a session in a workspace, whose agent has the environment env.
func (s *Settings) For(o api.NewSession, workspace, stateDir string, env []string) *Policy {
	p := &Policy{
		Settings: s, Options: o, Project: gate.Project(s.Origin(workspace)), origin: gate.Project(s.Origin(o.Dir)),
		RuleSet: s.rules, LocalOnly: s.Approvals.LocalOnly || o.LocalOnly,
		Place: gate.Place{
			Workspace: workspace, Dir: o.Dir, Home: cmp.Or(Getenv(env, "HOME"), s.Home), Env: env,
			Protected: s.Protected, Agents: s.AgentFiles,
			TempDirs: []string{"/tmp", cmp.Or(Getenv(env, "TMPDIR"), os.TempDir())},
			Private:  append(slices.Clone(s.Private), stateDir),
		},
	}
	p.Confinement, p.Place.Project = s.Sandbox, p.Project
	sets := []permission.Rules{s.Rules}
	if len(o.Rules.Allow)+len(o.Rules.Ask)+len(o.Rules.Deny) > 0 {
		sets = append(sets, o.Rules)
	}
	// Moving the workspace must not shed the rules of where the session began.
	folders := []string{o.Dir, s.Origin(o.Dir), workspace, p.Project, p.origin}
	for _, project := range s.Projects {
		if slices.ContainsFunc(folders, func(dir string) bool { return within(dir, project.Dir) }) {
			sets = append(sets, project.Rules)
			p.LocalOnly = p.LocalOnly || project.LocalOnly
			p.joinSandbox(project.Sandbox)
		}
	}
	p.Place.Confined = p.Sandboxed()
	p.Broken = s.managedErr
	if len(sets) > 1 {
		rules, err := gate.CompileRules(sets...)
		if err != nil {
			p.Broken = invalid("%v", err)
			return p
		}
		p.RuleSet = rules
	}
	return p
}

// Inspect works out what a call would do under a spec.
func (p *Policy) Inspect(call permission.Call, spec permission.Spec) *gate.Facts {
	place := p.Place
	place.Roots = spec.ReadableRoots
	return gate.Inspect(call, place)
}

// NeedsVeto reports whether a native spec must show the gate every call.
func (p *Policy) NeedsVeto(spec permission.Spec) bool {
	canRefuse := p.RuleSet.HasDeny() || p.BeforeTool != nil || p.Broken != nil
	return spec.Kind != permission.FamilyPortable && canRefuse
}

// Grants returns the remembered answers that apply to the session.
func (p *Policy) Grants(store *state.Grants, unattended bool, now time.Time) *gate.Grants {
	all, revision := store.List()
	key := grantsKey{revision: revision}
	for _, g := range all {
		if unattended && p.tooOld(g, now) {
			key.tooOld++
		}
	}
	if p.grants == nil || key != p.grantsFor {
		p.grants, p.grantsFor = p.compileGrants(all, unattended, now), key
	}
	return p.grants
}

func (p *Policy) compileGrants(all []permission.Grant, unattended bool, now time.Time) *gate.Grants {
	return gate.CompileGrants(slices.DeleteFunc(slices.Clone(all), func(g permission.Grant) bool {
		lapsed := unattended && g.Scope != permission.ScopeRun && p.tooOld(g, now)
		return lapsed || !p.Covers(g)
	}))
}

// tooOld reports whether an unattended session may no longer use a grant.
func (p *Policy) tooOld(g permission.Grant, now time.Time) bool {
	limit := p.Approvals.UnattendedGrantAge
	pastLimit := limit < 0 || now.Sub(g.CreatedAt) > limit
	return g.Decision == permission.Allow && pastLimit
}

// Covers reports whether a grant applies to the session, whatever its age.
func (p *Policy) Covers(g permission.Grant) bool {
	ownedByAnother := p.Options.Owner != "" && p.Options.Owner != g.By
	makerCouldNotAnswer := g.Remote && (p.LocalOnly || ownedByAnother)
	switch {
	case g.Decision == permission.Allow && makerCouldNotAnswer:
		return false
	case g.Scope == permission.ScopeRun:
		return g.Run == p.Options.Run
	case g.Decision == permission.Deny && g.Project == p.origin:
		return true
	}
	return g.Project == p.Project
}

// explainedSpec is the spec that is given, of whatever family, or else the one that a new session would get.
func (s *Settings) explainedSpec(o api.NewSession) (permission.Spec, error) {
	if !o.Permissions.IsZero() {
		return CompleteSpec(o.Permissions, api.Agent{Family: o.Permissions.Kind}, o.Dir)
	}
	_, about, err := s.Agent(cmp.Or(o.Agent, s.DefaultAgent))
	if err != nil {
		return permission.Spec{}, err
	}
	return CompleteSpec(o.Permissions, about, o.Dir)
}

// Explain gives the gate's verdict without a session, hook or judge.
func (s *Settings) Explain(stateDir string, o api.NewSession, call permission.Call) (api.Explanation, error) {
	s = s.under(managed.Read())
	o.Permissions = s.ManagedDefault(s.AskedSpec(o))
	spec, err := s.explainedSpec(o)
	if err != nil {
		return api.Explanation{}, err
	}
	// A level that is too loose is explained at the loosest one. A native spec has no such stand-in.
	if err := s.CheckManaged(spec); err != nil && spec.Kind != permission.FamilyPortable {
		return api.Explanation{}, err
	}
	p, err := s.explaining(o, spec, stateDir, os.Environ())
	if err != nil {
		return api.Explanation{}, err
	}
	store, err := state.LoadGrants(stateDir)
	if err != nil {
		return api.Explanation{}, err
	}
	secrets, _ := s.SecretsIn(os.Environ()) // one that cannot be read stops a session, but not this
	v := p.Decide(gate.Input{
		Facts: p.Inspect(call, spec), Spec: spec, Rules: p.RuleSet, Own: p.Own, HasSecret: blackout.New(secrets).Contains,
		Grants: p.Grants(store, o.Unattended, time.Now()), Unattended: o.Unattended,
	})
	return api.Explanation{
		Decision: v.Decision, Protected: v.Protected, By: v.By, Reason: v.Reason, Card: v.Card, Options: v.Options,
		Managed: s.Managed.Summary(),
	}, nil
}

// Getenv returns a variable's value in an environment, where the last one counts.
func Getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if key, value, _ := strings.Cut(entry, "="); key == name {
			return value
		}
	}
	return ""
}

// LocalOnlyIn reports whether the config makes approvals in a folder local only.
func (s *Settings) LocalOnlyIn(dir string) bool {
	localProject := func(p api.Project) bool { return p.LocalOnly && within(dir, p.Dir) }
	return s.Approvals.LocalOnly || slices.ContainsFunc(s.Projects, localProject)
}
