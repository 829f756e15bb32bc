package projection

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/supermux-go/supermux/event"
)

// Point is where in a session's life a step runs. Package steps runs them.
type Point string

// The points. Their values are stored in journals. Nothing waits for a step at DuringLaunch.
const (
	BeforeLaunch Point = "before-launch"
	DuringLaunch Point = "during-launch"
	BeforeTurn   Point = "before-turn"
	BeforeCall   Point = "before-call"
	AfterTurn    Point = "after-turn"
)

// Outcome is what a step found. The zero Outcome lets the session go on. Its JSON
// is a stored format. A step that has more to report adds a field here, which
// later steps and [Projection.completeTurn] find in [Turn.Steps].
type Outcome struct {
	// Warning becomes an event.
	Warning *event.Warning `json:"warning,omitempty"`
	// Error fails the launch, fails the turn or refuses the call.
	Error *event.Error `json:"error,omitempty"`
	// Remark is put before the agent's next prompt, and is in no event.
	Remark string `json:"remark,omitempty"`
	// Continue, after a turn, is a prompt with which the same turn goes on. The
	// steps after the turn run again when the agent next ends it.
	Continue string `json:"continue,omitempty"`
	// Checks become events. They and Output go into the turn's end.
	Checks []event.Check   `json:"checks,omitempty"`
	Output json.RawMessage `json:"output,omitempty"`
	// Changes, after a turn, is what that turn did to the files.
	Changes *event.Changes `json:"changes,omitempty"`
}

// Subject is what a step runs for: a turn, or with Entry a call.
type Subject struct {
	Point  Point  `json:"point"`
	TurnID string `json:"turnId,omitempty"`
	// Continued is [Turn.Continued], as the steps after a turn may run several times.
	Continued int    `json:"continued,omitempty"`
	Entry     uint64 `json:"entry,omitempty"`
}

// StepResult is the outcome of one step.
type StepResult struct {
	Name string `json:"name"`
	Subject
	Outcome
}

// Held is the state of a turn between the agent's end of it and its completion.
type Held struct {
	// Reason and Error are how the turn is to end, as things stand.
	Reason event.Reason `json:"reason"`
	Error  *event.Error `json:"error,omitempty"`
	// Answer is the agent's last message, if the turn expects one that fits a schema.
	Answer string `json:"answer,omitempty"`
	// FirstStep is where the results since the agent's end begin in [Turn.Steps].
	FirstStep int `json:"firstStep,omitempty"`
	// Continue is the prompt that a step wants sent.
	Continue string `json:"continue,omitempty"`
	// Exit is set if the agent has gone. It takes effect once the turn is complete.
	Exit *Exit `json:"exit,omitempty"`
}

// WantsAgent reports whether a held turn is to go back to the agent, and can.
func (t *Turn) WantsAgent() bool {
	if t.Held == nil || t.Held.Continue == "" || t.Ending != nil {
		return false
	}
	return t.Held.Exit == nil || !t.Held.Exit.final()
}

// resume gives a held turn back to the agent.
func (t *Turn) resume() {
	if t.Held != nil {
		t.Held, t.Doing, t.Relief.WaitsUntil = nil, "Thinking", time.Time{}
		t.Continued++
	}
}

// Results returns the results so far for a subject, and whether that subject
// still waits for its steps.
func (p *Projection) Results(s Subject) (results []StepResult, waits bool) {
	switch s.Point {
	case BeforeTurn:
		if m := p.Queued(s.TurnID); m != nil {
			return m.Steps, true
		}
	case BeforeCall:
		if a := p.Ask(s.Entry); a != nil && a.Held != nil && !a.Abandoned {
			return a.Steps, true
		}
	case AfterTurn:
		if t := p.Turn; p.Held() != nil && t.ID == s.TurnID && t.Continued == s.Continued {
			return t.Steps[t.Held.FirstStep:], true
		}
	}
	return nil, false
}

func (p *Projection) applyStepNote(n *Note) {
	if n.Stepped != nil {
		p.stepped(*n.Stepped)
	}
	if n.Remark != "" {
		p.Remarks = keepLatest(p.Remarks, n.Remark, keptRemarks)
	}
	if n.Continued && p.Turn != nil {
		p.Turn.resume()
		p.Prompted, p.Error = true, nil
	}
	p.Prompts = p.Prompts.after(n, p.Turn)
	if n.Remarked {
		p.Remarks, p.Unbriefed = nil, false
	}
	if n.Finished != nil {
		p.finishHeld(*n.Finished)
	}
}

func (p *Projection) stepped(r StepResult) {
	if _, waits := p.Results(r.Subject); !waits {
		return
	}
	if r.Warning != nil {
		warning := p.out.emit(*r.Warning, "")
		if r.Point == BeforeTurn {
			warning.Event.TurnID = r.TurnID
		}
	}
	for _, check := range r.Checks {
		p.out.emit(check, "")
	}
	if r.Remark != "" {
		p.Remarks = keepLatest(p.Remarks, r.Remark, keptRemarks)
	}
	// The lists are clipped because snapshots and running steps share them.
	switch r.Point {
	case BeforeTurn:
		m := p.Queued(r.TurnID)
		m.Steps = append(slices.Clip(m.Steps), r)
		if r.Error != nil {
			p.drop(TurnEnd{TurnID: r.TurnID, Reason: event.ReasonError, Error: r.Error})
		}
	case BeforeCall:
		a := p.Ask(r.Entry)
		a.Steps = append(slices.Clip(a.Steps), r)
	case AfterTurn:
		p.Turn.Steps = append(slices.Clip(p.Turn.Steps), r)
		if r.Error != nil {
			p.Turn.Held.Reason, p.Turn.Held.Error = event.ReasonError, r.Error
		}
		if r.Continue != "" {
			p.Turn.Held.Continue = r.Continue
		}
	}
}

// finishHeld completes a held turn. A reason in end replaces the turn's own.
func (p *Projection) finishHeld(end TurnEnd) {
	held := p.Held()
	if held == nil {
		return
	}
	if end.Reason != "" && p.Turn.Ending == nil {
		p.Turn.Ending = &end
	}
	p.completeTurn(held.Reason, held.Error)
	if held.Exit != nil {
		p.conclude(*held.Exit)
	}
}
