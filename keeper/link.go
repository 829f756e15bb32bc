package keeper

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/supermux-go/supermux/keeper/internal/proc"
	"github.com/supermux-go/supermux/keeper/internal/sys"
	"github.com/supermux-go/supermux/keeper/internal/wire"
)

const (
	maxQueued     = 256 << 20
	flushPatience = 2 * time.Second
)

// Link is a hub's connection to a keeper. Read is for one goroutine at a time,
// and the other methods for any. Messages reach the keeper in the order of the calls.
type Link struct {
	KeeperPID, AgentPID int
	// Head was the last entry at the moment of attaching. It covers every commit
	// taken from earlier hubs.
	Head uint64
	// Env and Memo are the launch's, which the keeper holds only in memory.
	Env, Memo []string

	dir       string
	conn      *net.UnixConn
	raw       syscall.RawConn
	keeper    proc.Process
	reaped    <-chan struct{} // nil if another process started the keeper
	maxCommit int64
	reader    reader

	mu       sync.Mutex // guards the rest
	queue    net.Buffers
	queued   int           // bytes, those being flushed included
	flushed  chan struct{} // not nil while a goroutine writes the queue
	writeErr error
	acks     acks
}

func newLink(conn *net.UnixConn, dir string, after uint64, g wire.Greeting) *Link {
	l := &Link{
		KeeperPID: g.KeeperPID, AgentPID: g.AgentPID, Head: g.Head, Env: g.Env, Memo: g.Memo,
		dir: dir, conn: conn, maxCommit: g.MaxCommit, acks: acks{slack: g.MaxUnacked / 4},
	}
	l.raw, _ = conn.SyscallConn() // fails only for a nil connection
	l.reader = reader{conn: conn, raw: l.raw, last: after}
	l.keeper, _ = proc.Lookup(g.KeeperPID)
	return l
}

// Read waits for entries and returns all that have arrived, up to about 256 KiB
// unless one is larger. The caller owns them. It fails once the keeper has gone,
// another hub has attached or the link is closed; Attach tells which.
func (l *Link) Read() ([]Entry, error) {
	entries, size, err := l.reader.next()
	if err != nil {
		return nil, fmt.Errorf("lost the link to the keeper: %w", err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.acks.read = place{entries[len(entries)-1].Seq, l.acks.read.bytes + int64(size)}
	l.sendAck()
	return entries, nil
}

// Commit has the keeper journal a note and frames as one entry, and then send the
// frames. It never blocks; the commit has happened once Read returns its entry.
// That entry lacks any frame that came too late: after Exit, or for an entry that
// was already answered, expired or cancelled.
func (l *Link) Commit(note []byte, frames ...Frame) error {
	size := len(note) + 10
	for _, frame := range frames {
		if bytes.IndexByte(frame.Line, '\n') >= 0 {
			return fmt.Errorf("%w: a frame for the agent cannot hold a newline", ErrUnfit)
		}
		size += len(frame.Line) + 20
	}
	if int64(size) > l.maxCommit {
		return fmt.Errorf("%w: a message of %d bytes is over the keeper's limit of %d", ErrUnfit, size, l.maxCommit)
	}
	message := wire.Begin(make([]byte, 0, wire.HeaderSize+size), wire.Header{Kind: wire.Commit})
	message = wire.AppendText(message, note)
	for _, frame := range frames {
		message = wire.AppendFrame(message, wire.Frame(frame))
	}
	wire.Seal(message)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.queued > maxQueued {
		return fmt.Errorf("the keeper is not reading: over %d MiB is waiting for it", maxQueued>>20)
	}
	return l.write(message)
}

// Ack says that the entries up to seq are stored, which makes room under
// MaxUnacked. It is cheap: the keeper is only told when that matters.
func (l *Link) Ack(seq uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.acks.latest = max(l.acks.latest, seq)
	l.sendAck()
}

// Trim says that no hub will ask for the entries up to seq again.
func (l *Link) Trim(seq uint64) { _ = l.send(wire.Header{Kind: wire.Trim, Seq: seq}, nil) }

// Signal sends sig to the agent's process.
func (l *Link) Signal(sig syscall.Signal) {
	_ = l.send(wire.Header{Kind: wire.Signal, Seq: uint64(sig)}, nil)
}

// KillCommands kills the agent's descendants that started after since, orphans
// included. It leaves the agent, side programs, and each process whose command
// line contains one of spare.
func (l *Link) KillCommands(since time.Time, spare []string) {
	header := wire.Header{Kind: wire.KillCommands}
	if since.Unix() > 0 {
		header.Time = since.UnixNano()
	}
	_ = l.send(header, wire.AppendList(nil, spare))
}

// Stop ends the agent in steps two seconds apart: end of input, SIGTERM, and
// SIGKILL for the whole tree. It returns at once, and an Exit entry follows.
func (l *Link) Stop() { _ = l.send(wire.Header{Kind: wire.Stop}, nil) }

// Release ends the keeper and removes its folder, and returns when both are
// gone. An agent that still runs is stopped first. The link is closed.
func (l *Link) Release() error {
	defer l.Close()
	patience := exitPatience
	if l.send(wire.Header{Kind: wire.Release}, nil) != nil {
		patience = flushPatience
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if l.reaped != nil {
		select {
		case <-l.reaped:
		case <-ctx.Done():
		}
	}
	if !poll(ctx, func() bool { return !l.keeper.Running() }) {
		return fmt.Errorf("the keeper (pid %d) did not exit; another hub may have attached to it", l.KeeperPID)
	}
	// Only a keeper that died first has left anything.
	if err := endProcesses(l.dir); err != nil {
		return err
	}
	return os.RemoveAll(l.dir)
}

// Close detaches, after a brief wait for queued messages. The keeper and the agent go on.
func (l *Link) Close() error {
	l.mu.Lock()
	flushed := l.flushed
	l.mu.Unlock()
	if flushed != nil {
		_ = l.conn.SetWriteDeadline(time.Now().Add(flushPatience))
		<-flushed
	}
	if err := l.conn.Close(); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

func (l *Link) send(header wire.Header, body []byte) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.write(wire.Append(nil, header, body))
}

// write sends what the socket takes now, and queues the rest. The caller holds mu.
func (l *Link) write(message []byte) error {
	if l.writeErr == nil && l.flushed == nil {
		var n int
		var writeErr error
		err := l.raw.Write(func(fd uintptr) bool {
			n, writeErr = sys.Write(int(fd), message)
			return true
		})
		if err == nil && !sys.Again(writeErr) {
			err = writeErr
		}
		l.writeErr, message = err, message[n:]
	}
	if l.writeErr != nil {
		return fmt.Errorf("lost the link to the keeper: %w", l.writeErr)
	}
	if len(message) == 0 {
		return nil
	}
	l.queue, l.queued = append(l.queue, message), l.queued+len(message)
	if l.flushed == nil {
		l.flushed = make(chan struct{})
		go l.flush()
	}
	return nil
}

func (l *Link) flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.queue) > 0 && l.writeErr == nil {
		batch := l.queue
		l.queue = nil
		l.mu.Unlock()
		n, err := batch.WriteTo(l.conn)
		l.mu.Lock()
		l.queued, l.writeErr = l.queued-int(n), err
	}
	close(l.flushed)
	l.queue, l.queued, l.flushed = nil, 0, nil
}

// place is a point in what a link has read.
type place struct {
	seq   uint64
	bytes int64
}

// acks holds acknowledgements back while the keeper is far from its limit, since
// each one would wake it.
type acks struct {
	latest, sent uint64
	read         place
	covered      int64 // bytes that the keeper knows to be acknowledged, at least
	goal         place // covered moves here once an ack reaches it
	slack        int64
}

// sendAck tells the keeper the latest ack if it may need it. The caller holds mu.
func (l *Link) sendAck() {
	a := &l.acks
	if a.latest <= a.sent || a.read.bytes-a.covered < a.slack {
		return
	}
	a.sent = a.latest
	_ = l.write(wire.Append(nil, wire.Header{Kind: wire.Ack, Seq: a.sent}))
	if a.sent >= a.read.seq {
		a.goal = a.read
	}
	if a.sent >= a.goal.seq {
		a.covered, a.goal = a.goal.bytes, a.read
	}
}
