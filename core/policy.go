package core

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/blackout"
	"github.com/supermux-go/supermux/internal/gate"
	"github.com/supermux-go/supermux/internal/state"
	"github.com/supermux-go/supermux/permission"
)

// policy is the settings as they apply to one session in one workspace.
type policy struct {
	*Settings
	place gate.Place
	// project is the workspace's, and origin that of the folder where it began.
	project, origin string
	run, owner      string
	rules           *gate.RuleSet
	localOnly       bool
	// broken says why the session's own rules cannot be applied.
	broken error

	grants    *gate.Grants
	grantsFor grantsKey
}

// grantsKey is what the grants that apply depend on.
type grantsKey struct {
	revision uint64
	// tooOld counts those that an unattended session may no longer use.
	tooOld int
}

func (s *Settings) policyFor(o api.NewSession, workspace, stateDir string, env []string) (*policy, error) {
	p := &policy{
		Settings: s, project: gate.Project(workspace), origin: gate.Project(o.Dir), run: o.Run, owner: o.Owner,
		rules: s.rules, localOnly: s.Approvals.LocalOnly || o.LocalOnly,
		place: gate.Place{
			Workspace: workspace, Dir: o.Dir, Home: cmp.Or(getenv(env, "HOME"), s.Home), Env: env, Protected: s.Protected,
			TempDirs: []string{"/tmp", cmp.Or(getenv(env, "TMPDIR"), os.TempDir())},
			Private:  append(slices.Clone(s.Private), stateDir),
		},
	}
	sets := []permission.Rules{s.Rules}
	if len(o.Rules.Allow)+len(o.Rules.Ask)+len(o.Rules.Deny) > 0 {
		sets = append(sets, o.Rules)
	}
	for _, project := range s.Projects {
		// Moving the workspace must not shed the rules of where the session began.
		if within(o.Dir, project.Dir) || within(workspace, project.Dir) || within(p.project, project.Dir) || within(p.origin, project.Dir) {
			sets = append(sets, project.Rules)
			p.localOnly = p.localOnly || project.LocalOnly
		}
	}
	if len(sets) > 1 {
		var err error
		if p.rules, err = gate.CompileRules(sets...); err != nil {
			return nil, invalid("%v", err)
		}
	}
	return p, nil
}

func (p *policy) inspect(call permission.Call, spec permission.Spec) *gate.Facts {
	place := p.place
	place.Roots = spec.ReadableRoots
	return gate.Inspect(call, place)
}

// needsVeto reports whether a native spec must show the gate every call.
func (p *policy) needsVeto(spec permission.Spec) bool {
	return spec.Kind != permission.FamilyPortable && (p.rules.HasDeny() || p.BeforeTool != nil)
}

func (p *policy) grantsIn(store *state.Grants, unattended bool, now time.Time) *gate.Grants {
	all, revision := store.List()
	key := grantsKey{revision: revision}
	tooOld := func(g permission.Grant) bool {
		age := p.Approvals.UnattendedGrantAge
		return unattended && g.Decision == permission.Allow && (age < 0 || now.Sub(g.CreatedAt) > age)
	}
	for _, g := range all {
		if tooOld(g) {
			key.tooOld++
		}
	}
	if p.grants == nil || key != p.grantsFor {
		p.grantsFor = key
		p.grants = gate.CompileGrants(slices.DeleteFunc(slices.Clone(all), func(g permission.Grant) bool {
			switch {
			case g.Decision == permission.Allow && g.Remote && (p.localOnly || p.owner != "" && p.owner != g.By):
				return true // its maker could not have answered this session
			case g.Scope == permission.ScopeRun:
				return g.Run != p.run
			case g.Decision == permission.Deny && g.Project == p.origin:
				return false
			}
			return g.Project != p.project || tooOld(g)
		}))
	}
	return p.grants
}

// Explain gives the gate's verdict without a session, hook or judge.
func (s *Settings) Explain(stateDir string, o api.NewSession, call permission.Call) (api.Explanation, error) {
	spec := o.Permissions.WithDefaults()
	if err := spec.Validate(); err != nil {
		return api.Explanation{}, invalid("%v", err)
	}
	p, err := s.policyFor(o, o.Dir, stateDir, os.Environ())
	if err != nil {
		return api.Explanation{}, err
	}
	store, err := state.LoadGrants(stateDir)
	if err != nil {
		return api.Explanation{}, err
	}
	secrets, _ := s.secretsIn(os.Environ()) // one that cannot be read stops a session, not this
	v := gate.Decide(gate.Input{
		Facts: p.inspect(call, spec), Spec: spec, Rules: p.rules, HasSecret: blackout.New(secrets).Contains,
		Grants: p.grantsIn(store, o.Unattended, time.Now()), Unattended: o.Unattended,
	})
	return api.Explanation{Decision: v.Decision, Protected: v.Protected, By: v.By, Reason: v.Reason, Card: v.Card, Options: v.Options}, nil
}

func getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if key, value, _ := strings.Cut(entry, "="); key == name {
			return value
		}
	}
	return ""
}

// alwaysAsks reports whether a native spec is one that the hub applies, to an
// agent that asks about everything.
func alwaysAsks(spec permission.Spec) bool { return spec.Kind == permission.FamilyACP }

func (s *Settings) localOnlyIn(dir string) bool {
	return s.Approvals.LocalOnly || slices.ContainsFunc(s.Projects, func(p api.Project) bool { return p.LocalOnly && within(dir, p.Dir) })
}
