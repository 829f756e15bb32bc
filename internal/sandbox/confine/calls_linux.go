package confine

import (
	"bytes"
	"encoding/binary"
	"maps"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// op is what a system call does to its path.
type op uint8

const (
	opOpen op = iota
	opTruncate
	opMode
	opOwner
	opTimes
	// opAccess only asks whether the path can be written.
	opAccess
	// The rest change the folder that holds the path.
	opMkdir
	opMknod
	opSymlink
	opLink
	opRemove
	opRename
)

// shape says where a system call has its arguments. They are counted from 1, so
// that 0 means none. What the call sets, such as a mode, follows its path.
type shape struct {
	op              op
	dir, path       int
	fromDir, from   int
	flags, implicit int
}

// shapes are the calls that are noticed, by number.
var shapes = func() map[uint32]shape {
	all := map[uint32]shape{
		unix.SYS_OPENAT:     {op: opOpen, dir: 1, path: 2, flags: 3},
		unix.SYS_OPENAT2:    {op: opOpen, dir: 1, path: 2},
		unix.SYS_TRUNCATE:   {op: opTruncate, path: 1},
		unix.SYS_FCHMODAT:   {op: opMode, dir: 1, path: 2},
		unix.SYS_FCHMODAT2:  {op: opMode, dir: 1, path: 2, flags: 4},
		unix.SYS_FCHOWNAT:   {op: opOwner, dir: 1, path: 2, flags: 5},
		unix.SYS_UTIMENSAT:  {op: opTimes, dir: 1, path: 2, flags: 4},
		unix.SYS_FACCESSAT:  {op: opAccess, dir: 1, path: 2},
		unix.SYS_FACCESSAT2: {op: opAccess, dir: 1, path: 2, flags: 4},
		unix.SYS_MKDIRAT:    {op: opMkdir, dir: 1, path: 2},
		unix.SYS_MKNODAT:    {op: opMknod, dir: 1, path: 2},
		unix.SYS_SYMLINKAT:  {op: opSymlink, from: 1, dir: 2, path: 3},
		unix.SYS_LINKAT:     {op: opLink, fromDir: 1, from: 2, dir: 3, path: 4, flags: 5},
		unix.SYS_UNLINKAT:   {op: opRemove, dir: 1, path: 2, flags: 3},
		unix.SYS_RENAMEAT2:  {op: opRename, fromDir: 1, from: 2, dir: 3, path: 4, flags: 5},
	}
	maps.Copy(all, olderShapes)
	return all
}()

// notice is the kernel's struct seccomp_notif.
type notice struct {
	id     uint64
	pid    uint32
	_      uint32
	number uint32
	_      uint32
	_      uint64
	args   [6]uint64
}

// call is a noticed call, read from its caller's memory. The caller could have
// changed that memory since, so nothing may be allowed for what it says.
type call struct {
	id    uint64
	pid   int
	op    op
	flags int
	// path and from lead init to what the caller means. For a symlink, from is its text.
	path, from string
	// values are the arguments after the path, or for an open its mode.
	values [2]uint64
}

// decode reports false for a call that changes nothing or that cannot be read.
func decode(n *notice, buffer []byte) (call, bool) {
	s := shapes[n.number]
	c := call{id: n.id, pid: int(n.pid), op: s.op, flags: s.implicit}
	copy(c.values[:], n.args[s.path:])
	if s.flags != 0 {
		c.flags = int(int32(n.args[s.flags-1]))
	}
	switch {
	case n.number == unix.SYS_OPENAT2:
		how := peek(c.pid, c.values[0], buffer[:16])
		if len(how) < 16 {
			return c, false
		}
		c.flags, c.values[0] = int(binary.NativeEndian.Uint64(how)), binary.NativeEndian.Uint64(how[8:])
	case s.op == opOpen && s.flags != 0:
		c.values[0] = n.args[s.flags]
	}
	onlyLooks := c.flags&writeFlags == 0 || c.flags&unix.O_PATH != 0
	if s.op == opOpen && onlyLooks {
		return c, false
	}
	c.path = n.locate(s.dir, peekText(c.pid, n.args[s.path-1], buffer))
	if s.from != 0 {
		c.from = peekText(c.pid, n.args[s.from-1], buffer)
	}
	if s.op == opLink || s.op == opRename {
		c.from = n.locate(s.fromDir, c.from)
	}
	return c, c.path != ""
}

// locate makes a path absolute, by way of the caller's folders in /proc.
func (n *notice) locate(dirArgument int, path string) string {
	switch {
	case path == "":
		return ""
	case path[0] == '/':
		return asCaller(int(n.pid), path)
	case dirArgument == 0 || int32(n.args[dirArgument-1]) == unix.AT_FDCWD:
		return "/proc/" + strconv.Itoa(int(n.pid)) + "/cwd/" + path
	}
	return "/proc/" + strconv.Itoa(int(n.pid)) + "/fd/" + strconv.Itoa(int(int32(n.args[dirArgument-1]))) + "/" + path
}

// asCaller rewrites the paths that mean something else to each process.
func asCaller(pid int, path string) string {
	if rest, found := strings.CutPrefix(path, "/dev/fd/"); found {
		path = "/proc/self/fd/" + rest
	}
	for _, self := range [...]string{"/proc/self/", "/proc/thread-self/"} {
		if rest, found := strings.CutPrefix(path, self); found {
			return "/proc/" + strconv.Itoa(pid) + "/" + rest
		}
	}
	return path
}

// peek returns as much of a process's memory as could be read.
func peek(pid int, address uint64, into []byte) []byte {
	local := unix.Iovec{Base: &into[0]}
	local.SetLen(len(into))
	remote := unix.RemoteIovec{Base: uintptr(address), Len: len(into)}
	n, _, errno := unix.RawSyscall6(unix.SYS_PROCESS_VM_READV, uintptr(pid),
		uintptr(unsafe.Pointer(&local)), 1, uintptr(unsafe.Pointer(&remote)), 1, 0)
	if errno != 0 {
		return nil
	}
	return into[:n]
}

func peekText(pid int, address uint64, buffer []byte) string {
	const usualPath = 256 // reading less is quicker
	for _, size := range [...]int{usualPath, len(buffer)} {
		if text, _, whole := bytes.Cut(peek(pid, address, buffer[:size]), []byte{0}); whole {
			return string(text)
		}
	}
	return ""
}

// changesFolder reports whether the call adds or removes a name, whatever is there.
func (c *call) changesFolder() bool { return c.op >= opMkdir }

// creates reports whether the call makes its path if that is missing.
func (c *call) creates() bool {
	if c.op == opOpen {
		return c.flags&unix.O_CREAT != 0
	}
	return c.changesFolder() && c.op != opRemove
}

// needsNew reports whether the call fails in any case if its path exists.
func (c *call) needsNew() bool {
	if c.op == opOpen {
		return c.creates() && c.flags&unix.O_EXCL != 0
	}
	return c.creates() && c.op != opRename
}

// follows reports whether the call goes through a symlink at the end of its path.
func (c *call) follows() bool {
	if c.op == opOpen {
		return c.flags&unix.O_NOFOLLOW == 0 && !c.needsNew()
	}
	return !c.changesFolder() && c.flags&unix.AT_SYMLINK_NOFOLLOW == 0
}
