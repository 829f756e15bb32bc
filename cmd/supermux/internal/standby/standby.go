// Package standby starts the process of a background hub, which then waits to be told to serve.
//
// Loading this program takes a third of a short run, and a command that needs a hub would
// pay that twice in a row. So `supermux run` starts the hub's process before it has loaded
// itself, and the two load side by side. If the command turns out to need no hub, that
// process ends, having touched nothing.
//
// Go runs a package's init as soon as its imports are ready, so this one imports almost nothing.
package standby

import (
	"errors"
	"os"
	"strconv"
	"sync/atomic"
	"syscall"
)

// ReportFD is the pipe on which the hub says how its start went.
const ReportFD = 3

// Hub is a hub's process that has yet to be told to serve.
type Hub struct {
	// Report is the other end of [ReportFD].
	Report *os.File
	order  *os.File
}

var early atomic.Pointer[Hub]

func init() {
	if len(os.Args) > 1 && os.Args[1] == "run" && os.Getenv("SUPERMUX_URL") == "" && seemsToLackHub() {
		hub, _ := spawn(os.Environ()) // Take tries again, and reports a failure
		early.Store(hub)
	}
}

// seemsToLackHub is a guess, made without the SDK. A wrong one costs only time.
func seemsToLackHub() bool {
	dir := os.Getenv("SUPERMUX_HOME")
	if xdg := os.Getenv("XDG_STATE_HOME"); dir == "" && xdg != "" {
		dir = xdg + "/supermux"
	} else if dir == "" {
		dir = os.Getenv("HOME") + "/.local/state/supermux"
	}
	// The hub runs in the root folder, so a relative path must be resolved for it first.
	return dir[0] == '/' && syscall.Access(dir+"/hub.sock", 0) != nil
}

// Take returns the process that was started early, or else starts one with that environment.
func Take(env []string) (*Hub, error) {
	if hub := early.Swap(nil); hub != nil {
		return hub, nil
	}
	return spawn(env)
}

// Dismiss ends the process that was started early, unless it was taken.
func Dismiss() {
	if hub := early.Swap(nil); hub != nil {
		hub.order.Close()
		hub.Report.Close()
	}
}

// Serve tells the hub to go ahead. The caller closes its Report.
func (h *Hub) Serve() {
	_, _ = h.order.Write([]byte{1}) // the report's end shows a process that has died
	h.order.Close()
}

// AwaitOrder is the hub's side. It reports whether to serve.
func AwaitOrder() bool {
	// A command of the first release may start a later hub, and gives no order.
	if stdin, err := os.Stdin.Stat(); err != nil || stdin.Mode()&os.ModeNamedPipe == 0 {
		return true
	}
	n, _ := os.Stdin.Read(make([]byte, 1)) // nothing means no
	return n == 1
}

func spawn(env []string) (*Hub, error) {
	withholdDescriptors()
	null, nullErr := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	orders, order, orderErr := os.Pipe()
	report, reports, reportErr := os.Pipe()
	defer closeAll(null, orders, reports)
	err := errors.Join(nullErr, orderErr, reportErr)
	var pid int
	if err == nil {
		// This avoids os/exec, which first starts a process of its own to test for pidfd, and so costs 1 ms or more.
		program := self()
		pid, err = syscall.ForkExec(program, []string{program, "hub", "run", "--background"}, &syscall.ProcAttr{
			Dir: "/", Env: env, Files: []uintptr{orders.Fd(), null.Fd(), null.Fd(), reports.Fd()},
			Sys: &syscall.SysProcAttr{Setsid: true},
		})
	}
	if err != nil {
		closeAll(order, report)
		return nil, err
	}
	go func() { _, _ = syscall.Wait4(pid, nil, 0, nil) }() // only to reap it
	return &Hub{Report: report, order: order}, nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		file.Close() // one that was never opened is nil, which is harmless
	}
}

// self prefers the program's path, so that a hub started after an upgrade is the new version.
func self() string {
	path, err := os.Executable()
	if err == nil {
		_, err = os.Stat(path)
	}
	if err != nil {
		return "/proc/self/exe"
	}
	return path
}

// withholdDescriptors keeps the descriptors that this process inherited from reaching the hub,
// which would hold a script's pipes and locks open for as long as it ran.
func withholdDescriptors() {
	dir, err := os.Open("/dev/fd")
	if err != nil {
		return
	}
	defer dir.Close()
	// os.ReadDir would stat each entry, and on macOS stop at the first that it cannot, such as a kqueue.
	names, _ := dir.Readdirnames(-1)
	for _, name := range names {
		if fd, err := strconv.Atoi(name); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}
