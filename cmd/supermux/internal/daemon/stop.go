package daemon

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/supermux-go/supermux"
)

// exitPatience bounds the wait for a stopped hub's process. One that embeds the
// hub lives on without it.
const exitPatience = 2 * time.Second

func stopNote() string { return filepath.Join(supermux.DefaultStateDir(), "hub.stopped") }

// Stop ends the hub and waits until it is gone.
func Stop(ctx context.Context, hub *supermux.Hub, pid int, detach bool) error {
	if !detach {
		// Without the note, a command that was following would start the next hub.
		_ = os.WriteFile(stopNote(), []byte(time.Now().Format(time.RFC3339Nano)), 0o600)
	}
	if err := hub.Stop(ctx, supermux.StopOptions{Detach: detach}); err != nil {
		_ = os.Remove(stopNote())
		return err
	}
	for began := time.Now(); running(pid) && time.Since(began) < exitPatience && ctx.Err() == nil; {
		time.Sleep(2 * time.Millisecond)
	}
	return nil
}

// StoppedSince reports whether [Stop] has closed a hub and its sessions since then.
func StoppedSince(then time.Time) bool {
	note, _ := os.ReadFile(stopNote())
	at, err := time.Parse(time.RFC3339Nano, string(note))
	return err == nil && at.After(then) && at.Before(time.Now())
}

// running is false for a zombie too, which a container's first process may never reap.
func running(pid int) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return syscall.Kill(pid, 0) == nil && !bytes.Contains(stat, []byte(") Z "))
}
