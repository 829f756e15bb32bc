package core

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/keeper"
)

// storePatience is how long a reply waits for its operation's events to be
// stored. They are safe in the journal, so a bus that is down fails nothing.
const storePatience = 2 * time.Second

// session is one conversation. Whoever holds stepping owns every field above
// it: its own goroutine, which runs only while it has an agent or work to do, or
// its journal's reader.
type session struct {
	hub    *Hub
	id     string
	number uint64
	// options and key are the record's, which never change.
	options api.NewSession
	key     string

	record record
	view   *projection.Projection
	outbox outbox
	launch *launch
	// env is what its agent last started from, if this hub knows.
	env     []string
	applied *policy
	ops     []*operation
	// stranded says why a live keeper cannot be attached.
	stranded error
	// failure says why the last launch never became ready.
	failure error
	removed bool
	// changing is set while the agent is being told of new settings.
	changing bool
	// due is when it must next look, if nothing wakes it first, and armed when
	// the timer will have it do so.
	due, armed time.Time
	timer      *time.Timer

	stepping sync.Mutex
	signal   chan struct{}

	mu      sync.Mutex
	running bool
	mail    []func()
	info    api.Session
	ended   time.Time
}

// operation is a caller who waits.
type operation struct {
	// step is tried whenever the session is steady, until it is done. It must
	// judge by the session's state, and not assume that its last commit took.
	step  func() (done bool, err error)
	reply chan error
	// Once it is done, it waits for the events up to seq to be stored.
	doneAt time.Time
	err    error
	seq    *uint64
}

func (h *Hub) newSession(number uint64, r record) *session {
	last := cmp.Or(r.Latest, r.Stored)
	s := &session{
		hub: h, id: r.Options.ID, number: number, options: r.Options, key: r.Key, record: r, signal: make(chan struct{}, 1),
		view:   projection.New(r.Options.ID, r.Options.Agent, r.Options.Budget, r.Facts),
		outbox: outbox{stored: last, seq: last.Seq},
	}
	s.publishInfo()
	return s
}

// post has f run in the session's next step. It never blocks.
func (s *session) post(f func()) {
	s.mu.Lock()
	if f != nil {
		s.mail = append(s.mail, f)
	}
	start := !s.running
	s.running = true
	s.mu.Unlock()
	select {
	case s.signal <- struct{}{}:
	default:
	}
	if start {
		s.hub.spawn(s.run)
	}
}

func (s *session) wake() { s.post(nil) }

// do performs an operation, and waits for it.
func (s *session) do(step func() (done bool, err error)) error {
	op := &operation{step: step, reply: make(chan error, 1)}
	s.post(func() { s.ops = append(s.ops, op) })
	select {
	case err := <-op.reply:
		return err
	case <-s.hub.life.Done():
		s.stepping.Lock() // the step may be writing to its caller's variables
		defer s.stepping.Unlock()
		return errLeaving
	}
}

// run serves the mail and the timer, for as long as there is anything to do.
func (s *session) run() {
	for resting := false; !resting; {
		select {
		case <-s.signal:
		case <-s.hub.life.Done():
		}
		s.stepping.Lock()
		if s.work(nil) {
			resting = s.rest()
		} else if resting = true; s.launch != nil {
			s.launch.detach()
		}
		s.stepping.Unlock()
	}
}

// feed is how a launch's reader delivers. It does the work itself, as handing a
// request to another goroutine would cost more than deciding it. It returns once
// the session has room for more.
func (s *session) feed(l *launch, batch []keeper.Entry) (more bool) {
	s.stepping.Lock()
	more = s.work(batch)
	if s.launch != l {
		s.wake() // to rest
	}
	var room chan struct{}
	if more && s.launch == l && !s.hasRoom() {
		room = make(chan struct{})
		l.room = room
	}
	s.stepping.Unlock()
	if room != nil {
		select {
		case <-room:
		case <-l.life.Done():
			return false
		}
	}
	return more
}

// hasRoom reports whether to read on. An echo lies behind all that is waiting,
// and the keeper bounds how much that is.
func (s *session) hasRoom() bool { return !s.outbox.full() || !s.steady() }

// work does nothing once the hub is ending: the hooks and tasks that this cuts
// short have not failed, and are the next hub's to run.
func (s *session) work(batch []keeper.Entry) (more bool) {
	s.mu.Lock()
	mail := s.mail
	s.mail = nil
	s.mu.Unlock()
	if s.hub.life.Err() != nil {
		return false
	}
	s.apply(batch)
	for _, f := range mail {
		f()
	}
	s.step()
	if l := s.launch; l != nil && l.room != nil && s.hasRoom() {
		close(l.room)
		l.room = nil
	}
	// A timer that is set for sooner stays: looking early costs less than moving it.
	if !s.due.IsZero() && (s.armed.IsZero() || s.due.Before(s.armed)) {
		s.armed = s.due
		if s.timer == nil {
			s.timer = time.AfterFunc(time.Hour, func() { s.post(func() { s.armed = time.Time{} }) })
		}
		s.timer.Reset(time.Until(s.due))
	}
	return true
}

// step does all that can be done now. Callers come first, so that a busy agent
// cannot keep them waiting.
func (s *session) step() {
	s.due = time.Time{}
	now := time.Now()
	for had := true; had; {
		for _, op := range s.ops {
			if op.doneAt.IsZero() && s.steady() {
				s.try(op, now)
			}
		}
		before := s.launch
		if s.steady() {
			s.advance(now)
		}
		had = before != s.launch // what waited on the last launch can go on
	}
	if !s.steady() {
		s.watchKeeper(now)
	}
	s.publishInfo()
	s.flush(now)
	s.ops = slices.DeleteFunc(s.ops, func(op *operation) bool { return s.release(op, now) })
}

func (s *session) try(op *operation, now time.Time) {
	done := true
	if s.removed {
		op.err = notFound(s.id)
	} else {
		done, op.err = op.step()
	}
	if done || op.err != nil {
		op.doneAt = now
	}
}

// release replies once the caller can read back what it did.
func (s *session) release(op *operation, now time.Time) bool {
	if op.doneAt.IsZero() {
		return false
	}
	if op.seq == nil && s.steady() {
		op.seq = new(s.outbox.seq)
	}
	if op.seq != nil && s.outbox.stored.Seq >= *op.seq || s.reached(op.doneAt.Add(storePatience), now) {
		op.reply <- op.err
		return true
	}
	return false
}

// steady reports whether the view holds every note that any hub has committed.
func (s *session) steady() bool {
	l := s.launch
	return l == nil || s.view.Exited || l.unechoed == 0 && s.view.Entry >= l.head
}

// reached reports whether the time has come, and if not, arranges to look then.
func (s *session) reached(t, now time.Time) bool {
	if !now.Before(t) {
		return true
	}
	if s.due.IsZero() || t.Before(s.due) {
		s.due = t
	}
	return false
}

// rest ends the goroutine of a session that has nothing left to do.
func (s *session) rest() bool {
	if s.launch != nil || len(s.ops) > 0 || !s.outbox.empty() {
		return false
	}
	if s.timer != nil {
		s.timer.Stop()
		s.armed = time.Time{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running = len(s.mail) > 0
	return !s.running
}

// tryCommit journals a note with its frames, unless they are too large or hold a
// newline. If the keeper has died, the launch's exit follows in place of the echo.
func (s *session) tryCommit(n projection.Note, frames ...adapters.Frame) error {
	note, _ := json.Marshal(n) // every field has been through JSON or is a plain value
	lines := make([]keeper.Frame, len(frames))
	for i, f := range frames {
		lines[i] = keeper.Frame(f)
	}
	if err := s.launch.link.Commit(note, lines...); errors.Is(err, keeper.ErrUnfit) {
		return api.Errorf(api.ErrLimitExceeded, "%v; send less, or raise limits.max_line", err)
	}
	s.launch.unechoed++
	return nil
}

// commit is for frames that the agent cannot go on without.
func (s *session) commit(n projection.Note, frames ...adapters.Frame) {
	if err := s.tryCommit(n, frames...); err != nil {
		for i := range frames {
			frames[i].Line = nil
		}
		_ = s.tryCommit(projection.Note{Ending: &projection.Ending{State: event.Failed, Error: errorEvent(err)}}, frames...) // it is small
	}
}

// live reports whether there is an agent that takes commits.
func (s *session) live() bool { return s.launch != nil && !s.view.Exited }
