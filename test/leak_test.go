package test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

// These tests count what the whole process holds, and so are not parallel.

func descriptors() int { return len(must(os.ReadDir("/dev/fd"))) }

func TestAThousandSessionsLeakNothing(t *testing.T) {
	count := 1000
	if testing.Short() || raceDetector {
		count = 40
	}
	r := newRig(t, supermux.Options{Config: withLoad(supermux.Config{})})
	pids := make(chan int, 2*count+2)
	once := func() error {
		s := must(r.hub.Create(r.ctx, supermux.SessionOptions{Agent: "load", Dir: r.dir, Permissions: level(permission.Auto)}))
		info := must(s.Info(r.ctx))
		pids <- info.KeeperPID
		pids <- info.AgentPID
		must(must(s.Send(r.ctx, "ask 1")).Wait(r.ctx))
		return s.Close(r.ctx)
	}
	r.ok(once())
	goroutines, files := runtime.NumGoroutine(), descriptors()
	var group errgroup.Group
	group.SetLimit(4)
	for range count {
		group.Go(once)
	}
	r.ok(group.Wait())
	r.eventually(fmt.Sprintf("%d goroutines and %d descriptors are back at %d and %d", runtime.NumGoroutine(), descriptors(), goroutines, files),
		func() bool { return runtime.NumGoroutine() <= goroutines+4 && descriptors() <= files+4 })
	close(pids)
	for pid := range pids {
		// Its pid may since have gone to another program.
		if program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid)); program == self {
			t.Errorf("process %d is still there", pid)
		}
	}
	equal(r, "the launch folders", len(must(os.ReadDir(filepath.Join(r.options.StateDir, "launches")))), 0)
}

// blockCache is how much of the heap is JetStream's cache, as of the last collection.
// Its blocks are too large for the profile's sampling to miss many.
func blockCache() (size uint64) {
	records := make([]runtime.MemProfileRecord, 1<<14)
	count, _ := runtime.MemProfile(records, false)
	for _, record := range records[:count] {
		if slices.ContainsFunc(record.Stack(), func(pc uintptr) bool { return strings.HasSuffix(runtime.FuncForPC(pc).Name(), ".getMsgBlockBuf") }) {
			size += uint64(record.InUseBytes())
		}
	}
	return size
}

// BenchmarkStreamMemory reports the most that the heap holds, for a stream and
// for one ten times as long: in all, and apart from JetStream's cache.
func BenchmarkStreamMemory(b *testing.B) {
	for _, chunks := range []int{300_000, 3_000_000} {
		b.Run(fmt.Sprint(chunks), func(b *testing.B) {
			ctx := b.Context()
			hub := must(supermux.Open(ctx, supermux.Options{StateDir: b.TempDir(), Env: []string{}, Config: withLoad(supermux.Config{})}))
			defer hub.Close(ctx)
			s := must(hub.Create(ctx, supermux.SessionOptions{Agent: "load", Dir: b.TempDir()}))
			var peak, own uint64
			for b.Loop() {
				size := 0
				for e := range must(s.Send(ctx, fmt.Sprintf("stream %d 64", chunks))).Events(ctx) {
					delta, _ := e.Body.(event.AssistantDelta)
					if size += len(delta.Text); size>>22 != (size-len(delta.Text))>>22 {
						var stats runtime.MemStats
						runtime.GC()
						runtime.ReadMemStats(&stats)
						peak, own = max(peak, stats.HeapAlloc), max(own, stats.HeapAlloc-min(stats.HeapAlloc, blockCache()))
					}
				}
				if size != chunks*64 {
					b.Fatalf("%d bytes arrived", size)
				}
			}
			b.ReportMetric(float64(peak)/(1<<20), "live-MiB")
			b.ReportMetric(float64(own)/(1<<20), "uncached-MiB")
		})
	}
}
