package core

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"time"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/blackout"
	"github.com/supermux-go/supermux/internal/hosttools"
	"github.com/supermux-go/supermux/keeper"
)

const (
	// keeperPatience is how long a keeper may take to answer before it counts as dead.
	keeperPatience = 30 * time.Second
	// recoveryPatience is how long a start waits for its sessions to catch up.
	recoveryPatience = 5 * time.Second
	salvageBatch     = 256
)

// launch is one run of the agent, under one keeper.
type launch struct {
	config adapters.Config
	driver adapters.Driver
	filter *blackout.Filter
	// link is nil if the keeper was dead before this hub came.
	link *keeper.Link
	// room is set while its reader waits for the outbox, and closed to end that.
	room chan struct{}
	// head is the last entry that an earlier hub can have written.
	head     uint64
	unechoed int
	// The keeper has been silent at so many looks since the entry heard.
	heard    uint64
	silences int
	nextLook time.Time
	// unsaved is about how many bytes of journal lie past the quiet point.
	unsaved int64
	// The turn that follows the entry heldAfter waits for a quiet point until heldUntil.
	heldAfter uint64
	heldUntil time.Time

	// life ends with the agent, or with this hub's part in it.
	life context.Context
	end  context.CancelFunc

	tasks   []*task
	reviews map[uint64]*review
	tools   *hosttools.Server
	// running holds a way to cancel each host tool's line that is being answered.
	running map[uint64]context.CancelFunc

	shaking, caughtUp, stopping bool
	swept                       time.Time
}

func (l *launch) detach() {
	l.end()
	if l.link != nil {
		_ = l.link.Close() // the keeper treats a lost hub the same
	}
}

// follow starts to read a launch's journal from the record's quiet point.
func (s *session) follow(link *keeper.Link, adapter adapters.Adapter, config adapters.Config, filter *blackout.Filter) {
	h, at := s.hub, *s.record.Launch
	l := &launch{
		config: config, filter: filter, link: link, head: math.MaxUint64,
		reviews: map[uint64]*review{}, running: map[uint64]context.CancelFunc{},
	}
	l.life, l.end = context.WithCancel(h.life)
	if link != nil {
		l.head = link.Head
		h.mu.Lock()
		h.launches[at.Number] = link.KeeperPID
		h.mu.Unlock()
	}
	var state json.RawMessage
	if at.Entry > 0 {
		state = s.record.Decoder
	}
	var decoder adapters.Decoder
	decoder, l.driver = adapter.Open(config, state)
	s.view.Begin(at.Number, at.Entry, decoder, filter)
	s.launch, s.applied = l, nil
	h.spawn(func() { s.read(l, h.folder.LaunchDir(at.Number), at.Entry) })
}

// read delivers the journal up to its exit: from the keeper while that lives,
// then from the disk, and then with an exit that has no seq.
func (s *session) read(l *launch, dir string, after uint64) {
	deliver := func(batch []keeper.Entry) (more bool) {
		if !s.feed(l, batch) {
			return false
		}
		for _, e := range batch {
			if after = e.Seq; e.Kind == keeper.Exit {
				return false
			}
		}
		return true
	}
	for l.link != nil {
		batch, err := l.link.Read()
		if err != nil {
			break
		} else if !deliver(batch) {
			return
		}
	}
	if l.life.Err() != nil {
		return
	}
	var batch []keeper.Entry
	for e, err := range keeper.Salvage(dir, after) {
		if err != nil {
			break
		}
		if batch = append(batch, e); len(batch) == salvageBatch {
			if !deliver(batch) {
				return
			}
			batch = nil
		}
	}
	deliver(append(batch, keeper.Entry{Kind: keeper.Exit, Time: time.Now(), Status: "its keeper died"}))
}

// observe does what an entry means for this hub alone, before it is projected.
func (s *session) observe(l *launch, e keeper.Entry) keeper.Entry {
	l.unsaved += int64(len(e.Line) + len(e.Note))
	switch {
	case s.view.Exited:
	case e.Kind == keeper.Stdout:
		for _, t := range l.tasks {
			t.deliver(e.Line)
		}
	case e.Kind == keeper.Commit && len(e.Note) > 0 && e.Seq > l.head:
		l.unechoed--
	case e.Kind == keeper.Exit && e.Seq == 0:
		e.Seq = s.view.Entry + 1
		if stored := s.outbox.stored.Position; stored.Launch == s.record.Launch.Number && stored.Entry >= e.Seq {
			// Once the session has failed, this exit's events are stored already.
			if s.adoptStored(); s.view.State != event.Failed {
				e.Seq = stored.Entry + 1
			}
		} else if l.link == nil && s.view.Entry == 0 && s.wantsAgent() {
			s.view.Ending = relaunch.Ending // a hub died before this keeper had started
		}
	case e.Kind == keeper.Exit:
		if _, undecoded := l.driver.(mute); undecoded {
			s.adoptStored()
		}
	}
	return e
}

// finish lets the keeper go, once nothing in its journal is needed.
func (s *session) finish() {
	l, at := s.launch, s.record.Launch
	l.end()
	if !s.outbox.empty() || len(l.tasks) > 0 {
		return
	}
	if state, _ := s.view.Checkpoint(); s.view.Prompted {
		s.record.Decoder = state
	}
	s.record.Launch = nil
	if err := s.save(); err != nil {
		s.hub.options.Log.Warn("cannot save a session; its journal is kept", "session", s.id, "error", err)
		s.record.Launch = at
		s.reached(time.Now().Add(checkpointAfter), time.Time{})
		return
	}
	if l.link != nil {
		_ = l.link.Release() // a dead keeper's folder goes just below
	}
	s.hub.dropLaunch(at.Number)
	if failed := s.view.Error; failed != nil && s.view.State == event.Failed {
		s.failure = cmp.Or(s.failure, api.Errorf(api.Code(failed.Code), "%s", failed.Message))
	}
	s.launch = nil
	s.view.Begin(0, 0, nil, nil)
	s.publishInfo()
	s.hub.pruneGrants()
}

// watchKeeper gives up on a keeper that owes an echo and has gone silent, which
// its reader then ends. It counts looks rather than time, so that a hub that was
// itself suspended does not blame the keeper.
func (s *session) watchKeeper(now time.Time) {
	const looks = 6
	l := s.launch
	if l.heard != s.view.Entry || l.nextLook.IsZero() {
		l.heard, l.silences, l.nextLook = s.view.Entry, 0, now.Add(keeperPatience/looks)
	}
	if !now.Before(l.nextLook) {
		l.nextLook = now.Add(keeperPatience / looks)
		if l.silences++; l.silences == looks && l.link != nil {
			_ = l.link.Close()
		}
	}
	s.reached(l.nextLook, now)
}
