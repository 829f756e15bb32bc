package core

import (
	"context"
	"errors"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/keeper"
)

// recoverSessions attaches to every keeper, and gives them a moment to catch up,
// so that the first caller finds the pending requests.
func (h *Hub) recoverSessions(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, recoveryPatience)
	defer cancel()
	var caughtUp []chan struct{}
	for _, s := range h.allSessions() {
		takeUp := func() { s.attach(nil) }
		if len(s.record.Offline) > 0 {
			takeUp = s.replayOffline
		} else if s.record.Launch == nil && !s.wantsAgent() {
			continue
		}
		done := make(chan struct{})
		caughtUp = append(caughtUp, done)
		s.post(takeUp)
		h.replaying.Add(1)
		go func() {
			_ = s.do(func() (bool, error) { return true, nil })
			h.replaying.Add(-1)
			close(done)
		}()
	}
	for _, done := range caughtUp {
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
	return nil
}

// attach takes over the record's launch, with its agent's adapter unless given another.
func (s *session) attach(adapter adapters.Adapter) {
	at := s.record.Launch
	if at == nil {
		return
	}
	if adapter == nil {
		agent, _, err := s.hub.settings.Load().agent(s.options.Agent)
		if adapter, s.stranded = agent.Adapter, err; err != nil {
			return
		}
	}
	if s.stranded = s.checkStreams(); s.stranded != nil {
		return
	}
	ctx, cancel := context.WithTimeout(s.hub.life, keeperPatience)
	defer cancel()
	link, err := keeper.Attach(ctx, s.hub.folder.LaunchDir(at.Number), at.Entry)
	if errors.Is(err, keeper.ErrNewer) || err != nil && s.hub.life.Err() != nil {
		s.stranded = api.Errorf(api.ErrUnsupportedOperation, "the keeper of session %s: %v", s.id, err)
		return
	}
	// A dead keeper took the agent's environment with it. The hub's is the best guess.
	config := at.Config
	config.Env = s.hub.options.Env
	if err == nil {
		config.Env, s.env = link.Env, append([]string{}, link.Memo...)
	}
	filter, err := s.newFilter(config.Env)
	if err != nil {
		s.hub.options.Log.Warn("some secrets cannot be blacked out", "session", s.id, "error", err)
	}
	s.follow(link, adapter, config, filter)
}

// relist gives replayed requests the seq that they were stored with.
func (s *session) relist() {
	if s.view.Pending() == 0 {
		return
	}
	for _, e := range s.storedSinceCheckpoint(event.KindPermissionRequest, event.KindUserQuestion) {
		if s.view.Request(e.RequestID()) != nil {
			s.hub.requests.Open(e)
		}
	}
}

// adoptStored goes by the events where the journal has lost its end, or cannot be decoded.
func (s *session) adoptStored() {
	stored := s.storedSinceCheckpoint(event.KindSessionState, event.KindPermissionsUpdate, event.KindTurnStart, event.KindTurnComplete,
		event.KindPermissionRequest, event.KindUserQuestion, event.KindRequestResolved)
	for _, e := range stored {
		if e.Body.Kind() == event.KindRequestResolved {
			s.take(&projection.Produced{Event: e})
		}
	}
	s.view.Adopt(stored)
}

// storedSinceCheckpoint returns the session's stored events of those kinds.
func (s *session) storedSinceCheckpoint(kinds ...event.Kind) (events []event.Event) {
	h := s.hub
	query := bus.Query{Stream: bus.Events, Hub: h.about.ID, Session: s.id, After: s.record.Stored.StreamSeq}
	for _, kind := range kinds {
		query.Leaves = append(query.Leaves, string(kind))
	}
	for stored, err := range h.shared.Read(h.life, query) {
		var e event.Event
		if err == nil && e.UnmarshalJSON(stored.Data) == nil {
			events = append(events, e)
		}
	}
	return events
}
