package test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/testkit/load"
	"github.com/supermux-go/supermux/permission"
)

var (
	kills     = flag.Int("kills", 36, "how often TestChaos kills the hub")
	chaosSeed = flag.Uint64("seed", 1, "the seed of TestChaos")
)

const (
	chaosChunks = 300
	chaosTools  = 10
	chaosAsks   = 6
)

// TestChaos kills the hub at random while sessions stream and ask, then compares
// what the subscribers got with what the agents sent and were told.
func TestChaos(t *testing.T) {
	t.Parallel()
	k := newKillable(t, api.Limits{}, 3*time.Minute+time.Duration(*kills)*2*time.Second)
	var over atomic.Bool
	answering := make(chan struct{})
	var players []*player
	var playing sync.WaitGroup
	for _, spec := range []permission.Form{nil, nil, level(permission.Ask), level(permission.Auto)} {
		p := &player{rig: k.rig, answering: answering, gateDecides: reflect.DeepEqual(spec, level(permission.Auto))}
		p.session, p.told = k.loadSession(supermux.SessionOptions{Permissions: spec})
		players = append(players, p)
		playing.Go(func() { p.play(&over) })
	}

	// The players have a consumer each. These followers, on another connection, share one.
	crowd := must(supermux.Connect(k.ctx, supermux.ConnectOptions{StateDir: k.options.StateDir}))
	defer crowd.Close(k.ctx)
	idle, _ := k.loadSession(supermux.SessionOptions{})
	defer idleFollowers(k.rig, crowd.Session(idle.ID()), enoughToShare)()
	var sharing sync.WaitGroup
	for _, p := range players {
		sharing.Go(func() { p.shared = followToTheClose(k.rig, crowd.Session(p.session.ID()), func(event.Event) {}) })
	}

	random := rand.New(rand.NewPCG(*chaosSeed, 0))
	for range *kills {
		switch random.IntN(4) {
		case 0: // while the next hub starts and replays
			k.kill()
			k.spawn()
			time.Sleep(time.Duration(random.IntN(40_000)) * time.Microsecond)
		case 1: // at any moment
			time.Sleep(time.Duration(random.IntN(150_000)) * time.Microsecond)
		default: // around an answer's note and its event
			select {
			case <-answering:
			case <-k.ctx.Done():
				t.Fatal("nothing is asked any more")
			}
			time.Sleep(time.Duration(random.IntN(600)) * time.Microsecond)
		}
		k.kill()
		k.start()
	}
	over.Store(true)
	playing.Wait()
	for _, p := range players {
		k.ok(p.session.Close(k.ctx))
	}
	sharing.Wait()

	events, answers := 0, 0
	for _, p := range players {
		p.check()
		events, answers = events+len(p.seen), answers+len(p.told())
	}
	t.Logf("at least %d kills, %d events, %d answers: none lost or repeated", *kills, events, answers)
}

// player keeps one session busy, through one subscription for the whole test.
type player struct {
	*rig
	session      *supermux.Session
	told         func() []load.Answer
	gateDecides  bool
	answering    chan<- struct{}
	seen, shared []event.Event
	sent         int
}

func (p *player) send() {
	script := fmt.Sprintf("stream %d 64 ;; ask %d ;; tools %d ;; burst %[2]d", chaosChunks, chaosAsks/2, chaosTools)
	if _, err := p.session.Send(p.ctx, script); err != nil {
		p.Errorf("sending: %v", err)
	}
	p.sent++
}

func (p *player) play(over *atomic.Bool) {
	p.send()
	p.send() // so that one is always queued
	ended := 0
	for e, err := range p.session.Events(p.ctx, 0) {
		if err != nil {
			p.Errorf("following: %v", err)
			return
		}
		p.seen = append(p.seen, e)
		switch b := e.Body.(type) {
		case event.PermissionRequest:
			select {
			case p.answering <- struct{}{}:
			default:
			}
			if err := p.session.Respond(p.ctx, b.RequestID, map[bool]permission.Answer{true: allow, false: deny}[wanted(b.ToolCall.Command)]); err != nil {
				p.Errorf("answering: %v", err)
			}
		case event.TurnComplete:
			if ended++; !over.Load() {
				p.send()
			} else if ended == p.sent {
				return
			}
		}
	}
}

// wanted allows the commands that end in an even digit.
func wanted(command string) bool { return command[len(command)-1]%2 == 0 }

func (p *player) check() {
	stored := p.history(p.session)
	if len(stored) < len(p.seen) || !reflect.DeepEqual(stored[:len(p.seen)], p.seen) || !reflect.DeepEqual(stored, p.shared) {
		p.Fatal("a subscriber's events are not the stored ones")
	}
	var text strings.Builder
	for _, delta := range bodies[event.AssistantDelta](p.seen) {
		text.WriteString(delta.Text)
	}
	var streamed strings.Builder
	for line := range strings.Lines(text.String()) {
		if !strings.HasPrefix(line, "{") {
			streamed.WriteString(line)
		}
	}
	if streamed.String() != strings.Repeat(streamText(chaosChunks, 64), p.sent) {
		p.Fatal("the text that arrived is not the text that was sent")
	}
	tools := 0
	for _, call := range bodies[event.ToolCall](p.seen) {
		if call.ToolCall.Category == permission.Read && call.Phase == event.PhaseCompleted {
			equal(p.rig, "a tool call", call.ToolCall.Title, fmt.Sprint(tools%chaosTools))
			tools++
		}
	}
	equal(p.rig, "the tool calls", tools, p.sent*chaosTools)
	equal(p.rig, "the turns", len(bodies[event.TurnStart](p.seen)), p.sent)
	for _, end := range bodies[event.TurnComplete](p.seen) {
		equal(p.rig, "a turn's reason", end.Reason, event.ReasonOK)
	}
	p.checkAnswers()
}

func (p *player) checkAnswers() {
	outcome := map[bool]string{true: "allowed", false: "rejected"}
	var reported, audited []load.Answer
	for _, b := range bodies[event.RequestResolved](p.seen) {
		reported = append(reported, load.Answer{Command: b.ToolCall.Command, Outcome: outcome[b.Answer.Kind.Allows()]})
	}
	equal(p.rig, "the requests", len(bodies[event.PermissionRequest](p.seen)), len(reported))
	for _, b := range bodies[event.PermissionAuto](p.seen) {
		reported = append(reported, load.Answer{Command: b.ToolCall.Command, Outcome: outcome[b.Decision == permission.Allow]})
	}
	for entry, err := range p.hub.Audit(p.ctx, supermux.AuditFilter{SessionID: p.session.ID()}) {
		p.ok(err)
		audited = append(audited, load.Answer{Command: entry.What, Outcome: outcome[entry.Decision == permission.Allow]})
	}
	var want []load.Answer
	for i := range p.sent * chaosAsks {
		want = append(want, load.Answer{Command: load.Command(i), Outcome: outcome[p.gateDecides || wanted(load.Command(i))]})
	}
	for name, got := range map[string][]load.Answer{"the agent was told": p.told(), "the events report": reported, "the audit holds": audited} {
		if !reflect.DeepEqual(got, want) {
			p.Fatalf("%s %d answers, which are not the %d that were given", name, len(got), len(want))
		}
	}
}
