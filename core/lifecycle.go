package core

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/wire"
)

func (h *Hub) create(in bus.Incoming[wire.CreateRequest]) (api.Session, error) {
	settings, err := h.currentSettings()
	if err != nil {
		return api.Session{}, err
	}
	o := in.Request.NewSession
	o.Agent, o.ID = cmp.Or(o.Agent, settings.DefaultAgent), cmp.Or(o.ID, wire.NewID("s"))
	o.Run = cmp.Or(o.Run, o.ID)
	agent, about, err := settings.agent(o.Agent)
	if err = cmp.Or(err, authorizeEnv(in.Caller, in.Request.Environment), settings.authorizeDir(in.Caller, o.Dir)); err != nil {
		return api.Session{}, err
	}
	if err := h.checkOptions(o, about); err != nil {
		return api.Session{}, err
	}
	// Resolved once, so that a link that is changed later cannot move the workspace.
	o.Dir = resolved(filepath.Clean(o.Dir))
	if o.Permissions, err = completeSpec(o.Permissions, about, o.Dir); err != nil {
		return api.Session{}, err
	}
	policy, err := settings.policyFor(o, o.Dir, h.folder.Dir, nil)
	if err != nil {
		return api.Session{}, err
	}
	if err := cmp.Or(settings.authorizeDir(in.Caller, o.Dir), authorizeCreate(in.Caller, o, policy, about.Family)); err != nil {
		return api.Session{}, err
	}
	facts := projection.Facts{Spec: o.Permissions, Model: cmp.Or(o.Model, agent.Model), Effort: cmp.Or(o.Effort, agent.Effort), Workspace: o.Dir}
	return h.add(record{Options: o, Facts: facts}, in.Caller, in.Request.Environment)
}

// add starts a new session, and leaves nothing of it if its agent is never ready.
func (h *Hub) add(r record, c wire.Caller, env wire.Environment) (api.Session, error) {
	r.CreatedAt, r.Key = time.Now().UTC(), c.Key
	fresh := h.newSession(h.nextNumber(), r)
	fresh.outbox.checked = true
	h.mu.Lock()
	s := cmp.Or(h.sessions[fresh.id], fresh)
	h.sessions[s.id] = s
	h.mu.Unlock()
	if s.key != c.Key {
		return api.Session{}, api.Errorf(api.ErrSessionExists, "there is already a session %s; send it a message, remove it, or choose another id", s.id)
	}
	info, err := s.resume(c, env)
	if err != nil && !errors.Is(err, api.ErrSessionClosed) && (!errors.Is(err, api.ErrHubUnavailable) || info.Seq == 0) {
		_ = s.remove() // the error that matters is the first
	}
	return info, err
}

func (s *session) resume(c wire.Caller, env wire.Environment) (api.Session, error) {
	if err := cmp.Or(authorizeEnv(c, env), s.hub.settings.Load().authorizeDir(c, s.options.Dir)); err != nil {
		return api.Session{}, err
	}
	err := s.do(s.whenReady(env, func() (bool, error) { return true, nil }))
	return s.describe(), err
}

// whenReady wraps a step that needs the agent, which it starts once if there is none.
func (s *session) whenReady(env wire.Environment, step func() (bool, error)) func() (bool, error) {
	waited := false
	return func() (bool, error) {
		v := s.view
		switch {
		case s.live() && v.Ready && v.Ending == nil:
			return step()
		case s.launch != nil:
			waited = waited || s.live() && !v.Ready && v.Ending == nil
			return false, nil
		case !s.outbox.empty():
			return false, nil
		case waited && v.State == event.Closed:
			return true, api.Errorf(api.ErrSessionClosed, "session %s was closed while its agent was starting; send again to resume it", s.id)
		case waited && v.State == event.Failed:
			return true, cmp.Or(s.failure, api.Errorf(api.ErrAgentFailed, "the agent of session %s ended", s.id))
		}
		waited = true
		return false, s.start(env)
	}
}

func (s *session) fork(c wire.Caller, request wire.ForkRequest) (api.Session, error) {
	settings, err := s.hub.currentSettings()
	if err != nil {
		return api.Session{}, err
	}
	r := record{Options: s.options}
	r.Options.ID = cmp.Or(request.ID, wire.NewID("s"))
	if s.options.Run == s.id {
		r.Options.Run = r.Options.ID
	}
	r.Options.Owner = *cmp.Or(request.Owner, &r.Options.Owner)
	_, about, err := settings.agent(s.options.Agent)
	if err = cmp.Or(err, wire.CheckID("session id", r.Options.ID), checkName(r.Options.Owner), authorizeEnv(c, request.Environment), settings.authorizeDir(c, s.options.Dir),
		checkNeeds(about, need{true, about.Capabilities.Fork, "forking"})); err != nil {
		return api.Session{}, err
	}
	var env wire.Environment
	err = s.do(func() (_ bool, err error) {
		v := s.view
		if v.Turn != nil || len(v.Queue) > 0 {
			return true, busy(s.id)
		}
		copied := r.Options
		copied.Permissions = v.Spec
		if err := authorizeStart(c, copied, s.policy(), about.Family); err != nil {
			return true, err
		}
		r.Facts = projection.Facts{Spec: v.Spec, Model: v.Model, Effort: v.Effort, Workspace: v.Workspace}
		r.ForkOf, r.Decoder = s.record.ForkOf, s.record.Decoder
		if v.Prompted {
			r.ForkOf = v.Conversation
			if state, _ := v.Checkpoint(); state != nil {
				r.Decoder = state
			}
		}
		env.Env, err = s.chooseEnv(request.Environment)
		env.Chosen = request.Chosen || s.record.EnvChosen
		return true, cmp.Or(s.stranded, err)
	})
	if err != nil {
		return api.Session{}, err
	}
	c.Local = true // the environment is now the hub's own choice
	return s.hub.add(r, c, env)
}

func (s *session) close() error { return s.do(s.closeStep) }

func (s *session) closeStep() (bool, error) {
	v := s.view
	closing := projection.Note{Ending: &projection.Ending{State: event.Closed}}
	switch {
	case errors.Is(s.stranded, api.ErrUnknownAgent):
		s.attach(mute{})
		return false, s.stranded
	case s.stranded != nil:
		return true, s.stranded
	case s.launch == nil && (v.State == event.Closed || v.State == ""):
		return true, nil
	case s.launch == nil:
		err := s.noteOffline(closing)
		s.publishInfo()
		s.hub.pruneGrants()
		return true, err
	case v.Exited || v.Ending != nil && v.Ending.State == event.Closed:
	case v.Turn != nil && v.Turn.Ending == nil:
		closing.Interrupt = &projection.TurnEnd{Reason: event.ReasonInterrupted}
		s.interrupt(closing)
	default:
		s.commit(closing)
	}
	return false, nil
}

func (s *session) remove() error {
	return s.do(func() (bool, error) {
		if closed, err := s.closeStep(); !closed || err != nil || !s.outbox.empty() {
			return false, err
		}
		return s.forgetIfEnded()
	})
}

// forgetIfEnded removes the events first: a new session of that id must find none.
func (s *session) forgetIfEnded() (bool, error) {
	h := s.hub
	if s.record.Launch != nil || !s.outbox.empty() {
		return true, nil
	}
	if s.outbox.seq > 0 {
		if err := h.writer.Forget(h.life, s.id); err != nil {
			return true, err
		}
	}
	if err := os.Remove(h.folder.SessionPath(s.number)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return true, err
	}
	s.removed = true
	h.mu.Lock()
	delete(h.sessions, s.id)
	h.mu.Unlock()
	h.shared.AnnounceGone(h.about.ID, "session", s.id)
	return true, nil
}

// mute stands in for the adapter of an agent that has left the config, so that
// its session can still be closed.
type mute struct{ adapters.Adapter }

func (m mute) Open(adapters.Config, json.RawMessage) (adapters.Decoder, adapters.Driver) { return m, m }

func (mute) Decode(_ adapters.Entry, out []adapters.Output) []adapters.Output { return out }
func (mute) Checkpoint() (json.RawMessage, bool)                              { return nil, false }
func (mute) Handshake() adapters.Task                                         { return nil }
func (mute) Prompt(adapters.Prompt) ([]adapters.Frame, error)                 { return nil, api.ErrUnknownAgent }
func (mute) Answer(adapters.Ask, adapters.Verdict) []adapters.Frame           { return nil }
func (mute) Interrupt(string) []adapters.Frame                                { return nil }
