package policy

import (
	"cmp"
	"slices"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/permission"
)

// Handover returns the settings with which another agent takes over a session that has that spec.
// A level means the same on every agent. One agent's default becomes the level ask,
// since another's default may edit and run without asking.
func (s *Settings) Handover(o api.NewSession, spec permission.Spec, to string) (projection.Handover, error) {
	agent, about, err := s.Agent(to)
	if err != nil {
		return projection.Handover{}, err
	}
	isNative := spec.Kind != permission.FamilyPortable
	if isNative && spec.Kind != about.Family && projection.SameSpec(spec, defaultSpec(spec.Kind, o.Dir)) {
		spec = permission.Portable{Level: permission.Ask}.Spec()
	}
	spec, err = CompleteSpec(spec, about, o.Dir)
	config := adapters.Config{Spec: spec, Instructions: o.Instructions, MCPServers: o.MCPServers}
	err = cmp.Or(err, CheckAbilities(about, config), s.CheckBudgets(BudgetsOf(o), about),
		meets(about, need{len(o.Tools) > 0, about.Capabilities.MCP, "host tools"}))
	return projection.Handover{Agent: to, Spec: spec, Model: agent.Model, Effort: agent.Effort}, err
}

// CheckFallback checks that each of the session's fallbacks could take it over under that spec.
func (s *Settings) CheckFallback(o api.NewSession, spec permission.Spec) error {
	for i, name := range o.Fallback {
		if name == o.Agent || slices.Contains(o.Fallback[:i], name) {
			return invalid("the agent %.80q is named twice; for a second account, add an agent that extends it", name)
		}
		if _, err := s.Handover(o, spec, name); err != nil {
			failure := *api.AsError(err, api.ErrInvalidInput)
			failure.Message = "as a fallback: " + failure.Message
			return &failure
		}
	}
	return nil
}

// Without returns the fallbacks for a session of that agent, which cannot be its own.
func Without(fallback []string, agent string) []string {
	return slices.DeleteFunc(slices.Clone(fallback), func(name string) bool { return name == agent })
}
