package cli

import (
	"cmp"
	"context"
	"errors"
	"math"
	"strings"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/cmd/supermux/internal/view"
	"github.com/supermux-go/supermux/event"
)

// showTurn follows a turn to its end, and closes the session if it is to. The
// end of ctx interrupts the turn, and so does a reader of stdout that has left.
func (a *app) showTurn(ctx context.Context, f *follower, turn *supermux.Turn, closing bool) error {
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
		}
	})()
	var result event.TurnComplete
	err := f.follow(a.life, func(e event.Event) (ended bool) {
		if e.TurnID == turn.ID() {
			result, ended = e.Body.(event.TurnComplete)
		}
		return ended
	})
	if closing {
		err = cmp.Or(err, a.closeFollowed(f, err == nil))
	}
	if err != nil {
		return err
	}
	if errors.Is(context.Cause(a.signals.ctx), errInterrupted) {
		return errInterrupted
	}
	return outcome(result)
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
		_ = f.follow(a.life, func(e event.Event) bool { return gone == nil && e.Seq >= info.Seq }) // the turn's outcome stands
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
	failure := func(code api.Code, message string) error {
		if e := result.Error; e != nil {
			code, message = api.Code(cmp.Or(e.Code, string(code))), cmp.Or(e.Message, message)
		}
		return api.Errorf(code, "%s", message)
	}
	switch result.Reason {
	case event.ReasonOK:
		if len(refused) == 0 {
			return nil
		}
		return &exitError{exitRefused, api.Errorf("refused", "%s did not run:\n  %s", view.Count(len(refused), "call"), strings.Join(refused, "\n  "))}
	case event.ReasonInterrupted:
		return &exitError{exitInterrupted, api.Errorf("interrupted", "the turn was interrupted")}
	case event.ReasonBudget:
		return &exitError{exitBudget, failure("budget", "the session is over its budget")}
	}
	return &exitError{exitFailed, failure(api.ErrAgentFailed, "the turn failed")}
}
