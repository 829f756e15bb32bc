package proc

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

func TestAnOrphanWithNoEnvironmentIsFoundByItsSession(t *testing.T) {
	const marker = "MARK=this-test"
	leader := exec.CommandContext(t.Context(), "/bin/sh", "-c", "env -i /bin/sleep 600 >/dev/null 2>&1 & echo $!")
	leader.Env, leader.SysProcAttr = []string{marker, "PATH=/usr/bin:/bin"}, &syscall.SysProcAttr{Setsid: true}
	output, err := leader.Output()
	if err != nil {
		t.Fatal(err)
	}
	pid, _ := strconv.Atoi(strings.TrimSpace(string(output)))
	orphan, found := Lookup(pid)
	if !found {
		t.Fatalf("there is no process %q", output)
	}
	defer orphan.Signal(syscall.SIGKILL)
	if !InSession(pid, leader.Process.Pid) {
		t.Error("the orphan is not in its dead parent's session")
	}
	if InSession(os.Getpid(), leader.Process.Pid) || InSession(pid, 0) {
		t.Error("a process is in a session that it does not belong to")
	}
}
