package supermux

import (
	"cmp"
	"context"
	"slices"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/wire"
	"github.com/supermux-go/supermux/permission"
)

// Hub is a handle on a hub, and on a cluster on all the others too.
type Hub struct {
	*client
	caller wire.Caller
	// token is set on a handle from Authenticate, with its secret.
	token *api.Token
}

// Close releases what the handle owns. After [Open] it closes every session,
// which stops its agent, and then the hub. After [Connect] it ends only the
// connection. If ctx ends first, the agents still stop by themselves.
func (h *Hub) Close(ctx context.Context) error { return h.release(ctx, false) }

// Detach is like Close, but leaves the agents running for the next hub.
// Meanwhile their requests are parked.
func (h *Hub) Detach(ctx context.Context) error { return h.release(ctx, true) }

func (h *Hub) release(ctx context.Context, detach bool) error {
	if h.caller.Role != "" {
		return nil // a handle from As owns nothing
	}
	defer h.disconnect()
	if h.owned == nil {
		return nil
	}
	return h.owned.Close(ctx, detach)
}

// Done is closed once the handle is. After [Open] that includes a hub that was
// stopped by a client or by [Options.IdleExit].
func (h *Hub) Done() <-chan struct{} { return h.shared.Closed() }

// StopOptions configures [Hub.Stop].
type StopOptions struct {
	// Detach leaves the agents running.
	Detach bool
}

// Stop ends the hub, in whichever process it runs, and closes this handle. Only
// a local caller may.
func (h *Hub) Stop(ctx context.Context, o StopOptions) error {
	hub, err := h.anyHub(ctx)
	if err != nil {
		return err
	}
	if _, err := callTarget(ctx, h, wire.HubStop, bus.Target{Hub: hub, Once: true}, wire.StopRequest(o)); err != nil {
		return err
	}
	return h.release(ctx, o.Detach)
}

// Info describes the handle's own hub. For a caller on the bus, that is the one
// with the fewest sessions.
func (h *Hub) Info(ctx context.Context) (api.Hub, error) {
	if h.home != "" {
		reply, err := call(ctx, h, wire.HubInfo, h.home, "", wire.None{})
		return reply.Hub, err
	}
	return h.leastBusy(ctx)
}

// Hubs describes every running hub on the bus.
func (h *Hub) Hubs(ctx context.Context) ([]api.Hub, error) {
	replies, err := askAll(ctx, h, wire.HubInfo)
	hubs := make([]api.Hub, len(replies))
	for i, reply := range replies {
		hubs[i] = reply.Hub
	}
	return hubs, err
}

func (h *Hub) leastBusy(ctx context.Context) (api.Hub, error) {
	hubs, err := h.Hubs(ctx)
	if err != nil || len(hubs) == 0 {
		return api.Hub{}, cmp.Or(err, api.Errorf(api.ErrHubUnavailable, "no hub is running on that bus"))
	}
	return slices.MinFunc(hubs, func(a, b api.Hub) int { return a.Sessions - b.Sessions }), nil
}

// anyHub is the handle's own hub, or else one that runs.
func (h *Hub) anyHub(ctx context.Context) (string, error) {
	if h.home != "" {
		return h.home, nil
	}
	hub, err := h.leastBusy(ctx)
	return hub.ID, err
}

// askHome performs an operation on the handle's own hub.
func askHome[Request, Reply any](ctx context.Context, h *Hub, op wire.Op[Request, Reply], id string, request Request) (Reply, error) {
	hub, err := h.anyHub(ctx)
	if err != nil {
		return *new(Reply), err
	}
	return call(ctx, h, op, hub, id, request)
}

// Agents describes the agents that the hub can start, by name.
func (h *Hub) Agents(ctx context.Context) ([]api.Agent, error) {
	return askHome(ctx, h, wire.Agents, "", wire.None{})
}

// Sessions describes every session, open or not, the oldest first.
func (h *Hub) Sessions(ctx context.Context) ([]api.Session, error) {
	sessions, err := listAll(ctx, h, wire.List)
	slices.SortStableFunc(sessions, func(a, b api.Session) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return sessions, err
}

// Requests gives the pending requests of all sessions, as their events, the
// oldest first.
func (h *Hub) Requests(ctx context.Context) ([]event.Event, error) {
	requests, err := listAll(ctx, h, wire.Requests)
	slices.SortStableFunc(requests, func(a, b event.Event) int { return a.Time.Compare(b.Time) })
	return requests, err
}

// Respond answers a request of any session. The first valid answer wins, and a
// later one fails with [api.ErrRequestResolved]. A bad answer is
// [api.ErrInvalidInput], and leaves the request open.
func (h *Hub) Respond(ctx context.Context, requestID string, answer permission.Answer) (event.RequestResolved, error) {
	if err := wire.CheckID("request id", requestID); err != nil {
		return event.RequestResolved{}, err
	}
	return askOwner(ctx, h, wire.Answer, requestID, answer, api.ErrRequestNotFound)
}

// Grants lists the remembered answers.
func (h *Hub) Grants(ctx context.Context) ([]permission.Grant, error) {
	return listAll(ctx, h, wire.Grants)
}

// RevokeGrant forgets a remembered answer, for good.
func (h *Hub) RevokeGrant(ctx context.Context, id string) error {
	if err := wire.CheckID("grant id", id); err != nil {
		return err
	}
	_, err := askOwner(ctx, h, wire.RevokeGrant, id, wire.None{}, api.ErrInvalidInput)
	return err
}
