package projection

import (
	"cmp"
	"slices"
	"time"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
)

// Work is what goes on after the turns that began it: subagents, and the turns that the agent
// then begins by itself. An agent does not say whose it is, so it all counts for every prompt
// that is waiting. Its JSON is a stored format.
type Work struct {
	// Awaited holds from a turn that left work going until the agent says that all is done, or is stopped.
	Awaited bool `json:"awaited,omitempty"`
	// Origins are the prompts that wait for it.
	Origins []Origin `json:"origins,omitempty"`
	// Since is when the last turn ended. The time after that is not yet in [Facts.Busy].
	Since time.Time `json:"since,omitzero"`
	// Reported are the children that ended between turns, and whose refusals have been added.
	Reported []string `json:"reported,omitempty"`
}

// Origin is a prompt whose turn is complete, and whose work is not.
type Origin struct {
	// Sum is how the work would end if it ended now.
	Sum        event.WorkComplete `json:"sum"`
	StartedAt  time.Time          `json:"startedAt"`
	Budget     api.Budget         `json:"budget,omitzero"`
	Unattended *bool              `json:"unattended,omitempty"`
}

func (w *Work) first() *Origin {
	if len(w.Origins) == 0 {
		return nil
	}
	return &w.Origins[0]
}

// TurnID is that of the earliest prompt that waits, or "".
func (w *Work) TurnID() string { return cmp.Or(w.first(), &Origin{}).Sum.TurnID }

// Unattended is what that prompt put in place of the session's setting, or nil.
func (w *Work) Unattended() *bool { return cmp.Or(w.first(), &Origin{}).Unattended }

// Has reports whether the turn's prompt waits for the work.
func (w *Work) Has(turnID string) bool {
	return slices.ContainsFunc(w.Origins, func(o Origin) bool { return o.Sum.TurnID == turnID })
}

// add counts a part of the work for every prompt. The first ending that is not ok stands.
func (w *Work) add(part event.TurnComplete) {
	for i := range w.Origins {
		sum := &w.Origins[i].Sum
		sum.Usage, sum.Model = sum.Usage.Add(part.Usage), cmp.Or(part.Model, sum.Model)
		if len(w.Origins) == 1 {
			sum.Changes = part.Changes // a follow-up turn counts them from its prompt's start
		}
		room := max(0, keptRefusals-len(sum.Refusals))
		sum.Refusals = append(slices.Clip(sum.Refusals), part.Refusals[:min(room, len(part.Refusals))]...)
		if sum.Reason == event.ReasonOK && part.Reason != "" {
			sum.Reason, sum.Error = part.Reason, part.Error
		}
	}
}

// prompted reports whether there is a turn, and it is no follow-up.
func (t *Turn) prompted() bool { return t != nil && t.Follows == "" }

// background is the projection as it keeps its [Work].
type background struct{ *Projection }

// turnEnded takes the agent's end of a turn.
func (p background) turnEnded(end adapters.TurnEnded) {
	if t := p.Turn; t != nil && t.Held == nil {
		t.Model = cmp.Or(end.Model, t.Model)
		if end.Continues && t.Ending == nil {
			t.Continues, p.Work.Awaited = true, true
		}
	}
	p.endTurn(end.Reason, end.Error)
}

// turnCompletes returns whether the turn that is completing leaves anything to wait for.
func (p background) turnCompletes(complete event.TurnComplete) (continues bool) {
	t := p.Turn
	p.Work.Since = p.out.now
	if !t.prompted() {
		p.Work.add(complete)
		return true
	}
	if !t.Continues || complete.Reason != event.ReasonOK {
		return false
	}
	p.Work.Origins = append(p.Work.Origins, Origin{
		StartedAt: t.StartedAt, Budget: t.Budget, Unattended: t.Unattended,
		Sum: event.WorkComplete{
			TurnID: t.ID, Reason: event.ReasonOK, Refusals: complete.Refusals, Usage: complete.Usage, Model: complete.Model,
		},
	})
	return true
}

// childEnded lists a child's refusals with the open turn, or else with the work that delegated to it.
func (p background) childEnded(child ChildEnd) {
	if t := p.Turn; t != nil {
		t.Refusals, t.Reported = append(t.Refusals, child.Refusals...), append(t.Reported, child.ID)
	} else if p.Work.Awaited {
		p.Work.add(event.TurnComplete{Refusals: child.Refusals})
		p.Work.Reported = append(slices.Clip(p.Work.Reported), child.ID)
	}
}

// countTime adds the time between turns to the session's.
func (p background) countTime() {
	if p.Work.Awaited && p.Turn == nil {
		p.Busy += max(0, p.out.now.Sub(p.Work.Since))
		p.Work.Since = p.out.now
	}
}

// ended takes the end of all the work. A reason says that it did not end well.
func (p background) ended(reason event.Reason, failure *event.Error) {
	if !p.Work.Awaited {
		return
	}
	p.countTime()
	part, t := event.TurnComplete{Reason: reason, Error: failure}, p.Turn
	switch {
	case t == nil:
		part.Usage = p.Meter.restart()
		p.Usage = p.Usage.Add(part.Usage)
	case t.Held != nil:
		t.closeUsage(&p.Meter)
		if t.Continues && t.Held.Reason == event.ReasonOK && reason != "" {
			t.Held.Reason, t.Held.Error = reason, failure
		}
	}
	if t != nil {
		t.Continues = false
	}
	p.Work.Awaited = false
	p.Work.add(part)
	p.completeIfDone()
}

// interrupted takes the hub's interrupt, which stops the subagents too.
func (p background) interrupted(end TurnEnd) {
	if origin := p.Work.first(); origin != nil && p.Turn == nil {
		p.Sweep = origin.StartedAt
	} else if p.Held() != nil && p.Turn.Continues {
		p.Sweep = p.Turn.StartedAt
	}
	p.ended(end.Reason, end.Error)
}

// completeIfDone tells those who wait, once the work is over and so is its last follow-up turn.
func (p background) completeIfDone() {
	followUpOpen := p.Turn != nil && !p.Turn.prompted()
	if p.Work.Awaited || followUpOpen {
		return
	}
	for _, origin := range p.Work.Origins {
		p.text.closeAll()
		p.out.emit(origin.Sum, "").Event.TurnID = ""
	}
	p.Work = Work{}
}

// adopt is [Projection.Adopt] for the work.
func (w *Work) adopt(e event.Event, isFollowUp bool) {
	switch b := e.Body.(type) {
	case event.TurnComplete:
		if b.Continues && !isFollowUp {
			sum := event.WorkComplete{TurnID: e.TurnID, Reason: b.Reason, Refusals: b.Refusals, Usage: b.Usage}
			w.Origins, w.Since = append(w.Origins, Origin{Sum: sum, StartedAt: e.Time}), e.Time
		}
	case event.WorkComplete:
		w.Origins = slices.DeleteFunc(w.Origins, func(o Origin) bool { return o.Sum.TurnID == b.TurnID })
	}
	w.Awaited = len(w.Origins) > 0
}

func reasonOf(failure *event.Error) event.Reason {
	if failure != nil {
		return event.ReasonError
	}
	return ""
}
