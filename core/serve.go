package core

import (
	"context"
	"errors"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/bus"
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
		handle(h, wire.Create, h.create),
		handle(h, wire.List, h.list),
		handleSession(h, wire.Get, func(s *session, _ wire.Caller, _ none) (api.Session, error) { return s.describe(), nil }),
		handleSession(h, wire.Send, (*session).send),
		handleSession(h, wire.Resume, (*session).resume),
		handleSession(h, wire.Fork, (*session).fork),
		handleSession(h, wire.Permissions, (*session).setPermissions),
		handleSession(h, wire.Model, (*session).setModel),
		handleSession(h, wire.Interrupt, (*session).interruptTurn),
		handleSession(h, wire.Close, func(s *session, _ wire.Caller, _ none) (none, error) { return none{}, s.close() }),
		handleSession(h, wire.Remove, func(s *session, _ wire.Caller, _ none) (none, error) { return none{}, s.remove() }),
		handle(h, wire.Requests, func(bus.Incoming[none]) ([]event.Event, error) { return h.requests.List(), nil }),
		handle(h, wire.Answer, h.answer),
		handle(h, wire.Grants, h.listGrants),
		handle(h, wire.RevokeGrant, h.revokeGrant),
		handle(h, wire.CreateToken, func(in bus.Incoming[api.Token]) (api.Token, error) { return h.tokens.Create(in.Request) }),
		handle(h, wire.Tokens, func(bus.Incoming[none]) ([]api.Token, error) { return h.tokens.List(), nil }),
		handle(h, wire.RevokeToken, h.revokeToken),
		handle(h, wire.CheckToken, func(in bus.Incoming[wire.TokenRequest]) (api.Token, error) { return h.tokens.Check(in.Request.Secret) }),
		h.local.Flush(), h.shared.Flush(),
	)
	if err != nil {
		return err
	}
	return h.server.Listen(h.admit)
}

func handle[Request, Reply any](h *Hub, op wire.Op[Request, Reply], handler func(bus.Incoming[Request]) (Reply, error)) error {
	guarded := func(in bus.Incoming[Request]) (Reply, error) {
		in.Caller = h.identify(in.Caller)
		if err := authorize(in.Caller, op.Role); err != nil {
			return *new(Reply), err
		}
		return handler(in)
	}
	return errors.Join(bus.Handle(h.local, h.about.ID, op, guarded), bus.Handle(h.shared, h.about.ID, op, guarded))
}

func handleSession[Request, Reply any](h *Hub, op wire.Op[Request, Reply], handler func(*session, wire.Caller, Request) (Reply, error)) error {
	return handle(h, op, func(in bus.Incoming[Request]) (Reply, error) {
		s, err := h.session(in.ID)
		if err != nil {
			return *new(Reply), err
		}
		return handler(s, in.Caller, in.Request)
	})
}

func (h *Hub) info(in bus.Incoming[none]) (wire.HubReply, error) {
	reply := wire.HubReply{Hub: h.about}
	reply.Sessions = h.liveCount()
	if in.Caller.Local {
		reply.Cluster = h.options.Cluster
	}
	return reply, nil
}

// stop replies once the sessions are closed. The release that follows lets that reply out first.
func (h *Hub) stop(in bus.Incoming[wire.StopRequest]) (none, error) {
	err := h.windDown(h.life, in.Request.Detach)
	go h.release()
	return none{}, err
}

func (h *Hub) agents(bus.Incoming[none]) ([]api.Agent, error) {
	settings, err := h.currentSettings()
	if err != nil {
		return nil, err
	}
	return settings.DescribeAgents(), nil
}

func (h *Hub) list(bus.Incoming[none]) ([]api.Session, error) {
	sessions := []api.Session{}
	for _, s := range h.allSessions() {
		sessions = append(sessions, s.describe())
	}
	return sessions, nil
}

func (h *Hub) listGrants(bus.Incoming[none]) ([]permission.Grant, error) {
	grants, _ := h.grants.List()
	return append([]permission.Grant{}, grants...), nil
}

func (h *Hub) revokeGrant(in bus.Incoming[none]) (none, error) {
	grants, _ := h.grants.List()
	for _, g := range grants {
		// Lifting a refusal loosens permissions.
		if g.ID == in.ID && g.Decision == permission.Deny && !in.Caller.Local && h.settings.Load().localOnlyIn(g.Project) {
			return none{}, forbidden("approvals are local only; revoke this refusal in a terminal on %s", h.about.Host)
		}
	}
	return none{}, h.grants.Revoke(in.ID)
}

func (h *Hub) revokeToken(in bus.Incoming[none]) (none, error) {
	err := h.tokens.Revoke(in.ID)
	if err == nil {
		h.local.AnnounceGone(wire.ThisHub, "token", in.ID)
	}
	return none{}, err
}
