package sys

import (
	"os"
	"syscall"
	"time"
	"unsafe"
)

// OpenFDs is the folder that lists this process's descriptors.
const OpenFDs = "/proc/self/fd"

// Read and Write bypass the scheduler, whose bookkeeping for a system call
// wakes its monitor thread and so doubles the wake-ups for each line.

// Read reads from a non-blocking descriptor.
func Read(fd int, b []byte) (int, error) { return transfer(syscall.SYS_READ, fd, b) }

// Write writes to a non-blocking descriptor or a file.
func Write(fd int, b []byte) (int, error) { return transfer(syscall.SYS_WRITE, fd, b) }

func transfer(call uintptr, fd int, b []byte) (int, error) {
	n, _, errno := syscall.RawSyscall(call, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(b))), uintptr(len(b)))
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

// BecomeKeeper makes this process adopt its orphaned descendants, and names it for ps.
func BecomeKeeper() error {
	const setChildSubreaper = 36
	name := []byte("supermux-keeper\x00")
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_NAME, uintptr(unsafe.Pointer(&name[0])), 0)
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, setChildSubreaper, 1, 0); errno != 0 {
		return errno
	}
	return nil
}

// AgentAttr gives the agent a session of its own, and kills it if the thread
// that starts it ends: without a keeper, nothing gates it.
func AgentAttr(tty bool) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Setctty: tty, Pdeathsig: syscall.SIGKILL}
}

// Poller is an epoll set that is itself watched by the runtime, so waiting on it
// is not a blocking system call and keeps no other thread awake. Its deadline is
// a timer in the set, since one of the runtime's is armed anew for each wait.
type Poller struct {
	fd       int
	timer    uintptr
	file     *os.File
	conn     syscall.RawConn
	deadline time.Time
	collect  func(uintptr) bool
	raw      [16]syscall.EpollEvent
	events   []Event
}

// NewPoller returns an empty poller.
func NewPoller() (*Poller, error) {
	fd, err := syscall.EpollCreate1(syscall.EPOLL_CLOEXEC)
	if err != nil {
		return nil, err
	}
	if err := syscall.SetNonblock(fd, true); err != nil {
		return nil, err
	}
	p := &Poller{fd: fd, file: os.NewFile(uintptr(fd), "epoll")}
	p.collect = p.poll
	const monotonic = 1
	var errno syscall.Errno
	if p.timer, _, errno = syscall.RawSyscall(syscall.SYS_TIMERFD_CREATE, monotonic, syscall.O_CLOEXEC, 0); errno != 0 {
		return nil, errno
	}
	if p.conn, err = p.file.SyscallConn(); err != nil {
		return nil, err
	}
	return p, p.Change(int(p.timer), 0, Readable)
}

// Change replaces the interest in fd.
func (p *Poller) Change(fd int, from, to Interest) error {
	op, event := syscall.EPOLL_CTL_MOD, syscall.EpollEvent{Fd: int32(fd)}
	if from == 0 {
		op = syscall.EPOLL_CTL_ADD
	} else if to == 0 {
		op = syscall.EPOLL_CTL_DEL
	}
	if to&Readable != 0 {
		event.Events |= syscall.EPOLLIN
	}
	if to&Writable != 0 {
		event.Events |= syscall.EPOLLOUT
	}
	return syscall.EpollCtl(p.fd, op, fd, &event)
}

// Wait returns what is ready, waiting until the deadline unless that is zero.
func (p *Poller) Wait(deadline time.Time) []Event {
	if !deadline.Equal(p.deadline) {
		p.deadline = deadline
		var setting struct{ interval, value syscall.Timespec }
		if !deadline.IsZero() {
			setting.value = syscall.NsecToTimespec(max(1, int64(time.Until(deadline))))
		}
		_, _, _ = syscall.RawSyscall6(syscall.SYS_TIMERFD_SETTIME, p.timer, 0, uintptr(unsafe.Pointer(&setting)), 0, 0, 0)
	}
	_ = p.conn.Read(p.collect) // the file is never closed
	return p.events
}

func (p *Poller) poll(uintptr) bool {
	p.events = p.events[:0]
	n, _, errno := syscall.RawSyscall6(syscall.SYS_EPOLL_PWAIT, uintptr(p.fd), uintptr(unsafe.Pointer(&p.raw[0])), uintptr(len(p.raw)), 0, 0, 0)
	if errno != 0 {
		return true
	}
	for _, raw := range p.raw[:n] {
		if uintptr(raw.Fd) == p.timer {
			continue
		}
		event := Event{FD: int(raw.Fd)}
		if raw.Events&^syscall.EPOLLOUT != 0 {
			event.Ready |= Readable
		}
		if raw.Events&^syscall.EPOLLIN != 0 {
			event.Ready |= Writable
		}
		p.events = append(p.events, event)
	}
	return n > 0
}
