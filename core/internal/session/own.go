package session

import (
	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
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
	if file.ToldLeftOut {
		return warnings
	}
	if leftOut := a.own.LeftOut(a.name(), a.view.Spec.Level, a.policy().AllowRules()); leftOut != nil {
		file.ToldLeftOut, warnings = true, append(warnings, *leftOut)
	}
	return warnings
}

// steer returns the frames that add a message to the open turn.
func (t *turns) steer(steerer adapters.Steerer, m api.Message) (frames []adapters.Frame, err error) {
	m.Text, err = t.agent.own.Prompt(m.Text, false)
	if err != nil {
		return nil, err
	}
	return steerer.Steer(t.promptOf(m))
}
