package session

import (
	"slices"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/core/internal/setup"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/vendors"
)

// rereadOwn takes up a change to the agent's own rules or working files.
func (a *agent) rereadOwn() {
	now := a.own.Again(a.view.Conversation)
	if now != a.own {
		a.early = append(a.early, now.Warnings(a.own)...)
		a.own, a.applied = now, nil
	}
}

// ownWarnings are for a launch that has just begun. A rule that does not hold is
// named at each launch, and what is merely left out once in a session.
func (a *agent) ownWarnings() []event.Warning {
	warnings, file := a.own.Warnings(nil), a.journal.file
	if file.LeftOutOf == a.name() {
		return warnings
	}
	if leftOut := a.own.LeftOut(a.name(), a.view.Spec.Level, a.policy().AllowRules()); leftOut != nil {
		file.LeftOutOf, warnings = a.name(), append(warnings, *leftOut)
	}
	return warnings
}

// steer returns the frames that add a message to the open turn.
func (t *turns) steer(steerer adapters.Steerer, p adapters.Prompt) (frames []adapters.Frame, err error) {
	p.Text, err = t.agent.own.Prompt(p.Text, false)
	if err != nil {
		return nil, err
	}
	return steerer.Steer(p)
}

// inheritedRules are the own rules of the agents whose work the present one does: a parent's,
// and after a fallback the first agent's. A refusal must not lapse because another agent took over.
func (a *agent) inheritedRules() []vendors.Rule {
	rules := a.journal.file.Inherited
	if first := a.options().Agent; first != a.name() {
		rules = slices.Concat(rules, a.rulesOf(first))
	}
	return rules
}

// rulesOf reads the own rules of an agent that need not be running, to hand them on.
func (a *agent) rulesOf(name string) []vendors.Rule {
	configured, _, err := a.host.Config.Current().Agent(name)
	if err != nil {
		return nil // it has left the config, and with it the place of its files
	}
	c := adapters.Config{Dir: a.options().Dir, Env: a.host.Launcher.AgentEnv(a.knownEnv(), configured), Spec: a.view.Spec}
	return setup.Read(configured.Adapter, c, "").HandOn(a.options().ID + "/" + name)
}
