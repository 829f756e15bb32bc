package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"

	"github.com/supermux-go/supermux/event"
)

// user has a home, a workspace and a state folder of their own.
type user struct {
	*testing.T
	work, state string
	env         []string
}

func newUser(t *testing.T) *user {
	t.Parallel()
	root := t.TempDir()
	u := &user{T: t, work: t.TempDir(), state: filepath.Join(root, "state"), env: append(environment(root), "TERM=xterm")}
	t.Cleanup(func() { stopHub(u.state) })
	return u
}

func (u *user) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(u.Context(), patience)
	u.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "supermux", args...)
	cmd.Dir, cmd.Env = u.work, u.env
	return cmd
}

// run gives the stdout of a command that must succeed.
func (u *user) run(args ...string) string {
	u.Helper()
	var stderr bytes.Buffer
	cmd := u.command(args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		u.Fatalf("supermux %q: %v\n%s%s", args, err, out, &stderr)
	}
	return string(out)
}

func (u *user) has(name string) bool {
	_, err := os.Stat(filepath.Join(u.work, name))
	return err == nil
}

// pending waits for a request, and gives its id.
func (u *user) pending() string {
	u.Helper()
	var requests []event.Event
	if !eventually(func() bool { requests = u.events(u.run("requests", "--json")); return len(requests) > 0 }) {
		u.Fatal("no request came")
	}
	return requests[0].RequestID()
}

func (u *user) events(lines string) (events []event.Event) {
	u.Helper()
	for line := range strings.Lines(lines) {
		var e event.Event
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			u.Fatalf("%v in %q", err, line)
		}
		events = append(events, e)
	}
	return events
}

// process is a running command, and all that it has printed.
type process struct {
	*user
	cmd      *exec.Cmd
	terminal *os.File

	mu      sync.Mutex
	printed []byte
	// seen is how far expect has read.
	seen int
}

func (p *process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.printed = append(p.printed, data...)
	return len(data), nil
}

func (p *process) output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return string(p.printed)
}

// start runs a command with no terminal, and keeps its stdout.
func (u *user) start(args ...string) *process {
	u.Helper()
	p := &process{user: u, cmd: u.command(args...)}
	p.cmd.Stdout, p.cmd.Stderr = p, u.Output()
	if err := p.cmd.Start(); err != nil {
		u.Fatal(err)
	}
	u.Cleanup(func() { _ = p.cmd.Wait() })
	return p
}

func (u *user) startOnTerminal(args ...string) *process {
	u.Helper()
	p := &process{user: u, cmd: u.command(args...)}
	var err error
	if p.terminal, err = pty.Start(p.cmd); err != nil {
		u.Fatal(err)
	}
	go func() { _, _ = io.Copy(p, p.terminal) }()
	u.Cleanup(func() {
		_ = p.cmd.Wait()
		p.terminal.Close()
	})
	return p
}

// expect waits for each text in turn, after what was expected before.
func (p *process) expect(texts ...string) {
	p.Helper()
	for _, text := range texts {
		if !eventually(func() bool { return strings.Contains(p.output()[p.seen:], text) }) {
			p.Fatalf("%q never came; the output is:\n%s", text, p.output())
		}
		p.seen += strings.Index(p.output()[p.seen:], text) + len(text)
	}
}

func (p *process) press(keys string) {
	p.Helper()
	if _, err := p.terminal.WriteString(keys); err != nil {
		p.Fatal(err)
	}
}

func (p *process) signal(signal os.Signal) {
	p.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.Fatal(err)
	}
}

func (p *process) exits(want int) {
	p.Helper()
	if got := exitCode(p.cmd.Wait()); got != want {
		p.Fatalf("the exit code is %d, not %d; the output is:\n%s", got, want, p.output())
	}
}
