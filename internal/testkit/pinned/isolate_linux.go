package pinned

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	stageVariable = "SUPERMUX_TEST_NAMESPACE"
	nobody        = 65534
)

// isolate runs this program again in new namespaces, and returns its exit code. It returns an error
// if the system does not permit that, and errInside in the program that should run the tests.
func isolate() (int, error) {
	switch os.Getenv(stageVariable) {
	case "ready":
		return 0, errInside
	case "new":
		fmt.Fprintln(os.Stderr, enter())
		return notPermitted, nil
	}
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	cmd := exec.Command(self, os.Args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), stageVariable+"=new")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: cmp.Or(os.Geteuid(), nobody), HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: cmp.Or(os.Getegid(), nobody), HostID: os.Getegid(), Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_NET_ADMIN},
		Pdeathsig:   syscall.SIGKILL,
	}
	runtime.LockOSThread() // Pdeathsig follows the thread
	defer runtime.UnlockOSThread()
	err = cmd.Run()
	if cmd.ProcessState == nil || cmd.ProcessState.ExitCode() == notPermitted {
		return 0, err
	}
	return cmd.ProcessState.ExitCode(), nil
}

// enter brings loopback up, and starts the program once more without the capability that this took:
// Codex's sandbox refuses to start with one. It returns only on failure.
func enter() error {
	runtime.LockOSThread()
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	loopback, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	loopback.SetUint16(unix.IFF_UP)
	self, err := os.Executable()
	err = errors.Join(err, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback),
		unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0), os.Setenv(stageVariable, "ready"))
	if err != nil {
		return fmt.Errorf("bring loopback up: %w", err)
	}
	return syscall.Exec(self, os.Args, os.Environ())
}

// AsRoot makes cmd see itself as root, in a user namespace, with no more rights than the caller has.
// Starting it fails where the system does not permit that.
func AsRoot(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
}

// notPermitted is an exit code that no test binary uses.
const notPermitted = 77
