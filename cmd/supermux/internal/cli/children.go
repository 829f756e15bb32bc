package cli

import (
	"context"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

// followChildren has a follower also ask the requests of the sessions that its own delegates to.
func (f *follower) followChildren(hub *supermux.Hub, delegates []string) (stop func()) {
	if len(delegates) == 0 {
		return func() {}
	}
	isDescendants := func(e event.Event) bool {
		parent, id := e.Parent(), f.session.ID()
		return parent != nil && (parent.RootID == id || parent.SessionID == id)
	}
	children := startFeed(f.app.life, func(ctx context.Context) eventSeq { return watchRequests(ctx, hub, isDescendants) })
	f.hub, f.children = hub, children.events
	return children.stop
}

func (f *follower) takeFromChild(e event.Event, open bool) {
	if open {
		f.track(e)
	} else {
		f.children = nil // what ended it also ends the session's own events, which says why
	}
}

// answer gives an answer to a request of the session or of one of its children.
func (f *follower) answer(ctx context.Context, request event.Event, answer permission.Answer) error {
	if request.SessionID == f.session.ID() {
		return f.session.Respond(ctx, request.RequestID(), answer)
	}
	_, err := f.hub.Respond(ctx, request.RequestID(), answer)
	return err
}

// watchRequests yields the wanted requests, pending and new, and their resolutions.
func watchRequests(ctx context.Context, hub *supermux.Hub, wanted func(event.Event) bool) eventSeq {
	return func(yield func(event.Event, error) bool) {
		open := map[string]bool{}
		pass := func(e event.Event) bool {
			request, resolves := e.RequestID(), e.Body.Kind() == event.KindRequestResolved
			isNew := !resolves && !open[request] && wanted(e)
			ends := resolves && open[request]
			if !isNew && !ends {
				return true
			}
			open[request] = true
			return yield(e, nil)
		}
		cursor, err := hub.Cursor(ctx)
		var pending []event.Event
		if err == nil {
			pending, err = hub.Requests(ctx)
		}
		if err != nil {
			yield(event.Event{}, err)
			return
		}
		for _, e := range pending {
			if !pass(e) {
				return
			}
		}
		kinds := []event.Kind{event.KindPermissionRequest, event.KindUserQuestion, event.KindRequestResolved}
		for e, err := range hub.Events(ctx, supermux.Filter{Cursor: cursor, Kinds: kinds}) {
			if err != nil {
				yield(e, err)
				return
			}
			if !pass(e) {
				return
			}
		}
	}
}
