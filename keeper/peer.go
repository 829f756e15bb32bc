package keeper

import (
	"cmp"
	"net"

	"github.com/supermux-go/supermux/keeper/internal/proc"
)

// Descends says whether ancestors accepts pid or one of its forebears. In doubt,
// as when the process has vanished, it is true.
func Descends(pid int, ancestors func(pid int) bool) bool {
	yes, sure := proc.Descends(pid, ancestors)
	return yes || !sure
}

// PeerPID returns the process at the other end of conn.
func PeerPID(conn *net.UnixConn) (int, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	var pid int
	var peerErr error
	err = raw.Control(func(fd uintptr) { pid, peerErr = proc.Peer(int(fd)) })
	return pid, cmp.Or(err, peerErr)
}
