package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
)

const (
	// maxCallPoints is how many of a turn's latest before-call checkpoints are kept.
	maxCallPoints = 50
	// maxEventFiles bounds the files that an event lists.
	maxEventFiles = 100
)

// The methods in this file can be called again for the same turn, as a new hub
// does. Their error is a warning for the user, and is no reason to stop the turn.

// StartTurn takes a turn's first checkpoint. It returns what the agent must be
// told, of undos since its last prompt.
func (h *History) StartTurn(ctx context.Context, turnID string) (notice string, warning error) {
	err := h.with(ctx, func() error {
		l := h.ledger
		h.forgetUnsent(turnID)
		h.catchUp(ctx, false)
		l.Turns++
		e := &entry{Turn: &turn{ID: turnID, Number: l.Turns, Notices: l.Notices}}
		l.Notices, notice = nil, strings.Join(l.Notices, "\n")
		e.Points = []point{h.take(ctx, api.CheckpointTurnStart, turnID)}
		l.Entries = append(l.Entries, e)
		return h.finish(ctx, e.first())
	})
	return notice, err
}

// DropTurn forgets a turn that [History.StartTurn] was called for, but that was never sent.
func (h *History) DropTurn(ctx context.Context, turnID string) error {
	if !h.Enabled() {
		return nil
	}
	return h.with(ctx, func() error {
		h.forgetUnsent(turnID)
		return h.save()
	})
}

func (h *History) forgetUnsent(turnID string) {
	l := h.ledger
	if i := l.turn(turnID); i >= 0 && l.Entries[i].open() {
		l.Notices = append(l.Entries[i].Turn.Notices, l.Notices...)
		l.Entries = slices.Delete(l.Entries, i, i+1)
		l.Turns--
	}
}

// BeforeCall takes a checkpoint before a call that discards work. The turn is ""
// for the call of a subagent that works on between turns.
func (h *History) BeforeCall(ctx context.Context, turnID string) (warning error) {
	return h.with(ctx, func() error {
		if e := h.ledger.goingOn(); e != nil && turnID == "" {
			turnID = e.Turn.ID
		}
		if turnID == "" {
			p := h.takeWithinLimit(ctx, api.CheckpointBeforeCall, "")
			h.ledger.Entries = append(h.ledger.Entries, &entry{Points: []point{p}})
			return h.finish(ctx, p)
		}
		e := h.openTurn(turnID)
		if len(e.Points) > maxCallPoints {
			e.Points = slices.Delete(e.Points, 1, 2)
		}
		p := h.takeWithinLimit(ctx, api.CheckpointBeforeCall, turnID)
		e.Points = append(e.Points, p)
		return h.finish(ctx, p)
	})
}

// EndTurn takes a turn's last checkpoint, and returns what the turn changed. That
// is nil if it is not known. GoesOn says that its subagents are still at work.
func (h *History) EndTurn(ctx context.Context, turnID string, goesOn bool) (changes *event.Changes, warning error) {
	err := h.with(ctx, func() error {
		e := h.openTurn(turnID)
		e.Points = append(e.Points, h.takeWithinLimit(ctx, api.CheckpointTurnEnd, e.Turn.ID))
		e.Turn.GoesOn = goesOn
		h.leftWork.Store(goesOn)
		warning := h.finish(ctx, e.last())
		step, err := e.step()
		if err != nil {
			return warning // the checkpoint that failed has had its warning
		}
		delta, err := h.store.Compare(ctx, step)
		if err == nil {
			changes = new(brief(delta.Summary()))
		}
		return cmp.Or(warning, err)
	})
	return changes, err
}

// LeftWork reports whether the last turn ended with its subagents still at work.
// [History.EndWork] is then to be called once the session is at rest.
func (h *History) LeftWork() bool { return h.leftWork.Load() }

// EndWork counts what those subagents changed to that turn.
func (h *History) EndWork(ctx context.Context) error {
	return h.withLatest(ctx, func() error { return nil })
}

// withLatest is [History.with], after bringing a turn whose work goes on up to date.
func (h *History) withLatest(ctx context.Context, work func() error) error {
	return h.with(ctx, func() error {
		if h.catchUp(ctx, h.atWork.Load()) {
			if err := cmp.Or(ctx.Err(), h.save()); err != nil {
				return err
			}
		}
		return work()
	})
}

// catchUp moves the end of a turn whose work goes on to now, and reports whether there was one.
func (h *History) catchUp(ctx context.Context, stillGoesOn bool) bool {
	e := h.ledger.goingOn()
	if e == nil {
		return false
	}
	h.openTurn(e.Turn.ID)
	e.Points = append(e.Points, h.takeWithinLimit(ctx, api.CheckpointTurnEnd, e.Turn.ID))
	sawItBegin := h.leftWork.Swap(stillGoesOn)
	e.Turn.GoesOn, e.Turn.EndedUnseen = stillGoesOn, !sawItBegin && !stillGoesOn
	return true
}

// brief cuts the list of files to what an event holds.
func brief(changes event.Changes) event.Changes {
	changes.Files = changes.Files[:min(len(changes.Files), maxEventFiles)]
	return changes
}

// openTurn returns a turn's entry, ready for another checkpoint. A turn that had
// ended goes on, as when a check sends the agent back to work.
func (h *History) openTurn(turnID string) *entry {
	l := h.ledger
	if e := l.goingOn(); e != nil && l.turn(turnID) < 0 {
		e.Turn.FollowUps = append(e.Turn.FollowUps, turnID)
	}
	if i := l.turn(turnID); i >= 0 {
		e := l.Entries[i]
		if !e.open() {
			e.Points = e.Points[:len(e.Points)-1]
		}
		return e
	}
	start := h.newPoint(api.CheckpointTurnStart, turnID)
	start.Error = "the turn began before checkpoints did"
	earlier := slices.DeleteFunc(slices.Clone(l.Entries), (*entry).alone)
	if n := len(earlier); n > 0 && earlier[n-1].Turn != nil {
		before := earlier[n-1].last()
		start.Snapshot, start.Head, start.Error = before.Snapshot, before.Head, before.Error
	}
	l.Turns++
	e := &entry{Turn: &turn{ID: turnID, Number: l.Turns, Unprompted: true}, Points: []point{start}}
	l.Entries = append(l.Entries, e)
	return e
}

// takeWithinLimit keeps one turn's checkpoints from growing the store without end.
func (h *History) takeWithinLimit(ctx context.Context, reason api.CheckpointReason, turnID string) point {
	if err := h.trim(ctx); err != nil {
		p := h.newPoint(reason, turnID)
		p.Error = err.Error()
		return p
	}
	return h.take(ctx, reason, turnID)
}

// finish saves a new checkpoint, and returns its failure unless the last one failed the same way.
func (h *History) finish(ctx context.Context, p point) error {
	if ctx.Err() != nil {
		h.ledger = nil // the checkpoint did not fail, and whoever comes next takes it again
		return context.Cause(ctx)
	}
	_ = h.trim(ctx) // the next checkpoint fails, and says why, if this mattered
	repeated := p.Error == h.warned
	h.warned = p.Error
	var failure error
	if p.Error != "" && !repeated {
		failure = fmt.Errorf("no checkpoint was taken, so this work cannot be undone: %s", p.Error)
	}
	return errors.Join(failure, h.save())
}
