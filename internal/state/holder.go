package state

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// LockPath is the file that a folder's hub holds open and locked.
func LockPath(dir string) string { return filepath.Join(dir, "hub.lock") }

// lastHolder reads the pid that was last written to the lock, or 0.
func lastHolder(dir string) (pid int, alive bool) {
	text, _ := os.ReadFile(LockPath(dir)) // then there is no pid
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || pid <= 0 {
		return 0, false
	}
	return pid, !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH)
}

// Holder returns the pid of the hub that has the folder, or 0 if none does.
func Holder(dir string) int {
	// Trying the lock takes it for a moment, which could turn away a hub that is
	// starting. So it is tried only if there is reason to think that it is held.
	pid, alive := lastHolder(dir)
	if !alive {
		return 0
	}
	lock, err := os.Open(LockPath(dir))
	if err != nil {
		return 0
	}
	defer lock.Close()
	if syscall.Flock(int(lock.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != nil {
		return pid
	}
	_ = syscall.Flock(int(lock.Fd()), syscall.LOCK_UN) // as in Unlock
	return 0
}
