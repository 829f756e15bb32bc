//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/supermux-go/supermux/internal/testkit/load"
	"github.com/supermux-go/supermux/internal/testkit/pinned"
)

var built programs

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "bench-programs-")
	if err != nil {
		panic(err)
	}
	built = programs(dir)
	defer os.RemoveAll(dir)
	m.Run()
}

var prepare = sync.OnceValue(func() error {
	if err := adoptOrphans(); err != nil {
		return err
	}
	if dir := os.Getenv(programsVariable); dir != "" {
		built = programs(dir)
		return nil
	}
	return built.build(context.Background(), false)
})

func tiny(t *testing.T, args ...string) options {
	t.Helper()
	o, err := parseFlags(append([]string{"-scale", "0.002", "-runs", "1"}, args...))
	if err == nil {
		err = prepare()
	}
	if err != nil {
		t.Fatal(err)
	}
	o.programs = built
	t.Cleanup(func() {
		if left := descendants(); len(left) > 0 {
			t.Errorf("processes left behind: %v", left)
		}
	})
	return o
}

func measureEveryRow(t *testing.T, o options) {
	for _, r := range o.rows {
		for _, res := range measure(t.Context(), r, o, io.Discard).results {
			if !res.flawless() {
				t.Errorf("%s, %s: lost %v, failures %v", r.name, res.contender.name, res.figures[lost], res.failures)
			}
			for _, f := range r.figures {
				hasNoHost := res.contender.name == pipe && slices.Contains([]figure{fewCPU, manyCPU, manyFaults, manySwitches, fewPSS, manyPSS}, f)
				hostIsThisProcess := res.contender.name == ourEmbedded && slices.Contains([]figure{allCPU, allFaults, allSwitches}, f)
				v, ok := res.value(f)
				plausible := ok && (v > 0 || slices.Contains([]figure{lost, furtherPSS, manyFaults}, f))
				if !plausible && !hasNoHost && !hostIsThisProcess {
					t.Errorf("%s, %s: %s is %v", r.name, res.contender.name, f, res.figures[f])
				}
			}
		}
	}
}

func TestSupermuxAndPipe(t *testing.T) { measureEveryRow(t, tiny(t, "-contenders", "supermux,pipe")) }

func TestPeers(t *testing.T) {
	for _, p := range []pinned.Package{nodePackage, acpxPackage, sandboxPackage} {
		pinned.Require(t, p)
	}
	measureEveryRow(t, tiny(t, "-contenders", "acpx,sandbox"))
}

// lossy is a pipe that drops the last chunk and the last tool call.
type lossy struct{ pipeHost }

func (h lossy) open(ctx context.Context) (session, error) {
	s, err := h.pipeHost.open(ctx)
	return func(ctx context.Context, script string) (func() transcript, error) {
		seen, err := s.play(ctx, script)
		if len(seen.Tools) > 0 {
			seen.Tools = seen.Tools[:len(seen.Tools)-1]
		} else if len(seen.Text) > 0 {
			seen.Text = seen.Text[:len(seen.Text)-1]
		}
		return func() transcript { return seen }, err
	}, err
}

func TestLossIsCaught(t *testing.T) {
	start := func(_ context.Context, s *scratch, _ bool) (host, error) { return lossy{pipeHost{s}}, nil }
	for name, want := range map[string]string{
		"stream": "| none lost | Lost, worst run: 1 | **no** |",
		"tools":  "| none lost | Lost, worst run: 1 | **no** |",
		"crowd":  "| none lost | Lost, worst run: 4 | **no** |",
		"cold":   `a turn of one chunk gave []`,
		"gate":   "read the agent's summary",
	} {
		o := tiny(t, "-rows", name)
		o.contenders = []contender{{name: o.rows[0].contenders[0], start: start}}
		var out strings.Builder
		if err := run(t.Context(), o, &out, io.Discard); err == nil || !strings.Contains(out.String(), want) || strings.Contains(out.String(), "| yes |") {
			t.Errorf("%s: error %v; want one, %q and no target met in:\n%s", name, err, want, &out)
		}
	}
}

func TestHungTrialIsEnded(t *testing.T) {
	o := tiny(t, "-limit", "200ms")
	hang := row{measure: func(ctx context.Context, t *trial) error {
		_, err := t.fromNothing(ctx, false, fmt.Sprint("sleep ", time.Hour.Milliseconds()))
		return err
	}}
	if _, err := runTrial(t.Context(), hang, contender{start: startPipe}, o); err == nil || !strings.Contains(err.Error(), "not done within 200ms") {
		t.Errorf("got %v", err)
	}
}

func TestAudit(t *testing.T) {
	a, b, c := load.Chunk(0, chunkSize), load.Chunk(1, chunkSize), load.Chunk(2, chunkSize)
	for name, test := range map[string]struct {
		arrived []string
		faults  int
	}{
		"as sent":          {[]string{a, b, c}, 0},
		"joined and split": {[]string{a + b[:9], b[9:] + c}, 0},
		"dropped":          {[]string{a, c}, 1},
		"repeated":         {[]string{a, b, b, c}, 1},
		"swapped":          {[]string{a, c, b}, 1},
		"changed":          {[]string{a, strings.Replace(b, "x", "y", 1), c}, 1},
		"cut short":        {[]string{a, b, c[:9]}, 1},
		"nothing":          {nil, 3},
	} {
		var seen transcript
		for _, text := range test.arrived {
			seen.Text = append(seen.Text, piece{Text: text})
		}
		if _, faults := auditStream(seen.chunks(), 3); faults != test.faults {
			t.Errorf("%s: %d faults, want %d", name, faults, test.faults)
		}
	}
}

func TestTargetsChooseTheirPeer(t *testing.T) {
	results := []result{
		{contender: contender{name: ourCommand}, figures: map[figure][]float64{rate: {1, 300, 9000}, lost: {0, 0, 0}}},
		{contender: contender{name: "slow", peer: "a"}, figures: map[figure][]float64{rate: {50}, lost: {0}}},
		{contender: contender{name: "leaky", peer: "b"}, figures: map[figure][]float64{rate: {600}, lost: {0, 0, 1}}},
		{contender: contender{name: pipe}, figures: map[figure][]float64{rate: {5000}, lost: {0}}},
	}
	all := rows(scaled(1))
	for i, want := range [][2]string{{"0.50 × 600 (leaky)", missed}, {"6.00 × 50 (slow)", met}} {
		if measured, verdict := all[i].targets[0].judge(table{all[i], results}); !strings.HasSuffix(measured, want[0]) || verdict != want[1] {
			t.Errorf("%s: %q, %q; want %q", all[i].name, measured, verdict, want)
		}
	}
	if _, verdict := all[0].targets[0].judge(table{all[0], results[:1]}); verdict != notJudged {
		t.Errorf("with no peer: %q", verdict)
	}
}

func TestBadFlags(t *testing.T) {
	for _, args := range []string{"-rows steam", "-contenders pipe,nobody", "-runs 0", "-scale 0", "-scale NaN", "stream"} {
		if _, err := parseFlags(strings.Fields(args)); err == nil {
			t.Errorf("%s was accepted", args)
		}
	}
}
