package projection

import (
	"slices"
	"time"

	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

// Relief is what has been done in a turn about agents that could not go on. Its JSON is a stored format.
type Relief struct {
	// Setbacks are those since the turn began, or last waited.
	Setbacks []Setback `json:"setbacks,omitempty"`
	// Waits counts how often the turn has waited, and WaitsUntil is set while it does.
	Waits      int       `json:"waits,omitempty"`
	WaitsUntil time.Time `json:"waitsUntil,omitzero"`
}

// Setback is why an agent could not go on.
type Setback struct {
	Agent string      `json:"agent"`
	Error event.Error `json:"error"`
}

// Handover gives the session to another agent, with that agent's settings. It goes
// with a note that stops the present one, and takes effect once that has exited.
type Handover struct {
	Agent  string          `json:"agent"`
	Spec   permission.Spec `json:"spec"`
	Model  string          `json:"model,omitempty"`
	Effort string          `json:"effort,omitempty"`
}

// Relieved is a step that the hub takes for an agent that cannot go on. One of
// Handover, WaitUntil and Prompt alone is set, or Handover and Prompt.
type Relieved struct {
	Setback   *Setback  `json:"setback,omitempty"`
	Handover  *Handover `json:"handover,omitempty"`
	WaitUntil time.Time `json:"waitUntil,omitzero"`
	// Prompt is what the open turn goes on with.
	Prompt string `json:"prompt,omitempty"`
}

// relief is the projection as it applies a [Relieved].
type relief struct{ *Projection }

func (p relief) apply(r Relieved) {
	if r.Handover != nil {
		p.handover = &r
	}
	t := p.Turn
	if t == nil {
		return
	}
	if !t.Relief.WaitsUntil.IsZero() {
		t.Relief = Relief{Waits: t.Relief.Waits + 1} // every agent gets a new chance
	}
	if r.Setback != nil {
		t.Relief.Setbacks = append(slices.Clip(t.Relief.Setbacks), *r.Setback)
	}
	t.Relief.WaitsUntil = r.WaitUntil
	if !r.WaitUntil.IsZero() {
		t.PlanStep, t.Doing = "", "Waiting for a limit to reset"
	}
	if t.Held != nil && r.Handover == nil {
		t.Held.Continue = r.Prompt
		// An agent that could not start gets another try.
		if exit := t.Held.Exit; exit != nil && exit.State == event.Failed {
			t.Held.Exit = &Exit{Ending: exit.Ending, WasReady: true}
		}
	}
}

// exited makes the handover that the agent was stopped for, unless a close has come between.
func (p relief) exited(exit Exit) {
	r := p.handover
	p.handover = nil
	if r == nil || exit.State != event.Starting {
		return
	}
	h := r.Handover
	p.Agent, p.out.agent = h.Agent, h.Agent
	p.Spec, p.Model, p.Effort = h.Spec, h.Model, h.Effort
	p.Conversation, p.Prompted, p.Unbriefed, p.Meter.Warned = "", false, true, false
	p.Revision++
	if held := p.Held(); held != nil {
		held.Continue, p.Turn.Doing = r.Prompt, "Handing over to "+h.Agent
	}
}
