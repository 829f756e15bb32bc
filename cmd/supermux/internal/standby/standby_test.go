package standby

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
)

func TestInheritedDescriptorsAreWithheld(t *testing.T) {
	fd, err := syscall.Open(os.DevNull, syscall.O_RDONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer syscall.Close(fd)
	inherited := func() bool {
		return exec.CommandContext(t.Context(), "/bin/sh", "-c", "test -e /dev/fd/"+strconv.Itoa(fd)).Run() == nil
	}
	if !inherited() {
		t.Fatal("a child does not get the descriptor in the first place")
	}
	withholdDescriptors()
	if inherited() {
		t.Error("a child still gets the descriptor")
	}
}
