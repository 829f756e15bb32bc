package test

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
)

func TestABlockThatIsReadOnlyIsNamed(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for a fault to be noticed")
	}
	t.Parallel()
	if os.Getuid() == 0 { // root may write to any file, so it runs itself again as another user
		inner := exec.Command(self, "-test.run=^"+t.Name()+"$")
		inner.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{ContainerID: 1000, Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: 1000, HostID: os.Getgid(), Size: 1}},
		}
		if out, err := inner.CombinedOutput(); inner.ProcessState == nil {
			t.Skipf("this system permits no user namespace: %v", err)
		} else if err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	r := newRig(t, supermux.Options{})
	id := r.create(supermux.SessionOptions{}).ID()
	r.ok(r.hub.Detach(r.ctx))
	block := must(filepath.Glob(filepath.Join(r.options.StateDir, "bus/jetstream/*/streams/SUPERMUX_EVENTS_*/msgs/1.blk")))[0]
	r.ok(os.Chmod(block, 0o400))
	r.open()
	s := r.hub.Session(id)
	turn := r.script(s, "say hello")
	r.awaitProblem(api.EventsNotStored, block)
	r.ok(os.Chmod(block, 0o600))
	equal(r, "the text", r.wait(turn, event.ReasonOK).Text, "hello")
	r.history(s)
}
