package confine

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_X86_64

// olderShapes are the calls that newer architectures have left out.
var olderShapes = map[uint32]shape{
	unix.SYS_OPEN:     {op: opOpen, path: 1, flags: 2},
	unix.SYS_CREAT:    {op: opOpen, path: 1, implicit: unix.O_CREAT | unix.O_WRONLY | unix.O_TRUNC},
	unix.SYS_CHMOD:    {op: opMode, path: 1},
	unix.SYS_CHOWN:    {op: opOwner, path: 1},
	unix.SYS_LCHOWN:   {op: opOwner, path: 1, implicit: unix.AT_SYMLINK_NOFOLLOW},
	unix.SYS_ACCESS:   {op: opAccess, path: 1},
	unix.SYS_MKDIR:    {op: opMkdir, path: 1},
	unix.SYS_MKNOD:    {op: opMknod, path: 1},
	unix.SYS_SYMLINK:  {op: opSymlink, from: 1, path: 2},
	unix.SYS_LINK:     {op: opLink, from: 1, path: 2},
	unix.SYS_UNLINK:   {op: opRemove, path: 1},
	unix.SYS_RMDIR:    {op: opRemove, path: 1, implicit: unix.AT_REMOVEDIR},
	unix.SYS_RENAME:   {op: opRename, from: 1, path: 2},
	unix.SYS_RENAMEAT: {op: opRename, fromDir: 1, from: 2, dir: 3, path: 4},
}
