package checkpoint

import (
	"fmt"
	"strings"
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
			copied.options.Share = false
			firstCopied := timed(func() { copied.Warm(b.Context()) })
			r := newRig(b, workspace, "linked", new(Crowd))
			first := timed(func() { r.Warm(b.Context()) })
			var turns, status time.Duration
			for b.Loop() {
				var id string
				turns += timed(func() { id = r.start() })
				for _, name := range []string{"d0/e0/f0.go", "d1/e3/new-" + id, "README"} {
					r.Write(name, id)
				}
				turns += timed(func() { equal(b, r.end(id).Count, 3) })
				status += timed(func() { r.Sh(`git status --porcelain`) })
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(first.Seconds(), "first-s")
			b.ReportMetric(firstCopied.Seconds(), "first-copied-s")
			b.ReportMetric(turns.Seconds()*1000/float64(b.N), "turn-ms")
			b.ReportMetric(status.Seconds()*1000/float64(b.N), "status-ms")
			b.ReportMetric(float64(turns)/float64(status), "turn/status")
		})
	}
}

func timed(work func()) time.Duration {
	began := time.Now()
	work()
	return time.Since(began)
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
