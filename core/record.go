package core

import (
	"encoding/json"
	"errors"
	"os"
	"time"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/state"
	"github.com/supermux-go/supermux/keeper"
)

// Saving a record syncs it, so a busy session does that only once it has something to gain.
const (
	// checkpointAfter is how long a session rests before its record is saved.
	checkpointAfter = time.Second
	// checkpointBytes is how much journal makes a queued turn wait for a quiet point.
	checkpointBytes = 1 << 20
	// checkpointPatience bounds that wait, which is for the last turn's events to be stored.
	checkpointPatience = time.Second
)

// record is a session on disk: what it was created with, and its last quiet
// point. All that came later is in the journal. Its JSON is a stored format.
type record struct {
	Options   api.NewSession `json:"options"`
	CreatedAt time.Time      `json:"createdAt"`
	SavedAt   time.Time      `json:"savedAt"`
	// Key is that of the operation that created it.
	Key string `json:"key,omitempty"`
	// EnvChosen says that it must not be resumed with just any environment.
	EnvChosen bool `json:"envChosen,omitempty"`
	// ForkOf is the conversation to copy, until the session has its own.
	ForkOf string           `json:"forkOf,omitempty"`
	Facts  projection.Facts `json:"facts"`
	// Decoder is the decoder's state at the quiet point, or at the last exit.
	Decoder json.RawMessage `json:"decoder,omitempty"`
	// Stored is the last event as of the quiet point. Latest may be further on, for
	// a turn that stays open until retention has taken all its events.
	Stored bus.Mark      `json:"stored"`
	Latest bus.Mark      `json:"latest,omitzero"`
	Launch *launchRecord `json:"launch,omitempty"`
	// Offline are the notes since the quiet point of a session with no launch.
	Offline []offlineNote `json:"offline,omitempty"`
}

// launchRecord is a keeper that may be alive.
type launchRecord struct {
	Number uint64          `json:"number"`
	Config adapters.Config `json:"config"`
	// Entry is the quiet point, or 0 for the start of the journal.
	Entry uint64 `json:"entry"`
}

// save writes the record as of now, which must be a quiet point with all its
// events stored.
func (s *session) save() error {
	// The journal is all that holds a grant that could not be saved.
	if err := s.hub.grants.Save(); err != nil {
		return err
	}
	s.record.Facts, s.record.Stored, s.record.Latest, s.record.SavedAt = s.view.Snapshot(), s.outbox.stored, bus.Mark{}, time.Now()
	s.record.Offline = nil
	return state.Write(s.hub.folder.SessionPath(s.number), s.record)
}

// saveLatest notes the last event of a session that has gone silent in mid-turn.
// One that goes on has new events to show how far it is.
func (s *session) saveLatest(now time.Time) {
	o, r := &s.outbox, &s.record
	silence := min(time.Minute, s.hub.options.Events.Age/1000)
	if o.empty() && o.stored != r.Stored && o.stored != r.Latest && s.reached(o.storedAt.Add(silence), now) {
		r.Latest = o.stored
		_ = state.Write(s.hub.folder.SessionPath(s.number), *r) // it matters only past retention
	}
}

// checkpointAtRest saves a session that has been idle for a moment.
func (s *session) checkpointAtRest(now time.Time) {
	if s.record.Launch.Entry != s.view.Entry && s.view.Calm() && s.outbox.empty() &&
		s.reached(s.outbox.storedAt.Add(checkpointAfter), now) && s.reached(s.record.SavedAt.Add(checkpointAfter), now) {
		s.checkpoint(now)
	}
}

// checkpointBetweenTurns gives a quiet point to a session that never rests. It
// reports whether the next turn may start.
func (s *session) checkpointBetweenTurns(now time.Time) bool {
	v, l := s.view, s.launch
	if v.LastTurnEnd <= s.record.Launch.Entry || l.unsaved < min(checkpointBytes, s.hub.settings.Load().Limits.MaxJournal/8) || !v.Calm() {
		return true
	}
	if !s.outbox.empty() {
		if l.heldAfter != v.LastTurnEnd {
			l.heldAfter, l.heldUntil = v.LastTurnEnd, now.Add(checkpointPatience)
		}
		return s.reached(l.heldUntil, now)
	}
	s.checkpoint(now)
	return true
}

// checkpoint shortens the replay and the journal, if the decoder is quiet too.
func (s *session) checkpoint(now time.Time) {
	decoder, quiet := s.view.Checkpoint()
	if !quiet {
		return
	}
	before, at := s.record, *s.record.Launch
	at.Entry = s.view.Entry
	s.record.Launch, s.record.Decoder = &at, decoder
	if err := s.save(); err != nil {
		s.hub.options.Log.Warn("cannot save a session; its journal keeps everything", "session", s.id, "error", err)
		s.record, s.record.SavedAt = before, now // saveLatest must not write half of a quiet point
		return
	}
	s.launch.unsaved = 0
	s.launch.link.Trim(at.Entry)
}

// loadRecords reads every session, before anything in the folder is changed.
func (h *Hub) loadRecords() error {
	numbers, err := h.folder.Sessions()
	if err != nil {
		return err
	}
	whole := true
	for _, number := range numbers {
		var r record
		if err := state.Read(h.folder.SessionPath(number), &r); errors.Is(err, state.ErrNewer) {
			return err
		} else if err != nil || r.Options.ID == "" {
			h.options.Log.Error("a session's record cannot be read and is left as it is", "file", h.folder.SessionPath(number), "error", err)
			whole = false
			continue
		}
		h.sessions[r.Options.ID] = h.newSession(number, r)
		h.number = max(h.number, number, r.Stored.Position.Launch)
		for _, note := range r.Offline {
			h.number = max(h.number, note.Launch)
		}
		if r.Launch != nil {
			h.launches[r.Launch.Number] = keeper.PID(h.folder.LaunchDir(r.Launch.Number))
			h.number = max(h.number, r.Launch.Number)
		}
	}
	if h.ownsProcess(os.Getpid()) {
		return forbidden("an agent's own process cannot start that agent's hub; run this in a terminal of your own")
	}
	if !whole {
		return nil
	}
	// A hub died between finishing a launch and releasing it. With its folder
	// gone, that keeper leaves by itself.
	launches, err := h.folder.Launches()
	for _, number := range launches {
		if _, live := h.launches[number]; !live {
			err = errors.Join(err, os.RemoveAll(h.folder.LaunchDir(number)))
		}
	}
	return err
}

// pruneHourly forgets the sessions that have had no agent for as long as events are kept.
func (h *Hub) pruneHourly() {
	ticker := time.NewTicker(min(time.Hour, h.options.Events.Age))
	defer ticker.Stop()
	for {
		for _, s := range h.allSessions() {
			if since := s.endedAt(); !since.IsZero() && time.Since(since) > h.options.Events.Age {
				_ = s.do(s.forgetIfEnded) // the next round tries again
			}
		}
		h.pruneGrants()
		select {
		case <-ticker.C:
		case <-h.life.Done():
			return
		}
	}
}

// pruneGrants ends the grants of each run whose sessions are all closed. A failed
// one may be resumed, and so holds its run open until the hub is stopped.
func (h *Hub) pruneGrants() {
	runOpen := func(run string) bool {
		for _, s := range h.allSessions() {
			if info := s.describe(); info.Run == run && info.State != event.Closed && (info.State != event.Failed || !h.stopped.Load()) {
				return true
			}
		}
		return false
	}
	launchLive := func(number uint64) bool {
		h.mu.Lock()
		defer h.mu.Unlock()
		_, live := h.launches[number]
		return live
	}
	if err := h.grants.KeepOnly(runOpen, launchLive); err != nil {
		h.options.Log.Warn("cannot save the grants", "error", err)
	}
}
