package confine

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"os"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sys/unix"
)

// watcher looks at each noticed call before the kernel does. It lets the call go on,
// refuses it, or makes it with no more rights than the caller has. So a caller that
// changes its arguments meanwhile can mislabel a request, but gains no access.
type watcher struct {
	listener int
	tree     *tree
	link     *link
	proxy    netip.AddrPort
	quiet    []string
	dir      string // where the program started
	stand    standIn
}

func (w *watcher) watch() {
	buffer := make([]byte, unix.PathMax)
	n := new(notice)
	for {
		*n = notice{}
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(w.listener), unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(n)))
		switch {
		case errno != 0 && w.unused():
			return
		case errno != 0: // a signal came, to init or to the caller
		case n.number == unix.SYS_CONNECT:
			w.connect(n, buffer)
		default:
			w.write(n, buffer)
		}
	}
}

// unused reports whether every process with the filter has ended.
func (w *watcher) unused() bool {
	polled := []unix.PollFd{{Fd: int32(w.listener)}}
	_, _ = unix.Poll(polled, 0)
	return polled[0].Revents&unix.POLLHUP != 0
}

// response is the kernel's struct seccomp_notif_resp.
type response struct {
	id    uint64
	_     int64
	errno int32
	flags uint32
}

// control tries again after a signal, since a lost response would hold its caller for ever.
// It reports whether the caller was still there.
func (w *watcher) control(request uintptr, argument unsafe.Pointer) bool {
	for {
		_, _, errno := unix.RawSyscall(unix.SYS_IOCTL, uintptr(w.listener), request, uintptr(argument))
		if errno != unix.EINTR {
			return errno == 0
		}
	}
}

func (w *watcher) send(r response) { w.control(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&r)) }

func (w *watcher) proceed(id uint64) {
	w.send(response{id: id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE})
}

// finish ends a call with a result of init's own.
func (w *watcher) finish(id uint64, err error) {
	errno, known := errors.AsType[unix.Errno](err)
	if err != nil && !known {
		errno = unix.EIO
	}
	w.send(response{id: id, errno: -int32(errno)})
}

func (w *watcher) waiting(id uint64) bool {
	return w.control(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&id))
}

func (w *watcher) write(n *notice, buffer []byte) {
	c, changes := decode(n, buffer)
	if !changes || !w.mayFail(&c, buffer) {
		w.proceed(n.id)
		return
	}
	go w.hold(c)
	runtime.Gosched() // else it would wait until the runtime finds this thread blocked
}

// mayFail is the quick test, which nearly every call ends with.
func (w *watcher) mayFail(c *call, buffer []byte) bool {
	if c.path == os.DevNull {
		return false
	}
	if c.follows() {
		if _, err := unix.Readlink(c.path, buffer); err == nil {
			return true
		}
	}
	if w.suspect(c.path) {
		return true
	}
	if c.op != opRename && c.op != opLink {
		return false
	}
	return w.suspect(c.from)
}

func (w *watcher) suspect(file string) bool {
	folder, name := path.Split(file)
	return name == "" || name == ".." || w.tree.protectsName(name) || isReadOnly(folder)
}

// hold asks about each path of a call that the mounts refuse, and then sees the call through.
func (w *watcher) hold(c call) {
	targets := []target{resolve(c.pid, c.path, c.follows())}
	if c.op == opAccess {
		w.access(&c, targets[0])
		return
	}
	if c.op == opRename {
		targets = append(targets, resolve(c.pid, c.from, false))
	}
	// Git writes its config anew even when nothing in it changes, as for each branch that it deletes.
	if c.op == opRename && c.flags == 0 && w.tree.protects(targets[0].real) && isCopy(targets[1].real, targets[0].real) {
		c.op = opRemove
		w.replay(&c, targets[1].real)
		return
	}
	stale := false
	for i, t := range targets {
		if !t.changedBy(&c, i > 0) {
			continue
		}
		write := Write{Path: t.real, Folder: t.folder(&c), Protected: w.tree.protects(t.real)}
		write.MakesFolder, write.Opens = c.op == opMkdir, c.op == opOpen
		if write.Protected {
			// The report comes first, so that it is recorded before the command can end.
			w.tell(write)
			w.finish(c.id, unix.EROFS)
			return
		}
		if !t.readOnly(&c, t.named) {
			continue
		}
		if t.readOnly(&c, t.real) && !w.ask(&c, t, write) {
			return
		}
		stale = stale || t.readOnly(&c, t.named)
	}
	if stale || w.splitByGrant(&c) {
		w.replay(&c, targets[0].real)
	} else {
		w.proceed(c.id)
	}
}

// access says that a path can be written if a grant would make it so. A program that
// checks first, as rm does on a terminal, would otherwise give up and raise no request.
func (w *watcher) access(c *call, t target) {
	grantable := t.changedBy(c, false) && !w.tree.protects(t.real) && isReadOnly(t.named) && !w.isQuiet(Write{Path: t.real})
	if grantable && w.stand.do(func() error { return onlyReadOnly(t.real, uint32(c.values[0])) }) == nil {
		w.finish(c.id, nil)
	} else {
		w.proceed(c.id)
	}
}

// onlyReadOnly is nil if nothing but the mount is in the way. The kernel looks at that last.
func onlyReadOnly(file string, mode uint32) error {
	if err := unix.Access(file, mode); !errors.Is(err, unix.EROFS) {
		return err
	}
	return nil
}

// tell waits for the handler, whose answer shows in the mounts.
func (w *watcher) tell(write Write) {
	if !w.isQuiet(write) {
		_, _ = w.link.call(message{Verb: verbWrite, Write: write})
	}
}

// isQuiet does not let a glob around the whole workspace, as ~/.local/state is around
// a worktree, silence the refusal of a protected path.
func (w *watcher) isQuiet(write Write) bool {
	return slices.ContainsFunc(w.quiet, func(glob string) bool {
		tooWide := write.Protected && doublestar.MatchUnvalidated(glob, w.dir)
		return !tooWide && doublestar.MatchUnvalidated(glob, write.Path)
	})
}

// ask reports whether the call is still to be seen through. If not, it has been ended.
func (w *watcher) ask(c *call, t target, write Write) bool {
	w.tell(write)
	now := resolve(c.pid, t.real, false)
	madeByGrant := !t.exists && now.exists && !isReadOnly(t.real) && isReadOnly(write.Folder)
	switch {
	case !madeByGrant && t.readOnly(c, t.real):
		w.proceed(c.id)
	case !w.waiting(c.id):
		_, _ = w.link.call(message{Verb: verbMissed, Write: write})
	case madeByGrant && c.op == opMkdir:
		w.finish(c.id, nil)
	case madeByGrant && c.op == opOpen:
		c.flags &^= unix.O_EXCL
		w.replay(c, t.real)
	default:
		return true
	}
	return false
}

// splitByGrant reports whether a link starts on the old mount of a granted folder.
// The kernel would take its two ends for different disks.
func (w *watcher) splitByGrant(c *call) bool {
	if c.op != opLink {
		return false
	}
	from := resolve(c.pid, c.from, false)
	return from.exists && isReadOnly(path.Dir(from.real)) != isReadOnly(parentOf(from.named))
}

// target is where a call's path leads.
type target struct {
	// named goes the caller's own way, which may be over a mount that a grant has covered since.
	named string
	// real is absolute and has no symlink. It is empty if the path's folder is missing.
	real   string
	exists bool
	mode   uint32
}

func resolve(pid int, file string, follow bool) target {
	const maxLinks = 40
	first := file
	for range maxLinks {
		file = strings.TrimRight(file, "/")
		folder, name := path.Split(file)
		var status unix.Stat_t
		t := target{named: file, exists: unix.Lstat(file, &status) == nil, mode: status.Mode & unix.S_IFMT}
		if !follow || t.mode != unix.S_IFLNK {
			if above := realFolder(folder); above != "" {
				t.real = path.Join(above, name)
			}
			if follow && t.exists { // a link in /proc leads to a mount, which its text does not tell
				t.named = first
			}
			return t
		}
		text, _ := os.Readlink(file)
		file = folder + text
		if path.IsAbs(text) {
			file = asCaller(pid, text)
		}
	}
	return target{}
}

func realFolder(folder string) string {
	fd, err := unix.Open(folder, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer unix.Close(fd)
	real, _ := os.Readlink(fdPath(fd))
	return real
}

// changedBy is false where the call fails for another reason, or needs no writable mount.
func (t target) changedBy(c *call, isSource bool) bool {
	switch {
	case t.real == "" || Within(t.real, "/dev") || Within(t.real, "/proc") || Within(t.real, "/sys"):
		return false
	case !t.exists:
		return c.creates() && !isSource
	case c.op == opOpen && t.mode != unix.S_IFREG:
		return false
	}
	return !c.needsNew()
}

// readOnly reports whether the mount at one of the target's two paths refuses the call.
func (t target) readOnly(c *call, file string) bool {
	if c.changesFolder() || !t.exists || t.mode == unix.S_IFLNK {
		return isReadOnly(parentOf(file))
	}
	return isReadOnly(file)
}

func (t target) folder(c *call) string {
	if t.mode == unix.S_IFDIR && !c.changesFolder() {
		return t.real
	}
	return path.Dir(t.real)
}

// parentOf does not tidy the path, since ".." after a symlink is not the folder before it.
func parentOf(file string) string {
	folder, _ := path.Split(file)
	return folder
}

func isReadOnly(file string) bool {
	var status unix.Statfs_t
	return unix.Statfs(file, &status) == nil && status.Flags&unix.ST_RDONLY != 0
}

func fdPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// connect holds a TCP connection to loopback that nothing inside would take. Clients
// never send those to a proxy, so this is the only way to learn that one is wanted.
func (w *watcher) connect(n *notice, buffer []byte) {
	const longestAddress = unix.SizeofSockaddrInet6
	address := addressOf(peek(int(n.pid), n.args[1], buffer[:longestAddress]))
	if !address.Addr().IsLoopback() || address == w.proxy || !isTCP(n, buffer) || MayListen(address) {
		w.proceed(n.id)
		return
	}
	go func(id uint64) {
		_, _ = w.link.call(message{Verb: verbConnect, Address: address}) // a listener is the answer
		w.proceed(id)
	}(n.id)
	runtime.Gosched()
}

func addressOf(raw []byte) netip.AddrPort {
	if len(raw) < unix.SizeofSockaddrInet4 {
		return netip.AddrPort{}
	}
	var ip netip.Addr
	switch family := binary.NativeEndian.Uint16(raw); {
	case family == unix.AF_INET:
		ip = netip.AddrFrom4([4]byte(raw[4:]))
	case family == unix.AF_INET6 && len(raw) >= 24:
		ip = netip.AddrFrom16([16]byte(raw[8:])).Unmap()
	}
	return netip.AddrPortFrom(ip, binary.BigEndian.Uint16(raw[2:]))
}

func isTCP(n *notice, buffer []byte) bool {
	socket := "/proc/" + strconv.Itoa(int(n.pid)) + "/fd/" + strconv.Itoa(int(int32(n.args[0])))
	size, err := unix.Getxattr(socket, "system.sockprotoname", buffer)
	return err == nil && strings.HasPrefix(string(buffer[:size]), "TCP")
}
