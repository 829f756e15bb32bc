package confine

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_AARCH64

var olderShapes = map[uint32]shape{
	unix.SYS_RENAMEAT: {op: opRename, fromDir: 1, from: 2, dir: 3, path: 4},
}
