package keeper_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/supermux-go/supermux/keeper"
	"github.com/supermux-go/supermux/keeper/internal/proc"
)

const patience = 90 * time.Second

// The test binary plays the agents that a shell script cannot.
func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == "play" {
		play(os.Args[2], os.Args[3:])
		syscall.Exit(0)
	}
	os.Exit(m.Run())
}

func play(role string, args []string) {
	switch role {
	case "count": // lines, width
		lines, _ := strconv.Atoi(args[0])
		width, _ := strconv.Atoi(args[1])
		out := bufio.NewWriterSize(os.Stdout, 64<<10)
		padding := strings.Repeat("x", width)
		for i := 1; i <= lines; i++ {
			number := strconv.Itoa(i)
			_, _ = out.WriteString(number)
			_, _ = out.WriteString(padding[len(number):])
			_ = out.WriteByte('\n')
		}
		out.Flush()
	case "attach":
		_, err := keeper.Attach(context.Background(), args[0], 0)
		fmt.Println(err)
	case "hub": // starts a keeper with a careless inheritance, commits, and hangs
		signal.Ignore(syscall.SIGINT)
		_ = unix.Dup2(1, 40)
		link, err := keeper.Start(context.Background(), shell(args[0], args[1]))
		if err == nil {
			err = link.Commit([]byte("from the old hub"), line("hello"))
		}
		fmt.Println(err)
		time.Sleep(patience)
	}
}

func shell(dir, script string, args ...string) keeper.Config {
	return keeper.Config{
		Dir: dir, Path: "/bin/sh", Args: append([]string{"sh", "-c", script, "sh"}, args...),
		Env: []string{"PATH=/usr/bin:/bin"}, WorkDir: filepath.Dir(dir),
	}
}

func script(t testing.TB, text string, args ...string) keeper.Config {
	return shell(filepath.Join(t.TempDir(), "launch"), text, args...)
}

func self(t testing.TB) string {
	path, err := os.Executable()
	check(t, err)
	return path
}

func counter(t testing.TB, lines, width int) keeper.Config {
	return script(t, `"$@"; exec cat`, self(t), "play", "count", strconv.Itoa(lines), strconv.Itoa(width))
}

func line(text string) keeper.Frame { return keeper.Frame{Line: []byte(text)} }

func answer(to keeper.Entry, text string) keeper.Frame {
	return keeper.Frame{To: to.Seq, Line: []byte(text)}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually is for states outside this process, which send no event.
func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

func alive(pid int) bool {
	p, ok := proc.Lookup(pid)
	return ok && !p.Zombie
}

func salvage(dir string, after uint64) (entries []keeper.Entry, err error) {
	for entry, err := range keeper.Salvage(dir, after) {
		if err != nil {
			return entries, err
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// hub is a link that hands out entries one by one.
type hub struct {
	*keeper.Link
	t      testing.TB
	dir    string
	unread []keeper.Entry
	last   uint64
}

func start(t testing.TB, cfg keeper.Config) *hub {
	t.Helper()
	link, err := keeper.Start(t.Context(), cfg)
	check(t, err)
	return newHub(t, link, cfg.Dir, 0)
}

func attach(t testing.TB, dir string, after uint64) *hub {
	t.Helper()
	link, err := keeper.Attach(t.Context(), dir, after)
	check(t, err)
	return newHub(t, link, dir, after)
}

func newHub(t testing.TB, link *keeper.Link, dir string, after uint64) *hub {
	watchdog := time.AfterFunc(patience, func() { link.Close() })
	t.Cleanup(func() {
		watchdog.Stop()
		link.Close()
		_, _ = salvage(dir, 1<<62)
	})
	return &hub{Link: link, t: t, dir: dir, last: after}
}

func (h *hub) next() keeper.Entry {
	h.t.Helper()
	if len(h.unread) == 0 {
		var err error
		h.unread, err = h.Read()
		check(h.t, err)
	}
	entry := h.unread[0]
	if h.unread, h.last = h.unread[1:], h.last+1; entry.Seq != h.last {
		h.t.Fatalf("got entry %d, want %d", entry.Seq, h.last)
	}
	return entry
}

// until skips to the next entry of a kind.
func (h *hub) until(kind keeper.Kind) keeper.Entry {
	h.t.Helper()
	for {
		entry := h.next()
		if entry.Kind == kind {
			return entry
		}
		if entry.Kind == keeper.Exit {
			h.t.Fatalf("the agent ended (%s) before an entry of kind %d", entry.Status, kind)
		}
	}
}

// says checks the next line on stdout.
func (h *hub) says(want string) keeper.Entry {
	h.t.Helper()
	entry := h.until(keeper.Stdout)
	if string(entry.Line) != want {
		h.t.Fatalf("the agent said %.200q, want %.200q", entry.Line, want)
	}
	return entry
}

func (h *hub) saysPID() int {
	h.t.Helper()
	pid, err := strconv.Atoi(string(h.until(keeper.Stdout).Line))
	check(h.t, err)
	return pid
}

// commit returns the commit's own entry.
func (h *hub) commit(frames ...keeper.Frame) keeper.Entry {
	h.t.Helper()
	check(h.t, h.Commit(nil, frames...))
	return h.until(keeper.Commit)
}

func (h *hub) exits(status string) {
	h.t.Helper()
	if exit := h.until(keeper.Exit); exit.Status != status || exit.Limit {
		h.t.Fatalf("got exit %q with limit %v, want %q", exit.Status, exit.Limit, status)
	}
}

func (h *hub) hitsLimit(words string) {
	h.t.Helper()
	if exit := h.until(keeper.Exit); !strings.Contains(exit.Status, words) || !exit.Limit {
		h.t.Fatalf("got exit %q with limit %v, want a limit and %q", exit.Status, exit.Limit, words)
	}
	if alive(h.AgentPID) {
		h.t.Fatal("the agent outlived its Exit")
	}
}

func (h *hub) killKeeper() {
	h.t.Helper()
	check(h.t, syscall.Kill(h.KeeperPID, syscall.SIGKILL))
	if _, err := keeper.Attach(h.t.Context(), h.dir, 0); !errors.Is(err, keeper.ErrDead) {
		h.t.Fatalf("attaching to a killed keeper: %v", err)
	}
}

func segments(t testing.TB, dir string) []string {
	paths, err := filepath.Glob(filepath.Join(dir, "journal-*"))
	check(t, err)
	return paths
}

func journalBytes(t testing.TB, dir string) (all []byte) {
	for _, path := range segments(t, dir) {
		data, _ := os.ReadFile(path)
		all = append(all, data...)
	}
	return all
}

func awaitJournal(t testing.TB, dir, text string) {
	t.Helper()
	eventually(t, "the journal holds "+text, func() bool { return bytes.Contains(journalBytes(t, dir), []byte(text)) })
}
