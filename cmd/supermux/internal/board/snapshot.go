// Package board is the status line in a terminal: closed, a line for each run;
// open, the agents with their logs and requests.
package board

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/cmd/supermux/internal/view"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/display"
)

const (
	// A snapshot is taken when an event calls for one, within these bounds.
	soonest = 100 * time.Millisecond
	latest  = time.Second
	// lookPatience is how long the hub may be silent before that is shown.
	lookPatience = 4 * time.Second
	maxWaiting   = 200
)

// Snapshot is what is running and what waits.
type Snapshot struct {
	Sessions []api.Session
	Requests []event.Event
	// Problems say what the lists may lack.
	Problems []api.Problem
}

// Run is a run's status line, with its pending requests.
type Run struct {
	display.StatusLine
	Requests []event.Event `json:"requests"`
}

// Take asks the hub for a snapshot.
func Take(ctx context.Context, hub *supermux.Hub) (Snapshot, error) { return Snapshot{}.next(ctx, hub) }

// next takes a later snapshot. A request can be megabytes, so they are asked for
// again only if a session that waits has had an event since.
func (s Snapshot) next(ctx context.Context, hub *supermux.Hub) (Snapshot, error) {
	sessions, err := hub.Sessions(ctx)
	if err != nil {
		return s, err
	}
	next := Snapshot{Sessions: sessions, Requests: s.Requests}
	pending := 0
	for _, session := range sessions {
		pending += session.Pending
	}
	if pending != len(s.Requests) || !maps.Equal(s.waitingAt(), next.waitingAt()) {
		next.Requests, err = hub.Requests(ctx)
	}
	if err == nil {
		next.Problems, err = hub.Problems(ctx)
	}
	if err != nil {
		return s, err
	}
	return next, nil
}

// waitingAt gives the seq of each session that has a request.
func (s Snapshot) waitingAt() map[string]uint64 {
	seqs := map[string]uint64{}
	for _, session := range s.Sessions {
		if session.Pending > 0 {
			seqs[session.ID] = session.Seq
		}
	}
	return seqs
}

// Runs gives the runs that have an open or failed session.
func (s Snapshot) Runs(now time.Time) []Run {
	var runs []Run
	for _, line := range display.StatusLines(s.Sessions, now) {
		run := Run{line, []event.Event{}}
		for _, request := range s.Requests {
			if slices.ContainsFunc(line.Sessions, func(s api.Session) bool { return s.ID == request.SessionID }) {
				run.Requests = append(run.Requests, request)
			}
		}
		runs = append(runs, run)
	}
	return runs
}

// Lines is the run's line, and below it its errors and waiting requests.
func (r Run) Lines(style view.Style) []string {
	lines := []string{r.heading(style)}
	for _, failure := range r.Errors {
		lines = append(lines, "  "+style.Red("✗ "+failure))
	}
	for _, request := range r.Requests {
		what := display.OneLine(display.Cut(subject(request), maxWaiting))
		if b, ok := request.Body.(event.PermissionRequest); ok && b.Protected {
			what = style.Red("protected: ") + what
		}
		lines = append(lines, "  "+style.Yellow("◆ "+request.SessionID+" waits: ")+what+style.Dim(" · "+request.RequestID()))
	}
	return lines
}

func (r Run) heading(style view.Style) string { return style.Bold(r.Run) + "  " + r.Text }

// subject is what a request is about, unescaped.
func subject(request event.Event) string {
	var parts []string
	switch b := request.Body.(type) {
	case event.PermissionRequest:
		parts = append(parts, display.Call(b.ToolCall))
	case event.UserQuestion:
		for _, q := range b.Questions {
			parts = append(parts, q.Prompt)
		}
	}
	return strings.Join(parts, " ")
}

// Follow passes on a snapshot, or the failure to get one, whenever something may
// have changed, until ctx ends or show returns false. Resolved, which is called
// on another goroutine, gets the end of each request.
func Follow(ctx context.Context, hub *supermux.Hub, show func(Snapshot, error) bool, resolved func(event.Event)) {
	var listening sync.WaitGroup
	defer listening.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	changed := make(chan struct{}, 1)
	listening.Go(func() {
		for listen(ctx, hub, changed, resolved); pause(ctx, latest, nil); {
			listen(ctx, hub, changed, resolved)
		}
	})
	var snapshot Snapshot
	for {
		look, done := context.WithTimeout(ctx, lookPatience)
		var err error
		snapshot, err = snapshot.next(look, hub)
		done()
		if ctx.Err() != nil || !show(snapshot, err) || !pause(ctx, soonest, nil) || !pause(ctx, latest-soonest, changed) {
			return
		}
	}
}

// listen signals each event that may change the board, so that the next snapshot is taken sooner. It drops
// its errors, because taking the snapshot will meet them too.
func listen(ctx context.Context, hub *supermux.Hub, changed chan<- struct{}, resolved func(event.Event)) {
	cursor, err := hub.Cursor(ctx)
	if err != nil {
		return
	}
	kinds := []event.Kind{event.KindSessionState, event.KindPermissionRequest, event.KindUserQuestion, event.KindRequestResolved, event.KindPlan, event.KindError}
	for e, err := range hub.Events(ctx, supermux.Filter{Cursor: cursor, Kinds: kinds}) {
		if err == nil && e.Body.Kind() == event.KindRequestResolved {
			resolved(e)
		}
		select {
		case changed <- struct{}{}:
		default:
		}
	}
}

// pause waits for d, or until early is signalled. It returns false if ctx has ended.
func pause(ctx context.Context, d time.Duration, early <-chan struct{}) bool {
	select {
	case <-ctx.Done():
	case <-early:
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
