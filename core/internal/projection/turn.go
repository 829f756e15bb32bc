package projection

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
)

const (
	// keptKeys is how many of a session's latest idempotency keys are honoured.
	keptKeys = 1024
	// keptRefusals bounds one turn's list. Each refusal is an event as well.
	keptRefusals = 1000
)

// Turn is the open turn.
type Turn struct {
	ID        string
	Prompt    string
	StartedAt time.Time
	// Unattended, if set, replaces the session's setting.
	Unattended *bool
	// Expired says that one of its requests did.
	Expired bool
	// Ending is set once the hub has interrupted it, which was at EndingAt.
	Ending   *TurnEnd
	EndingAt time.Time
	Usage    event.Usage
	// Step is the current one of its plan, and Doing what it was last seen at.
	Step, Doing string

	refusals []event.Refusal
}

// SentKey is the turn that a message's idempotency key stands for.
type SentKey struct {
	Key    string `json:"key"`
	TurnID string `json:"turnId"`
}

// TurnOf returns the turn that a message with the key became, or "".
func (p *Projection) TurnOf(key string) string {
	if i := slices.IndexFunc(p.Sent, func(s SentKey) bool { return s.Key == key }); i >= 0 {
		return p.Sent[i].TurnID
	}
	return ""
}

func (p *Projection) applyTurnNote(n Note) {
	if n.Queued != nil {
		p.Queue = append(p.Queue, *n.Queued)
		p.keepKey(n.Queued.Key, n.Queued.TurnID)
	}
	if n.Started != "" {
		if m, ok := p.dequeue(n.Started); ok {
			p.endTurn(event.ReasonOK, nil) // one that the agent began in the same instant
			p.startTurn(m)
		}
	}
	if m := n.Steered; m != nil {
		if p.Turn == nil {
			p.startTurn(*m) // the turn ended first, so the agent takes it for a new one
		} else {
			p.emit(event.Steer{Prompt: p.filter.String(m.Text)}, "")
		}
		p.keepKey(m.Key, p.Turn.ID)
	}
	if n.Dropped != nil {
		p.drop(*n.Dropped)
	}
}

func (p *Projection) keepKey(key, turnID string) {
	p.Sent = append(p.Sent[max(0, len(p.Sent)-keptKeys+1):], SentKey{key, turnID})
}

func (p *Projection) dequeue(turnID string) (Message, bool) {
	i := slices.IndexFunc(p.Queue, func(m Message) bool { return m.TurnID == turnID })
	if i < 0 {
		return Message{}, false
	}
	m := p.Queue[i]
	p.Queue = slices.Delete(p.Queue, i, i+1)
	return m, true
}

func (p *Projection) startTurn(m Message) {
	p.closeAllText()
	p.Turn = &Turn{ID: m.TurnID, Prompt: p.filter.String(m.Text), StartedAt: p.now, Unattended: m.Unattended, Doing: "Thinking"}
	p.Prompted, p.Error, p.Sweep = true, nil, time.Time{}
	if !p.Stale {
		p.InForce = p.Spec
	}
	p.Revision++
	p.emit(event.TurnStart{Prompt: p.Turn.Prompt}, "")
}

// drop gives a turn that was never sent its start and its end, so that whoever
// waits for it hears why.
func (p *Projection) drop(end TurnEnd) {
	if m, ok := p.dequeue(end.TurnID); ok {
		p.emit(event.TurnStart{Prompt: p.filter.String(m.Text)}, "").Event.TurnID = m.TurnID
		p.emit(event.TurnComplete{Reason: end.Reason, Refusals: []event.Refusal{}, Error: end.Error}, "").Event.TurnID = m.TurnID
	}
}

func (p *Projection) interrupt(end TurnEnd, ending *Ending) {
	if p.Turn != nil && p.Turn.Ending == nil {
		p.Turn.Ending, p.Turn.EndingAt = &end, p.now
	}
	by := "interrupt"
	if end.Reason == event.ReasonBudget {
		by = "budget"
	} else if ending != nil && ending.State == event.Closed {
		by = "close"
	}
	p.cancelAsks(by, true)
}

func (p *Projection) endTurn(reason event.Reason, failure *event.Error) {
	t := p.Turn
	if t == nil {
		return
	}
	p.cancelAsks("turn-end", false)
	p.closeAllText()
	if t.Ending != nil {
		reason, failure, p.Sweep = t.Ending.Reason, t.Ending.Error, t.StartedAt
	} else if over := p.overBudget(p.now, 1); over != nil && reason == event.ReasonOK {
		reason, failure = event.ReasonBudget, over
	} else if reason == event.ReasonError {
		failure = cmp.Or(failure, &event.Error{Code: string(api.ErrAgentFailed), Message: "the agent gave no reason"})
		failure = &event.Error{Code: failure.Code, Message: p.filter.String(failure.Message)}
		p.emit(*failure, "")
	} else {
		failure = nil
	}
	p.emit(event.TurnComplete{Reason: reason, Refusals: append([]event.Refusal{}, t.refusals...), Usage: t.Usage, Error: failure}, "")
	p.Usage, p.Busy = p.Usage.Add(t.Usage), p.Busy+max(0, p.now.Sub(t.StartedAt))
	p.Turn, p.allowed, p.Error, p.LastTurnEnd = nil, nil, failure, p.Entry
	p.Revision++
}

// Used is the usage of all turns, the open one included.
func (p *Projection) Used() event.Usage {
	if p.Turn == nil {
		return p.Usage
	}
	return p.Usage.Add(p.Turn.Usage)
}

// TimeLeft is what remains of the time budget, if there is one.
func (p *Projection) TimeLeft(now time.Time) (time.Duration, bool) {
	left := time.Duration(p.budget.Time) - p.Busy
	if p.Turn != nil {
		left -= now.Sub(p.Turn.StartedAt)
	}
	return left, p.budget.Time > 0
}

// Spent says which budget has nothing left, if one has.
func (p *Projection) Spent(now time.Time) *event.Error { return p.overBudget(now, 0) }

// overBudget with a margin of 1 lets a turn that used exactly its budget end well.
func (p *Projection) overBudget(now time.Time, margin int64) *event.Error {
	var what string
	used := p.Used()
	switch left, timed := p.TimeLeft(now); {
	case timed && left <= 0:
		what = time.Duration(p.budget.Time).String()
	case p.budget.Tokens > 0 && used.Tokens() >= p.budget.Tokens+margin:
		what = fmt.Sprintf("%d tokens", p.budget.Tokens)
	case p.budget.CostUSD > 0 && used.CostUSD >= p.budget.CostUSD+float64(margin)*1e-9:
		what = fmt.Sprintf("$%g", p.budget.CostUSD)
	default:
		return nil
	}
	return &event.Error{Code: string(event.ReasonBudget), Message: "the session has used its budget of " + what + "; start another to go on"}
}
