// Package gc tunes the garbage collector for the command and its hub.
package gc

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/supermux-go/supermux/internal/unmap"
)

const (
	// A hub's live heap is a few MiB, so at the default of 100 a burst of events
	// spends a fifth of its time in the collector.
	busyGCPercent = 400
	// headroom is how much garbage may pile up between collections, kept between one and four times the
	// live heap.
	headroom  = 32 << 20
	lookEvery = 250 * time.Millisecond
	// The process counts as idle if it has allocated less than this between two checks.
	restingBytes = 256 << 10
	worthFreeing = 2 << 20
)

// Pace trades memory for speed while the process is small and busy, and gives
// the memory back when it rests. It runs for good, unless the user has set GOGC.
func Pace() {
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	var seen, freedAt uint64
	for tick, percent := time.Tick(lookEvery), 0; ; {
		metrics.Read(samples)
		allocated, live := samples[0].Value.Uint64(), samples[1].Value.Uint64()
		if want := max(100, min(busyGCPercent, int(100*headroom/(live+1)))); want != percent {
			percent = want
			debug.SetGCPercent(percent)
		}
		if seen > 0 && allocated-seen < restingBytes && allocated-freedAt > worthFreeing {
			debug.FreeOSMemory()
			unmap.Program()
			freedAt = allocated
		}
		seen = allocated
		<-tick
	}
}
