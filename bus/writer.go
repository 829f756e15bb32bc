package bus

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// maxInline keeps a stored message within a default NATS payload.
	maxInline = 1 << 20
	// reopenAfter is how many failures in a row mean that the store is stuck.
	reopenAfter = 5
)

// Record is a message to store.
type Record struct {
	Stream  Stream
	Session string
	Leaf    string
	Mark    Mark
	Data    []byte
	// Key, if set, is that of the operation that it records.
	Key string
	// Short, if set, gives what to keep inline if Data must go to the object store.
	Short func() []byte
}

// WriterOptions configures a hub's streams.
type WriterOptions struct {
	Hub           string
	Events, Audit Retention
	Replicas      int
	Log           *slog.Logger
	// Reopen is called now and then while nothing can be stored.
	Reopen func()
}

// Writer is the one writer of a hub's streams. It stores every record exactly
// once and in order, and keeps trying for as long as it takes.
type Writer struct {
	conn          *Conn
	hub           string
	log           *slog.Logger
	reopen        func()
	events, audit *chain
	batches       chan *batch
	life          context.Context
	stop          context.CancelFunc
	workers       sync.WaitGroup
	removing      sync.Mutex
}

type batch struct {
	events, audit []*nats.Msg
	done          func(streamSeq uint64)
}

// NewWriter creates the hub's streams if they are missing, and starts writing to them.
func NewWriter(ctx context.Context, c *Conn, o WriterOptions) (*Writer, error) {
	w := &Writer{conn: c, hub: o.Hub, log: o.Log, reopen: o.Reopen, batches: make(chan *batch, 4096)}
	var auditErr error
	var both sync.WaitGroup
	both.Go(func() { w.audit, auditErr = c.newChain(ctx, Audit, o, o.Audit) })
	var err error
	w.events, err = c.newChain(ctx, Events, o, o.Events)
	both.Wait()
	err = errors.Join(err, auditErr)
	if err != nil {
		return nil, fmt.Errorf("opening the hub's streams (a cluster needs JetStream, and as many nodes as bus.replicas): %w", err)
	}
	w.life, w.stop = context.WithCancel(context.Background())
	w.workers.Go(w.run)
	return w, nil
}

// Store takes records, and calls done with the stream sequence of their last
// event once all are stored. To keep its order, a caller waits for that before
// it stores more. Done must not block.
func (w *Writer) Store(records []Record, done func(streamSeq uint64)) {
	limit := min(maxInline, int(w.conn.nats.MaxPayload()))
	for _, r := range records {
		if len(r.Data) > limit-headroom {
			// A large body takes a while, for which no other session should wait.
			w.workers.Go(func() { w.enqueue(records, limit, done) })
			return
		}
	}
	w.enqueue(records, limit, done)
}

func (w *Writer) enqueue(records []Record, limit int, done func(uint64)) {
	b := &batch{done: done}
	for _, r := range records {
		msg := &nats.Msg{Subject: r.Stream.subject(w.hub, r.Session, r.Leaf), Data: r.Data, Header: nats.Header{headerMark: {r.Mark.header()}}}
		if r.Key != "" {
			msg.Header.Set(headerKey, keyDigest(r.Key))
		}
		if len(r.Data) > limit-headroom {
			name := fmt.Sprintf("%s/%s.%d", r.Session, r.Stream, r.Mark.Seq)
			if !w.persist(func() error { return w.conn.spill(w.life, w.hub, name, msg, limit) }) {
				return
			}
			if r.Short != nil {
				msg.Data = r.Short()
			}
			if len(msg.Data) > limit-headroom {
				msg.Data = nil
			}
		}
		if r.Stream == Audit {
			b.audit = append(b.audit, msg)
		} else {
			b.events = append(b.events, msg)
		}
	}
	select {
	case w.batches <- b:
	case <-w.life.Done():
	}
}

// run stores batches until the writer is closed. Those that wait together are sent together.
func (w *Writer) run() {
	for {
		var group []*batch
		select {
		case b := <-w.batches:
			group = append(group, b)
		case <-w.life.Done():
			return
		}
		for len(w.batches) > 0 {
			group = append(group, <-w.batches)
		}
		ends := make([]uint64, len(group))
		for i, b := range group {
			w.events.waiting = append(w.events.waiting, b.events...)
			w.audit.waiting = append(w.audit.waiting, b.audit...)
			if len(b.events) > 0 {
				ends[i] = w.events.last + uint64(len(w.events.waiting))
			}
		}
		// Audit first: whoever has seen a decision's event can count on its entry.
		if !w.persist(func() error { return w.audit.flush(w.life) }) || !w.persist(func() error { return w.events.flush(w.life) }) {
			return
		}
		for i, b := range group {
			b.done(ends[i])
		}
	}
}

// persist tries until it succeeds, or the writer is closed.
func (w *Writer) persist(try func() error) bool {
	for failures := 0; ; failures++ {
		err := try()
		if err == nil || w.life.Err() != nil {
			return err == nil
		}
		if failures == 1 {
			w.log.Warn("events cannot be stored; they wait in the journals", "error", err)
		}
		if failures%reopenAfter == reopenAfter-1 {
			w.reopen()
		}
		select {
		case <-time.After(min(time.Duration(failures)*retryPause, time.Second)):
		case <-w.life.Done():
		}
	}
}

// Forget removes a session's events. Its audit entries stay.
func (w *Writer) Forget(ctx context.Context, session string) error {
	w.removing.Lock()
	defer w.removing.Unlock()
	stream, err := w.conn.js.Stream(ctx, Events.name(w.hub))
	if err != nil {
		return err
	}
	from := oldestCursor(stream.CachedInfo()) + 1
	first := stream.CachedInfo().State.FirstSeq
	if err := stream.Purge(ctx, jetstream.WithPurgeSubject(Events.subject(w.hub, session, ""))); err != nil {
		return err
	}
	info, err := stream.Info(ctx)
	if err == nil && info.State.FirstSeq != first {
		config := info.Config
		config.Metadata = map[string]string{}
		maps.Copy(config.Metadata, info.Config.Metadata)
		config.Metadata[metaRemoved] = fmt.Sprintf("%d-%d", from, info.State.FirstSeq)
		_, err = w.conn.js.UpdateStream(ctx, config)
	}
	return errors.Join(err, w.conn.deleteObjects(ctx, w.hub, session+"/"))
}

// AwaitReaders gives live subscribers a moment to take the last events.
func (w *Writer) AwaitReaders(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, lastWords)
	defer cancel()
	for w.aReaderIsBehind(ctx) && w.conn.pause(ctx) == nil {
	}
}

// aReaderIsBehind reports whether a subscriber is asking for events, and has more to get.
func (w *Writer) aReaderIsBehind(ctx context.Context) (behind bool) {
	for info := range w.events.stream.ListConsumers(ctx).Info() {
		if info.NumPending > 0 && info.NumWaiting > 0 {
			behind = true // the loop goes on, because the listing must be read to its end
		}
	}
	return behind
}

// Close abandons what is not yet stored, which the journals still hold.
func (w *Writer) Close() {
	w.stop()
	w.workers.Wait()
}
