package core

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/keeper"
)

// noteOffline records a fact about a session that has no journal. The record is
// saved before the events go out, and those have a launch of their own.
func (s *session) noteOffline(n projection.Note) error {
	// A first save finds a full disk while nothing has changed.
	if err := cmp.Or(s.checkStreams(), s.save()); err != nil {
		return err
	}
	filter, _ := s.newFilter(s.env) // it holds all the secrets that could be read
	note, _ := json.Marshal(n)      // as in commit
	s.view.Begin(s.hub.nextNumber(), 0, nil, filter)
	s.apply([]keeper.Entry{{Seq: 1, Time: time.Now(), Kind: keeper.Commit, Note: note}})
	return s.save()
}

// saveOffline brings the record's seq up to those events, once they are stored.
func (s *session) saveOffline() {
	if s.record.Launch == nil && !s.removed && s.outbox.empty() && s.record.Stored != s.outbox.stored {
		_ = s.save() // the streams are asked before seq is next used
	}
}
