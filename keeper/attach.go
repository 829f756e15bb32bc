package keeper

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"github.com/supermux-go/supermux/keeper/internal/wire"
)

const (
	answerPatience = 60 * time.Second
	exitPatience   = 30 * time.Second
	maxSocketPath  = 103
)

// Attach connects to the keeper in dir, in place of any other hub, and returns a
// link that reads the entries with Seq > after. The error is [ErrDead] if no
// keeper lives there, and [ErrNewer] if a newer version made it.
func Attach(ctx context.Context, dir string, after uint64) (*Link, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := checkVersions(dir); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, answerPatience)
	defer cancel()
	// A keeper that holds the folder but does not answer is starting or dying.
	var link *Link
	if !poll(ctx, func() bool {
		link, err = connect(ctx, dir, after)
		if _, refused := errors.AsType[refusedError](err); err == nil || refused || errors.Is(err, ErrNewer) {
			return true
		}
		if folderFree(dir) {
			err = fmt.Errorf("%w in %s", ErrDead, dir)
		}
		return errors.Is(err, ErrDead)
	}) {
		return nil, fmt.Errorf("the keeper in %s lives but does not answer: %w: %w", dir, ctx.Err(), err)
	}
	return link, err
}

func connect(ctx context.Context, dir string, after uint64) (*Link, error) {
	short, done, err := shortPath(dir)
	if err != nil {
		return nil, err
	}
	defer done()
	conn, err := new(net.Dialer).DialContext(ctx, "unix", filepath.Join(short, wire.ControlSocket))
	if err != nil {
		return nil, err
	}
	return handshake(ctx, conn.(*net.UnixConn), dir, wire.Header{Kind: wire.Attach, Seq: after}, nil)
}

// shortPath returns a name for dir that leaves room in a socket address.
func shortPath(dir string) (short string, done func(), err error) {
	if len(dir)+1+len(wire.ControlSocket) <= maxSocketPath {
		return dir, func() {}, nil
	}
	if runtime.GOOS == "linux" {
		folder, err := os.Open(dir)
		if err != nil {
			return "", nil, err
		}
		return "/proc/self/fd/" + strconv.Itoa(int(folder.Fd())), func() { _ = folder.Close() }, nil
	}
	parent, err := os.MkdirTemp("/tmp", "supermux")
	if err != nil {
		return "", nil, err
	}
	short, done = filepath.Join(parent, "d"), func() { _ = os.RemoveAll(parent) }
	if err := os.Symlink(dir, short); err != nil {
		done()
		return "", nil, err
	}
	return short, done, nil
}

// folderFree says whether it is certain that no keeper holds dir.
func folderFree(dir string) bool {
	folder, err := os.Open(dir)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	defer folder.Close()
	return syscall.Flock(int(folder.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) == nil
}

// poll calls done at growing intervals. It is false if the context ends first.
func poll(ctx context.Context, done func() bool) bool {
	for pause := 200 * time.Microsecond; !done(); pause = min(2*pause, 50*time.Millisecond) {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(pause):
		}
	}
	return true
}

// refusedError is a keeper's own account of why it did not launch or attach.
type refusedError struct {
	text  string
	errno syscall.Errno
}

func (e refusedError) Error() string { return e.text }

func (e refusedError) Unwrap() error {
	if e.errno == 0 {
		return nil
	}
	return e.errno
}

// handshake sends a Launch or an Attach. It closes conn on failure.
func handshake(ctx context.Context, conn *net.UnixConn, dir string, request wire.Header, body []byte) (*Link, error) {
	ctx, cancel := context.WithTimeout(ctx, answerPatience)
	defer cancel()
	disarm := context.AfterFunc(ctx, func() { _ = conn.Close() })
	greeting, err := greet(conn, wire.Append(nil, request, body))
	if !disarm() {
		err = fmt.Errorf("waiting for the keeper: %w", ctx.Err())
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return newLink(conn, dir, request.Seq, greeting), nil
}

func greet(conn io.ReadWriter, request []byte) (wire.Greeting, error) {
	preamble := make([]byte, wire.PreambleSize)
	_, err := io.ReadFull(conn, preamble)
	version, ok := wire.ParsePreamble(preamble, wire.ProtocolMagic)
	if err != nil || !ok {
		return wire.Greeting{}, errors.New("the keeper sent no greeting: it has died, or its program is not a supermux keeper")
	}
	if version > wire.Version {
		return wire.Greeting{}, fmt.Errorf("the keeper speaks protocol %d, and this hub %d: %w", version, wire.Version, ErrNewer)
	}
	_, _ = conn.Write(request) // a keeper that has hung up has left its reason
	reply, err := readRecord(conn, 16<<20)
	switch {
	case err != nil:
		return wire.Greeting{}, fmt.Errorf("reading the keeper's reply: %w", err)
	case reply.Kind == wire.Refused:
		return wire.Greeting{}, refusedError{string(reply.Body), syscall.Errno(reply.Seq)}
	case reply.Kind != wire.Welcome:
		return wire.Greeting{}, fmt.Errorf("reading the keeper's reply: %w", wire.ErrCorrupt)
	}
	fields := wire.Fields{Rest: reply.Body}
	greeting := fields.Greeting()
	return greeting, fields.Err
}
