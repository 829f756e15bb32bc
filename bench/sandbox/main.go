//go:build linux

// Command sandbox measures what supermux's sandbox costs, beside bwrap and Anthropic's
// sandbox-runtime, and prints a table. It needs Linux, git, npm, bwrap, socat and rg.
//
//	go run ./bench/sandbox [-runs 5]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/supermux-go/supermux/adapters/claude"
	"github.com/supermux-go/supermux/internal/gate"
	"github.com/supermux-go/supermux/internal/sandbox"
	"github.com/supermux-go/supermux/internal/sandbox/layout"
	"github.com/supermux-go/supermux/internal/testkit/pinned"
	"github.com/supermux-go/supermux/internal/vendors"
)

var runtimePackage = pinned.Package{Name: "@anthropic-ai/sandbox-runtime", Version: "0.0.78", Program: "@anthropic-ai/sandbox-runtime/dist/cli.js"}

// prepare makes a repository of 10,000 files, and a Go program.
const prepare = `git init -q tree; cd tree
for d in $(seq 100); do mkdir d$d; for f in $(seq 100); do echo "$d $f $TEXT" > d$d/f$f; done; done
git add .; git -c gc.auto=0 -c user.name=a -c user.email=a@example.invalid commit -qm files; cd ..
mkdir app; cd app; go mod init app 2>/dev/null; echo 'package main; import "fmt"; func main() { fmt.Println() }' > main.go`

// job is a script to time, after another that is not timed.
type job struct{ name, reset, script string }

var jobs = []job{
	{"A launch", ":", ":"},
	{"`git checkout` of 10,000 files", "rm -rf tree/d*", "cd tree && git checkout -q ."},
	// The contenders differ in what /tmp is, so the build keeps its temporary files in the workspace.
	{"`go build` with an empty cache", "rm -rf cache app/app; mkdir -p tmp", "GOCACHE=$PWD/cache GOTMPDIR=$PWD/tmp go build -C app -buildvcs=false"},
}

// bench is the scratch folders and the programs.
type bench struct {
	home, work, supermux, runtime string
	env                           []string
}

// contender wraps a command. Release is called once that has ended.
type contender struct {
	name string
	wrap func(*exec.Cmd) (release func(), err error)
}

func main() {
	runs := flag.Int("runs", 5, "runs of each job, of which the median counts")
	program := flag.String("supermux", "", "a supermux that is already built")
	flag.Parse()
	if err := run(max(*runs, 1), *program); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(runs int, program string) error {
	// bwrap does not wait for its own init, whose CPU time would then be lost.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return err
	}
	root, err := os.MkdirTemp("/var/tmp", "bench-sandbox-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(root)
	b, err := newBench(root, program)
	if err != nil {
		return err
	}
	contenders := []contender{
		{"plain", b.prefix()}, {"supermux", b.confine},
		{"bwrap", b.prefix("bwrap", "--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp", "--bind", b.work, b.work)},
		{"sandbox-runtime", b.prefix("node", b.runtime, "--")},
	}
	fmt.Print("| CPU ms (wall ms) |")
	for _, c := range contenders {
		fmt.Printf(" %s |", c.name)
	}
	fmt.Print("\n|---|", strings.Repeat("---|", len(contenders)), "\n")
	for _, j := range jobs {
		if err := b.printRow(j, contenders, runs); err != nil {
			return err
		}
	}
	return b.printIdleMemory()
}

func newBench(root, program string) (*bench, error) {
	b := &bench{home: root + "/home", work: root + "/work", supermux: program}
	b.env = []string{"HOME=" + b.home, "PATH=" + os.Getenv("PATH"), "TEXT=" + strings.Repeat("A line of a source file.\n", 400)}
	const settings = `{"network":{"allowedDomains":[],"deniedDomains":[]},"filesystem":{"denyRead":["~/.ssh"],"allowWrite":["."],"denyWrite":[]}}`
	err := errors.Join(os.MkdirAll(b.home+"/.ssh", 0o700), os.Mkdir(b.work, 0o700), os.WriteFile(b.home+"/.srt-settings.json", []byte(settings), 0o600))
	if err == nil && program == "" {
		b.supermux = root + "/supermux"
		build := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", b.supermux, "github.com/supermux-go/supermux/cmd/supermux")
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		err = quietly(build)
	}
	if err != nil {
		return nil, err
	}
	b.runtime, err = runtimePackage.Install(context.Background())
	return b, errors.Join(err, quietly(b.shell(prepare)))
}

func quietly(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd.Args[len(cmd.Args)-1], err, output)
	}
	return nil
}

func (b *bench) shell(script string) *exec.Cmd {
	cmd := exec.Command("/bin/sh", "-ec", script)
	cmd.Dir, cmd.Env = b.work, b.env
	return cmd
}

func (b *bench) prefix(words ...string) func(*exec.Cmd) (func(), error) {
	return func(cmd *exec.Cmd) (_ func(), err error) {
		cmd.Args = slices.Concat(words, cmd.Args)
		cmd.Path, err = exec.LookPath(cmd.Args[0])
		return func() {}, err
	}
}

// confine gives a command the sandbox that Claude Code would get.
func (b *bench) confine(cmd *exec.Cmd) (func(), error) {
	lists := gate.ListsFor(gate.Place{Workspace: b.work, Home: b.home, Agents: new(claude.New().(vendors.FileKeeper).Files())}, nil, nil)
	spec, err := layout.Build(layout.Input{
		Dir: b.work, Workspace: b.work, Project: b.work, Home: b.home, Env: b.env, Given: b.env, Secret: func(string) bool { return false },
		Secrets: lists.Secrets, Private: lists.Private, Startup: lists.Startup, Settings: lists.Settings,
		Needs: claude.New().(vendors.Confinable).Needs(vendors.Launch{Dir: b.work, Env: b.env}),
	})
	if err != nil {
		return nil, err
	}
	release, err := sandbox.Confine(cmd, spec, func(sandbox.Ask) sandbox.Answer { return sandbox.Answer{} })
	cmd.Path = b.supermux
	return release, err
}

// printRow has the contenders take turns, so that they meet the same load.
func (b *bench) printRow(j job, contenders []contender, runs int) error {
	cpu, wall := make([][]time.Duration, len(contenders)), make([][]time.Duration, len(contenders))
	for range runs {
		for i, c := range contenders {
			if err := quietly(b.shell(j.reset)); err != nil {
				return err
			}
			cmd, before, began := b.shell(j.script), usedCPU(), time.Now()
			release, err := c.wrap(cmd)
			if err != nil {
				return err
			}
			err = quietly(cmd)
			release()
			collectOrphans()
			if err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			cpu[i], wall[i] = append(cpu[i], usedCPU()-before), append(wall[i], time.Since(began))
		}
	}
	fmt.Printf("| %s |", j.name)
	for i := range contenders {
		fmt.Printf(" %.1f (%.0f) |", medianMS(cpu[i]), medianMS(wall[i]))
	}
	fmt.Println()
	return nil
}

func collectOrphans() {
	for {
		if _, err := syscall.Wait4(-1, nil, 0, nil); errors.Is(err, syscall.ECHILD) {
			return
		}
	}
}

// usedCPU is that of this process, which stands for the hub, and of the children that it has waited for.
func usedCPU() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage) // it fails only for a bad argument
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

func medianMS(times []time.Duration) float64 {
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1000
}

// printIdleMemory adds up each sandbox's two processes, which are all that a session gains.
func (b *bench) printIdleMemory() error {
	const sandboxes = 20
	var wardens []int
	for range sandboxes {
		cmd := b.shell("echo; exec sleep 600")
		release, err := b.confine(cmd)
		if err != nil {
			return err
		}
		defer release()
		output, _ := cmd.StdoutPipe() // it fails only if it is called twice
		if err := cmd.Start(); err != nil {
			return err
		}
		defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
		if _, err := output.Read(make([]byte, 1)); err != nil {
			return err
		}
		wardens = append(wardens, cmd.Process.Pid)
	}
	time.Sleep(10 * time.Second)
	var kib int
	for _, warden := range wardens {
		kib += pss(strconv.Itoa(warden))
		lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", warden))
		for _, list := range lists {
			children, _ := os.ReadFile(list)
			for child := range strings.FieldsSeq(string(children)) {
				kib += pss(child)
			}
		}
	}
	fmt.Printf("\nEach of %d idle sandboxes takes %.2f MiB (PSS).\n", sandboxes, float64(kib)/sandboxes/1024)
	return nil
}

func pss(pid string) (kib int) {
	rollup, err := os.ReadFile("/proc/" + pid + "/smaps_rollup")
	_, rest, _ := strings.Cut(string(rollup), "\nPss:")
	if _, scanErr := fmt.Sscan(rest, &kib); scanErr != nil {
		fmt.Fprintln(os.Stderr, "bench: the memory of a process is left out:", errors.Join(err, scanErr))
	}
	return kib
}
