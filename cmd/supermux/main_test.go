package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/supermux-go/supermux"
)

// patience is generous, for a loaded machine. No test waits it out.
const patience = 90 * time.Second

func TestMain(m *testing.M) { testscript.Main(suite{m}, map[string]func(){"supermux": main}) }

// suite runs only in the test's own process, and not where this binary plays supermux.
type suite struct{ *testing.M }

func (s suite) Run() int {
	// Under nohup the commands would inherit an ignored hangup. One that is handled is not passed on.
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	return s.M.Run()
}

// The scripts in testdata/script have these commands besides testscript's own:
//
//	exits CODE ARGS...      run supermux, and check its exit code
//	await PATTERN ARGS...   run supermux until its stdout matches
//	capture NAME PATTERN    set a variable to the pattern's group in stdout
//	killhub SIGNAL          signal the hub, and wait for it to end
//	processes N             wait until N processes use this state folder
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, environment(env.WorkDir)...)
			env.Cd = filepath.Join(env.WorkDir, "work")
			env.Defer(func() { stopHub(filepath.Join(env.WorkDir, "state")) })
			return errors.Join(os.MkdirAll(env.Cd, 0o700), os.MkdirAll(filepath.Join(env.WorkDir, "state"), 0o700))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "await": await, "capture": capture, "killhub": killHub, "processes": processes,
		},
	})
}

// environment keeps the machine's own agents off the PATH, whose first folder
// holds this binary as supermux.
func environment(root string) []string {
	tools := filepath.Join(root, "tools")
	_ = os.MkdirAll(tools, 0o700)
	for _, name := range []string{"sh", "cat", "touch", "sleep", "grep", "head", "rm", "seq", "mkdir", "chmod", "git"} {
		if path, err := exec.LookPath(name); err == nil {
			_ = os.Symlink(path, filepath.Join(tools, name))
		}
	}
	return []string{
		"PATH=" + filepath.SplitList(os.Getenv("PATH"))[0] + ":" + tools, "HOME=" + filepath.Join(root, "home"),
		"SUPERMUX_HOME=" + filepath.Join(root, "state"), "GORACE=atexit_sleep_ms=0",
	}
}

// stopHub leaves no hub and no agent, also if the last hub had detached.
func stopHub(state string) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for ctx.Err() == nil {
		if hub, err := supermux.Connect(ctx, supermux.ConnectOptions{StateDir: state}); err == nil {
			_ = hub.Stop(ctx, supermux.StopOptions{})
			_ = hub.Close(ctx)
		} else if len(processesOf(state)) == 0 {
			return
		} else if hub, err := supermux.Open(ctx, supermux.Options{StateDir: state}); err == nil {
			_ = hub.Close(ctx)
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// processesOf lists the processes that name the state folder. It finds none without /proc.
func processesOf(state string) (found []string) {
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		env, _ := os.ReadFile(dir + "/environ")
		args, _ := os.ReadFile(dir + "/cmdline")
		if bytes.Contains(env, []byte(state)) || bytes.Contains(args, []byte(state)) {
			found = append(found, strings.ReplaceAll(string(args), "\x00", " "))
		}
	}
	return found
}

func eventually(holds func() bool) bool {
	for began := time.Now(); time.Since(began) < patience; time.Sleep(20 * time.Millisecond) {
		if holds() {
			return true
		}
	}
	return false
}

func exitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	} else if err != nil {
		return -1
	}
	return 0
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	if code := exitCode(ts.Exec("supermux", args[1:]...)); strconv.Itoa(code) != args[0] {
		ts.Fatalf("the exit code is %d, not %s", code, args[0])
	}
}

func await(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile(args[0])
	if !eventually(func() bool {
		return ts.Exec("supermux", args[1:]...) == nil && pattern.MatchString(ts.ReadFile("stdout"))
	}) {
		ts.Fatalf("stdout never matched")
	}
}

func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("stdout does not match")
	}
	ts.Setenv(args[0], match[1])
}

func killHub(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(ts.Exec("supermux", "hub", "status", "--json"))
	capture(ts, false, []string{"HUB_PID", `"pid":(\d+)`})
	pid, err := strconv.Atoi(ts.Getenv("HUB_PID"))
	ts.Check(err)
	ts.Check(syscall.Kill(pid, map[string]syscall.Signal{"KILL": syscall.SIGKILL, "TERM": syscall.SIGTERM}[args[0]]))
	gone := func() bool {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return syscall.Kill(pid, 0) != nil || slices.Contains(strings.Fields(string(stat)), "Z")
	}
	if !eventually(gone) {
		ts.Fatalf("the hub lives on")
	}
}

func processes(ts *testscript.TestScript, _ bool, args []string) {
	if _, err := os.Stat("/proc/self"); err != nil {
		return
	}
	state := filepath.Join(ts.Getenv("WORK"), "state")
	if !eventually(func() bool { return strconv.Itoa(len(processesOf(state))) == args[0] }) {
		ts.Fatalf("these processes are running: %q", processesOf(state))
	}
}
