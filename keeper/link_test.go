package keeper_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/supermux-go/supermux/keeper"
)

func TestJournalsBothDirections(t *testing.T) {
	t.Parallel()
	cfg := script(t, `read a; echo "got $a"; read b; echo "warn $b" >&2; exit 3`)
	cfg.Dir = filepath.Join(cfg.Dir, strings.Repeat("a long name ", 12))
	h := start(t, cfg)
	check(t, h.Commit([]byte("note"), line("one"), line("two")))
	commit := h.next()
	if commit.Kind != keeper.Commit || string(commit.Note) != "note" || !reflect.DeepEqual(commit.Frames, []keeper.Frame{line("one"), line("two")}) {
		t.Fatalf("got %+v", commit)
	}
	first := []keeper.Entry{commit, h.next(), h.next(), h.next()}
	got := []string{fmt.Sprint(first[1].Kind, " ", string(first[1].Line)), fmt.Sprint(first[2].Kind, " ", string(first[2].Line))}
	if slices.Sort(got); !slices.Equal(got, []string{"0 got one", "1 warn two"}) {
		t.Fatalf("got %q", got)
	}
	if exit := first[3]; exit.Kind != keeper.Exit || exit.Status != "exit status 3" || exit.Code != 3 {
		t.Fatalf("got %+v", exit)
	}

	h = attach(t, cfg.Dir, 0)
	if again := []keeper.Entry{h.next(), h.next(), h.next(), h.next()}; h.Head != 4 || !reflect.DeepEqual(again, first) {
		t.Fatalf("head %d; replayed %+v, want %+v", h.Head, again, first)
	}
	if late := h.commit(line("too late")); len(late.Frames) != 0 {
		t.Fatalf("a frame was journaled after Exit: %+v", late)
	}
	check(t, h.Release())
	if _, err := os.Stat(cfg.Dir); !os.IsNotExist(err) || alive(h.KeeperPID) {
		t.Fatalf("after Release: folder %v, keeper alive %v", err, alive(h.KeeperPID))
	}
	if _, err := keeper.Attach(t.Context(), cfg.Dir, 0); !errors.Is(err, keeper.ErrDead) {
		t.Fatalf("got %v", err)
	}
}

func TestStartFailures(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change func(*keeper.Config)
		is     error
		words  string
	}{
		"missing agent":   {func(c *keeper.Config) { c.Path = "/no/such/agent" }, syscall.ENOENT, "/no/such/agent"},
		"not executable":  {func(c *keeper.Config) { c.Path = "/dev/null" }, syscall.EACCES, "/dev/null"},
		"missing workdir": {func(c *keeper.Config) { c.WorkDir = "/no/such/dir" }, syscall.ENOENT, "working folder"},
		"missing keeper":  {func(c *keeper.Config) { c.Binary = "/no/such/keeper" }, syscall.ENOENT, "/no/such/keeper"},
		"not a keeper":    {func(c *keeper.Config) { c.Binary = "cat" }, nil, "not a supermux keeper"},
		"negative limit":  {func(c *keeper.Config) { c.MaxLine = -1 }, nil, "negative"},
		"broken refusal":  {func(c *keeper.Config) { c.Requests = []keeper.Pattern{{Refusal: "a\nb"}} }, nil, "one line"},
	} {
		t.Run(name, func(t *testing.T) {
			good := script(t, "echo fine")
			bad := good
			c.change(&bad)
			_, err := keeper.Start(t.Context(), bad)
			if err == nil || c.is != nil && !errors.Is(err, c.is) || !strings.Contains(err.Error(), c.words) {
				t.Fatalf("got %v", err)
			}
			start(t, good).says("fine") // nothing is left that holds the folder
			if _, err := keeper.Start(t.Context(), good); err == nil {
				t.Fatal("started twice in one folder")
			}
		})
	}
}

func TestStartHonoursItsContext(t *testing.T) {
	t.Parallel()
	cfg := script(t, "cat")
	cfg.Binary = filepath.Join(cfg.WorkDir, "mute")
	check(t, os.WriteFile(cfg.Binary, []byte("#!/bin/sh\nexec /bin/sleep 100\n"), 0o700))
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := keeper.Start(ctx, cfg); !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, syscall.ETXTBSY) {
		t.Fatalf("got %v", err)
	}
	if _, err := keeper.Attach(t.Context(), cfg.Dir, 0); !errors.Is(err, keeper.ErrDead) {
		t.Fatalf("got %v", err)
	}
}

func TestEnvironmentStaysOffTheDisk(t *testing.T) {
	t.Parallel()
	cfg := script(t, "")
	cfg.Path, cfg.Args, cfg.Env = "/usr/bin/env", nil, []string{"SUPERMUX_LAUNCH=outer", "A=1"}
	h := start(t, cfg)
	h.says("A=1")
	if marker := string(h.next().Line); !strings.HasPrefix(marker, "SUPERMUX_LAUNCH=") || strings.Contains(marker, "outer") {
		t.Fatalf("got %q", marker)
	}
	if extra := h.next(); extra.Kind != keeper.Exit {
		t.Fatalf("the agent was also given %s", extra.Line)
	}

	cfg = script(t, "cat")
	cfg.Env = append(cfg.Env, "TOKEN=hunter2hunter2")
	start(t, cfg)
	if h = attach(t, cfg.Dir, 0); !slices.Equal(h.Env, cfg.Env) {
		t.Fatalf("got %q", h.Env)
	}
	files, err := os.ReadDir(cfg.Dir)
	check(t, err)
	for _, file := range files {
		data, _ := os.ReadFile(filepath.Join(cfg.Dir, file.Name()))
		if info, _ := file.Info(); info.Mode().Perm() != 0o600 || bytes.Contains(data, []byte("hunter2")) {
			t.Errorf("%s has mode %v and holds %q", file.Name(), info.Mode(), data)
		}
	}
}

func TestSurvivesItsHub(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "launch")
	old := exec.Command(self(t), "play", "hub", dir,
		`read a; for fd in 3 4 5 6 7 8 9 40; do [ -e /dev/fd/$fd ] && echo "leaked $fd"; done; echo "got $a"; exec cat`)
	out, err := old.StdoutPipe()
	check(t, err)
	check(t, old.Start())
	said := bufio.NewScanner(out)
	said.Scan()
	result := said.Text()
	check(t, old.Process.Kill())
	said.Scan() // ends only if the keeper closed its leaked copy of the pipe
	_ = old.Wait()
	if result != "<nil>" {
		t.Fatal(result)
	}

	h := attach(t, dir, 0)
	if first := h.next(); h.Head < 1 || string(first.Note) != "from the old hub" {
		t.Fatalf("head %d, first entry %+v", h.Head, first)
	}
	h.says("got hello")
	h.commit(line("ping"))
	h.says("ping")
	h.Signal(syscall.SIGINT) // which the old hub ignored
	h.exits("signal: interrupt")
	check(t, h.Release())
}

func TestOneAnswerFromTheCurrentHub(t *testing.T) {
	t.Parallel()
	old := start(t, script(t, "echo ask1; echo ask2; echo ask3; exec cat"))
	ask1, ask2, ask3 := old.says("ask1"), old.says("ask2"), old.says("ask3")
	check(t, old.Commit(nil, answer(ask1, "yes"), answer(ask1, "and more"), answer(ask2, "")))

	h := attach(t, old.dir, 3)
	_ = old.Commit(nil, answer(ask3, "from the old hub"))
	if taken := h.next(); h.Head < taken.Seq || len(taken.Frames) != 3 {
		t.Fatalf("head %d, entry %+v", h.Head, taken)
	}
	h.says("yes")
	h.says("and more")
	future := keeper.Frame{To: 1000, Line: []byte("early")}
	kept := h.commit(answer(ask1, "again"), answer(ask2, "again"), future, answer(ask3, "third"))
	if !reflect.DeepEqual(kept.Frames, []keeper.Frame{answer(ask3, "third")}) {
		t.Fatalf("kept %+v", kept.Frames)
	}
	h.says("third")
	for {
		if _, err := old.Read(); err != nil {
			break
		}
	}
	if err := h.Commit(nil, line("two\nlines")); err == nil {
		t.Fatal("took a frame with a newline")
	}
}

func TestReattachAnywhereInAStream(t *testing.T) {
	t.Parallel()
	const lines = 40_000
	cfg := counter(t, lines, 100)
	cfg.MaxJournal, cfg.MaxUnacked = 2<<20, 256<<10
	h := start(t, cfg)
	random := rand.New(rand.NewPCG(1, 2))
	for n := 1; n <= lines; n++ {
		if got := strings.TrimRight(string(h.next().Line), "x"); got != strconv.Itoa(n) {
			t.Fatalf("line %d is %q", n, got)
		}
		if h.Ack(h.last); random.IntN(1000) == 0 || n%2000 == 0 {
			h.Trim(h.last)
			if random.IntN(2) == 0 {
				check(t, h.Close())
			}
			h = attach(t, cfg.Dir, h.last)
		}
	}
	if kept := segments(t, cfg.Dir); len(kept) > 2 {
		t.Fatalf("trimming left %q", kept)
	}
	for _, after := range []uint64{0, lines + 1} {
		if _, err := keeper.Attach(t.Context(), cfg.Dir, after); err == nil || !strings.Contains(err.Error(), "cannot resume") {
			t.Fatalf("after %d: got %v", after, err)
		}
	}
	h.commit(line("still attached"))
	h.says("still attached")
}

func TestCommitsQueueWhileTheKeeperIsFrozen(t *testing.T) {
	t.Parallel()
	const writers, each = 4, 100
	h := start(t, script(t, "exec cat"))
	check(t, syscall.Kill(h.KeeperPID, syscall.SIGSTOP))
	padding := strings.Repeat("x", 10_000)
	var wg sync.WaitGroup
	for w := range writers {
		wg.Go(func() {
			for n := range each {
				if err := h.Commit(nil, line(fmt.Sprint(w, n, " ", padding))); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	check(t, syscall.Kill(h.KeeperPID, syscall.SIGCONT))
	var next [writers]int
	for range writers * each {
		got := h.until(keeper.Stdout).Line
		w := int(got[0] - '0')
		if string(got) != fmt.Sprint(w, next[w], " ", padding) {
			t.Fatalf("got %.20q, want line %d of that writer", got, next[w])
		}
		next[w]++
	}
}

func TestTerminalIsRaw(t *testing.T) {
	t.Parallel()
	cfg := script(t, `[ -t 0 ] && [ -t 1 ] && ! [ -t 2 ] && echo terminal; exec cat`)
	cfg.TTY = true
	h := start(t, cfg)
	h.says("terminal")
	for _, text := range []string{"a\rb\x03\x04\x13\x7f", strings.Repeat("long", 50_000), "last"} {
		h.commit(line(text))
		h.says(text)
	}
	h.Stop()
	h.exits("signal: terminated")

	cfg = script(t, "echo brief")
	cfg.TTY = true
	h = start(t, cfg)
	h.says("brief")
	h.exits("exit status 0")
}

func TestUnfinishedLastLine(t *testing.T) {
	t.Parallel()
	start(t, script(t, "printf whole")).says("whole")
	h := start(t, script(t, "printf torn; printf why >&2; kill -9 $$"))
	if why, exit := h.next(), h.next(); string(why.Line) != "why" || exit.Status != "signal: killed" || exit.Code != -1 {
		t.Fatalf("got %+v, %+v", why, exit)
	}
}
