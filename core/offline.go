package core

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/internal/state"
	"github.com/supermux-go/supermux/keeper"
)

// offlineNote is a fact about a session that has no journal. The record stands in
// for one until the note's events are stored, and those have a launch of their own.
type offlineNote struct {
	Launch uint64          `json:"launch"`
	Time   time.Time       `json:"time"`
	Note   json.RawMessage `json:"note"`
}

func (s *session) noteOffline(n projection.Note) error {
	if err := s.checkStreams(); err != nil {
		return err
	}
	note := offlineNote{Launch: s.hub.nextNumber(), Time: time.Now()}
	note.Note, _ = json.Marshal(n) // as in commit
	r := s.record
	r.Offline, r.SavedAt = append(slices.Clip(r.Offline), note), note.Time
	if err := state.Write(s.hub.folder.SessionPath(s.number), r); err != nil {
		return err
	}
	s.record = r
	s.applyOffline(note)
	return nil
}

func (s *session) applyOffline(n offlineNote) {
	filter, _ := s.newFilter(s.env) // it holds all the secrets that could be read
	s.view.Begin(n.Launch, 0, nil, filter)
	s.apply([]keeper.Entry{{Seq: 1, Time: n.Time, Kind: keeper.Commit, Note: n.Note}})
}

// replayOffline takes up the notes that an earlier hub left in the record.
func (s *session) replayOffline() {
	if s.stranded = s.checkStreams(); s.stranded == nil {
		for _, note := range s.record.Offline {
			s.applyOffline(note)
		}
	}
}

// saveOffline puts the facts in place of the notes, once their events are stored.
func (s *session) saveOffline() {
	if len(s.record.Offline) > 0 && !s.removed && s.stranded == nil && s.outbox.empty() {
		_ = s.save() // else the next hub replays them
	}
}
