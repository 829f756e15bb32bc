package session

import (
	"time"

	"github.com/supermux-go/supermux/core/internal/launch"
	"github.com/supermux-go/supermux/core/internal/loop"
	"github.com/supermux-go/supermux/core/internal/outbox"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/core/internal/record"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/blackout"
	"github.com/supermux-go/supermux/keeper"
	"github.com/supermux-go/supermux/requests"
)

// journal projects a session's entries and has their events stored. While the
// session has no agent, and so no keeper, its record stands in for the journal.
type journal struct {
	host   *Host
	loop   *loop.Loop
	view   *projection.Projection
	outbox *outbox.Outbox
	file   *record.File

	// process is the launch whose journal is being read, or nil.
	process *launch.Process
	// room is set while the reader waits for the outbox, and is closed to end that.
	room     chan struct{}
	relisted bool
	trouble  trouble
}

// caughtUp reports whether the view holds every note that any hub has committed.
func (j *journal) caughtUp() bool {
	return j.process == nil || j.view.Exited || j.process.CaughtUp(j.view.Entry)
}

// live reports whether there is an agent, whose keeper takes commits.
func (j *journal) live() bool { return j.process != nil && !j.view.Exited }

// stalled says why the session can get no further until the store takes its events, or is nil.
func (j *journal) stalled() error {
	waitsForStore := !j.outbox.Empty() && (!j.live() || j.outbox.Full())
	if !waitsForStore || !j.caughtUp() {
		return nil
	}
	j.loop.WakeAt(time.Now().Add(lookAtStoreEvery))
	return j.host.Streams.Failure()
}

// follow starts to read a launch's journal after an entry. Before is called ahead of each batch.
func (j *journal) follow(p *launch.Process, after uint64, before func()) {
	j.process, j.relisted = p, false
	j.file.BeginLaunch()
	j.loop.Go(func() {
		p.Read(after, func(batch []keeper.Entry) bool { return j.feed(p, batch, before) })
	})
}

// feed runs a round for a batch on the reader's goroutine, and returns once the
// session has room for more.
func (j *journal) feed(p *launch.Process, batch []keeper.Entry, before func()) (more bool) {
	var room chan struct{}
	more = j.loop.RunHere(func() {
		before()
		j.apply(batch)
	}, func() {
		if j.process != p {
			j.loop.Wake() // so that the loop's own goroutine can end
		} else if !j.hasRoom() {
			room = make(chan struct{})
			j.room = room
		}
	})
	if room == nil {
		return more
	}
	select {
	case <-room:
		return true
	case <-p.Life.Done():
		return false
	}
}

// hasRoom reports whether to read on. While a note is on its way, reading must go on
// even with a full outbox, since its echo comes after all that the keeper holds.
func (j *journal) hasRoom() bool { return !j.outbox.Full() || !j.caughtUp() }

func (j *journal) apply(entries []keeper.Entry) {
	for _, e := range entries {
		j.file.Unsaved += int64(len(e.Line) + len(e.Note))
		if j.live() {
			j.process.Observe(&e)
			if e.Kind == keeper.Exit {
				j.prepareExit(&e)
			}
		}
		produced := j.view.Apply(e)
		for i := range produced {
			j.outbox.Add(&produced[i])
			j.share(&produced[i])
		}
	}
}

// share tells the rest of the hub of a request, and of what its answer leaves behind.
func (j *journal) share(p *projection.Produced) {
	switch b := p.Event.Body.(type) {
	case event.PermissionRequest, event.UserQuestion:
		j.host.Requests.Open(p.Event)
	case event.RequestResolved:
		j.host.Requests.Resolve(requests.Resolution{RequestResolved: b, Key: p.Key})
		if len(p.Grants) == 0 {
			return
		}
		if err := j.host.Grants.Add(p.Position.Launch, p.Grants); err != nil {
			j.host.Log.Warn("cannot save the grants; the journal keeps them", "error", err)
		}
		j.host.Hub.GrantsAdded()
	}
}

// flush sends the events that are waiting, and lets the reader go on if that made room.
func (j *journal) flush(now time.Time, callerWaits bool) {
	var acks outbox.Journal = noKeeper{}
	if j.live() {
		acks = j.process
	}
	j.outbox.Flush(now, callerWaits, acks, j.view.Entry)
	if j.room != nil && j.hasRoom() {
		close(j.room)
		j.room = nil
	}
}

type noKeeper struct{}

func (noKeeper) Ack(uint64) {}

// noteOffline stores and applies a note for a session that has no launch.
func (j *journal) noteOffline(n projection.Note, filter *blackout.Filter) error {
	if err := j.outbox.CheckStreams(); err != nil {
		return err
	}
	note, err := j.file.AddOffline(j.host.Launcher.NextNumber(), n)
	if err == nil {
		j.applyOffline(note, filter)
		j.loop.Wake() // to act on it, as its echo would have
	}
	return err
}

func (j *journal) applyOffline(n record.OfflineNote, filter *blackout.Filter) {
	j.view.Begin(n.Launch, 0, nil, filter)
	j.apply([]keeper.Entry{{Seq: 1, Time: n.Time, Kind: keeper.Commit, Note: n.Note}})
}

// saveOffline puts the facts in place of the notes, once their events are stored.
func (j *journal) saveOffline() {
	if len(j.file.Offline) > 0 && j.outbox.Empty() {
		_ = j.file.Save() // if this fails, the next hub replays the notes
	}
}
