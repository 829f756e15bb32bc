package sys

import (
	"syscall"
	"time"
)

// OpenFDs is the folder that lists this process's descriptors.
const OpenFDs = "/dev/fd"

// Read reads from a non-blocking descriptor.
func Read(fd int, b []byte) (int, error) {
	n, err := syscall.Read(fd, b)
	return max(n, 0), err
}

// Write writes to a non-blocking descriptor or a file.
func Write(fd int, b []byte) (int, error) {
	n, err := syscall.Write(fd, b)
	return max(n, 0), err
}

// BecomeKeeper does nothing: macOS has no subreapers.
func BecomeKeeper() error { return nil }

// AgentAttr gives the agent a session of its own.
func AgentAttr(tty bool) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Setctty: tty}
}

// Poller is a kqueue.
type Poller struct {
	fd     int
	raw    [16]syscall.Kevent_t
	events []Event
}

// NewPoller returns an empty poller.
func NewPoller() (*Poller, error) {
	fd, err := syscall.Kqueue()
	return &Poller{fd: fd}, err
}

// Change replaces the interest in fd.
func (p *Poller) Change(fd int, from, to Interest) error {
	var changes []syscall.Kevent_t
	for interest, filter := range map[Interest]int{Readable: syscall.EVFILT_READ, Writable: syscall.EVFILT_WRITE} {
		if (from^to)&interest == 0 {
			continue
		}
		flags := syscall.EV_DELETE
		if to&interest != 0 {
			flags = syscall.EV_ADD
		}
		var change syscall.Kevent_t
		syscall.SetKevent(&change, fd, filter, flags)
		changes = append(changes, change)
	}
	_, err := syscall.Kevent(p.fd, changes, nil, nil)
	return err
}

// Wait returns what is ready, waiting until the deadline unless that is zero.
func (p *Poller) Wait(deadline time.Time) []Event {
	var timeout *syscall.Timespec
	if !deadline.IsZero() {
		timeout = new(syscall.NsecToTimespec(int64(max(time.Until(deadline), 0))))
	}
	n, _ := syscall.Kevent(p.fd, nil, p.raw[:], timeout)
	p.events = p.events[:0]
	for _, raw := range p.raw[:max(n, 0)] {
		event := Event{FD: int(raw.Ident), Ready: Readable}
		if raw.Filter == syscall.EVFILT_WRITE {
			event.Ready = Writable
		}
		p.events = append(p.events, event)
	}
	return p.events
}
