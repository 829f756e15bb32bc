package policy

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/setup"
	"github.com/supermux-go/supermux/internal/gate"
	"github.com/supermux-go/supermux/internal/mcpconfig"
	"github.com/supermux-go/supermux/internal/skills"
	"github.com/supermux-go/supermux/permission"
)

// layersFor returns the hub's own set-up and then that of each project around dir, the outermost first.
// They go by where a session began, so that moving its workspace gains it no trust.
func (s *Settings) layersFor(dir string) []api.Project {
	layers := []api.Project{s.everywhere()}
	if len(s.Projects) == 0 {
		return layers
	}
	dir = s.Origin(dir)
	origin := gate.Project(dir)
	for _, project := range s.Projects {
		if within(dir, project.Dir) || within(origin, project.Dir) {
			layers = append(layers, project)
		}
	}
	slices.SortStableFunc(layers[1:], func(a, b api.Project) int { return len(Resolved(a.Dir)) - len(Resolved(b.Dir)) })
	return layers
}

// everywhere is the hub's own set-up, in the form of a project's.
func (s *Settings) everywhere() api.Project {
	return api.Project{Rules: s.Rules, Level: s.DefaultLevel, Skills: s.Skills, MCPServers: s.MCPServers}
}

func (s *Settings) checkSetUp() error {
	for _, layer := range append([]api.Project{s.everywhere()}, s.Projects...) {
		if layer.Level != "" {
			if err := (permission.Portable{Level: layer.Level}).Spec().Validate(); err != nil {
				return err
			}
		}
		for _, folder := range layer.Skills {
			if !filepath.IsAbs(folder) {
				return invalid("the skills folder %q is relative; give an absolute path", folder)
			}
		}
		if err := mcpconfig.Check(layer.MCPServers); err != nil {
			return err
		}
	}
	return nil
}

// AskedSpec returns the permissions that a session gave, or else the level that the config has for its folder.
func (s *Settings) AskedSpec(o api.NewSession) permission.Spec {
	if !o.Permissions.IsZero() {
		return o.Permissions
	}
	for _, layer := range slices.Backward(s.layersFor(o.Dir)) {
		if layer.Level != "" {
			return permission.Portable{Level: layer.Level}.Spec()
		}
	}
	return permission.Spec{}
}

// Trusted reports whether the session's project has its own agent settings take effect.
func (p *Policy) Trusted() bool {
	return slices.ContainsFunc(p.layersFor(p.Options.Dir), func(layer api.Project) bool { return layer.Trust })
}

// Equipment returns the skills and servers of the hub, the session's projects and the session.
func (p *Policy) Equipment() (e setup.Equipment) {
	for _, layer := range p.layersFor(p.Options.Dir) {
		e.SkillFolders, e.Servers = append(e.SkillFolders, layer.Skills...), append(e.Servers, layer.MCPServers...)
	}
	e.SkillFolders = append(e.SkillFolders, p.Options.Skills...)
	return e
}

// AllowRules returns the session's allow rules as they are written.
func (p *Policy) AllowRules() []string {
	rules := slices.Clone(p.Options.Rules.Allow)
	for _, layer := range p.layersFor(p.Options.Dir) {
		rules = append(rules, layer.Rules.Allow...)
	}
	return rules
}

// Adopt has a policy that is not yet in use apply what its agent has of its own.
func (p *Policy) Adopt(own *setup.Own) { p.Own, p.Place.Working = own.Rules, own.Working }

// explaining returns the policy that a session would have once its agent had started from env.
func (s *Settings) explaining(o api.NewSession, spec permission.Spec, stateDir string, env []string) (*Policy, error) {
	agent, about, err := s.Agent(cmp.Or(o.Agent, s.DefaultAgent))
	if err != nil {
		return nil, err
	}
	for name, value := range agent.Env {
		env = append(env, name+"="+value)
	}
	p := s.For(o, o.Dir, stateDir, env)
	c := adapters.Config{Dir: o.Dir, Env: env, Spec: spec}
	p.Equipment().AddTo(&c, agent.Adapter, about)
	p.Adopt(setup.Read(agent.Adapter, c, ""))
	return p, p.Broken
}

// CheckSkills checks that each folder has skills. Call it only for a caller who may give them.
func CheckSkills(folders []string) error {
	for _, folder := range folders {
		if _, err := skills.In(folder); err != nil {
			return invalid("%v", err)
		}
	}
	return nil
}
