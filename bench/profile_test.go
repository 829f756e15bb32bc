//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"
)

// These run the hub and its client in this process, so that -cpuprofile sees
// them. Keepers and agents are other processes, whose CPU is a metric of its own.

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func embedded(b *testing.B) *trial {
	must(b, prepare())
	s, err := newScratch(built)
	must(b, err)
	t := &trial{scratch: s, contender: contender{start: startEmbedded}}
	b.Cleanup(func() { must(b, errors.Join(t.stop(context.Background()), s.remove())) })
	return t
}

// benchmarkTurns repeats a turn of that many items, each time in a new session.
func benchmarkTurns(b *testing.B, answers bool, script string, items int, check func(transcript) (faults int)) {
	t := embedded(b)
	h, err := t.start(b.Context(), answers)
	must(b, err)
	hub, self := h.(*sdkHost), []int{os.Getpid()}
	var hubCPU, keeperCPU time.Duration
	for b.Loop() {
		b.StopTimer()
		s, err := hub.create(b.Context())
		must(b, err)
		keepers := t.hostPIDs()
		hubCPU, keeperCPU = hubCPU-cpuTime(self), keeperCPU-cpuTime(keepers)
		b.StartTimer()
		seen, err := hub.drive(s).play(b.Context(), script)
		b.StopTimer()
		hubCPU, keeperCPU = hubCPU+cpuTime(self), keeperCPU+cpuTime(keepers)
		must(b, errors.Join(err, s.Close(b.Context())))
		if faults := check(seen); faults > 0 {
			b.Fatalf("%d of %d lost", faults, items)
		}
		b.StartTimer()
	}
	b.ReportMetric(micros(b.Elapsed())/float64(b.N*items), "µs/item")
	b.ReportMetric(micros(hubCPU)/float64(b.N*items), "hub-cpu-µs/item")
	b.ReportMetric(micros(keeperCPU)/float64(b.N*items), "keeper-cpu-µs/item")
}

func BenchmarkStream(b *testing.B) {
	n := scaled(1).chunks
	benchmarkTurns(b, false, fmt.Sprintf("stream %d %d", n, chunkSize), n, func(seen transcript) int {
		_, faults := auditStream(seen.chunks(), n)
		return faults
	})
}

func BenchmarkTools(b *testing.B) {
	n := scaled(1).tools
	benchmarkTurns(b, false, fmt.Sprint("tools ", n), n, func(seen transcript) int {
		_, faults := auditTools(seen.Tools, n)
		return faults
	})
}

func BenchmarkGate(b *testing.B)       { benchmarkAsks(b, false) }
func BenchmarkSubscriber(b *testing.B) { benchmarkAsks(b, true) }

func benchmarkAsks(b *testing.B, answers bool) {
	n, trips := scaled(1).asks, result{figures: map[figure][]float64{}}
	benchmarkTurns(b, answers, fmt.Sprint("ask ", n), n, func(seen transcript) int {
		summary, err := seen.summary(n)
		must(b, err)
		trips.figures[tripP50] = append(trips.figures[tripP50], micros(summary.P50))
		trips.figures[tripP99] = append(trips.figures[tripP99], micros(summary.P99))
		return 0
	})
	for f, unit := range map[figure]string{tripP50: "p50-µs", tripP99: "p99-µs"} {
		median, _ := trips.value(f)
		b.ReportMetric(median, unit)
	}
}

func BenchmarkOpenNew(b *testing.B)  { benchmarkOpen(b, false) }
func BenchmarkOpenUsed(b *testing.B) { benchmarkOpen(b, true) }

// benchmarkOpen times Open to the end of a one-chunk turn, and each stage of that.
// A used folder has had a hub and a turn, but does not grow with each round.
func benchmarkOpen(b *testing.B, used bool) {
	t, ctx := embedded(b), b.Context()
	stages := map[string]time.Duration{}
	round := func() (tidy func()) {
		last := time.Now()
		stage := func(name string, err error) {
			must(b, err)
			stages[name] += time.Since(last)
			last = time.Now()
		}
		h, err := t.start(ctx, false)
		stage("open", err)
		hub := h.(*sdkHost)
		s, err := hub.create(ctx)
		stage("create", err)
		stage("turn", hub.drive(s).greet(ctx))
		return func() {
			must(b, errors.Join(s.Remove(ctx), t.stop(ctx)))
			if !used {
				must(b, os.RemoveAll(t.stateDir()))
			}
		}
	}
	round()()
	clear(stages)
	for b.Loop() {
		tidy := round()
		b.StopTimer()
		tidy()
		b.StartTimer()
	}
	for name, total := range stages {
		b.ReportMetric(millis(total)/float64(b.N), name+"-ms")
	}
}
