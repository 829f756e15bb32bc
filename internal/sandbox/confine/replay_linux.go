package confine

import (
	"bytes"
	"cmp"
	"os"
	"path"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// standIn is a thread with no capabilities and a umask of its own.
type standIn struct {
	once sync.Once
	jobs chan func(broken error)
}

func (s *standIn) do(job func() error) error {
	s.once.Do(func() {
		s.jobs = make(chan func(error))
		go func() {
			runtime.LockOSThread()
			broken := cmp.Or(unix.Unshare(unix.CLONE_FS), dropCapabilities())
			for job := range s.jobs {
				job(broken)
			}
		}()
	})
	done := make(chan error)
	s.jobs <- func(broken error) {
		if broken != nil {
			done <- broken
			return
		}
		done <- job()
	}
	return <-done
}

// replay makes a call for a process whose working folder or descriptor was opened
// before a grant, and so still lies on the read-only mount beneath it.
func (w *watcher) replay(c *call, file string) {
	mask := umaskOf(c.pid)
	from := c.from
	if c.op == opLink || c.op == opRename {
		from = resolve(c.pid, c.from, c.op == opLink && c.flags&unix.AT_SYMLINK_FOLLOW != 0).real
	}
	opened := -1
	err := w.stand.do(func() (err error) {
		unix.Umask(mask)
		if c.op == opOpen {
			opened, err = openFor(c, file)
			return err
		}
		return redo(c, file, from)
	})
	if opened >= 0 {
		defer unix.Close(opened)
		err = w.handOver(c, opened)
		if err == nil {
			return
		}
	}
	w.finish(c.id, err)
}

func umaskOf(pid int) int {
	status, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/status")
	_, rest, _ := strings.Cut(string(status), "\nUmask:\t")
	text, _, _ := strings.Cut(rest, "\n")
	mask, err := strconv.ParseInt(text, 8, 0)
	if err != nil {
		return 0o077
	}
	return int(mask)
}

// openPlainly follows no symlink and stays out of /proc, where init's own descriptors are.
func openPlainly(file string, flags int, mode uint64) (int, error) {
	if !path.IsAbs(file) || Within(file, "/proc") {
		return -1, unix.ENOENT
	}
	how := unix.OpenHow{Flags: uint64(flags | unix.O_CLOEXEC), Mode: mode, Resolve: unix.RESOLVE_NO_SYMLINKS}
	return unix.Openat2(unix.AT_FDCWD, file, &how)
}

func openFor(c *call, file string) (int, error) {
	var mode uint64
	if c.creates() {
		mode = c.values[0] & 0o7777
	}
	// If the file has become a named pipe, opening it must not block the thread.
	fd, err := openPlainly(file, c.flags|unix.O_NONBLOCK, mode)
	if err == nil {
		_ = unix.SetNonblock(fd, c.flags&unix.O_NONBLOCK != 0) // it makes no difference to a file
	}
	return fd, err
}

// handOver ends an open with a copy of the descriptor.
func (w *watcher) handOver(c *call, fd int) error {
	// This is the kernel's struct seccomp_notif_addfd.
	request := struct {
		id                     uint64
		flags, from, _, toFlag uint32
	}{id: c.id, flags: unix.SECCOMP_ADDFD_FLAG_SEND, from: uint32(fd), toFlag: uint32(c.flags & unix.O_CLOEXEC)}
	// A signal during this wait would leave the call answered, but with no descriptor.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var all, before unix.Sigset_t
	for i := range all.Val {
		all.Val[i] = ^all.Val[i]
	}
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &all, &before)
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(w.listener), unix.SECCOMP_IOCTL_NOTIF_ADDFD, uintptr(unsafe.Pointer(&request)))
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil)
	return errorOf(errno)
}

func redo(c *call, file, from string) error {
	dir, err := openPlainly(path.Dir(file), unix.O_PATH, 0)
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	name, value := path.Base(file), c.values[0]
	switch c.op {
	case opMkdir:
		return unix.Mkdirat(dir, name, uint32(value))
	case opMknod:
		return unix.Mknodat(dir, name, uint32(value), int(c.values[1]))
	case opSymlink:
		return unix.Symlinkat(from, dir, name)
	case opRemove:
		return unix.Unlinkat(dir, name, c.flags)
	case opOwner:
		return unix.Fchownat(dir, name, int(int32(value)), int(int32(c.values[1])), unix.AT_SYMLINK_NOFOLLOW)
	case opTimes:
		return unix.UtimesNanoAt(dir, name, timesOf(c), unix.AT_SYMLINK_NOFOLLOW)
	case opMode, opTruncate:
		return change(c, file)
	}
	fromDir, err := openPlainly(path.Dir(from), unix.O_PATH, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fromDir)
	if c.op == opLink {
		return unix.Linkat(fromDir, path.Base(from), dir, name, 0)
	}
	return unix.Renameat2(fromDir, path.Base(from), dir, name, uint(c.flags))
}

// timesOf returns nil, which means now, if the call gives none.
func timesOf(c *call) []unix.Timespec {
	times := make([]unix.Timespec, 2)
	raw := unsafe.Slice((*byte)(unsafe.Pointer(&times[0])), 2*unsafe.Sizeof(times[0]))
	if len(peek(c.pid, c.values[0], raw)) < len(raw) {
		return nil
	}
	return times
}

// change makes the calls that would follow a symlink, if they were given a name.
func change(c *call, file string) error {
	fd, err := openPlainly(file, unix.O_PATH, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if c.op == opMode {
		return unix.Chmod(fdPath(fd), uint32(c.values[0]))
	}
	return unix.Truncate(fdPath(fd), int64(c.values[0]))
}

// isCopy reports whether two small files have the same content.
func isCopy(file, original string) bool {
	read := func(file string) []byte {
		fd, err := openPlainly(file, unix.O_RDONLY|unix.O_NONBLOCK, 0)
		if err != nil {
			return nil
		}
		return readSmall(fd)
	}
	content := read(file)
	return file != original && len(content) > 0 && bytes.Equal(content, read(original))
}
