package supermux

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/event"
)

// removalGrace lets a follower take the events that were on their way when its
// session was removed.
const removalGrace = 250 * time.Millisecond

// Filter selects events. The zero Filter is every stored event of every session.
type Filter struct {
	SessionID string
	// After is the seq to go on from. It needs SessionID.
	After uint64
	// Cursor is that of the event to go on from, or one from [Hub.Cursor]. It
	// takes the place of After.
	Cursor string
	// Kinds is empty for all.
	Kinds []event.Kind
	// Last, if set, keeps only that many of the latest stored events that
	// the other fields select. On a cluster it counts for each hub.
	Last int
}

// Events yields the stored events that the filter selects, then follows new
// ones until ctx ends. Each session's events come once and in order. If events
// after the starting point are past retention, it fails with
// [api.ErrCursorExpired] rather than skip them. An error is the last thing yielded.
func (h *Hub) Events(ctx context.Context, f Filter) iter.Seq2[event.Event, error] {
	return h.events(ctx, f, true)
}

// History is like Events, but stops at the latest stored one.
func (h *Hub) History(ctx context.Context, f Filter) iter.Seq2[event.Event, error] {
	return h.events(ctx, f, false)
}

func (h *Hub) events(ctx context.Context, f Filter, follow bool) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		query := bus.Query{Stream: bus.Events, Session: f.SessionID, Last: f.Last, Follow: follow}
		for _, kind := range f.Kinds {
			query.Leaves = append(query.Leaves, string(kind))
		}
		take := func(e event.Event) bool { return yield(e, nil) }
		from, err := parseCursor(f.Cursor)
		switch {
		case err != nil:
		case f.SessionID != "":
			err = h.Session(f.SessionID).readFrom(ctx, query, from, f.After, take)
		case f.After > 0:
			err = api.Errorf(api.ErrInvalidInput, "a seq belongs to one session; name the session, or give a cursor")
		default:
			err = h.readAll(ctx, query, from, take)
		}
		if err != nil {
			yield(event.Event{}, err)
		}
	}
}

// readFrom reads a session's events after a cursor, or else after a seq.
func (s *Session) readFrom(ctx context.Context, q bus.Query, from cursor, seq uint64, yield func(event.Event) bool) error {
	info, err := s.Info(ctx)
	if err != nil {
		return err
	}
	q.Hub = info.Hub
	if after, ok := from[q.Hub]; ok {
		q.After, q.Exact, seq = after, true, 0
	} else if seq > info.Seq {
		return api.Errorf(api.ErrInvalidInput, "session %s has no event %d; its latest is %d", s.id, seq, info.Seq)
	} else if seq > 0 {
		q.After, err = s.hub.shared.Seek(ctx, q.Hub, s.id, seq, info.Seq)
		if err != nil {
			return err
		}
	}
	return s.read(ctx, q, func(e event.Event) bool { return e.Seq <= seq || yield(e) })
}

// read reads a session's events for as long as there is such a session.
func (s *Session) read(ctx context.Context, q bus.Query, yield func(event.Event) bool) error {
	ctx, cancel := s.hub.whileAuthorized(ctx)
	defer cancel(nil)
	if q.Follow {
		stop, err := s.endOnRemoval(ctx, q.Hub, cancel)
		if err != nil {
			return err
		}
		defer stop()
	}
	return s.hub.readHub(ctx, q, func(e event.Event, streamSeq uint64) bool {
		e.Cursor = cursorPart(q.Hub, streamSeq)
		return yield(e)
	})
}

// endOnRemoval calls end once the session has been removed from its hub.
func (s *Session) endOnRemoval(ctx context.Context, hub string, end func(error)) (stop func() bool, err error) {
	look := func() {
		if _, err := s.Info(ctx); errors.Is(err, api.ErrSessionNotFound) {
			time.AfterFunc(removalGrace, func() { end(err) })
		}
	}
	if err := s.hub.shared.WatchGone(ctx, hub, "session", s.id, look); err != nil {
		return nil, err
	}
	return time.AfterFunc(removalGrace, look).Stop, nil // it may have gone before the watch began
}

func (h *Hub) readHub(ctx context.Context, q bus.Query, yield func(e event.Event, streamSeq uint64) bool) error {
	for stored, err := range h.shared.Read(ctx, q) {
		var e event.Event
		if err == nil {
			err = e.UnmarshalJSON(stored.Data)
		}
		err = cmp.Or(err, context.Cause(ctx))
		if err != nil || !yield(e, stored.StreamSeq) {
			return err
		}
	}
	return nil
}
