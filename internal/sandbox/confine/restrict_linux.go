package confine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// restrictThread takes from the calling thread, and so from what it starts, all that
// the program must not have. It returns the descriptor on which calls are noticed.
func restrictThread(c Config) (listener int, err error) {
	if err := cmp.Or(dropCapabilities(), unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)); err != nil {
		return -1, fmt.Errorf("cannot give up the sandbox's capabilities: %w", err)
	}
	if err := restrictSockets(c); err != nil {
		return -1, fmt.Errorf("cannot restrict Unix sockets: %w", err)
	}
	listener, err = installFilter(!c.NoHold)
	switch {
	case errors.Is(err, unix.EBUSY):
		return -1, errors.New("another sandbox already watches this process's calls; set no_hold = true under [sandbox]")
	case err != nil:
		return -1, fmt.Errorf("cannot install the seccomp filter, which needs Linux 5.19 on amd64 or arm64: %w", err)
	}
	return listener, nil
}

// dropCapabilities also empties the bounding set, from which root would get them back.
func dropCapabilities() error {
	for capability := uintptr(0); ; capability++ {
		err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0)
		if errors.Is(err, unix.EINVAL) { // past the last one
			break
		}
		if err != nil {
			return err
		}
	}
	var none [2]unix.CapUserData
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
}

// socketsABI is the first version of Landlock that knows Unix sockets by their paths.
const socketsABI = 9

func (c Config) usesLandlock() bool {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return errno == 0 && version >= socketsABI && !c.Nested
}

// restrictSockets leaves the named sockets, and those that are made inside.
func restrictSockets(c Config) error {
	if !c.usesLandlock() {
		return nil // hideSockets has done what can be done
	}
	// Any ruleset forbids moving a file to another folder, unless it says otherwise.
	handled := unix.LandlockRulesetAttr{Handled_access_fs: unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX | unix.LANDLOCK_ACCESS_FS_REFER}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&handled)), unsafe.Sizeof(handled), 0)
	if errno != 0 {
		return errno
	}
	defer unix.Close(int(ruleset))
	allow := func(path string, access uint64) error {
		fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		defer unix.Close(fd)
		rule := unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(fd)}
		_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
		return errorOf(errno)
	}
	err := allow("/", unix.LANDLOCK_ACCESS_FS_REFER)
	for _, socket := range c.Sockets {
		err = cmp.Or(err, allow(socket, unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX))
	}
	_, _, errno = unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0)
	return cmp.Or(err, errorOf(errno))
}

func errorOf(errno unix.Errno) error {
	if errno == 0 {
		return nil
	}
	return errno
}

// missingCalls are answered as if the kernel lacked them. The keyring holds the
// user's credentials, and io_uring makes calls that no filter sees.
var missingCalls = []uint32{unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_IO_URING_SETUP}

// writeFlags are the flags with which an open can change something.
const writeFlags = unix.O_WRONLY | unix.O_RDWR | unix.O_CREAT | unix.O_TRUNC

// filter builds the seccomp program. Opens for reading never leave the kernel.
func filter(hold bool) []unix.SockFilter {
	const (
		numberAt, archAt, argumentsAt = 0, 4, 16
		// x32Bit marks the calls of another ABI that shares amd64's architecture.
		x32Bit = 0x40000000
	)
	load := func(offset int) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: uint32(offset)}
	}
	// only runs the next instructions if the test holds, and otherwise skips that many.
	only := func(test uint16, value uint32, skip uint8) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | test, K: value, Jf: skip}
	}
	answer := func(action uint32) unix.SockFilter { return unix.SockFilter{Code: unix.BPF_RET, K: action} }
	allow, notice := answer(unix.SECCOMP_RET_ALLOW), answer(unix.SECCOMP_RET_USER_NOTIF)
	missing := answer(unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS))

	program := []unix.SockFilter{
		load(archAt), {Code: unix.BPF_JMP | unix.BPF_JEQ, K: auditArch, Jt: 1}, answer(unix.SECCOMP_RET_KILL_PROCESS),
		load(numberAt), only(unix.BPF_JSET, x32Bit, 1), missing,
		// A network namespace does not separate a virtual machine from its host.
		only(unix.BPF_JEQ, unix.SYS_SOCKET, 4), load(argumentsAt), only(unix.BPF_JEQ, unix.AF_VSOCK, 1), missing, allow,
	}
	for _, number := range missingCalls {
		program = append(program, only(unix.BPF_JEQ, number, 1), missing)
	}
	if !hold {
		return append(program, allow)
	}
	for _, number := range slices.Sorted(maps.Keys(shapes)) {
		switch s := shapes[number]; {
		case s.op == opOpen && s.flags != 0:
			program = append(program, only(unix.BPF_JEQ, number, 4), load(argumentsAt+8*(s.flags-1)), only(unix.BPF_JSET, writeFlags, 1), notice, allow)
		case s.op == opAccess:
			program = append(program, only(unix.BPF_JEQ, number, 4), load(argumentsAt+8*s.path), only(unix.BPF_JSET, unix.W_OK, 1), notice, allow)
		case s.op == opTimes: // with no path, it acts on a file that is open already
			program = append(program, only(unix.BPF_JEQ, number, 4), load(argumentsAt+8*(s.path-1)), only(unix.BPF_JEQ, 0, 1), allow, notice)
		default:
			program = append(program, only(unix.BPF_JEQ, number, 1), notice)
		}
	}
	return append(program, only(unix.BPF_JEQ, unix.SYS_CONNECT, 1), notice, allow)
}

func installFilter(hold bool) (listener int, err error) {
	if auditArch == 0 {
		return -1, errors.New("this is " + runtime.GOARCH)
	}
	flags := uintptr(unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW)
	if hold {
		flags |= unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	}
	code := filter(hold)
	program := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if hold && errno == 0 {
		// This halves the cost of a noticed call. Kernels before 6.6 lack it, and are only slower.
		_ = unix.IoctlSetInt(int(fd), unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	}
	return int(fd), errorOf(errno)
}
