package state

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/supermux-go/supermux/api"
)

func TestOnlyADeadHubsLockIsWaitedFor(t *testing.T) {
	dir, dead := t.TempDir(), exec.Command("true")
	if err := dead.Run(); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		held, err := Lock(dir, "")
		if err != nil {
			t.Fatal(err)
		}
		began := time.Now()
		if _, err := Lock(dir, ""); !errors.Is(err, api.ErrStateLocked) || time.Since(began) > 0 {
			t.Fatalf("beside a live hub: %v after %s", err, time.Since(began))
		}

		// The lock is now as a child holds it whose hub was killed between fork and exec.
		if err := os.WriteFile(filepath.Join(dir, "hub.lock"), []byte(strconv.Itoa(dead.Process.Pid)), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Lock(dir, ""); !errors.Is(err, api.ErrStateLocked) {
			t.Fatalf("while it is never let go: %v", err)
		}
		time.AfterFunc(100500*time.Microsecond, held.Unlock) // between two looks at the lock
		next, err := Lock(dir, "")
		if err != nil {
			t.Fatal(err)
		}
		next.Unlock()
	})
}
