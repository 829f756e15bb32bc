package bus

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// maxInline keeps a stored message within a default NATS payload.
	maxInline = 1 << 20
	// reopenAfter is how many failures in a row mean that the store is stuck.
	reopenAfter = 5
	// lookEvery is how often a hub checks on its cluster: its streams, and the other hubs.
	lookEvery = 2 * time.Second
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
	// Server is the hub's own, whether or not it holds the streams.
	Server *Server
	// Stored is a sequence that the events' stream is known to have reached.
	Stored uint64
}

// Writer is the one writer of a hub's streams. It stores every record exactly
// once and in order, and keeps trying for as long as it takes.
type Writer struct {
	conn          *Conn
	hub           string
	log           *slog.Logger
	server        *Server
	health        *health
	events, audit *chain
	batches       chan *batch
	life          context.Context
	stop          context.CancelFunc
	workers       sync.WaitGroup
	removing      sync.Mutex
	recent        recentBytes
}

type batch struct {
	events, audit []*nats.Msg
	done          func(streamSeq uint64)
}

// NewWriter creates the hub's streams if they are missing, and starts writing to them.
func NewWriter(ctx context.Context, c *Conn, o WriterOptions) (*Writer, error) {
	w := &Writer{conn: c, hub: o.Hub, log: o.Log, server: o.Server, batches: make(chan *batch, 4096)}
	w.health = &health{efforts: map[*effort]bool{}}
	newChain := func(s Stream, keep Retention) *chain {
		return &chain{conn: c, server: o.Server, config: streamConfig(s.name(o.Hub), keep, o.Replicas, s.subject(o.Hub, "", ""))}
	}
	w.events, w.audit = newChain(Events, o.Events), newChain(Audit, o.Audit)
	w.events.last = o.Stored
	o.Server.losses.logTo(o.Log)
	if c.side == onCluster {
		if err := c.checkMayPublish(o.Hub); err != nil {
			return nil, err
		}
	}
	if err := w.openStreams(ctx); err != nil {
		return nil, c.explainStart(ctx, o, err)
	}
	w.life, w.stop = context.WithCancel(context.Background())
	w.workers.Go(w.run)
	if c.side == onCluster {
		w.workers.Go(w.surveyCluster)
	}
	return w, nil
}

func (w *Writer) openStreams(ctx context.Context) error {
	err := w.openChains(ctx)
	if lacksRoom(err) {
		// The room may be what the other chain has only now given up, or what large bodies do not use.
		if err = w.conn.trimObjects(ctx, w.hub); err == nil {
			err = w.openChains(ctx)
		}
	}
	if err != nil {
		return err
	}
	return w.conn.updateObjects(ctx, w.hub, w.events.config)
}

func (w *Writer) openChains(ctx context.Context) error {
	var auditErr error
	var audit sync.WaitGroup
	audit.Go(func() { auditErr = w.audit.open(ctx) })
	err := w.events.open(ctx)
	audit.Wait()
	return cmp.Or(err, auditErr)
}

func (w *Writer) surveyCluster() {
	for tick := time.Tick(lookEvery); ; {
		select {
		case <-tick:
			w.conn.survey(w.life, w.hub)
		case <-w.life.Done():
			return
		}
	}
}

// Store takes records, and calls done with the stream sequence of their last
// event once all are stored. To keep its order, a caller waits for that before
// it stores more. Done must not block.
func (w *Writer) Store(records []Record, done func(streamSeq uint64)) {
	limit := min(maxInline, int(w.conn.maxPayload.Load()))
	size, largest := 0, 0
	for _, r := range records {
		size, largest = size+len(r.Data), max(largest, len(r.Data))
	}
	w.recent.add(time.Now(), size)
	if largest > limit-headroom {
		// A large body takes a while, for which no other session should wait.
		w.workers.Go(func() { w.enqueue(records, limit, done) })
	} else {
		w.enqueue(records, limit, done)
	}
}

func (w *Writer) enqueue(records []Record, limit int, done func(uint64)) {
	b := &batch{done: done}
	for _, r := range records {
		msg := &nats.Msg{Subject: r.Stream.subject(w.hub, r.Session, r.Leaf), Data: r.Data, Header: nats.Header{headerMark: {r.Mark.header()}}}
		if r.Key != "" {
			msg.Header.Set(headerKey, keyDigest(r.Key))
		}
		if len(r.Data) > limit-headroom {
			// The launch keeps an audit entry's body apart from that of a later session with the same id.
			name := fmt.Sprintf("%s%d.%d", bodyPrefix(r.Session, r.Stream), r.Mark.Seq, r.Mark.Position.Launch)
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
	var look <-chan time.Time
	if w.conn.side == onCluster {
		look = time.Tick(lookEvery)
	}
	for {
		var group []*batch
		select {
		case b := <-w.batches:
			group = append(group, b)
		case <-w.server.damaged:
			w.removing.Lock()
			w.server.mendNow()
			w.removing.Unlock()
		case <-look:
			// An idle hub must also notice a cluster that is frozen, or has come back empty.
			w.events.unsure, w.audit.unsure = true, true
		case <-w.life.Done():
			return
		}
		for len(w.batches) > 0 {
			group = append(group, <-w.batches)
		}
		for _, b := range group {
			w.events.waiting = append(w.events.waiting, b.events...)
			w.audit.waiting = append(w.audit.waiting, b.audit...)
		}
		count := uint64(len(w.events.waiting))
		if !w.persist(w.flush) {
			return
		}
		// Counted from the end, as a store that lost messages meanwhile has moved the start.
		end := w.events.last - count
		for _, b := range group {
			end += uint64(len(b.events))
			b.done(end)
		}
	}
}

// flush takes the audit first: whoever has seen a decision's event can count on its entry.
func (w *Writer) flush() error {
	if err := w.audit.flush(w.life); err != nil {
		return err
	}
	return w.events.flush(w.life)
}

// persist tries until it succeeds, or the writer is closed.
func (w *Writer) persist(try func() error) bool {
	effort := w.health.begin()
	defer w.health.end(effort)
	var unwritable error
	for failures := 0; ; failures++ {
		err := try()
		if err == nil || w.life.Err() != nil {
			return err == nil
		}
		if refusal := w.conn.refusal.Swap(nil); refusal != nil {
			err = *refusal
		}
		if failures == 1 {
			w.log.Warn("events cannot be stored; they wait in the journals", "error", err)
		}
		if unwritable != nil || failures%reopenAfter == reopenAfter-1 {
			unwritable = w.server.reopen()
			err = cmp.Or(unwritable, err)
		}
		w.health.fail(effort, err)
		select {
		case <-time.After(min(time.Duration(failures)*retryPause, time.Second)):
		case <-w.life.Done():
		}
	}
}

// AwaitReaders gives live subscribers a moment to take the last events.
func (w *Writer) AwaitReaders(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, lastWords)
	defer cancel()
	for w.Failure() == nil && w.aReaderIsBehind(ctx) && w.conn.pause(ctx) == nil {
	}
}

// aReaderIsBehind reports whether a subscriber is asking for events, and has more to get.
func (w *Writer) aReaderIsBehind(ctx context.Context) (behind bool) {
	stream, err := w.conn.js.Stream(ctx, Events.name(w.hub))
	if err != nil {
		return false
	}
	for info := range stream.ListConsumers(ctx).Info() {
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
