package test

import (
	"context"
	"reflect"
	"sync"
	"testing"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
)

// enoughToShare is more followers than one connection gives a consumer each.
const enoughToShare = 40

// followToTheClose returns what a follower got, and calls each before it takes an event.
func followToTheClose(r *rig, s *supermux.Session, each func(event.Event)) (seen []event.Event) {
	for e, err := range s.Events(r.ctx, 0) {
		if err != nil {
			r.Errorf("following: %v", err)
			break
		}
		each(e)
		if seen = append(seen, e); e.Body == (event.SessionState{State: event.Closed}) {
			break
		}
	}
	return seen
}

// idleFollowers returns once that many follow the session, with a function that ends them.
func idleFollowers(r *rig, s *supermux.Session, count int) (end func()) {
	ctx, cancel := context.WithCancel(r.ctx)
	var begun, ended sync.WaitGroup
	for range count {
		begun.Add(1)
		ended.Go(func() {
			begin := sync.OnceFunc(begun.Done)
			for range s.Events(ctx, 0) {
				begin()
			}
		})
	}
	begun.Wait()
	return func() { cancel(); ended.Wait() }
}

func TestFollowersLoseNothingAsTheyBeginAndCeaseToShareAConsumer(t *testing.T) {
	t.Parallel()
	k := newKillable(t, api.Limits{}, 2*time.Minute)
	idle, _ := k.loadSession(supermux.SessionOptions{})
	s, _ := k.loadSession(supermux.SessionOptions{})
	var quick, frozen []event.Event
	var following sync.WaitGroup
	following.Go(func() { quick = followToTheClose(k.rig, s, func(event.Event) {}) })

	endCrowd := idleFollowers(k.rig, idle, enoughToShare)
	thaw := make(chan struct{})
	following.Go(func() {
		frozen = followToTheClose(k.rig, s, func(e event.Event) {
			if e.Body.Kind() == event.KindToolCall {
				<-thaw
			}
		})
	})
	k.wait(must(s.Send(k.ctx, "tools 3000 ;; stream 1 2000000")), event.ReasonOK)
	close(thaw)
	for range 3 {
		turn := must(s.Send(k.ctx, "tools 500 ;; pace 50 1000 ;; tools 500"))
		endCrowd()
		endCrowd = idleFollowers(k.rig, idle, enoughToShare)
		k.kill()
		k.start()
		k.wait(turn, event.ReasonOK)
	}
	k.ok(s.Close(k.ctx))
	following.Wait()
	endCrowd()

	stored := k.history(s)
	equal(k.rig, "the tool calls", len(bodies[event.ToolCall](stored)), 6000)
	if !reflect.DeepEqual(quick, stored) || !reflect.DeepEqual(frozen, stored) {
		t.Fatalf("of %d events, the quick follower got %d and the frozen one %d, or not the stored ones", len(stored), len(quick), len(frozen))
	}
}

func TestAnIdleFollowersCursorMayAgeOutBeforeItSharesAConsumer(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{Config: withLoad(supermux.Config{}), Retention: supermux.Retention{EventBytes: 2 << 20}})
	idle, _ := r.loadSession(supermux.SessionOptions{})
	busy, _ := r.loadSession(supermux.SessionOptions{})
	filter, first := supermux.Filter{SessionID: idle.ID(), Cursor: must(r.hub.Cursor(r.ctx))}, make(chan error, 1)
	go func() {
		for _, err := range r.hub.Events(r.ctx, filter) {
			first <- err
			return
		}
	}()
	for range 6 {
		r.wait(must(busy.Send(r.ctx, "stream 100 4096")), event.ReasonOK)
	}
	defer idleFollowers(r, busy, enoughToShare)()
	r.wait(must(idle.Send(r.ctx, "stream 1 8")), event.ReasonOK)
	r.ok(<-first)
}
