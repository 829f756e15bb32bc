package proc

import (
	"bytes"
	"time"

	"golang.org/x/sys/unix"
)

// Adopts says whether a keeper inherits the orphans among its descendants.
const Adopts = false

// Lookup returns the process with that pid.
func Lookup(pid int) (Process, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || pid <= 0 || int(info.Proc.P_pid) != pid {
		return Process{}, false
	}
	return describe(info), true
}

func all() []Process {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	table := make([]Process, 0, len(infos))
	for i := range infos {
		if infos[i].Proc.P_pid > 0 {
			table = append(table, describe(&infos[i]))
		}
	}
	return table
}

func describe(info *unix.KinfoProc) Process {
	const zombie = 5
	return Process{
		PID: int(info.Proc.P_pid), Parent: int(info.Eproc.Ppid),
		Start: uint64(info.Proc.P_starttime.Nano() / 1000), Zombie: info.Proc.P_stat == zombie,
	}
}

// arguments splits a block that holds a count, the program's path, padding, the
// arguments and the environment.
func arguments(pid int) (args [][]byte, env []byte) {
	block, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(block) < 4 {
		return nil, nil
	}
	count := int(block[0]) | int(block[1])<<8 | int(block[2])<<16
	_, rest, _ := bytes.Cut(block[4:], []byte{0})
	parts := bytes.SplitN(bytes.TrimLeft(rest, "\x00"), []byte{0}, count+1)
	if len(parts) <= count {
		return parts, nil
	}
	return parts[:count], parts[count]
}

func environment(pid int) []byte {
	_, env := arguments(pid)
	return env
}

// CommandLine returns a process's arguments, joined by spaces.
func CommandLine(pid int) []byte {
	args, _ := arguments(pid)
	return bytes.Join(args, []byte{' '})
}

// StartAt returns the Start of a process begun at t: Unix microseconds.
func StartAt(t time.Time) uint64 { return uint64(max(t.UnixMicro(), 0)) }

// BootID differs after every restart of the machine.
func BootID() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
}

// Peer returns the pid that connected to a unix socket.
func Peer(fd int) (int, error) { return unix.GetsockoptInt(fd, unix.SOL_LOCAL, unix.LOCAL_PEERPID) }

// sessionOf returns the pid of the session's leader, or 0.
func sessionOf(pid int) int {
	leader, err := unix.Getsid(pid)
	if err != nil {
		return 0
	}
	return leader
}
