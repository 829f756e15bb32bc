// Package notify tells a webhook, Slack and browsers of requests as they open and end.
// It only follows the hub's events, so an outage of any of them delays nothing else.
package notify

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/event"
)

// maxQueued is how many notifications may wait for one channel.
const maxQueued = 1024

// Channel is a place to be told of requests. Opened and Resolved never block.
type Channel interface {
	// Run delivers until ctx ends.
	Run(ctx context.Context)
	Opened(request event.Event)
	Resolved(resolution event.Event)
}

// endListener is a channel that is also told of each turn's end and each change of a session's state.
type endListener interface{ Ended(event.Event) }

// Env is what every channel is given.
type Env struct {
	Hub *supermux.Hub
	Log *slog.Logger
	// Count takes a channel's name and sent, retried, failed or dropped.
	Count func(channel, result string)
	// Second is the unit of every pause, which tests shorten.
	Second time.Duration
}

// retry goes on until send succeeds, fails for good, or has failed for an hour.
func (env Env) retry(ctx context.Context, channel, what string, send func() error) {
	pauses := &backoff.ExponentialBackOff{InitialInterval: env.Second, MaxInterval: 60 * env.Second, Multiplier: 2, RandomizationFactor: 0.25}
	var warn sync.Once
	_, err := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, send() },
		backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(time.Hour),
		backoff.WithNotify(func(err error, _ time.Duration) {
			env.Count(channel, "retried")
			warn.Do(func() { env.Log.Warn("notification will be retried", "channel", channel, "what", what, "error", err) })
		}))
	if err == nil {
		env.Count(channel, "sent")
	} else if ctx.Err() == nil {
		env.Count(channel, "failed")
		env.Log.Error("notification failed", "channel", channel, "what", what, "error", err)
	}
}

func (env Env) drop(channel, what string) {
	env.Count(channel, "dropped")
	env.Log.Error("notification dropped, as too many are waiting", "channel", channel, "what", what)
}

func (env Env) pause(ctx context.Context, seconds time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(seconds * env.Second):
	}
}

// Watch tells the channels of each pending and each new request once, and once
// of its end, until ctx ends.
func Watch(ctx context.Context, env Env, channels []Channel) {
	var running sync.WaitGroup
	defer running.Wait()
	for _, channel := range channels {
		running.Go(func() { channel.Run(ctx) })
	}
	w := watcher{Env: env, channels: channels, open: map[string]event.Event{}}
	for ctx.Err() == nil {
		if err := w.follow(ctx); err != nil && ctx.Err() == nil {
			env.Log.Warn("cannot follow requests for notifications; trying again", "error", err)
			env.pause(ctx, 2)
		}
	}
}

type watcher struct {
	Env
	channels []Channel
	// open holds the session and seq of each request that the channels know to be open.
	open map[string]event.Event
}

func (w *watcher) follow(ctx context.Context) error {
	var reading sync.WaitGroup
	defer reading.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	cursor, err := w.Hub.Cursor(ctx)
	if err != nil {
		return err
	}
	pending, err := w.Hub.Requests(ctx)
	if err != nil {
		return err
	}
	for _, request := range pending {
		w.take(request)
	}
	events := make(chan event.Event)
	reading.Go(func() { cancel(w.read(ctx, cursor, events)) })
	for tick := time.Tick(30 * w.Second); ; {
		select {
		case e := <-events:
			if e.RequestID() != "" {
				w.take(e)
			} else {
				w.tellEnd(e)
			}
		case <-tick:
			w.findMissed(ctx)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (w *watcher) read(ctx context.Context, cursor string, events chan<- event.Event) error {
	kinds := []event.Kind{event.KindPermissionRequest, event.KindUserQuestion, event.KindRequestResolved}
	if slices.ContainsFunc(w.channels, func(c Channel) bool { _, listens := c.(endListener); return listens }) {
		kinds = append(kinds, event.KindTurnComplete, event.KindWorkComplete, event.KindSessionState)
	}
	for e, err := range w.Hub.Events(ctx, supermux.Filter{Cursor: cursor, Kinds: kinds}) {
		if err != nil {
			return err
		}
		select {
		case events <- e:
		case <-ctx.Done():
		}
	}
	return nil
}

func (w *watcher) take(e event.Event) {
	id, tell := e.RequestID(), Channel.Opened
	_, known := w.open[id]
	switch ends := e.Body.Kind() == event.KindRequestResolved; {
	case ends && known:
		delete(w.open, id)
		tell = Channel.Resolved
	case !ends && !known:
		w.open[id] = event.Event{SessionID: e.SessionID, Seq: e.Seq}
	default:
		return
	}
	e.Cursor = "" // so that a request reads the same however it was learned of
	for _, channel := range w.channels {
		tell(channel, e)
	}
}

func (w *watcher) tellEnd(e event.Event) {
	for _, channel := range w.channels {
		if listener, listens := channel.(endListener); listens {
			listener.Ended(e)
		}
	}
}

// findMissed takes up requests whose hub was away when the watch began. It also
// settles those whose ends came while nobody followed, or went with a removed
// session before they were read.
func (w *watcher) findMissed(ctx context.Context) {
	pending, err := w.Hub.Requests(ctx)
	if err != nil {
		return // the next tick tries again
	}
	for _, request := range pending {
		w.take(request)
	}
	for id, request := range w.open {
		if slices.ContainsFunc(pending, func(e event.Event) bool { return e.RequestID() == id }) {
			continue
		}
		if end, found := w.findEnd(ctx, id, request); found {
			w.take(end)
		}
	}
}

// findEnd looks for a request's resolution in the session's events, and then in the audit, which
// outlives a removed session but holds less of the answer.
func (w *watcher) findEnd(ctx context.Context, id string, request event.Event) (end event.Event, found bool) {
	var unreadable error
	for end, unreadable = range w.Hub.Session(request.SessionID).History(ctx, request.Seq) {
		if end.RequestID() == id {
			return end, true
		}
	}
	if unreadable == nil {
		return end, false // it is still on its way
	}
	for entry, err := range w.Hub.Audit(ctx, supermux.AuditFilter{SessionID: request.SessionID}) {
		if err == nil && entry.RequestID == id && entry.Outcome != "" {
			end = event.Event{SessionID: entry.SessionID, Agent: entry.Agent, Seq: entry.Seq, Time: entry.Time}
			end.Body = entry.Resolution()
			return end, true
		}
	}
	return end, false
}
