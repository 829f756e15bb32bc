package projection

import (
	"cmp"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
)

// Turn is the open turn. Its JSON is a stored format.
type Turn struct {
	ID string `json:"id"`
	// Prompt is blacked out.
	Prompt    string    `json:"prompt"`
	StartedAt time.Time `json:"startedAt"`
	// Unattended, if set, replaces the session's setting.
	Unattended *bool `json:"unattended,omitempty"`
	// Expired says that one of its requests expired.
	Expired bool `json:"expired,omitempty"`
	// Ending is set once the hub has interrupted it, which was at EndingAt.
	Ending   *TurnEnd        `json:"ending,omitempty"`
	EndingAt time.Time       `json:"endingAt,omitzero"`
	Usage    event.Usage     `json:"usage,omitzero"`
	Refusals []event.Refusal `json:"refusals,omitempty"`
	// Reported are the children whose refusals are among those.
	Reported []string `json:"reported,omitempty"`
	// PlanStep is the current step of the agent's plan, and Doing what it was last seen to do.
	PlanStep string `json:"planStep,omitempty"`
	Doing    string `json:"doing,omitempty"`

	Expects Expects `json:"expects,omitzero"`
	Model   string  `json:"model,omitempty"`
	// Budget is its message's own.
	Budget api.Budget `json:"budget,omitzero"`
	// Follows is the turn whose work it goes on with. Continues says that it has left work going itself.
	Follows   string `json:"follows,omitempty"`
	Continues bool   `json:"continues,omitempty"`
	Relief    Relief `json:"relief,omitzero"`

	// Steps has the results of all the steps that have run for it, in order.
	Steps []StepResult `json:"steps,omitempty"`
	// Held is set while the agent has ended it and the steps after it have not finished.
	Held *Held `json:"held,omitempty"`
	// Continued counts how often it went back to the agent after being held. The
	// agent then counts its usage from zero, so EarlierUsage has what came before.
	Continued    int         `json:"continued,omitempty"`
	EarlierUsage event.Usage `json:"earlierUsage,omitzero"`
}

// Copy returns a copy that later entries leave as it is.
func (t Turn) Copy() Turn {
	if t.Held != nil {
		t.Held = new(*t.Held)
	}
	return t
}

// closeUsage takes the meter's count, when the agent is about to count from zero again.
func (t *Turn) closeUsage(m *Meter) {
	t.Usage = t.EarlierUsage.Add(m.restart())
	t.EarlierUsage = t.Usage
}

func (p *Projection) setTurn(t *Turn) {
	p.Turn, p.out.turnID = t, ""
	if t != nil {
		p.out.turnID = t.ID
	}
}

func (p *Projection) applyTurnNote(n *Note) {
	if m := n.Queued; m != nil {
		p.Queue = append(p.Queue, *m)
		p.Sent = keepLatest(p.Sent, SentKey{m.Key, m.TurnID}, keptKeys)
	}
	if n.Started != "" && p.Queued(n.Started) != nil {
		m, _ := p.dequeue(n.Started)
		// The agent may have begun a turn by itself just as the hub sent this one.
		p.endTurn(event.ReasonOK, nil)
		p.finishHeld(TurnEnd{})
		p.HoldTurns = n.Hold
		p.startTurn(m, "")
	}
	if m := n.Steered; m != nil {
		if p.Turn == nil {
			p.startTurn(*m, "") // the turn ended first, so the agent takes the message for a new one
		} else {
			p.Turn.resume()
			p.out.emit(event.Steer{Prompt: m.Text}, "")
		}
		p.Sent = keepLatest(p.Sent, SentKey{m.Key, p.Turn.ID}, keptKeys)
	}
	if n.Dropped != nil {
		p.drop(*n.Dropped)
	}
	if n.Child != nil {
		background{p}.childEnded(*n.Child)
	}
}

func (p *Projection) agentBeganTurn() {
	switch {
	case !p.Ready:
	case p.Turn == nil:
		p.startTurn(Message{TurnID: p.out.id("t", p.Entry, 0)}, p.Work.TurnID())
		p.Turn.Unattended = p.Work.Unattended()
	default:
		p.Turn.resume()
	}
}

func (p *Projection) startTurn(m Message, follows string) {
	background{p}.countTime()
	p.text.closeAll()
	p.setTurn(&Turn{ID: m.TurnID, StartedAt: p.out.now, Unattended: m.Unattended, Doing: "Thinking", Steps: m.Steps})
	p.Turn.Expects, p.out.said = ExpectsOf(m.Message), ""
	p.Turn.Budget, p.Turn.Follows = m.Budget, follows
	p.Prompted, p.Error, p.Sweep = true, nil, time.Time{}
	if !p.Stale {
		p.InForce = p.Spec
	}
	p.Revision++
	p.Turn.Prompt = show(p.out, event.TurnStart{Prompt: m.Text, FollowsTurnID: follows}, "").Prompt
	p.Overview.note(p.Turn, p.out.now)
}

// drop gives a turn that was never sent its start and its end, so that whoever
// waits for it hears why.
func (p *Projection) drop(end TurnEnd) {
	m, queued := p.dequeue(end.TurnID)
	if !queued {
		return
	}
	complete := event.TurnComplete{Reason: end.Reason, Refusals: []event.Refusal{}, Error: end.Error, Unsent: true}
	p.out.emit(event.TurnStart{Prompt: m.Text}, "").Event.TurnID = m.TurnID
	p.out.emit(complete, "").Event.TurnID = m.TurnID
}

func (p *Projection) interrupt(end TurnEnd, ending *Ending) {
	if p.Turn != nil && p.Turn.Ending == nil {
		p.Turn.Ending, p.Turn.EndingAt = &end, p.out.now
	}
	switch {
	case end.Reason == event.ReasonBudget:
		p.cancelAll("budget")
	case ending != nil && ending.State == event.Closed:
		p.cancelAll("close")
	default:
		p.cancelAll("interrupt")
	}
	background{p}.interrupted(end)
}

// endTurn ends the agent's part of the open turn. The turn is then complete,
// unless it is held for the steps that follow it.
func (p *Projection) endTurn(reason event.Reason, failure *event.Error) {
	t := p.Turn
	if t == nil || t.Held != nil {
		return
	}
	p.cancelTurn()
	p.text.closeAll()
	p.Silence.running = nil
	t.closeUsage(&p.Meter)
	if t.Ending != nil {
		p.Sweep = t.StartedAt
	}
	if !p.HoldTurns {
		p.completeTurn(reason, failure)
		return
	}
	if failure != nil {
		failure = new(p.out.filter.Body(*failure).(event.Error))
	}
	t.Held, t.Doing = &Held{Reason: reason, Error: failure, FirstStep: len(t.Steps)}, "Finishing"
	if t.Expects.Schema != nil {
		t.Held.Answer, p.out.said = p.out.said, ""
	}
}

func (p *Projection) completeTurn(reason event.Reason, failure *event.Error) {
	t := p.Turn
	switch over := p.Allowances(p.out.now).over(1); {
	case t.Ending != nil:
		reason, failure = t.Ending.Reason, t.Ending.Error
	case over != nil && reason == event.ReasonOK:
		reason, failure = event.ReasonBudget, over
	case reason == event.ReasonError:
		failure = cmp.Or(failure, &event.Error{Code: string(api.ErrAgentFailed), Message: "the agent gave no reason"})
		p.out.emit(*failure, "")
	default:
		failure = nil
	}
	complete := event.TurnComplete{
		Reason: reason, Refusals: append([]event.Refusal{}, t.Refusals...), Error: failure,
	}
	t.addFindings(&complete)
	// What subagents have used since the agent ended the turn counts towards its work.
	complete.Usage, complete.Model = t.EarlierUsage, t.Model
	complete.Continues = background{p}.turnCompletes(complete)
	p.Error = show(p.out, complete, "").Error
	p.Usage, p.Busy = p.Usage.Add(complete.Usage), p.Busy+max(0, p.out.now.Sub(t.StartedAt))
	p.LastTurnEnd = p.Entry
	p.Overview.note(t, p.out.now)
	p.setTurn(nil)
	background{p}.completeIfDone()
	p.Revision++
}
