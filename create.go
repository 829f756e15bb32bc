package supermux

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base32"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/internal/wire"
)

// Create starts an agent, and returns once it is ready for a message. If that
// fails, nothing is left behind. With an ID of your own it is safe to retry, also
// after ctx has ended: a second call fails with [api.ErrSessionExists].
func (h *Hub) Create(ctx context.Context, o SessionOptions) (*Session, error) {
	return h.create(ctx, o, "")
}

// CreateOnce is Create for a caller who may have to try again, as after a lost reply.
// The same key from the same user gives the first session, for as long as that exists.
func (h *Hub) CreateOnce(ctx context.Context, key string, o SessionOptions) (*Session, error) {
	sum := sha256.Sum256([]byte(h.caller.User + "\x00" + key))
	digest := strings.ToLower(base32.StdEncoding.EncodeToString(sum[:]))
	o.ID = cmp.Or(o.ID, "s"+digest[:10])
	return h.create(ctx, o, "k"+digest[10:30])
}

// create gives the operation that key, if there is one. A hub takes a repeat of it for the first.
func (h *Hub) create(ctx context.Context, o SessionOptions, key string) (*Session, error) {
	if h.clustered && key != "" {
		// Only the hub that has the id can tell a repeat from a clash.
		if first, err := h.Session(o.ID).Info(ctx); err == nil {
			o.Hub = first.Hub
		}
	}
	hub, err := h.chooseHub(ctx, o.Hub)
	if err != nil {
		return nil, err
	}
	if h.isLocal(hub) || h.overHTTP() {
		o.Dir, o.Skills = absolute(o.Dir), slices.Clone(o.Skills)
		for i, folder := range o.Skills {
			o.Skills[i] = absolute(folder)
		}
	}
	request := wire.CreateRequest{NewSession: o.request()}
	request.Hub = ""
	request.Environment, err = h.environment(hub, o.Env)
	if err != nil {
		return nil, err
	}
	if key == "" {
		request.ID, err = h.claimID(ctx, o.ID)
	}
	if err != nil {
		return nil, err
	}
	info, err := callTarget(ctx, h, wire.Create, bus.Target{Hub: hub, Caller: wire.Caller{Key: key}}, request)
	if err != nil {
		if ctx.Err() != nil && o.ID == "" {
			// The hub is still starting the session, and the caller will never learn its id, so remove it.
			go h.handle(api.Session{ID: request.ID, Hub: hub}, nil).Remove(context.WithoutCancel(ctx)) //nolint:errcheck // nobody is left to tell
		}
		return nil, err
	}
	return h.handle(info, o.Env), nil
}

func (h *Hub) chooseHub(ctx context.Context, name string) (string, error) {
	switch name {
	case "", h.home:
		return h.anyHub(ctx)
	case api.AnyHub:
		hub, err := h.leastBusy(ctx)
		return hub.ID, err
	}
	hubs, err := h.hubIDs(ctx)
	if err == nil && !slices.Contains(hubs, name) {
		err = api.Errorf(api.ErrInvalidInput, "there is no hub %.80q; the hubs are %s", name, strings.Join(hubs, ", "))
	}
	return name, err
}

// claimID picks an id here, so that a repeated request names the same session.
// A hub knows only its own ids, so on a cluster the others are asked too.
func (h *Hub) claimID(ctx context.Context, id string) (string, error) {
	if id == "" {
		return wire.NewID("s"), nil
	}
	if h.clustered {
		if other, err := h.Session(id).Info(ctx); err == nil {
			return "", api.Errorf(api.ErrSessionExists, "hub %s already has a session %s; choose another id", other.Hub, id)
		}
	}
	return id, nil
}
