package daemon

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/state"
)

// The waits for a stopped hub's process to end. One that embeds the hub may live on.
const (
	exitPatience     = 30 * time.Second
	embeddedPatience = 2 * time.Second
)

func stopNote() string { return filepath.Join(supermux.DefaultStateDir(), "hub.stopped") }

// Stop ends the hub and waits until it is gone.
func Stop(ctx context.Context, hub *supermux.Hub, pid int, detach bool) error {
	if !detach {
		// Without the note, a command that was following would start the next hub.
		_ = os.WriteFile(stopNote(), []byte(time.Now().Format(time.RFC3339Nano)), 0o600)
	}
	// A hub may be gone before its reply is out.
	if err := hub.Stop(ctx, supermux.StopOptions{Detach: detach}); err != nil && !errors.Is(err, api.ErrHubUnavailable) {
		_ = os.Remove(stopNote())
		return err
	}
	_ = hub.Close(ctx) // it holds only a connection
	patience := exitPatience
	if !IsOwnProcess(pid) {
		patience = embeddedPatience
	}
	awaitExit(ctx, pid, patience)
	return context.Cause(ctx)
}

// StoppedSince reports whether [Stop] has closed a hub and its sessions since then.
func StoppedSince(then time.Time) bool {
	note, _ := os.ReadFile(stopNote())
	at, err := time.Parse(time.RFC3339Nano, string(note))
	return err == nil && at.After(then) && at.Before(time.Now())
}

// Wake continues the state folder's hub in case it was suspended, and returns its pid, or 0 if there is none.
func Wake() int {
	pid := state.Holder(supermux.DefaultStateDir())
	if holdsLock(pid) {
		_ = syscall.Kill(pid, syscall.SIGCONT) // the call that follows shows whether it helped
	}
	return pid
}

// Kill ends a hub that does not answer, which leaves its agents for the next one. It
// reports false, and does nothing, unless the process is nothing but this folder's hub.
func Kill(ctx context.Context, pid int) bool {
	if !holdsLock(pid) || !IsOwnProcess(pid) || syscall.Kill(pid, syscall.SIGKILL) != nil {
		return false
	}
	awaitExit(ctx, pid, exitPatience)
	return true
}

// holdsLock checks a pid from the lock's file, which may be from another container.
// Without /proc, as on macOS, there are no containers.
func holdsLock(pid int) bool {
	lock, err := os.Stat(state.LockPath(supermux.DefaultStateDir()))
	if pid == 0 || err != nil {
		return false
	} else if runtime.GOOS != "linux" {
		return true
	}
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid)) // the pattern is valid
	return slices.ContainsFunc(descriptors, func(path string) bool {
		file, err := os.Stat(path)
		return err == nil && os.SameFile(file, lock)
	})
}

func awaitExit(ctx context.Context, pid int, patience time.Duration) {
	for began := time.Now(); running(pid) && time.Since(began) < patience && ctx.Err() == nil; {
		time.Sleep(2 * time.Millisecond)
	}
}

// IsOwnProcess reports whether the process is known to be nothing but a hub.
func IsOwnProcess(pid int) bool { return bytes.Contains(arguments(pid), []byte("\x00hub\x00run\x00")) }

// running is false for a zombie too, which a container's first process may never reap.
func running(pid int) bool { return syscall.Kill(pid, 0) == nil && !isZombie(pid) }
