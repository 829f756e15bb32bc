package core

import (
	"context"
	"errors"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/core/internal/policy"
	"github.com/supermux-go/supermux/core/internal/session"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/wire"
	"github.com/supermux-go/supermux/permission"
)

type none = wire.None

// serve offers every operation on both sides of the bus, then opens the socket.
func (h *Hub) serve(context.Context) error {
	err := errors.Join(
		handle(h, wire.HubInfo, h.info),
		handle(h, wire.HubStop, h.stop),
		handle(h, wire.Agents, h.agents),
		h.serveSessions(),
		handle(h, wire.Requests, func(bus.Incoming[none]) ([]event.Event, error) { return h.host.Requests.List(), nil }),
		handle(h, wire.Answer, h.answer),
		handle(h, wire.Grants, h.listGrants),
		handle(h, wire.RevokeGrant, h.revokeGrant),
		h.serveTokens(),
		h.local.Flush(), h.shared.Flush(),
	)
	if err != nil {
		return err
	}
	return h.server.Listen(h.admit)
}

func (h *Hub) serveSessions() error {
	return errors.Join(
		handle(h, wire.Create, h.create),
		handle(h, wire.List, h.list),
		handleSession(h, wire.Get, func(s *session.Session, c wire.Caller, _ none) (api.Session, error) { return h.describe(s, c), nil }),
		handleIntact(h, wire.Send, h.send),
		handleIntact(h, wire.Resume, (*session.Session).Resume),
		handleIntact(h, wire.Fork, h.fork),
		handleIntact(h, wire.Permissions, h.setPermissions),
		handleSession(h, wire.StartChild, children{h}.start),
		handleSession(h, wire.EndChild, children{h}.end),
		handleIntact(h, wire.Model, (*session.Session).SetModel),
		handleIntact(h, wire.Budget, (*session.Session).SetBudgets),
		handleSession(h, wire.Interrupt, func(s *session.Session, _ wire.Caller, r wire.InterruptRequest) (none, error) {
			return none{}, s.Interrupt(r.TurnID)
		}),
		handleSession(h, wire.Close, func(s *session.Session, _ wire.Caller, _ none) (none, error) { return none{}, s.Close() }),
		h.serveWorkspaces(),
	)
}

func (h *Hub) serveWorkspaces() error {
	ws := h.sessions.workspaces
	remove := func(force bool) func(*session.Session, wire.Caller, none) (none, error) {
		return func(s *session.Session, _ wire.Caller, _ none) (none, error) { return none{}, ws.Remove(s, force) }
	}
	return errors.Join(
		handleSession(h, wire.Remove, remove(false)),
		handleSession(h, wire.ForceRemove, remove(true)),
		handleIntact(h, wire.Diff, ws.Diff),
		handleIntact(h, wire.Checkpoints, ws.List),
		handleIntact(h, wire.Undo, ws.Undo),
		handleIntact(h, wire.Redo, ws.Redo),
		handleIntact(h, wire.Commit, ws.Commit),
		handleIntact(h, wire.Apply, ws.Apply),
	)
}

func (h *Hub) serveTokens() error {
	return errors.Join(
		handle(h, wire.CreateToken, func(in bus.Incoming[api.Token]) (api.Token, error) { return h.tokens.Create(in.Request) }),
		handle(h, wire.Tokens, func(bus.Incoming[none]) ([]api.Token, error) { return h.tokens.List(), nil }),
		handle(h, wire.RevokeToken, h.revokeToken),
		handle(h, wire.CheckToken, func(in bus.Incoming[wire.TokenRequest]) (api.Token, error) { return h.tokens.Check(in.Request.Secret) }),
	)
}

// handle serves an operation to the callers whose role allows it.
func handle[Request, Reply any](h *Hub, op wire.Op[Request, Reply], handler func(bus.Incoming[Request]) (Reply, error)) error {
	guarded := func(in bus.Incoming[Request]) (Reply, error) {
		in.Caller = policy.Identify(in.Caller, h.user)
		if err := policy.Authorize(in.Caller, op.Role); err != nil {
			return *new(Reply), err
		}
		return handler(in)
	}
	id := h.host.About.ID
	return errors.Join(bus.Handle(h.local, id, op, guarded), bus.Handle(h.shared, id, op, guarded))
}

// handleSession is handle for an operation whose subject names a session.
func handleSession[Request, Reply any](h *Hub, op wire.Op[Request, Reply], handler func(*session.Session, wire.Caller, Request) (Reply, error)) error {
	return handle(h, op, func(in bus.Incoming[Request]) (Reply, error) {
		s, err := h.sessions.get(in.ID)
		if err != nil {
			return *new(Reply), err
		}
		return handler(s, in.Caller, in.Request)
	})
}

// handleIntact is handleSession for an operation that needs the session's record.
func handleIntact[Request, Reply any](h *Hub, op wire.Op[Request, Reply], handler func(*session.Session, wire.Caller, Request) (Reply, error)) error {
	return handleSession(h, op, func(s *session.Session, c wire.Caller, request Request) (Reply, error) {
		if err := s.CheckIntact(); err != nil {
			return *new(Reply), err
		}
		return handler(s, c, request)
	})
}

func (h *Hub) info(in bus.Incoming[none]) (wire.HubReply, error) {
	reply := wire.HubReply{Hub: h.host.About, Problems: h.problems()}
	reply.Sessions = h.host.Launcher.Count()
	if in.Caller.Local {
		reply.Cluster = h.options.Cluster
	}
	return reply, nil
}

func (h *Hub) agents(bus.Incoming[none]) ([]api.Agent, error) {
	settings, err := h.reload()
	if err != nil {
		return nil, err
	}
	agents := settings.DescribeAgents()
	for i, about := range agents {
		agents[i].Default = about.Name == settings.DefaultAgent
		agents[i].Missing = h.host.Launcher.Lacks(settings.Agents[about.Name], about)
	}
	return agents, nil
}

// describe adds what depends on the config to a session's own account of itself.
func (h *Hub) describe(s *session.Session, c wire.Caller) api.Session {
	info := s.Describe()
	// It holds the agent's whole command from the config, where an argument may be a key.
	if policy.Authorize(c, api.Admin) == nil {
		info.ResumeCommand = h.host.Config.Current().ResumeCommand(info)
	}
	return info
}

func (h *Hub) list(in bus.Incoming[none]) ([]api.Session, error) {
	// Whoever watches the sessions then sees a changed config take hold. A broken one is
	// reported when it matters, to whoever next starts a session or sends a message.
	_, _ = h.reload()
	described := []api.Session{}
	for _, s := range h.sessions.all() {
		described = append(described, h.describe(s, in.Caller))
	}
	return described, nil
}

func (h *Hub) setPermissions(s *session.Session, c wire.Caller, spec permission.Spec) (wire.AppliedReply, error) {
	// A managed policy that has just arrived must count, but a typo in a file must not keep anyone from tightening.
	_, _ = h.reload()
	return children{h}.setPermissions(s, c, spec)
}

func (h *Hub) send(s *session.Session, c wire.Caller, request wire.SendRequest) (wire.SendReply, error) {
	if _, err := h.reload(); err != nil {
		return wire.SendReply{}, err
	}
	return s.Send(c, request)
}

func (h *Hub) revokeToken(in bus.Incoming[none]) (none, error) {
	err := h.tokens.Revoke(in.ID)
	if err == nil {
		h.local.AnnounceGone(wire.ThisHub, "token", in.ID)
	}
	return none{}, err
}
