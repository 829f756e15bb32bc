package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/supermux-go/supermux/internal/sandbox"
	"github.com/supermux-go/supermux/internal/testkit/pinned"
)

// The policy has one fixed place, so its script runs in a mount namespace with a scratch folder as /etc.
func TestManagedPolicy(t *testing.T) {
	u := newUser(t)
	script, _ := filepath.Abs("testdata/managed.sh")
	mount, err := exec.LookPath("mount")
	inNamespace := func(text string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), "/bin/sh", "-ec", mount+` --bind "$0" /etc; `+text, t.TempDir())
		pinned.AsRoot(cmd)
		cmd.SysProcAttr.Unshareflags = syscall.CLONE_NEWNS
		cmd.Dir, cmd.Env = u.work, append(u.env, "OUT="+t.TempDir()+"/out")
		return cmd
	}
	if err != nil || inNamespace("true").Run() != nil {
		t.Skip("this system gives no mount namespace")
	}
	if sandbox.Probe(t.Context()) == nil {
		u.env = append(u.env, "SANDBOX_WORKS=1")
	}
	if err := os.MkdirAll(u.state, 0o700); err != nil {
		t.Fatal(err)
	}
	if out, err := inNamespace(". " + script).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
