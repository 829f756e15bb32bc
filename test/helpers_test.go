package test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

var (
	allow = permission.Answer{Kind: permission.AllowOnce}
	deny  = permission.Answer{Kind: permission.RejectOnce}
)

func level(l permission.Level) permission.Portable { return permission.Portable{Level: l} }

// rig is a hub of the demo agent in scratch folders.
type rig struct {
	*testing.T
	ctx     context.Context
	options supermux.Options
	hub     *supermux.Hub
	dir     string
}

func newRig(t *testing.T, o supermux.Options) *rig {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	t.Cleanup(cancel)
	o.StateDir, o.DefaultAgent, o.User = t.TempDir(), "demo", "tester"
	o.Env = append(o.Env, "PATH=/usr/bin:/bin", "HOME="+t.TempDir(), "GORACE=atexit_sleep_ms=0")
	r := &rig{T: t, ctx: ctx, options: o, dir: must(filepath.EvalSymlinks(t.TempDir()))}
	r.open()
	t.Cleanup(func() { r.ok(r.hub.Close(ctx)) })
	return r
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) fails(err error, code api.Code, words string) {
	r.Helper()
	if !errors.Is(err, code) || !strings.Contains(err.Error(), words) {
		r.Fatalf("got %v, want %s with %q", err, code, words)
	}
}

func (r *rig) open() {
	r.Helper()
	hub, err := supermux.Open(r.ctx, r.options)
	r.ok(err)
	r.hub = hub
}

// restart leaves the agents running for a new hub.
func (r *rig) restart() {
	r.Helper()
	r.ok(r.hub.Detach(r.ctx))
	r.open()
}

func (r *rig) create(o supermux.SessionOptions) *supermux.Session {
	r.Helper()
	if o.Dir == "" {
		o.Dir = r.dir
	}
	s, err := r.hub.Create(r.ctx, o)
	r.ok(err)
	return s
}

func (r *rig) script(s *supermux.Session, steps ...string) *supermux.Turn {
	r.Helper()
	turn, err := s.Send(r.ctx, "script: "+strings.Join(steps, " ;; "))
	r.ok(err)
	return turn
}

// await returns the turn's first body of a type after skipping that many.
func await[B event.Body](r *rig, turn *supermux.Turn, skip int) B {
	r.Helper()
	for e, err := range turn.Events(r.ctx) {
		r.ok(err)
		if b, ok := e.Body.(B); ok {
			if skip--; skip < 0 {
				return b
			}
		}
	}
	r.Fatalf("the turn ended without a further %T", *new(B))
	panic("unreachable")
}

func (r *rig) request(turn *supermux.Turn) event.PermissionRequest {
	r.Helper()
	return await[event.PermissionRequest](r, turn, 0)
}

func (r *rig) wait(turn *supermux.Turn, want event.Reason) supermux.Result {
	r.Helper()
	result, err := turn.Wait(r.ctx)
	r.ok(err)
	if result.Reason != want {
		r.Fatalf("the turn ended %s (%+v), want %s", result.Reason, result.Error, want)
	}
	return result
}

// history returns all of a session's events, and checks that seq has no gap.
func (r *rig) history(s *supermux.Session) (events []event.Event) {
	r.Helper()
	for e, err := range s.History(r.ctx, 0) {
		r.ok(err)
		if events = append(events, e); e.Seq != uint64(len(events)) {
			r.Fatalf("event %d has seq %d", len(events), e.Seq)
		}
	}
	return events
}

func bodies[B event.Body](events []event.Event) (found []B) {
	for _, e := range events {
		if b, ok := e.Body.(B); ok {
			found = append(found, b)
		}
	}
	return found
}

func (r *rig) info(s *supermux.Session) api.Session {
	r.Helper()
	info, err := s.Info(r.ctx)
	r.ok(err)
	return info
}

// onDisk checks that the workspace holds exactly those files.
func (r *rig) onDisk(want ...string) {
	r.Helper()
	var got []string
	for _, entry := range must(os.ReadDir(r.dir)) {
		got = append(got, entry.Name())
	}
	if !slices.Equal(got, want) {
		r.Fatalf("the workspace holds %q, want %q", got, want)
	}
}

func equal[T comparable](r *rig, what string, got, want T) {
	r.Helper()
	if got != want {
		r.Fatalf("%s is %+v, want %+v", what, got, want)
	}
}

// eventually waits for something outside the hub, which has no event.
func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	for !holds() {
		select {
		case <-r.ctx.Done():
			r.Fatalf("it never came true that %s", what)
		case <-time.After(5 * time.Millisecond):
		}
	}
}
