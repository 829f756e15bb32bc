package daemon

import (
	"os"
	"os/exec"
	"testing"
)

func TestAHubIsKnownByItsArguments(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), "/bin/sh", "-c", "echo; read line", "hub", "run")
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	_, _ = stdout.Read(make([]byte, 1)) // It has started once it writes.
	pid := cmd.Process.Pid
	if !IsOwnProcess(pid) || !running(pid) || IsOwnProcess(os.Getpid()) {
		t.Errorf("a hub: %t, running: %t; the test as a hub: %t", IsOwnProcess(pid), running(pid), IsOwnProcess(os.Getpid()))
	}
	stdin.Close()
	_ = cmd.Wait()
	if running(pid) {
		t.Error("it still runs after its exit")
	}
}
