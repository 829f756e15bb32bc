package daemon

import "golang.org/x/sys/unix"

// arguments returns a block that holds the process's arguments, each ended by a zero byte.
func arguments(pid int) []byte {
	block, _ := unix.SysctlRaw("kern.procargs2", pid)
	return block
}

func isZombie(pid int) bool {
	const zombie = 5
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && info.Proc.P_stat == zombie
}
