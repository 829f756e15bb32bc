package test

import (
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

// TestAFullDisk runs itself again in a namespace, where it can mount a small disk.
func TestAFullDisk(t *testing.T) {
	t.Parallel()
	if os.Getenv("IN_NAMESPACE") == "" {
		inner := exec.Command(self, "-test.run=^TestAFullDisk$")
		inner.Env = append(os.Environ(), "IN_NAMESPACE=1")
		inner.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		if out, err := inner.CombinedOutput(); inner.ProcessState == nil {
			t.Skipf("this system permits no user namespace: %v", err)
		} else if err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	disk := t.TempDir()
	if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=8m"); err != nil {
		t.Skipf("no disk can be mounted: %v", err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(disk, syscall.MNT_DETACH) })
	r := newRig(t, supermux.Options{})
	r.ok(r.hub.Close(r.ctx))
	r.options.StateDir, r.options.Logger = disk, slog.Default()
	r.open()

	s := r.create(supermux.SessionOptions{})
	long := strings.Repeat("walrus ", 5000) // its answer needs more than the page that is open
	turn := r.script(s, "say "+long, "run touch no")
	request := r.request(turn)
	filler := filepath.Join(disk, "filler")
	equal(r, "the disk has room", os.WriteFile(filler, make([]byte, 9<<20), 0o600) == nil, false)

	r.fails(s.Respond(r.ctx, request.RequestID, permission.Answer{Kind: permission.AllowOnce, Message: long}), api.ErrRequestResolved, "cancelled")
	_, err := r.hub.Create(r.ctx, supermux.SessionOptions{Dir: r.dir})
	r.fails(err, api.ErrInternal, "no space left")
	r.eventually("the session has failed", func() bool { return r.info(s).State == event.Failed })
	if failure := r.info(s).Error; !strings.Contains(failure.Message, "no space left") {
		t.Fatalf("the error is %+v", failure)
	}
	r.onDisk()

	r.ok(os.Remove(filler))
	r.wait(turn, event.ReasonError)
	if text := r.wait(r.script(s, "say "+long, "recall"), event.ReasonOK).Text; !strings.Contains(text, "walrus") {
		t.Fatalf("it recalls %q", text)
	}
	r.history(s)
	r.onDisk()
}
