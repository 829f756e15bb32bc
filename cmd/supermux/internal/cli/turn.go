package cli

import (
	"cmp"
	"context"
	"errors"
	"math"
	"strings"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/cmd/supermux/internal/view"
	"github.com/supermux-go/supermux/event"
)

// showTurn follows a turn until all the work that it caused is over, and then closes the session if
// closing is set. The end of ctx interrupts that work, and so does a reader of stdout that has left.
func (a *app) showTurn(ctx context.Context, hub *supermux.Hub, f *follower, turn *supermux.Turn, closing bool) error {
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	f.onOutputLost = giveUp
	// On a goroutine of its own, since the follower may be stuck in a write.
	defer context.AfterFunc(ctx, func() {
		err := turn.Interrupt(a.life)
		if closing {
			err = f.session.Close(a.life)
		}
		if errors.Is(err, api.ErrHubUnavailable) {
			a.end(err)
		} else if err == nil {
			a.leaveIfStoreFails(hub)
		}
	})()
	work := workEnd{turnID: turn.ID()}
	err := f.follow(a.life, work.is)
	if closing {
		err = cmp.Or(err, a.closeFollowed(f, err == nil))
	}
	if err != nil {
		return err
	}
	if errors.Is(context.Cause(a.signals.ctx), errInterrupted) {
		return errInterrupted
	}
	return outcome(work.result)
}

// leaveIfStoreFails is for a turn that has been interrupted. While the store is down its
// last events cannot come, and nobody should have to wait for them.
func (a *app) leaveIfStoreFails(hub *supermux.Hub) {
	for tick := time.Tick(problemsEvery); ; {
		if _, down := findProblem(a.life, hub, func(p api.Problem) bool { return p.Code == api.EventsNotStored }); down {
			a.end(errInterrupted)
		}
		select {
		case <-tick:
		case <-a.life.Done():
			return
		}
	}
}

// workEnd watches for the end of all that a turn causes.
type workEnd struct {
	turnID string
	// follows is set if the message was steered into a follow-up turn, whose work has an earlier turn's name.
	follows string
	result  event.TurnComplete
}

// is reports whether the event is that end, and then keeps the result.
func (w *workEnd) is(e event.Event) bool {
	switch b := e.Body.(type) {
	case event.TurnStart:
		if e.TurnID == w.turnID {
			w.follows = b.FollowsTurnID
		}
	case event.TurnComplete:
		if e.TurnID == w.turnID && !b.Continues {
			w.result = b
			return true
		}
	case event.WorkComplete:
		if b.TurnID == cmp.Or(w.follows, w.turnID) {
			w.result = b.Outcome()
			return true
		}
	}
	return false
}

// closeFollowed closes the session, and with --json prints its last events.
func (a *app) closeFollowed(f *follower, following bool) error {
	err := f.session.Close(a.life)
	if errors.Is(err, api.ErrSessionNotFound) || context.Cause(a.life) != nil {
		err = nil // someone else has seen to it
	}
	if err != nil || !following || !a.json {
		return err
	}
	// If the session or the hub has gone, the feed ends by itself.
	info, gone := f.session.Info(a.life)
	if gone != nil && !errors.Is(gone, api.ErrSessionNotFound) && context.Cause(a.life) == nil {
		return gone
	}
	if gone != nil || f.seq < info.Seq {
		f.past = math.MaxUint64
		// A failure here does not change how the turn ended.
		_ = f.follow(a.life, func(e event.Event) bool { return gone == nil && e.Seq >= info.Seq })
	}
	return nil
}

// outcome is the error that gives a turn's exit code.
func outcome(result event.TurnComplete) error {
	var refused []string
	for _, refusal := range result.Refusals {
		if !refusal.Person {
			refused = append(refused, view.Refusal(refusal))
		}
	}
	failure := supermux.Result{TurnComplete: result}.Err()
	if errors.Is(failure, api.ErrCheckFailed) {
		return &exitError{exitCheckFailed, failure}
	}
	switch result.Reason {
	case event.ReasonOK:
		if len(refused) == 0 {
			return nil
		}
		calls, list := view.Count(len(refused), "call"), strings.Join(refused, "\n  ")
		return &exitError{exitRefused, api.Errorf("refused", "%s did not run:\n  %s", calls, list)}
	case event.ReasonInterrupted:
		return &exitError{exitInterrupted, failure}
	case event.ReasonBudget:
		return &exitError{exitBudget, failure}
	}
	return &exitError{exitFailed, failure}
}
