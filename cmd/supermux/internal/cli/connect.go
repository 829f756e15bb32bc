package cli

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/cmd/supermux/internal/daemon"
	"github.com/supermux-go/supermux/cmd/supermux/internal/standby"
	"github.com/supermux-go/supermux/event"
)

// lastEvents is how long a follower goes on after a hub has stopped, to show what it had already sent.
const lastEvents = 300 * time.Millisecond

// recentDecisions is how much of the audit is searched for the start of an id.
const recentDecisions = 10_000

var errHubStopped = api.Errorf(api.ErrHubUnavailable, "the hub was stopped, and its sessions closed")

// connect joins the hub. It starts one when there is none, also after one has
// died; but after `hub stop` it ends the command's context.
func (a *app) connect(ctx context.Context) (*supermux.Hub, error) { return a.connectAs(ctx, "") }

// connectAs is connect, but the audit records the handle's answers under the name user.
func (a *app) connectAs(ctx context.Context, user string) (*supermux.Hub, error) {
	a.warner.json, a.warner.remote = a.json, a.server != ""
	slow := time.AfterFunc(slowStart, a.warner.warnOfQuietHub)
	hub, err := a.join(ctx, user)
	slow.Stop()
	standby.Dismiss()
	if errors.Is(err, api.ErrHubUnavailable) {
		a.warnOfLoneAgents()
	}
	if err != nil {
		return nil, err
	}
	if err := a.checkHubsConfig(ctx, hub); err != nil {
		_ = hub.Close(a.life) // it holds only a connection
		return nil, err
	}
	a.warner.watching.Go(func() { a.warner.watch(a.life, hub) })
	return hub, nil
}

func (a *app) join(ctx context.Context, user string) (*supermux.Hub, error) {
	if a.server != "" {
		return supermux.Connect(ctx, supermux.ConnectOptions{URL: a.server})
	}
	began := time.Now()
	var joined atomic.Bool
	defer joined.Store(true)
	start := func(context.Context) error {
		if joined.Load() && daemon.StoppedSince(began) {
			time.AfterFunc(lastEvents, func() { a.end(errHubStopped) })
			return errHubStopped
		}
		if a.configErr != nil {
			return a.openStandIn(ctx)
		}
		return daemon.Start()
	}
	return supermux.Connect(ctx, supermux.ConnectOptions{StateDir: supermux.DefaultStateDir(), User: user, StartHub: start})
}

type runFunc = func(cmd *cobra.Command, args []string) error

// onHub is the RunE of a command that needs a hub.
func (a *app) onHub(run func(ctx context.Context, hub *supermux.Hub, args []string) error) runFunc {
	return func(cmd *cobra.Command, args []string) error {
		hub, err := a.connect(cmd.Context())
		if err != nil {
			return err
		}
		defer hub.Close(a.life)
		defer a.warnAtEnd(hub)
		return run(cmd.Context(), hub, args)
	}
}

// target is the session that a command names, as it was when it was found.
type target struct {
	*supermux.Session
	hub  *supermux.Hub
	info api.Session
}

// onSession is the RunE of a command whose first argument names a session.
func (a *app) onSession(run func(ctx context.Context, s target, args []string) error) runFunc {
	return a.onHub(func(ctx context.Context, hub *supermux.Hub, args []string) error {
		s, err := findSession(ctx, hub, args[0])
		if err != nil {
			return err
		}
		return run(ctx, s, args[1:])
	})
}

func findSession(ctx context.Context, hub *supermux.Hub, start string) (target, error) {
	s := hub.Session(start)
	info, err := s.Info(ctx)
	if !errors.Is(err, api.ErrSessionNotFound) {
		return target{s, hub, info}, err
	}
	sessions, err := hub.Sessions(ctx)
	if err != nil {
		return target{}, err
	}
	info, found, err := byPrefix(sessions, func(s api.Session) string { return s.ID }, "session", start)
	if err == nil && !found {
		err = api.Errorf(api.ErrSessionNotFound, "there is no session %s; supermux ls lists them", start)
		err = unlessOnSilentHub(ctx, hub, "session", start, err)
	}
	return target{hub.Session(info.ID), hub, info}, err
}

// findRequest gives a pending request's event. For any other it gives only the
// id, so that the hub can say what became of it.
func findRequest(ctx context.Context, hub *supermux.Hub, start string) (id string, request event.Event, err error) {
	requests, err := hub.Requests(ctx)
	if err != nil {
		return "", request, err
	}
	request, found, err := byPrefix(requests, event.Event.RequestID, "request", start)
	if !found {
		return start, request, err
	}
	return request.RequestID(), request, nil
}

// findEnded gives the whole id of a request that ended lately, or "". The hub
// knows such a request only by that.
func findEnded(ctx context.Context, hub *supermux.Hub, start string) (string, error) {
	var ids []string
	for entry, err := range hub.Audit(ctx, supermux.AuditFilter{Last: recentDecisions}) {
		if err != nil {
			return "", err
		}
		if entry.RequestID != "" {
			ids = append(ids, entry.RequestID)
		}
	}
	slices.Sort(ids)
	id, _, err := byPrefix(slices.Compact(ids), func(id string) string { return id }, "request", start)
	return id, err
}

// byPrefix finds the item with that id, or else the only one whose id starts so.
func byPrefix[Item any](items []Item, idOf func(Item) string, noun, start string) (match Item, found bool, err error) {
	var ids []string
	for _, item := range items {
		if id := idOf(item); id == start {
			return item, true, nil
		} else if start != "" && strings.HasPrefix(id, start) {
			match, ids = item, append(ids, id)
		}
	}
	if len(ids) > 1 {
		return *new(Item), false, usagef("%q starts the ids of %d %ss, such as %s and %s; give more of it", start, len(ids), noun, ids[0], ids[1])
	}
	return match, len(ids) == 1, nil
}
