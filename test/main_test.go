package test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/testkit/load"
	"github.com/supermux-go/supermux/permission"
)

// TestMain lets the test binary play a load agent, a hub to kill, or a client.
func TestMain(m *testing.M) {
	switch role := append(os.Args, "")[1]; role {
	case "play-load":
		load.Main()
	case "play-hub":
		playHub(os.Args[2])
	case "play-client":
		_, err := supermux.Connect(context.Background(), supermux.ConnectOptions{StateDir: os.Args[2]})
		fmt.Print(err)
	case "play-opener":
		_, err := supermux.Open(context.Background(), supermux.Options{StateDir: os.Args[2]})
		fmt.Print(err)
	default:
		os.Exit(m.Run())
	}
}

var self = must(os.Executable())

func withLoad(c supermux.Config) supermux.Config {
	c.Agents = map[string]supermux.Agent{"load": {Family: permission.FamilyACP, Command: []string{self, "play-load"}}, "spare": {Extends: "demo"}}
	return c
}

type hubSettings struct {
	StateDir, KeeperBinary string
	Limits                 api.Limits
}

func playHub(settings string) {
	var s hubSettings
	_ = json.Unmarshal([]byte(settings), &s)
	must(supermux.Open(context.Background(), supermux.Options{
		StateDir: s.StateDir, KeeperBinary: s.KeeperBinary, Config: withLoad(supermux.Config{Limits: s.Limits}), Logger: slog.Default(),
	}))
	fmt.Println("ready")
	_, _ = io.Copy(io.Discard, os.Stdin) // until the test has gone
}

// killable is a rig whose hub is a process of its own.
type killable struct {
	*rig
	limits  api.Limits
	process *exec.Cmd
}

func newKillable(t *testing.T, limits api.Limits, patience time.Duration) *killable {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	k := &killable{limits: limits, rig: &rig{T: t, ctx: ctx, dir: must(filepath.EvalSymlinks(t.TempDir()))}}
	k.options = supermux.Options{StateDir: t.TempDir(), Env: []string{"PATH=/usr/bin:/bin", "HOME=" + t.TempDir(), "GORACE=atexit_sleep_ms=0"}}
	k.start()
	k.hub = must(supermux.Connect(ctx, supermux.ConnectOptions{StateDir: k.options.StateDir, Env: k.options.Env, User: "tester"}))
	t.Cleanup(func() {
		if k.process == nil {
			k.start()
		}
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		defer k.kill()
		must(k.hub.Info(ctx))
		k.ok(k.hub.Stop(ctx, supermux.StopOptions{}))
	})
	return k
}

// spawn starts a hub, and returns a function that waits until it is ready.
func (k *killable) spawn() (ready func()) {
	k.process = exec.Command(self, "play-hub", string(must(json.Marshal(hubSettings{k.options.StateDir, k.options.KeeperBinary, k.limits}))))
	k.process.Env, k.process.Stderr = append(k.options.Env, "GORACE=halt_on_error=1"), os.Stderr
	must(k.process.StdinPipe())
	out := bufio.NewReader(must(k.process.StdoutPipe()))
	k.ok(k.process.Start())
	return func() {
		if line, err := out.ReadString('\n'); line != "ready\n" {
			k.Fatalf("the hub said %q, %v", line, err)
		}
	}
}

func (k *killable) start() { k.spawn()() }

func (k *killable) kill() {
	_ = k.process.Process.Kill()
	_ = k.process.Wait()
	if status := k.process.ProcessState.Sys().(syscall.WaitStatus); !status.Signaled() {
		k.Errorf("the hub had ended by itself: %v", k.process.ProcessState)
	}
	k.process = nil
}

// loadSession starts a load agent, and returns a function that reads what it was told.
func (r *rig) loadSession(o supermux.SessionOptions) (*supermux.Session, func() []load.Answer) {
	r.Helper()
	log := filepath.Join(r.TempDir(), "answers")
	o.Agent, o.Env = "load", append([]string{"LOAD_LOG=" + log}, r.options.Env...)
	return r.create(o), func() (answers []load.Answer) {
		for line := range strings.Lines(string(must(os.ReadFile(log)))) {
			var a load.Answer
			if json.Unmarshal([]byte(line), &a) == nil {
				answers = append(answers, a)
			}
		}
		return answers
	}
}

func streamText(count, size int) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(load.Chunk(i, size))
	}
	return text.String()
}

// alive counts a zombie as gone.
func alive(pid int) bool {
	if stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); err == nil {
		return !strings.Contains(string(stat), ") Z ")
	}
	return syscall.Kill(pid, 0) == nil
}
