package confine

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/netip"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// The descriptors that init is given, after the program's three.
const (
	linkFD = 3 + iota
	configFD
)

// maxMessage is room for a grant with all that is guarded below it.
const maxMessage = 128 << 10

type verb string

const (
	verbReply verb = "reply"
	// From init.
	verbWrite   verb = "write"
	verbMissed  verb = "missed"
	verbConnect verb = "connect"
	verbExited  verb = "exited"
	// To init.
	verbBuild  verb = "build"
	verbRun    verb = "run"
	verbSignal verb = "signal"
	verbGrant  verb = "grant"
	verbListen verb = "listen"
	verbDial   verb = "dial"
)

// message is a call or its reply. Both ends are one executable, so its form can change freely.
type message struct {
	Verb    verb
	ID      uint64
	Write   Write          `json:",omitzero"`
	Address netip.AddrPort `json:",omitzero"`
	Mounts  []Mount        `json:",omitempty"`
	// Number is a signal or a wait status.
	Number int    `json:",omitempty"`
	Error  string `json:",omitempty"`
	// file travels beside the message, and is closed by sending it.
	file *os.File
}

var errGone = errors.New("the sandbox has ended")

// link is one end of the socket between init and the process outside. Either end can call the other.
type link struct {
	socket *os.File
	raw    syscall.RawConn
	closed chan struct{}

	mu      sync.Mutex
	lastID  uint64
	waiting map[uint64]chan message
}

func newLink(fd int) *link {
	_ = unix.SetNonblock(fd, true) // so that waiting costs no thread
	l := &link{socket: os.NewFile(uintptr(fd), "sandbox"), closed: make(chan struct{}), waiting: map[uint64]chan message{}}
	l.raw, _ = l.socket.SyscallConn() // fails only for a nil file
	return l
}

// call waits for the reply, and returns the file that came with it, if any.
func (l *link) call(m message) (*os.File, error) {
	replied := make(chan message, 1)
	l.mu.Lock()
	l.lastID++
	m.ID, l.waiting[l.lastID] = l.lastID, replied
	l.mu.Unlock()
	if err := l.send(m); err != nil {
		return nil, err
	}
	var reply message
	select {
	case reply = <-replied:
	case <-l.closed:
		if len(replied) == 0 {
			return nil, errGone
		}
		reply = <-replied
	}
	if reply.Error != "" {
		return nil, errors.New(reply.Error)
	}
	return reply.file, nil
}

// serve answers each call on a goroutine of its own until the other end has gone.
// It then calls ended, and waits for them.
func (l *link) serve(answer func(message) (*os.File, error), ended func()) {
	var answers sync.WaitGroup
	for {
		m, err := l.receive()
		if err != nil {
			break
		}
		if m.Verb == verbReply {
			l.deliver(m)
			continue
		}
		answers.Go(func() {
			file, err := answer(m)
			reply := message{Verb: verbReply, ID: m.ID, file: file}
			if err != nil {
				reply.Error = err.Error()
			}
			_ = l.send(reply) // it fails only if nobody is left to tell
		})
	}
	close(l.closed)
	ended()
	answers.Wait()
	_ = l.socket.Close()
}

func (l *link) deliver(reply message) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if replied := l.waiting[reply.ID]; replied != nil {
		replied <- reply
		delete(l.waiting, reply.ID)
	}
}

func (l *link) send(m message) error {
	data, err := json.Marshal(m)
	if err != nil || len(data) > maxMessage {
		return cmp.Or(err, error(unix.EMSGSIZE))
	}
	var rights []byte
	if m.file != nil {
		defer m.file.Close()
		rights = unix.UnixRights(int(m.file.Fd()))
	}
	closed := l.raw.Write(func(fd uintptr) bool {
		err = unix.Sendmsg(int(fd), data, rights, nil, unix.MSG_NOSIGNAL)
		return !errors.Is(err, unix.EAGAIN)
	})
	return cmp.Or(closed, err)
}

func (l *link) receive() (m message, err error) {
	var size int
	rights := make([]byte, unix.CmsgSpace(4))
	closed := l.raw.Read(func(fd uintptr) bool {
		size, _, err = unix.Recvfrom(int(fd), nil, unix.MSG_PEEK|unix.MSG_TRUNC)
		return !errors.Is(err, unix.EAGAIN)
	})
	if closed != nil || err != nil || size == 0 {
		return m, errGone
	}
	data := make([]byte, size)
	closed = l.raw.Control(func(fd uintptr) {
		_, size, _, _, err = unix.Recvmsg(int(fd), data, rights, unix.MSG_CMSG_CLOEXEC)
	})
	if closed != nil || err != nil {
		return m, errGone
	}
	if controls, _ := unix.ParseSocketControlMessage(rights[:size]); len(controls) == 1 {
		if fds, _ := unix.ParseUnixRights(&controls[0]); len(fds) == 1 {
			m.file = os.NewFile(uintptr(fds[0]), "socket")
		}
	}
	err = json.Unmarshal(data, &m)
	return m, err
}
