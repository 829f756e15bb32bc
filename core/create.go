package core

import (
	"cmp"
	"errors"
	"path/filepath"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/core/internal/policy"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/core/internal/record"
	"github.com/supermux-go/supermux/core/internal/session"
	"github.com/supermux-go/supermux/internal/wire"
)

func (h *Hub) create(in bus.Incoming[wire.CreateRequest]) (api.Session, error) {
	settings, err := h.reload()
	if err != nil {
		return api.Session{}, err
	}
	r, err := h.newRecord(settings, in.Caller, in.Request)
	if err != nil {
		return api.Session{}, err
	}
	return h.add(r, in.Caller, in.Request.Environment)
}

// newRecord checks what a caller asks for, and fills in the defaults.
func (h *Hub) newRecord(settings *Settings, c wire.Caller, request wire.CreateRequest) (record.Record, error) {
	o := request.NewSession
	o.Agent, o.ID = cmp.Or(o.Agent, settings.DefaultAgent), cmp.Or(o.ID, wire.NewID("s"))
	o.Run = cmp.Or(o.Run, o.ID)
	agent, about, err := settings.Agent(o.Agent)
	if err := cmp.Or(err, policy.AuthorizeEnv(c, request.Environment), settings.AuthorizeDir(c, o.Dir)); err != nil {
		return record.Record{}, err
	}
	err = cmp.Or(policy.CheckOptions(o, about, h.options.Tools), settings.CheckDelegates(o, about),
		settings.CheckBudgets(policy.BudgetsOf(o), about))
	if err != nil {
		return record.Record{}, err
	}
	if err := policy.CheckConversation(c, o, about); err != nil {
		return record.Record{}, err
	}
	// Resolved once, so that a link that is changed later cannot move the workspace.
	o.Dir = policy.Resolved(filepath.Clean(o.Dir))
	o.Permissions, err = policy.CompleteSpec(settings.ManagedDefault(settings.AskedSpec(o)), about, o.Dir)
	if err := cmp.Or(err, settings.CheckManaged(o.Permissions)); err != nil {
		return record.Record{}, err
	}
	if err := settings.CheckFallback(o, o.Permissions); err != nil {
		return record.Record{}, err
	}
	p := settings.For(o, o.Dir, h.host.Folder.Dir, nil)
	if err := cmp.Or(p.Broken, p.CheckSandbox(c), settings.AuthorizeDir(c, o.Dir), policy.AuthorizeCreate(c, o, p, about.Family)); err != nil {
		return record.Record{}, err
	}
	if err := policy.CheckSkills(o.Skills); err != nil {
		return record.Record{}, err
	}
	o.Sandbox = p.Sandboxed() // so that it lasts, whatever becomes of the config
	adopted := o.Adopt
	o.Adopt = "" // it is a fact from now on, and no option for a fork or a child to inherit
	return record.Record{Options: o, Facts: projection.Facts{
		Conversation: adopted, Prompted: adopted != "",
		Spec: o.Permissions, Model: cmp.Or(o.Model, agent.Model), Effort: cmp.Or(o.Effort, agent.Effort), Workspace: o.Dir,
	}}, nil
}

// add starts a new session, and leaves nothing of it if its agent is never ready.
func (h *Hub) add(r record.Record, c wire.Caller, env wire.Environment) (api.Session, error) {
	r.CreatedAt, r.Key = time.Now().UTC(), c.Key
	budgets := &r.Facts.Budgets
	budgets.Turn = budgets.Turn.Or(r.Options.TurnBudget)
	// A child only repeats the run's first budget, which may have been raised since.
	if r.Options.RunBudget != (api.Budget{}) && r.Parent == nil {
		budgets.Run, budgets.RunGivenAt = r.Options.RunBudget, r.CreatedAt
	}
	s, err := h.sessions.admit(r)
	if err != nil {
		return api.Session{}, err
	}
	if s.Key != c.Key {
		return api.Session{}, api.Errorf(api.ErrSessionExists,
			"there is already a session %s; send it a message, remove it, or choose another id", r.Options.ID)
	}
	info, err := s.Resume(c, env)
	leftToNextHub := errors.Is(err, api.ErrHubUnavailable) && info.Seq > 0
	// A caller may repeat its key long after the first try, when the session has work to lose.
	wasUsed := s.Describe().LastSent != ""
	if err != nil && !errors.Is(err, api.ErrSessionClosed) && !leftToNextHub && !wasUsed {
		_ = h.sessions.workspaces.Remove(s, true) // the error that matters is the first
	}
	return info, err
}

func (h *Hub) fork(s *session.Session, c wire.Caller, request wire.ForkRequest) (api.Session, error) {
	settings, err := h.reload()
	if err != nil {
		return api.Session{}, err
	}
	o := forkOptions(s.Options, c, request)
	present := s.Describe().Agent
	o.Agent, o.RunBudget = cmp.Or(request.Agent, present), api.Budget{} // the run keeps the budget that it has
	if o.Agent != s.Options.Agent {
		o.Model, o.Effort = "", ""
	}
	o.Fallback = policy.Without(o.Fallback, o.Agent)
	_, about, err := settings.Agent(o.Agent)
	err = cmp.Or(err, wire.CheckID("session id", o.ID), policy.CheckName(o.Owner),
		policy.AuthorizeEnv(c, request.Environment), settings.AuthorizeDir(c, o.Dir))
	if err != nil {
		return api.Session{}, err
	}
	if o.Agent == present && !about.Capabilities.Fork {
		return api.Session{}, policy.Unsupported(about, "forking")
	}
	r, env, err := s.Copy(c, o, request.Environment, about.Family)
	if err != nil {
		return api.Session{}, err
	}
	c.Local = true // the environment is now the hub's own choice
	return h.add(r, c, env)
}

// forkOptions starts from a copy, so that an option added later is kept unless it is named here.
func forkOptions(original api.NewSession, c wire.Caller, request wire.ForkRequest) api.NewSession {
	o := original
	o.ID, o.Owner = cmp.Or(request.ID, wire.NewID("s")), *cmp.Or(request.Owner, &o.Owner)
	// The ports are the first session's, and a remote caller must not get round the config by a fork.
	o.Publish, o.NoSandbox = nil, o.NoSandbox && c.Local
	if o.Run == original.ID {
		o.Run = o.ID
	}
	return o
}
