package checkpoint

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/supermux-go/supermux/internal/testkit/scratch"
)

// BenchmarkCheckpoints compares a turn's two checkpoints with `git status`, in a
// packed repository with an ignored folder and an ignored file. A turn changes three files.
func BenchmarkCheckpoints(b *testing.B) {
	for _, files := range []int{15_000, 150_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			workspace := largeRepository(b, files)
			copied := newRig(b, workspace, "copied", new(Crowd))
			copied.options.Share = func() bool { return false }
			var first, firstCopied, turns, status cost
			firstCopied.add(func() { copied.Warm(b.Context()) })
			r := newRig(b, workspace, "linked", new(Crowd))
			first.add(func() { r.Warm(b.Context()) })
			for b.Loop() {
				var id string
				turns.add(func() { id = r.start() })
				for _, name := range []string{"d0/e0/f0.go", "d1/e3/new-" + id, "README"} {
					r.Write(name, id)
				}
				turns.add(func() { equal(b, r.end(id).Count, 3) })
				status.add(func() { r.Sh(`git status --porcelain`) })
			}
			b.ReportMetric(0, "ns/op")
			first.report(b, "first", 1)
			firstCopied.report(b, "first-copied", 1)
			turns.report(b, "turn", b.N)
			status.report(b, "status", b.N)
			b.ReportMetric(float64(turns.wall)/float64(status.wall), "turn/status")
			b.ReportMetric(float64(turns.cpu)/float64(status.cpu), "turn/status-cpu")
		})
	}
}

// cost is the time on the clock, and that of the processor for this process and its children.
type cost struct{ wall, cpu time.Duration }

func (c *cost) add(work func()) {
	began, used := time.Now(), cpuTime()
	work()
	c.wall, c.cpu = c.wall+time.Since(began), c.cpu+cpuTime()-used
}

func (c cost) report(b *testing.B, name string, runs int) {
	b.ReportMetric(c.wall.Seconds()*1000/float64(runs), name+"-ms")
	b.ReportMetric(c.cpu.Seconds()*1000/float64(runs), name+"-cpu-ms")
}

func cpuTime() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage)
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

// largeRepository has ten files of about 2 KB in each folder.
func largeRepository(b *testing.B, files int) scratch.Folder {
	f := scratch.New(b)
	for i := range files {
		f.Write(fmt.Sprintf("d%d/e%d/f%d.go", i/300, i/10%30, i%10), strings.Repeat(fmt.Sprintln("// a line of file", i), 90))
	}
	f.Write(".gitignore", "node_modules/\n.env\n")
	f.Write("node_modules/a/index.js", "")
	f.Write(".env", "KEY=1\n")
	// Git reads a file again for as long as it is no older than the index.
	f.Sh(`git init -q; git -c core.bigFileThreshold=1 add -A; git -c gc.auto=0 commit -qm first; sleep 1; git status`)
	return f
}
