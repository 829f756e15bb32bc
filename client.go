package supermux

import (
	"context"
	"errors"
	"iter"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/bus/relay"
	"github.com/supermux-go/supermux/core"
	"github.com/supermux-go/supermux/internal/wire"
)

// clusterPatience is how long a handle that has a hub of its own waits for the cluster.
const clusterPatience = 2 * time.Second

// client is the connections that a handle and those derived from it share.
type client struct {
	// local reaches the hub on this machine, whose id is home. A remote client has no local
	// connection, and has a home only if it came through that hub's server.
	local *bus.Conn
	home  string
	// shared reaches the streams, and other hubs if it is clustered.
	shared    sharedSide
	clustered bool
	// cutOffAt is when the cluster last failed to list its hubs in time, unless it has done so since.
	cutOffAt atomic.Pointer[time.Time]
	owned    *core.Hub
	// dialer is set on a client that joined a state folder.
	dialer *folderDialer
	env    []string
}

// sharedSide is a [*bus.Conn], or a [*relay.Client] that reaches one over HTTP.
type sharedSide interface {
	Read(context.Context, bus.Query) iter.Seq2[bus.Stored, error]
	Last(ctx context.Context, s bus.Stream, hub, session, leaf string) (bus.Stored, error)
	Seek(ctx context.Context, hub, session string, seq, latest uint64) (uint64, error)
	End(ctx context.Context, hub string) (uint64, error)
	Hubs(context.Context) ([]string, error)
	WatchGone(ctx context.Context, hub, kind, id string, look func()) error
	Connected() bool
	Closed() <-chan struct{}
	Close()
}

func (c *client) disconnect() {
	if c.shared != nil {
		c.shared.Close()
	}
	if c.local != nil {
		c.local.Close()
	}
}

// call performs an operation on one hub; id fills the * of its subject.
func call[Request, Reply any](ctx context.Context, h *Hub, op wire.Op[Request, Reply], hub, id string, request Request) (Reply, error) {
	return callTarget(ctx, h, op, bus.Target{Hub: hub, ID: id}, request)
}

func callTarget[Request, Reply any](ctx context.Context, h *Hub, op wire.Op[Request, Reply], to bus.Target, request Request) (Reply, error) {
	if err := h.checkToken(ctx); err != nil {
		return *new(Reply), err
	}
	to.Caller.User, to.Caller.Role = h.caller.User, h.caller.Role
	if h.local != nil && to.Hub == h.home {
		to.Hub = wire.ThisHub
		return bus.Call(ctx, h.local, op, to, request)
	}
	if h.overHTTP() {
		return relay.Perform(ctx, h.shared.(*relay.Client), op, to, request)
	}
	return bus.Call(ctx, h.shared.(*bus.Conn), op, to, request)
}

// hubIDs lists the hubs in reach, the caller's own first.
func (h *Hub) hubIDs(ctx context.Context) ([]string, error) {
	cutOffFromCluster := h.local != nil && !h.shared.Connected()
	if !h.clustered || cutOffFromCluster {
		return []string{h.home}, nil
	}
	hubs, err := h.shared.Hubs(ctx)
	if i := slices.Index(hubs, h.home); i > 0 {
		hubs[0], hubs[i] = hubs[i], hubs[0]
	}
	return hubs, err
}

// hubsToAsk is hubIDs for calls. A handle with a hub of its own does not
// wait long for the cluster, which must never hold up the work on that hub.
func (h *Hub) hubsToAsk(ctx context.Context) ([]string, error) {
	if !h.clustered || h.home == "" {
		return h.hubIDs(ctx)
	}
	brief, cancel := context.WithTimeout(ctx, clusterPatience)
	defer cancel()
	hubs, err := h.hubIDs(brief)
	tooSlow := brief.Err() != nil && ctx.Err() == nil
	if tooSlow || !h.shared.Connected() {
		h.cutOffAt.Store(new(time.Now()))
		return []string{h.home}, nil
	}
	h.cutOffAt.Store(nil)
	return hubs, err
}

// askAll gives the reply of every hub that is running.
func askAll[Reply any](ctx context.Context, h *Hub, op wire.Op[wire.None, Reply]) ([]Reply, error) {
	hubs, err := h.hubsToAsk(ctx)
	if err != nil {
		return nil, err
	}
	replies := make([][]Reply, len(hubs))
	var group errgroup.Group
	for i, hub := range hubs {
		group.Go(func() error {
			reply, err := callTarget(ctx, h, op, bus.Target{Hub: hub, Once: hub != h.home}, wire.None{})
			if err == nil {
				replies[i] = []Reply{reply}
			} else if hub != h.home && errors.Is(err, api.ErrHubUnavailable) {
				return nil
			}
			return err
		})
	}
	err = group.Wait()
	return slices.Concat(replies...), err
}

// listAll joins the lists of every hub that is running. It is never nil.
func listAll[Item any](ctx context.Context, h *Hub, op wire.Op[wire.None, []Item]) ([]Item, error) {
	lists, err := askAll(ctx, h, op)
	return append([]Item{}, slices.Concat(lists...)...), err
}

// askOwner performs an operation on whichever hub knows the id.
func askOwner[Request, Reply any](ctx context.Context, h *Hub, op wire.Op[Request, Reply], id string, request Request, unknown api.Code) (reply Reply, err error) {
	err = api.Errorf(api.ErrHubUnavailable, "no hub is running on that bus")
	if h.home != "" {
		reply, err = call(ctx, h, op, h.home, id, request)
		if !errors.Is(err, unknown) {
			return reply, err
		}
	}
	hubs, listErr := h.hubsToAsk(ctx)
	if listErr != nil {
		return reply, listErr
	}
	for _, hub := range hubs {
		if hub == h.home {
			continue
		}
		reply, hubErr := callTarget(ctx, h, op, bus.Target{Hub: hub, ID: id, Once: true}, request)
		if errors.Is(hubErr, unknown) {
			err = hubErr
		} else if !errors.Is(hubErr, api.ErrHubUnavailable) {
			return reply, hubErr
		}
	}
	return reply, err
}

// isLocal reports whether the hub will take this handle for a local caller.
func (h *Hub) isLocal(hub string) bool { return h.local != nil && hub == h.home && h.caller.Role == "" }

// overHTTP reports whether the handle joined through a server.
func (c *client) overHTTP() bool {
	_, isRelayed := c.shared.(*relay.Client)
	return isRelayed
}

// environment is what goes with an operation that may start an agent.
func (h *Hub) environment(hub string, chosen []string) (wire.Environment, error) {
	switch {
	case !h.isLocal(hub) && chosen != nil:
		return wire.Environment{}, api.Errorf(api.ErrForbidden, "only a local caller may give an agent its environment; set it in the hub's config")
	case !h.isLocal(hub):
		return wire.Environment{}, nil
	case chosen != nil:
		return wire.Environment{Env: chosen, Chosen: true}, nil
	case h.env != nil:
		return wire.Environment{Env: h.env}, nil
	}
	return wire.Environment{Env: os.Environ()}, nil
}
