package session

import (
	"cmp"
	"errors"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/policy"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/core/internal/record"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/wire"
	"github.com/supermux-go/supermux/permission"
)

// NotFound is the error for a session that the hub does not have.
func NotFound(id string) error {
	return api.Errorf(api.ErrSessionNotFound, "there is no session %.80s; `supermux ls` lists them", id)
}

// Resume starts the agent if there is none, and returns once it is ready.
func (s *Session) Resume(c wire.Caller, env wire.Environment) (api.Session, error) {
	if err := cmp.Or(policy.AuthorizeEnv(c, env), s.host.Config.Current().AuthorizeDir(c, s.Options.Dir)); err != nil {
		return api.Session{}, err
	}
	err := s.callers.do(s.agent.whenReady(env, func() (bool, error) { return true, nil }))
	return s.Describe(), err
}

// Copy returns the record and the environment for a fork that has the given options.
func (s *Session) Copy(c wire.Caller, o api.NewSession, offered wire.Environment, family permission.Family) (record.Record, wire.Environment, error) {
	r := record.Record{Options: o, Parent: s.Parent}
	var env wire.Environment
	err := s.callers.do(func() (done bool, err error) {
		v, file := s.view, s.journal.file
		if v.HasWork() {
			return true, busy(s.Options.ID)
		}
		o.Permissions = v.Spec
		if err := policy.AuthorizeStart(c, o, s.agent.policy(), family); err != nil {
			return true, err
		}
		r.Facts = projection.Facts{Spec: v.Spec, Model: v.Model, Effort: v.Effort, Workspace: v.Workspace}
		r.Facts.Overview.Title = v.Overview.Title
		r.ForkOf, r.Decoder, r.Worktree = file.ForkOf, file.Decoder, file.Worktree
		r.Inherited = file.Inherited
		r.Facts.Budgets.Session, r.Facts.Budgets.Turn = v.Budgets.Session, v.Budgets.Turn
		if v.Agent != "" {
			r.ForkOf, r.Decoder = "", nil // those are an earlier agent's
		}
		_, about, _ := s.agent.policy().Agent(o.Agent) // the caller has found it
		cannotFollow := o.Worktree && about.ForksInPlace
		switch {
		case o.Agent != s.agent.name() || v.Unbriefed || cannotFollow:
			if !s.journal.outbox.Empty() {
				return false, nil
			}
			if err := s.handOverCopy(&r); err != nil {
				return true, err
			}
		case v.Prompted:
			r.ForkOf = v.Conversation
			if state, _ := v.DecoderState(); state != nil {
				r.Decoder = state
			}
		}
		env.Env, err = s.agent.chooseEnv(offered)
		env.Chosen = offered.Chosen || file.EnvChosen
		return true, cmp.Or(s.agent.stranded, err)
	})
	return r, env, err
}

// Close ends the open turn and stops the agent. The history stays.
func (s *Session) Close() error {
	s.wakeKeeper()
	return s.callers.brake(s.tryClose)
}

func (s *Session) tryClose() (done bool, err error) {
	v, a := s.view, s.agent
	closing := projection.Note{Ending: &projection.Ending{State: event.Closed}}
	if v.Turn != nil && !v.Interrupted() {
		closing.Interrupt = &projection.TurnEnd{Reason: event.ReasonInterrupted}
	}
	isClosing := v.Ending != nil && v.Ending.State == event.Closed
	switch {
	case errors.Is(a.stranded, api.ErrUnknownAgent):
		a.attach(mute{})
		return false, a.stranded
	case a.stranded != nil:
		return true, a.stranded
	case s.journal.process == nil:
		return s.closeWithoutAgent(closing)
	case v.Exited || isClosing:
	case closing.Interrupt != nil:
		s.turns.interrupt(closing)
	default:
		s.journal.process.Commit(closing)
	}
	return false, nil
}

func (s *Session) closeWithoutAgent(closing projection.Note) (done bool, err error) {
	v, a := s.view, s.agent
	wasPreparing := a.preparing != nil
	if wasPreparing {
		a.preparing()
		a.preparing = nil
	}
	if held := v.Held(); held != nil {
		if held.Exit != nil && held.Exit.State == event.Closed {
			return false, nil // the steps after the turn are still running
		}
		return false, a.note(closing)
	}
	if wasPreparing || (v.State != event.Closed && v.State != "") {
		err = a.note(closing)
	}
	s.publish()
	s.host.Hub.AgentEnded(s)
	return true, err
}

// Remove closes the session, and deletes its record and its events.
func (s *Session) Remove() error {
	s.wakeKeeper()
	return s.callers.do(func() (bool, error) {
		closed, err := s.tryClose()
		if !closed || err != nil || !s.journal.outbox.Empty() || s.turns.paused {
			return false, cmp.Or(err, s.journal.stalled())
		}
		return s.tryForget()
	})
}

// ForgetIfEnded removes the session unless it has an agent.
func (s *Session) ForgetIfEnded() error { return s.callers.do(s.tryForget) }

// tryForget removes the events first, since a new session with the same id must find none.
func (s *Session) tryForget() (done bool, err error) {
	j, id := s.journal, s.Options.ID
	if j.file.Launch != nil || s.agent.preparing != nil || !j.outbox.Empty() {
		return true, nil
	}
	if j.outbox.Seq() > 0 {
		if err := s.host.Streams.Forget(id); err != nil {
			return true, err
		}
	}
	if err := j.file.Remove(); err != nil {
		return true, err
	}
	s.host.Ledger.Forget(s.Options.Run, id)
	s.callers.gone = NotFound(id)
	s.host.Hub.Removed(id)
	return true, nil
}
