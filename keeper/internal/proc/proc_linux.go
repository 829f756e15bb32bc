package proc

import (
	"bytes"
	"os"
	"strconv"
	"syscall"
	"time"
	"unsafe"
)

// Adopts says whether a keeper inherits the orphans among its descendants.
const Adopts = true

// Lookup returns the process with that pid.
func Lookup(pid int) (Process, bool) {
	fd, err := syscall.Open(file(pid, "stat"), syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return Process{}, false
	}
	var buf [1024]byte
	n, _ := syscall.Read(fd, buf[:])
	_ = syscall.Close(fd)
	stat := buf[:max(n, 0)]

	// The name comes before these fields, and can itself hold spaces and brackets.
	const state, parent, start = 1, 2, 20
	rest := stat[bytes.LastIndexByte(stat, ')')+1:]
	p := Process{PID: pid}
	for i := 0; len(rest) > 0; i++ {
		var field []byte
		field, rest, _ = bytes.Cut(rest, []byte{' '})
		switch i {
		case state:
			p.Zombie = string(field) == "Z" || string(field) == "X"
		case parent:
			p.Parent, _ = strconv.Atoi(string(field))
		case start:
			p.Start, _ = strconv.ParseUint(string(field), 10, 64)
			return p, true
		}
	}
	return Process{}, false
}

func all() []Process {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	table := make([]Process, 0, len(names))
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			if p, ok := Lookup(pid); ok {
				table = append(table, p)
			}
		}
	}
	return table
}

func file(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

func environment(pid int) []byte {
	env, _ := os.ReadFile(file(pid, "environ"))
	return env
}

// CommandLine returns a process's arguments, joined by spaces.
func CommandLine(pid int) []byte {
	args, _ := os.ReadFile(file(pid, "cmdline"))
	return bytes.ReplaceAll(args, []byte{0}, []byte{' '})
}

// StartAt returns the Start of a process begun at t: hundredths of a second since boot.
func StartAt(t time.Time) uint64 {
	const clockBoottime = 7
	var up syscall.Timespec
	_, _, _ = syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, clockBoottime, uintptr(unsafe.Pointer(&up)), 0)
	return uint64(max(time.Duration(up.Nano())-time.Since(t), 0) / (10 * time.Millisecond))
}

// BootID differs after every restart of the machine.
func BootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(bytes.TrimSuffix(id, []byte{'\n'}))
}

// Peer returns the pid that connected to a unix socket.
func Peer(fd int) (int, error) {
	cred, err := syscall.GetsockoptUcred(fd, syscall.SOL_SOCKET, syscall.SO_PEERCRED)
	if err != nil {
		return 0, err
	}
	return int(cred.Pid), nil
}

// sessionOf returns the pid of the session's leader, or 0.
func sessionOf(pid int) int {
	leader, _, errno := syscall.RawSyscall(syscall.SYS_GETSID, uintptr(pid), 0, 0)
	if errno != 0 {
		return 0
	}
	return int(leader)
}
