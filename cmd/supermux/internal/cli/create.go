package cli

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/cmd/supermux/internal/console"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/wire"
)

const (
	// removeAgain is how often a session that is being created is told to go.
	removeAgain = 50 * time.Millisecond
	// quickStart is how long an agent may take to start before its requests are looked for.
	quickStart = 300 * time.Millisecond
)

// create is [supermux.Hub.Create], but leaves no session behind when ctx ends first.
func (a *app) create(ctx context.Context, hub *supermux.Hub, o supermux.SessionOptions) (*supermux.Session, error) {
	if err := settleID(ctx, hub, &o); err != nil {
		return nil, err
	}
	return a.createWithID(ctx, hub, o)
}

// createAsking is create, and also shows the requests that come before the agent is ready: a
// sandbox holds the start of an MCP server that needs a host. If it showed any, asked is the seq
// up to which the session's requests may have been answered.
func (a *app) createAsking(ctx context.Context, hub *supermux.Hub, o supermux.SessionOptions, terminal *console.Console) (
	s *supermux.Session, asked uint64, err error,
) {
	if err := settleID(ctx, hub, &o); err != nil {
		return nil, 0, err
	}
	starting, started := context.WithCancel(ctx)
	showed := make(chan bool, 1)
	go func() { showed <- !o.Unattended && a.askAtStart(starting, hub, o.ID, terminal) }()
	s, err = a.createWithID(ctx, hub, o)
	started()
	if !<-showed || err != nil {
		return s, 0, err
	}
	info, _ := s.Info(a.life) // without it, an answered card only shows again for a moment
	return s, info.Seq, nil
}

// askAtStart asks a session's requests until ctx ends, and reports whether there were any.
func (a *app) askAtStart(ctx context.Context, hub *supermux.Hub, id string, terminal *console.Console) (showed bool) {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(quickStart):
	}
	var found atomic.Bool
	isOwn := func(e event.Event) bool {
		if e.SessionID == id {
			found.Store(true)
		}
		return e.SessionID == id
	}
	requests := startFeed(ctx, func(ctx context.Context) eventSeq { return watchRequests(ctx, hub, isOwn) })
	defer requests.stop()
	// The session's own events are shown once it has started, so this follower gets none.
	none := &feed{events: make(chan event.Event)}
	context.AfterFunc(ctx, func() { close(none.events) })
	f := a.newFollower(hub.Session(id), none, terminal)
	f.children = requests.events
	_ = f.follow(a.life, nil) // the start reports its own failure
	return found.Load()
}

// settleID gives the session an id, or checks that its own is free.
func settleID(ctx context.Context, hub *supermux.Hub, o *supermux.SessionOptions) error {
	if o.ID == "" {
		o.ID = wire.NewID("s")
		return nil
	}
	_, err := hub.Session(o.ID).Info(ctx)
	switch {
	case err == nil:
		return api.Errorf(api.ErrSessionExists,
			"there is already a session %s; go on with it by supermux send, or choose another id", o.ID)
	case errors.Is(err, api.ErrSessionNotFound):
		return nil
	}
	return err
}

func (a *app) createWithID(ctx context.Context, hub *supermux.Hub, o supermux.SessionOptions) (*supermux.Session, error) {
	var s *supermux.Session
	created := make(chan error, 1)
	go func() {
		var err error
		s, err = hub.Create(a.life, o)
		created <- err
	}()
	var again <-chan time.Time
	for signalled := ctx.Done(); ; {
		select {
		case err := <-created:
			if ctx.Err() == nil {
				return s, err
			} else if err == nil {
				_ = s.Remove(a.life) // it may be gone already
			}
			return nil, context.Cause(ctx)
		case <-signalled:
		case <-again:
		}
		_ = hub.Session(o.ID).Remove(a.life) // the hub may not know it yet
		signalled, again = nil, time.After(removeAgain)
	}
}
