// Package daemon is the hub as a process of its own: how a command starts one in
// the background, how that process serves, and how it is stopped.
package daemon

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
)

const (
	// readyFD is the pipe on which a background hub says how its start went.
	readyFD = 3
	// readyPatience bounds the wait for that report. After it, the caller just tries to connect.
	readyPatience = 5 * time.Second
)

// Start runs this program again, detached, as the hub of [supermux.DefaultStateDir].
// It returns once that hub is ready or has left the folder to another, or else
// with the reason why it could not start.
func Start() error {
	dir := supermux.DefaultStateDir()
	log, err := openLog(dir)
	if err != nil {
		return api.Errorf(api.ErrInvalidInput, "cannot use the state folder: %v; set SUPERMUX_HOME to a folder of your own", err)
	}
	defer log.Close()
	ready, tell, err := os.Pipe()
	if err != nil {
		return err
	}
	defer ready.Close()
	null, err := os.Open(os.DevNull)
	if err != nil {
		return errors.Join(err, tell.Close())
	}
	defer null.Close()
	env := os.Environ()
	if given := os.Getenv("SUPERMUX_HOME"); given != "" {
		env[slices.Index(env, "SUPERMUX_HOME="+given)] = "SUPERMUX_HOME=" + dir // it may have been relative
	}
	withholdDescriptors()
	// This avoids os/exec, which first starts a process of its own to test for pidfd, and so costs 1 ms or more.
	program := self()
	pid, err := syscall.ForkExec(program, []string{program, "hub", "run", "--background"}, &syscall.ProcAttr{
		Dir: "/", Env: env, Files: []uintptr{null.Fd(), log.Fd(), log.Fd(), tell.Fd()},
		Sys: &syscall.SysProcAttr{Setsid: true},
	})
	tell.Close()
	if err != nil {
		return api.Errorf(api.ErrHubUnavailable, "cannot start %s as a hub: %v", program, err)
	}
	go func() { _, _ = syscall.Wait4(pid, nil, 0, nil) }() // only to reap it
	return awaitReady(ready, log.Name())
}

func awaitReady(ready *os.File, logPath string) error {
	_ = ready.SetReadDeadline(time.Now().Add(readyPatience))
	var failure api.Error
	switch err := json.NewDecoder(ready).Decode(&failure); {
	case errors.Is(err, io.EOF):
		return api.Errorf(api.ErrHubUnavailable, "the hub died as it started; see %s", logPath)
	case err != nil, failure.Code == "", failure.Code == api.ErrStateLocked:
		return nil
	}
	return &failure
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
