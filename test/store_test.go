package test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/testkit/broker"
)

func (r *rig) awaitProblem(code api.ProblemCode, words string) {
	r.Helper()
	r.eventually("the hub tells of "+words, func() bool {
		return slices.ContainsFunc(must(r.hub.Problems(r.ctx)), func(p api.Problem) bool {
			return p.Code == code && strings.Contains(p.Message, words)
		})
	})
}

func TestAnotherHubsListenerIsRefusedAsACluster(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{Bus: supermux.BusOptions{Listen: "127.0.0.1:0", Token: busToken}})
	url := "nats://" + must(r.hub.Info(r.ctx)).Listen
	_, err := supermux.Open(r.ctx, supermux.Options{StateDir: t.TempDir(), Bus: supermux.BusOptions{URL: url, Token: busToken}})
	r.fails(err, api.ErrForbidden, "bus.listen")
}

func TestAnAccountWithLimits(t *testing.T) {
	t.Parallel()
	b := broker.New(t)
	b.Limits = &server.JetStreamAccountLimits{MaxMemory: -1, MaxStore: 1 << 30, MaxStreams: -1, MaxConsumers: 1000}
	b.Start()
	o := supermux.Options{StateDir: t.TempDir(), Name: "east", Bus: supermux.BusOptions{URL: b.URL}}
	_, err := supermux.Open(t.Context(), o)
	(&rig{T: t}).fails(err, api.ErrInvalidInput, "may store 1024 MiB in all; lower retention.event_bytes")

	// That leaves less for large bodies than they would take.
	o.Retention = supermux.Retention{EventBytes: 600 << 20, AuditBytes: 300 << 20}
	r := newRig(t, o)
	turn := r.script(r.create(supermux.SessionOptions{}), "say "+strings.Repeat("x", 2<<20))
	equal(r, "the prompt's size", len(await[event.TurnStart](r, turn, 0).Prompt) > 2<<20, true)
	r.wait(turn, event.ReasonOK)

	o.Name, o.StateDir = "west", t.TempDir()
	_, err = supermux.Open(t.Context(), o)
	r.fails(err, api.ErrInvalidInput, "the streams of others")
}

func TestRetentionThatFitsAnAccountIsTakenWhateverCameBefore(t *testing.T) {
	t.Parallel()
	b := broker.New(t)
	b.Limits = &server.JetStreamAccountLimits{MaxMemory: -1, MaxStore: 1 << 30, MaxStreams: -1, MaxConsumers: -1}
	retention := func(events, audit int64) supermux.Retention {
		return supermux.Retention{EventBytes: events << 20, AuditBytes: audit << 20}
	}
	r := newRig(t, supermux.Options{Bus: supermux.BusOptions{URL: b.Start().URL}, Retention: retention(100, 100)})
	s := r.create(supermux.SessionOptions{})
	large := strings.Repeat("x", 1<<20)
	r.wait(r.script(s, "say "+large), event.ReasonOK)

	// First the large bodies must make room. Then the events and the audit trade it, which is a race.
	for _, events := range []int64{900, 100, 900, 100, 900, 100, 900, 100} {
		r.ok(r.hub.Detach(r.ctx))
		r.options.Retention = retention(events, 1000-events)
		r.open()
		equal(r, "the problems", len(must(r.hub.Problems(r.ctx))), 0)
	}
	starts := bodies[event.TurnStart](r.history(r.hub.Session(s.ID())))
	equal(r, "the large body is kept", strings.Contains(starts[0].Prompt, large), true)
}

func TestAPromptWithinTheLimitIsTakenWhateverItHolds(t *testing.T) {
	if testing.Short() {
		t.Skip("it moves many megabytes")
	}
	t.Parallel()
	r := newRig(t, supermux.Options{Config: withLoad(supermux.Config{})})
	s, _ := r.loadSession(supermux.SessionOptions{})
	prompt := strings.Repeat("<", 11<<20) // escaped, it would pass the limit on a line too
	turn, err := s.Send(r.ctx, prompt)
	r.ok(err)
	equal(r, "the prompt is whole", await[event.TurnStart](r, turn, 0).Prompt == prompt, true)
}

func TestAHubThatDiedBeforeItsKeeperStartedLeavesNoError(t *testing.T) {
	t.Parallel()
	for _, state := range []event.State{"", event.Closed} {
		r := newRig(t, supermux.Options{})
		r.ok(r.hub.Detach(r.ctx))
		// This is the record as it is written just ahead of a keeper's start.
		record := fmt.Sprintf(`{"version":1,"data":{"options":{"agent":"demo","dir":%[1]q,"id":"s","run":"s","permissions":{"kind":"portable","level":"ask"}},`+
			`"savedAt":"2100-01-01T00:00:00Z","facts":{"state":%[2]q,"spec":{"kind":"portable","level":"ask"},"workspace":%[1]q},"launch":{"number":2}}}`, r.dir, state)
		r.ok(os.WriteFile(filepath.Join(r.options.StateDir, "sessions", "1.json"), []byte(record), 0o600))
		r.open()
		s := r.hub.Session("s")
		r.wait(r.script(s, "say hello"), event.ReasonOK)
		events := r.history(s)
		if len(bodies[event.Error](events)) > 0 || slices.Contains(bodies[event.SessionState](events), event.SessionState{State: event.Failed}) {
			t.Errorf("from the state %q: %+v", state, events)
		}
	}
}

func TestAnEarlierTurnIsFoundAmongOthers(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	s := r.create(supermux.SessionOptions{})
	var ids []string
	for i := range 3 {
		turn := r.script(s, "say first", "read missing", fmt.Sprint("say turn", i))
		r.wait(turn, event.ReasonOK)
		ids = append(ids, turn.ID())
	}
	open, queued := r.script(s, "run touch x", "say turn3"), r.script(s, "say turn4")
	request := r.request(open)
	results := make(chan supermux.Result)
	go func() { results <- must(s.Turn(queued.ID()).Wait(r.ctx)) }()
	r.ok(s.Respond(r.ctx, request.RequestID, allow))
	equal(r, "the queued turn's text", (<-results).Text, "turn4")
	for i, id := range append(ids, open.ID()) {
		equal(r, "the text", r.wait(s.Turn(id), event.ReasonOK).Text, fmt.Sprint("turn", i))
	}
}

// BenchmarkWaitForATurn looks up a finished turn that has that many events, and as many before it.
func BenchmarkWaitForATurn(b *testing.B) {
	for _, events := range []int{3000, 30_000} {
		b.Run(fmt.Sprint(events), func(b *testing.B) {
			ctx := b.Context()
			hub := must(supermux.Open(ctx, supermux.Options{StateDir: b.TempDir(), Env: []string{}, Config: withLoad(supermux.Config{})}))
			defer hub.Close(ctx)
			s := must(hub.Create(ctx, supermux.SessionOptions{Agent: "load", Dir: b.TempDir()}))
			var turn *supermux.Turn
			for range 2 {
				turn = must(s.Send(ctx, fmt.Sprintf("tools %d ;; stream 1 64", events)))
				must(turn.Wait(ctx))
			}
			for b.Loop() {
				must(s.Turn(turn.ID()).Wait(ctx))
			}
		})
	}
}
