package supermux

import (
	"context"
	"math"
	"slices"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/event"
)

// turnPlace is where to read a turn from.
type turnPlace struct {
	// after is a stream sequence before its first event.
	after uint64
	// begunBy is a seq by which it must have begun, if it exists at all.
	begunBy uint64
}

// noBound is begunBy for a turn that is known to exist.
const noBound = math.MaxUint64

// locate finds a turn without reading the events that came before it.
func (t *Turn) locate(ctx context.Context, owner string) (turnPlace, error) {
	if t.after != 0 {
		return turnPlace{t.after, noBound}, nil
	}
	// Taken first: a turn that is queued after this moment begins past it.
	last, err := t.session.hub.shared.Last(ctx, bus.Events, owner, t.session.id, "")
	if err != nil {
		return turnPlace{}, err
	}
	info, err := t.session.Info(ctx)
	if err != nil {
		return turnPlace{}, err
	}
	if slices.Contains(info.QueuedTurns, t.id) {
		return turnPlace{last.StreamSeq, noBound}, nil
	}
	start, err := t.findStart(ctx, owner)
	switch {
	case err != nil:
		return turnPlace{}, err
	case start > 0 && info.TurnID == "" && last.Seq >= info.Seq:
		return turnPlace{start - 1, noBound}, t.checkEndIsStored(ctx, owner, start, last.StreamSeq)
	case start > 0:
		return turnPlace{start - 1, noBound}, nil
	// Its start is not stored yet, or no longer.
	case info.TurnID == t.id:
		return turnPlace{0, noBound}, nil
	case last.Seq == 0:
		return turnPlace{}, api.Errorf(api.ErrCursorExpired, "the events of session %s are past retention", info.ID)
	}
	return turnPlace{0, info.Seq}, nil
}

// checkEndIsStored keeps a reader from waiting for an end that the store has lost. The turn
// began at the stream sequence start, and the session had no open turn as of upTo.
func (t *Turn) checkEndIsStored(ctx context.Context, owner string, start, upTo uint64) error {
	shared := t.session.hub.shared
	end, err := shared.Last(ctx, bus.Events, owner, t.session.id, string(event.KindTurnComplete))
	if err != nil || end.StreamSeq > start {
		return err
	}
	// A hub that is still replaying may not know of an open turn, so the events must agree that it is over.
	latest, err := shared.Last(ctx, bus.Events, owner, t.session.id, string(event.KindSessionState))
	if err != nil || latest.StreamSeq < start || latest.StreamSeq > upTo {
		return err
	}
	var e event.Event
	if err := e.UnmarshalJSON(latest.Data); err != nil {
		return err
	}
	if now, _ := e.Body.(event.SessionState); now.State != event.Idle && now.State != event.Closed && now.State != event.Failed {
		return nil
	}
	return api.Errorf(api.ErrCursorExpired,
		"turn %s of session %s is over, but the store has lost how it ended; the session's events show what is left", t.id, t.session.id)
}

// findStart returns the stream sequence of the turn's [event.TurnStart], or 0.
// It tries the latest turn first, which is the one that most callers want.
func (t *Turn) findStart(ctx context.Context, owner string) (uint64, error) {
	shared, leaf := t.session.hub.shared, string(event.KindTurnStart)
	isOurs := func(stored bus.Stored) bool {
		var e event.Event
		return e.UnmarshalJSON(stored.Data) == nil && e.TurnID == t.id
	}
	latest, err := shared.Last(ctx, bus.Events, owner, t.session.id, leaf)
	if err != nil || isOurs(latest) {
		return latest.StreamSeq, err
	}
	for stored, err := range shared.Read(ctx, bus.Query{Stream: bus.Events, Hub: owner, Session: t.session.id, Leaves: []string{leaf}, Skim: true}) {
		if err != nil || isOurs(stored) {
			return stored.StreamSeq, err
		}
	}
	return 0, nil
}
