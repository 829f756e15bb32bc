package supermux

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/wire"
)

// Turn is a handle on one message and all that the agent does about it.
type Turn struct {
	session *Session
	id      string
	// after is a stream sequence before the first event of a turn that was just
	// sent, and 0 for one that is looked up.
	after uint64
}

// Result is how a turn ended.
type Result struct {
	// Text is the agent's last message.
	Text string `json:"text"`
	event.TurnComplete
}

// Turn returns a handle on an earlier, open or queued turn.
func (s *Session) Turn(id string) *Turn { return &Turn{session: s, id: id} }

// ID returns the turn's id.
func (t *Turn) ID() string { return t.id }

// Events yields the turn's events from its start, however late it is called,
// and ends after [event.TurnComplete]. An error is the last thing yielded.
func (t *Turn) Events(ctx context.Context) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		if err := t.read(ctx, func(e event.Event) bool { return yield(e, nil) }); err != nil {
			yield(event.Event{}, err)
		}
	}
}

func (t *Turn) read(ctx context.Context, yield func(event.Event) bool) error {
	owner, err := t.session.findOwner(ctx)
	if err != nil {
		return err
	}
	// A turn that is neither open nor queued must have begun by this seq.
	begunBy := uint64(math.MaxUint64)
	if t.after == 0 {
		info, err := t.session.Info(ctx)
		if err != nil {
			return err
		}
		if info.TurnID != t.id && !slices.Contains(info.QueuedTurns, t.id) {
			begunBy = info.Seq
			if last, err := t.session.hub.shared.Last(ctx, bus.Events, owner, info.ID, ""); err != nil || last.Seq == 0 {
				return cmp.Or(err, api.Errorf(api.ErrCursorExpired, "the events of session %s are past retention", info.ID))
			}
		}
	}
	var unknown error
	query := bus.Query{Stream: bus.Events, Hub: owner, Session: t.session.id, After: t.after, Follow: true}
	err = t.session.read(ctx, query, func(e event.Event) bool {
		if e.TurnID == t.id {
			begunBy = math.MaxUint64
			return yield(e) && e.Body.Kind() != event.KindTurnComplete
		}
		if e.Seq >= begunBy {
			unknown = api.Errorf(api.ErrInvalidInput, "session %s has no turn %.80q in its stored events", t.session.id, t.id)
		}
		return unknown == nil
	})
	if unknown != nil {
		return unknown
	}
	return err
}

// Wait returns the turn's result. A turn that failed has a result too, whose
// Reason says so; the error is about the waiting. Ending ctx stops only the
// waiting, and Wait answers no requests.
func (t *Turn) Wait(ctx context.Context) (Result, error) {
	var result Result
	var deltas strings.Builder
	err := t.read(ctx, func(e event.Event) bool {
		if e.SubagentID != "" {
			return true
		}
		switch b := e.Body.(type) {
		case event.AssistantDelta:
			deltas.WriteString(b.Text)
		case event.AssistantMessage:
			result.Text = deltas.String()
			deltas.Reset()
		case event.TurnComplete:
			result.TurnComplete = b
		}
		return true
	})
	return result, err
}

// Interrupt ends this turn, whether it is open or still queued, and no other.
func (t *Turn) Interrupt(ctx context.Context) error {
	if err := wire.CheckID("turn id", t.id); err != nil {
		return err
	}
	_, err := askSession(ctx, t.session, wire.Interrupt, wire.InterruptRequest{TurnID: t.id})
	return err
}
