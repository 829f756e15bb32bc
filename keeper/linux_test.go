//go:build linux

package keeper_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/supermux-go/supermux/keeper"
)

// procFigure reads a "Name: number" line of a file in /proc.
func procFigure(t testing.TB, pid int, file, name string) int {
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	check(t, err)
	n, err := strconv.Atoi(string(regexp.MustCompile(`(?m)^` + name + `:\s+(\d+)`).FindSubmatch(data)[1]))
	check(t, err)
	return n
}

func TestExitLeavesNoDescendant(t *testing.T) {
	t.Parallel()
	h := start(t, script(t, `
		(env -i nohup setsid sh -c 'trap "" TERM HUP; echo $$; exec sleep 1000' &)
		setsid sh -c 'echo $$; while :; do sleep 1000 & sleep 0.02; done' &
		read done`))
	hidden, forking := h.saysPID(), h.saysPID()
	h.commit(line("done"))
	h.exits("exit status 0")
	if alive(hidden) || unix.Kill(-forking, 0) == nil {
		t.Fatalf("alive: hidden %v, forking %v", alive(hidden), alive(forking))
	}
}

func TestFullDisk(t *testing.T) {
	t.Parallel()
	cfg := script(t, "echo ask; exec cat >received")
	h := start(t, cfg)
	request := h.says("ask")
	before := journalBytes(t, h.dir)
	room := uint64(len(before) + 10)
	check(t, unix.Prlimit(h.KeeperPID, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: room, Max: room}, nil))
	check(t, h.Commit([]byte("approved"), answer(request, "allow")))
	if h.hitsLimit("could not be written"); h.last != 2 {
		t.Fatalf("Exit is entry %d", h.last)
	}
	if received, _ := os.ReadFile(filepath.Join(cfg.WorkDir, "received")); len(received) > 0 || !bytes.Equal(before, journalBytes(t, h.dir)) {
		t.Fatalf("the agent received %q, or the journal is torn", received)
	}
	h.commit()
	h = attach(t, h.dir, 0)
	h.says("ask")
	h.hitsLimit("could not be written")
	h.until(keeper.Commit)
	check(t, h.Release())
}

func TestLongestLineArrivesWholeAndIsForgotten(t *testing.T) {
	t.Parallel()
	h := start(t, script(t, "exec cat"))
	h.commit(line("warm"))
	h.says("warm")
	before := procFigure(t, h.KeeperPID, "status", "RssAnon")
	long := bytes.Repeat([]byte("0123456789abcdef"), 4<<20)
	if sent := h.commit(keeper.Frame{Line: long}); !bytes.Equal(sent.Frames[0].Line, long) || !bytes.Equal(h.next().Line, long) {
		t.Fatal("the line changed on its way")
	}
	eventually(t, "the memory is given back", func() bool { return procFigure(t, h.KeeperPID, "status", "RssAnon") < before+4<<10 })
}

func TestSideProgramOutlivesTheBinary(t *testing.T) {
	t.Parallel()
	cfg := withSide(t, `read go; echo ask | "$@"`, "hook", false)
	cfg.Binary = filepath.Join(cfg.WorkDir, "keeper")
	check(t, exec.Command("go", "build", "-o", cfg.Binary, "./cmd/supermux-keeper").Run())
	h := start(t, cfg)
	check(t, os.Remove(cfg.Binary))
	h.commit(line("go"))
	h.commit(answer(h.until(keeper.Side), "reply"))
	h.says("reply")
}

func TestKeeperInheritsNoEnvironment(t *testing.T) {
	t.Parallel()
	h := start(t, script(t, "exec cat"))
	if env, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", h.KeeperPID)); string(env) != "GOMAXPROCS=1\x00GOGC=25\x00" {
		t.Fatalf("got %q, %v", env, err)
	}
}

func TestManyKeepersLeakNothing(t *testing.T) {
	const keepers = 40
	descriptors := func() int {
		open, _ := os.ReadDir("/proc/self/fd")
		return len(open)
	}
	check(t, start(t, script(t, "true")).Release())
	fds, goroutines, threads := descriptors(), runtime.NumGoroutine(), procFigure(t, os.Getpid(), "status", "Threads")
	var hubs []*hub
	for i := range keepers {
		cfg := script(t, "true")
		cfg.TTY = i%2 == 0
		hubs = append(hubs, start(t, cfg))
	}
	if now := procFigure(t, os.Getpid(), "status", "Threads"); now-threads >= keepers*3/4 {
		t.Errorf("threads went from %d to %d", threads, now)
	}
	for _, h := range hubs {
		h.exits("exit status 0")
		check(t, h.Release())
		if unix.Kill(h.KeeperPID, 0) == nil {
			t.Error("a keeper was not reaped")
		}
	}
	eventually(t, "descriptors and goroutines are back", func() bool { return descriptors() <= fds && runtime.NumGoroutine() <= goroutines })
}

// A new import can put the hook behind the inits of a whole program.
func TestHookImportsStayLean(t *testing.T) {
	t.Parallel()
	const format = `{{if not .Standard}}{{join .Imports "\n"}}{{end}}`
	out, err := exec.Command("go", "list", "-deps", "-f", format, "./internal/daemon").Output()
	check(t, err)
	allowed := regexp.MustCompile(`^(bytes|errors|hash/crc32|io|os|os/signal|runtime|slices|strconv|sync|sync/atomic|syscall|time|unicode/utf(8|16)|unsafe|.*/keeper/internal/\w+|.*/internal/unmap)$`)
	for name := range strings.FieldsSeq(string(out)) {
		if !allowed.MatchString(name) {
			t.Errorf("the keeper's process imports %s", name)
		}
	}
}

// BenchmarkIdleMemory reports the PSS of each of 50 keepers, after a burst.
// KEEPER_BINARY names a program to measure in place of the test binary.
func BenchmarkIdleMemory(b *testing.B) {
	const keepers, lines = 50, 2000
	var hubs []*hub
	for range keepers {
		cfg := counter(b, lines, 300)
		cfg.Binary = os.Getenv("KEEPER_BINARY")
		h := start(b, cfg)
		for h.last < lines {
			h.next()
		}
		hubs = append(hubs, h)
	}
	time.Sleep(3 * time.Second) // past the sync that frees the buffers
	total := 0
	for _, h := range hubs {
		total += procFigure(b, h.KeeperPID, "smaps_rollup", "Pss")
	}
	b.ReportMetric(float64(total)/keepers, "KiB-PSS")
	b.ReportMetric(0, "ns/op")
}

func BenchmarkStream(b *testing.B) {
	h := start(b, counter(b, b.N, 300))
	b.SetBytes(300)
	b.ReportAllocs()
	b.ResetTimer()
	for read := 0; read < b.N; {
		entries, err := h.Read()
		check(b, err)
		read += len(entries)
		h.Trim(uint64(read))
	}
	b.StopTimer()
	tasks, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", h.KeeperPID))
	total := 0
	for _, task := range tasks {
		stat, _ := os.ReadFile(task)
		ns, _, _ := strings.Cut(string(stat), " ")
		n, _ := strconv.Atoi(ns)
		total += n
	}
	b.ReportMetric(float64(total)/float64(b.N), "keeper-cpu-ns/op")
	b.ReportMetric(float64(procFigure(b, h.KeeperPID, "status", "RssAnon")), "keeper-KiB")
}
