package record

import (
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/core/internal/loop"
	"github.com/supermux-go/supermux/core/internal/outbox"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/internal/state"
)

// Saving a record syncs it to disk, so a busy session saves only when it has something to gain.
const (
	// idleBeforeSaving is how long a session is idle before its quiet point is saved.
	idleBeforeSaving = time.Second
	// journalBeforeWaiting is how much unsaved journal makes a queued turn wait for a quiet point.
	journalBeforeWaiting = 1 << 20
	// waitPatience bounds that wait, which is for the last turn's events to be stored.
	waitPatience = time.Second
)

// File is a session's record, with what it takes to bring that up to date. It is
// used only in the session's rounds.
type File struct {
	Record
	Path   string
	View   *projection.Projection
	Outbox *outbox.Outbox
	Grants *state.Grants
	Loop   *loop.Loop
	Log    *slog.Logger
	// Unsaved is about how many bytes of journal lie past the quiet point.
	Unsaved int64

	// The turn that follows the entry waitsAfter waits for a quiet point until waitsUntil.
	waitsAfter uint64
	waitsUntil time.Time
}

// Journal is told which of its entries no hub will read again.
type Journal interface{ Trim(entry uint64) }

// Save writes the record as of now, which must be a quiet point with all its events stored.
func (f *File) Save() error {
	// If a grant could not be saved, the journal has its only copy, and must not be let go.
	if err := f.Grants.Save(); err != nil {
		return err
	}
	f.Facts, f.Stored, f.Latest, f.SavedAt = f.View.Snapshot(), f.Outbox.Stored(), bus.Mark{}, time.Now()
	f.Offline = nil
	return Write(f.Path, f.Record)
}

// AddOffline stores a note for a session that has no journal.
func (f *File) AddOffline(number uint64, n projection.Note) (OfflineNote, error) {
	note := OfflineNote{Launch: number, Time: time.Now()}
	note.Note, _ = json.Marshal(n) // every field has been through JSON or is a plain value
	r := f.Record
	r.Offline, r.SavedAt = append(slices.Clip(r.Offline), note), note.Time
	if err := Write(f.Path, r); err != nil {
		return note, err
	}
	f.Record = r
	return note, nil
}

// Remove deletes the file, if it was ever written.
func (f *File) Remove() error {
	if err := os.Remove(f.Path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// SaveIfIdle saves a quiet point once the session has been idle for a moment.
func (f *File) SaveIfIdle(journal Journal, now time.Time) {
	if f.Launch.Entry == f.View.Entry || !f.View.NothingOpen() || !f.Outbox.Empty() {
		return
	}
	if f.Loop.Reached(f.LastBusy().Add(idleBeforeSaving), now) {
		f.saveQuietPoint(journal, now)
	}
}

// LastBusy is when the session last stored an event or saved its record.
func (f *File) LastBusy() time.Time {
	if stored := f.Outbox.StoredAt(); stored.After(f.SavedAt) {
		return stored
	}
	return f.SavedAt
}

// SaveBetweenTurns gives a quiet point to a session that is never idle, once its
// journal has grown. It reports whether the next turn may start.
func (f *File) SaveBetweenTurns(journal Journal, maxJournal int64, now time.Time) (mayStart bool) {
	v := f.View
	turnEndedSince := v.LastTurnEnd > f.Launch.Entry
	if !turnEndedSince || f.Unsaved < min(journalBeforeWaiting, maxJournal/8) || !v.NothingOpen() {
		return true
	}
	if !f.Outbox.Empty() {
		if f.waitsAfter != v.LastTurnEnd {
			f.waitsAfter, f.waitsUntil = v.LastTurnEnd, now.Add(waitPatience)
		}
		mayStart = !now.Before(f.waitsUntil)
		if !mayStart {
			f.Loop.WakeAt(f.waitsUntil)
		}
		return mayStart
	}
	f.saveQuietPoint(journal, now)
	return true
}

// BeginLaunch forgets what it had counted of the last launch's journal.
func (f *File) BeginLaunch() { f.Unsaved, f.waitsAfter = 0, 0 }

// saveQuietPoint shortens the replay and the journal, if the decoder is quiet too.
func (f *File) saveQuietPoint(journal Journal, now time.Time) {
	decoder, quiet := f.View.DecoderState()
	if !quiet {
		return
	}
	before, at := f.Record, *f.Launch
	at.Entry = f.View.Entry
	f.Launch, f.Decoder = &at, decoder
	err := f.Save()
	if err != nil {
		f.Log.Warn("cannot save a session; its journal keeps everything", "session", f.Options.ID, "error", err)
		f.Record, f.SavedAt = before, now // or SaveLatest would write half of a quiet point
		return
	}
	f.Unsaved = 0
	journal.Trim(at.Entry)
}

// SaveLatest notes the last event of a session that has had none for a while, in
// the middle of a turn. See [Record.Latest].
func (f *File) SaveLatest(retention time.Duration, now time.Time) {
	stored := f.Outbox.Stored()
	if !f.Outbox.Empty() || stored == f.Stored || stored == f.Latest {
		return
	}
	if due := f.Outbox.StoredAt().Add(min(time.Minute, retention/1000)); now.Before(due) {
		f.Loop.WakeAt(due)
		return
	}
	f.Latest = stored
	_ = Write(f.Path, f.Record) // it matters only once retention has passed
}
