package bus

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	socketName = "hub.sock"
	// maxSocketPath is what macOS holds, a little less than Linux.
	maxSocketPath = 103
	// lastWords bounds the wait on a client that is refused or left behind.
	lastWords = time.Second
	// socketLookEvery is how soon a socket that was deleted is made again.
	socketLookEvery = time.Second
)

// socket bridges a unix socket to in-process connections.
type socket struct {
	path     string
	accepted atomic.Uint64
	bridges  sync.WaitGroup

	stop chan struct{}

	mu       sync.Mutex
	listener *net.UnixListener
	peers    map[*net.UnixConn]bool // nil once it has stopped
}

// Listen binds the state folder's socket. Admit is asked about each peer.
func (s *Server) Listen(admit func(*net.UnixConn) bool) error {
	k := &socket{path: filepath.Join(s.options.Dir, socketName), peers: map[*net.UnixConn]bool{}, stop: make(chan struct{})}
	bound, err := k.bind(s, admit)
	if err != nil {
		return fmt.Errorf("binding the hub's socket: %w", err)
	}
	s.socket = k
	folder, _ := os.Stat(s.options.Dir) // without it the socket is not made again
	k.bridges.Go(func() {
		// Without its socket a hub could be neither answered nor stopped. A folder
		// that was removed and made anew, though, may be another hub's.
		for tick := time.Tick(socketLookEvery); ; {
			select {
			case <-k.stop:
				return
			case <-tick:
			}
			if !isAt(k.path, bound) && isAt(s.options.Dir, folder) {
				bound, _ = k.bind(s, admit) // the next look tries again
			}
		}
	})
	return nil
}

func isAt(path string, file os.FileInfo) bool {
	now, err := os.Stat(path)
	return err == nil && os.SameFile(now, file) && now.Mode().Type() == file.Mode().Type()
}

// bind makes the socket's file, in place of any other.
func (k *socket) bind(s *Server, admit func(*net.UnixConn) bool) (os.FileInfo, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.peers == nil {
		return nil, net.ErrClosed
	}
	_ = os.Remove(k.path) // the hub holds the lock, so a socket that is there is a dead hub's
	var listener *net.UnixListener
	err := withSocketPath(s.options.Dir, func(path string) (err error) {
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
		return err
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	if err := os.Chmod(k.path, 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	if k.listener != nil {
		k.listener.Close()
	}
	k.listener = listener
	k.bridges.Go(func() { k.accept(listener, s, admit) })
	return os.Stat(k.path)
}

func (k *socket) accept(listener *net.UnixListener, s *Server, admit func(*net.UnixConn) bool) {
	for {
		peer, err := listener.AcceptUnix()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(retryPause) // out of descriptors, for now
			continue
		}
		k.accepted.Add(1)
		k.bridges.Go(func() {
			defer peer.Close()
			if !admit(peer) {
				refuse(peer)
			} else if k.track(peer, true) {
				bridge(peer, s)
				k.track(peer, false)
			}
		})
	}
}

func (k *socket) track(peer *net.UnixConn, open bool) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if open && k.peers != nil {
		k.peers[peer] = true
		return true
	}
	delete(k.peers, peer)
	return false
}

func (k *socket) stopAccepting() {
	close(k.stop)
	k.mu.Lock()
	defer k.mu.Unlock()
	k.listener.Close()
	_ = os.Remove(k.path)
	for peer := range k.peers {
		_ = peer.SetWriteDeadline(time.Now().Add(lastWords))
	}
	k.peers = nil
}

func bridge(peer net.Conn, s *Server) {
	inner, err := s.InProcessConn()
	if err != nil {
		return
	}
	var inbound sync.WaitGroup
	inbound.Go(func() {
		_, _ = io.Copy(inner, peer)
		inner.Close()
	})
	_, _ = io.Copy(peer, inner)
	peer.Close()
	inner.Close()
	inbound.Wait()
}

// refuse speaks just enough NATS for the client to learn that it was refused,
// rather than take the hub for dead and start another.
func refuse(peer net.Conn) {
	_ = peer.SetDeadline(time.Now().Add(lastWords))
	fmt.Fprint(peer, "INFO {\"proto\":1,\"headers\":true,\"max_payload\":1024}\r\n")
	for lines := bufio.NewScanner(peer); lines.Scan() && !strings.HasPrefix(lines.Text(), "PING"); {
	}
	fmt.Fprint(peer, "-ERR 'Authorization Violation'\r\n")
}

// DialSocket connects to the hub of a state folder.
func DialSocket(dir string) (conn net.Conn, err error) {
	err = withSocketPath(dir, func(path string) error {
		conn, err = net.Dial("unix", path)
		return err
	})
	return conn, err
}

// withSocketPath reaches the socket of a deep folder through a short-lived link.
func withSocketPath(dir string, use func(path string) error) error {
	if path := filepath.Join(dir, socketName); len(path) <= maxSocketPath {
		return use(path)
	}
	short, err := os.MkdirTemp("/tmp", "supermux")
	if err != nil {
		return err
	}
	defer os.RemoveAll(short)
	link := filepath.Join(short, "d")
	if err := os.Symlink(dir, link); err != nil {
		return err
	}
	return use(filepath.Join(link, socketName))
}
