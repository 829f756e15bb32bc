package keeper_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/supermux-go/supermux/keeper"
)

func reportMedian(b *testing.B, step func() time.Duration) {
	var times []time.Duration
	for b.Loop() {
		times = append(times, step())
	}
	slices.Sort(times)
	b.ReportMetric(float64(times[len(times)/2].Nanoseconds())/1000, "p50-µs")
}

// BenchmarkRoundTrip sends 300 bytes from the hub through the keeper to cat and back.
func BenchmarkRoundTrip(b *testing.B) {
	h := start(b, script(b, "exec cat"))
	frame := line(strings.Repeat("x", 300))
	reportMedian(b, func() time.Duration {
		begun := time.Now()
		check(b, h.Commit(nil, frame))
		h.Ack(h.until(keeper.Stdout).Seq)
		return time.Since(begun)
	})
}

// BenchmarkStart reports Start as its median, and a whole life as ns/op.
func BenchmarkStart(b *testing.B) {
	cfg := script(b, "")
	cfg.Path, cfg.Args = "/bin/cat", nil
	reportMedian(b, func() time.Duration {
		begun := time.Now()
		link, err := keeper.Start(b.Context(), cfg)
		took := time.Since(begun)
		check(b, err)
		check(b, link.Release())
		return took
	})
}
