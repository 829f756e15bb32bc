// Package session is one conversation with an agent, from its creation to its removal.
//
// A [Session] joins four parts, and each part owns its state:
//
//   - the journal turns entries into stored events, and takes the hub's notes;
//   - the agent is started, attached, stopped and let go;
//   - the turns are started, watched and finished, with their steps;
//   - the callers wait for their operations.
//
// A session changes only by committing a note and applying it when the keeper has
// echoed it, and it decides nothing else in between. So the first answer wins, and
// a replay arrives at the very state that the dead hub was in.
package session

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/launch"
	"github.com/supermux-go/supermux/core/internal/ledger"
	"github.com/supermux-go/supermux/core/internal/loop"
	"github.com/supermux-go/supermux/core/internal/outbox"
	"github.com/supermux-go/supermux/core/internal/policy"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/core/internal/record"
	"github.com/supermux-go/supermux/core/internal/steps"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/hosttools"
	"github.com/supermux-go/supermux/internal/state"
	"github.com/supermux-go/supermux/requests"
)

// Host is what all the sessions of a hub share.
type Host struct {
	About    api.Hub
	Config   *policy.Config
	Folder   *state.Folder
	Grants   *state.Grants
	Requests *requests.Table
	Streams  outbox.Streams
	Launcher *launch.Launcher
	Workers  *loop.Workers
	Log      *slog.Logger
	Ledger   ledger.Ledger
	// Retention is how long events are kept.
	Retention time.Duration
	Steps     []steps.Step
	// Tools returns the host tools that a session is offered.
	Tools func(api.NewSession) []hosttools.Tool
	Hub   Hub
}

// Hub is what a session needs of the hub that holds it. Its methods are called in
// a session's round, and must not wait for any session.
type Hub interface {
	// Closing reports whether the hub has begun to end, so that no agent may start.
	Closing() bool
	// GrantsAdded says that other sessions' requests may now be settled.
	GrantsAdded()
	// AgentEnded says that the session's children are no longer waited for, and that its run may be over.
	AgentEnded(s *Session)
	// FamilyOverspent says which budget has nothing left, among those of the
	// session and its ancestors, given the session's own allowances as of now.
	FamilyOverspent(s *Session, own projection.Allowances) *event.Error
	// TurnChanged gives the session's open turn, or else the one that is next, or else "".
	TurnChanged(id, turnID string, open bool)
	// Removed says that the session is gone.
	Removed(id string)
}

// Session is one conversation. Its exported methods are safe for concurrent use,
// and all else is used only in its rounds.
type Session struct {
	// Options are what it was created with, and Key is that of the operation that
	// created it. Parent is nil unless it was delegated to. None of them changes.
	Options api.NewSession
	Key     string
	Parent  *record.Parent

	host    *Host
	loop    *loop.Loop
	view    *projection.Projection
	journal *journal
	agent   *agent
	turns   *turns
	callers *callers
	summary summary
}

// New returns a session that has just been created, and has no agent yet.
func New(host *Host, r record.Record) *Session {
	return assemble(host, host.Launcher.NextNumber(), r, true)
}

// Load returns the session of a stored record. Call [Session.Recover] on it.
func Load(host *Host, number uint64, r record.Record) *Session {
	return assemble(host, number, r, false)
}

func assemble(host *Host, number uint64, r record.Record, isNew bool) *Session {
	o := r.Options
	s := &Session{Options: o, Key: r.Key, Parent: r.Parent, host: host, view: projection.New(o.ID, o.Agent, o.Budget, r.Facts)}
	s.loop = loop.New(host.Workers, rounds{s})
	box := outbox.New(o.ID, host.Streams, s.loop, cmp.Or(r.Latest, r.Stored), isNew)
	file := &record.File{
		Record: r, Path: host.Folder.SessionPath(number),
		View: s.view, Outbox: box, Grants: host.Grants, Loop: s.loop, Log: host.Log,
	}
	s.journal = &journal{host: host, loop: s.loop, view: s.view, outbox: box, file: file}
	s.agent = &agent{host: host, loop: s.loop, view: s.view, journal: s.journal, steps: steps.NewRunner(host.Steps, s.loop)}
	s.turns = &turns{loop: s.loop, view: s.view, journal: s.journal, agent: s.agent}
	if r.Parent != nil || len(o.Delegates) > 0 {
		s.turns.familySpent = func(own projection.Allowances) *event.Error { return host.Hub.FamilyOverspent(s, own) }
	}
	s.callers = &callers{loop: s.loop, journal: s.journal}
	s.publish()
	return s
}

// Wake has the session look at its requests again.
func (s *Session) Wake() { s.loop.Wake() }

// Recover takes up what an earlier hub left unfinished. If there is any such thing,
// it returns a function that waits until the session has caught up.
func (s *Session) Recover() (await func()) {
	switch file := s.journal.file; {
	case len(file.Offline) > 0:
		s.loop.Post(s.agent.replayOffline)
	case file.Launch != nil:
		s.loop.Post(func() { s.agent.attach(nil) })
	case !s.view.WantsAgent() && s.view.Turn == nil:
		return nil
	default:
		s.loop.Post(s.agent.replayOffline) // there are no notes, but its work needs the store too
	}
	return func() { _ = s.callers.do(func() (bool, error) { return true, nil }) }
}

// rounds is the session as its loop sees it.
type rounds struct{ *Session }

// Round does all that can be done now. Callers come first, so that a busy agent
// cannot keep them waiting.
func (r rounds) Round(now time.Time) {
	j := r.journal
	r.agent.retryStranded(now)
	for again := true; again; {
		r.callers.try(now)
		before := j.process
		if j.caughtUp() {
			r.advance(now)
		}
		again = before != j.process // what waited for the last launch can go on
	}
	if !j.caughtUp() {
		j.process.WatchKeeper(r.view.Entry, now)
	}
	j.trouble.update(j.caughtUp(), r.view.Entry, r.agent.stranded)
	r.publish()
	j.flush(now, r.callers.waiting())
	r.callers.release(now)
}

// advance does whatever the session's state calls for. It goes by that state alone,
// so a hub that has just replayed the journal carries on as the dead one would have.
func (r rounds) advance(now time.Time) {
	j, a, v := r.journal, r.agent, r.view
	a.steps.Prune(v)
	switch {
	case r.callers.gone != nil:
		return
	case j.process == nil:
		if a.stranded == nil {
			r.turns.advanceWithoutAgent(now)
			j.saveOffline()
			a.restart()
		}
		return
	case v.Exited:
		if a.finish(now) {
			r.publish()
			r.host.Hub.AgentEnded(r.Session)
		}
		return
	}
	j.relistOnce()
	for _, frames := range v.Owed {
		j.process.Commit(projection.Note{}, frames...)
	}
	r.turns.watch(now)
	if !j.caughtUp() {
		return
	}
	a.serve(now)
	switch {
	case !j.caughtUp():
	case v.Ending != nil:
		j.process.Stop()
	case !v.Ready:
		if !a.shakingHands {
			j.process.Commit(projection.Relaunch()) // a hub died in the handshake, which cannot be taken up again
		}
	case v.Held() != nil:
		r.turns.finish()
	case r.turns.canStart():
		r.turns.start(now)
	case r.turns.idleTooLong(now):
		j.process.Commit(projection.Note{Ending: &projection.Ending{State: event.Closed}})
	default:
		j.file.SaveIfIdle(j.process.Keeper, now)
		j.file.SaveLatest(r.host.Retention, now)
	}
}

// CanSleep reports whether the session has no agent, and nothing on its way.
func (r rounds) CanSleep() bool {
	busy := r.callers.waiting() || r.agent.preparing != nil || !r.journal.outbox.Empty()
	return r.journal.process == nil && !busy
}

// Detach leaves the agent to the next hub.
func (r rounds) Detach() {
	if p := r.journal.process; p != nil {
		p.Detach()
	}
}
