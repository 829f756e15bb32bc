// Package outbox stores a session's events: it numbers them, holds them until they
// are on the bus, and passes over those that an earlier hub has stored.
package outbox

import (
	"time"

	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/core/internal/loop"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/event"
)

const (
	// maxJoined keeps joined text within one message, even if all of it is escaped.
	maxJoined = 128 << 10
	// A session stops reading its journal while this much waits to be stored.
	maxWaitingBytes   = 2 << 20
	maxWaitingRecords = 1024
	// burstGap is the least time between two batches that hold only decisions.
	// Storing each by itself would take the CPU from the next request.
	burstGap = 40 * time.Millisecond
	// callerGap takes its place while a caller waits for them.
	callerGap = time.Millisecond
	// While the store is crowded, a batch of more than floodBytes waits its turn at floodRate bytes a second.
	floodBytes = 64 << 10
	floodRate  = 2 << 20
)

// Streams is where a hub's events and audit are stored.
type Streams interface {
	// Store calls done, from any goroutine, with the stream sequence of the last event once all are stored.
	Store(records []bus.Record, done func(streamSeq uint64))
	// Last returns the latest message of a session or a leaf. Either may be empty.
	Last(stream bus.Stream, session, leaf string) (bus.Stored, error)
	// Since returns a session's events of those kinds, after a stream sequence.
	Since(session string, after uint64, kinds []event.Kind) []event.Event
	// Crowded reports whether a session that floods should slow down, to bound the hub's memory.
	Crowded() bool
	// Failure says why nothing can be stored at present, or is nil.
	Failure() error
	// Forget removes a session's events.
	Forget(session string) error
}

// Outbox belongs to one session, and is used only in its rounds. One batch is on
// its way at a time, and text that arrives meanwhile is joined into one event.
type Outbox struct {
	session string
	streams Streams
	loop    *loop.Loop

	// seq is the last that was given out, and stored the last event that is safe.
	seq      uint64
	stored   bus.Mark
	storedAt time.Time
	// audited is the last decision in the audit, which is written ahead of events.
	audited bus.Position
	// checked says that those have been compared with the streams.
	checked bool

	waiting []bus.Record
	size    int
	// joining is the last event, while more text may be added to it.
	joining *projection.Produced
	text    []byte
	sending bool
	sentAt  time.Time
	// urgent is set when anything but decisions is waiting.
	urgent bool
}

// New returns the outbox of a session whose record names last as its last event.
// A new session has nothing in the streams to check.
func New(session string, streams Streams, l *loop.Loop, last bus.Mark, isNew bool) *Outbox {
	return &Outbox{session: session, streams: streams, loop: l, stored: last, seq: last.Seq, checked: isNew}
}

// Seq is that of the latest event, stored or not.
func (o *Outbox) Seq() uint64 { return o.seq }

// Stored is the last event that is safe.
func (o *Outbox) Stored() bus.Mark { return o.stored }

// StoredAt is when this hub last stored an event of the session.
func (o *Outbox) StoredAt() time.Time { return o.storedAt }

// Empty reports whether every event is stored.
func (o *Outbox) Empty() bool { return !o.sending && len(o.waiting) == 0 && o.joining == nil }

// Full reports whether the session should stop reading its journal for now.
func (o *Outbox) Full() bool { return o.size > maxWaitingBytes || len(o.waiting) > maxWaitingRecords }

// CheckStreams learns where an earlier hub stopped storing. It must succeed before the first Add.
func (o *Outbox) CheckStreams() error {
	if o.checked {
		return nil
	}
	last, err := o.streams.Last(bus.Events, o.session, "")
	if err != nil {
		return err
	}
	audited, err := o.streams.Last(bus.Audit, o.session, "")
	if err != nil {
		return err
	}
	// If retention has taken every event, the record's mark keeps seq from starting again.
	// So it does if the store has lost the latest, but then its stream sequence may be given out again.
	if last.Seq >= o.seq && last.Seq > 0 {
		o.stored, o.seq = last.Mark, last.Seq
	} else {
		o.stored.StreamSeq = last.StreamSeq
	}
	o.audited, o.checked = audited.Position, true
	return nil
}

// Add gives an event its seq and queues it, unless it is a replay of one that is stored.
func (o *Outbox) Add(p *projection.Produced) {
	if !p.Position.After(o.stored.Position) {
		return
	}
	id, text, isDelta := deltaOf(p.Event.Body)
	o.urgent = o.urgent || !canWait(p.Event.Body)
	if isDelta && o.canJoin(&p.Event, id, text) {
		o.text, o.joining.Position = append(o.text, text...), p.Position
		return
	}
	o.seal()
	o.seq++
	p.Event.Seq = o.seq
	if isDelta && len(text) < maxJoined {
		o.joining, o.text = new(*p), append(o.text, text...)
	} else {
		o.encode(p)
	}
}

func (o *Outbox) canJoin(e *event.Event, id, text string) bool {
	if o.joining == nil || len(o.text)+len(text) > maxJoined {
		return false
	}
	last := &o.joining.Event
	lastID, _, _ := deltaOf(last.Body)
	sameText := lastID == id && last.Body.Kind() == e.Body.Kind()
	return sameText && last.SubagentID == e.SubagentID && last.TurnID == e.TurnID
}

// Journal is told which of its entries have all their events stored.
type Journal interface{ Ack(entry uint64) }

// Flush sends what is waiting, unless a batch is on its way or it can wait for
// more. Read is the journal's last entry whose events have been added.
func (o *Outbox) Flush(now time.Time, callerWaits bool, journal Journal, read uint64) {
	if o.sending {
		return
	}
	gap := burstGap
	if callerWaits {
		gap = callerGap
	}
	onlyDecisions := len(o.waiting) > 0 && !o.urgent && !o.Full()
	if due := o.sentAt.Add(gap); onlyDecisions && now.Before(due) {
		o.loop.WakeAt(due)
		return
	}
	if o.size > floodBytes && !callerWaits && o.streams.Crowded() {
		if due := o.sentAt.Add(time.Duration(min(o.size, floodRate)) * time.Second / floodRate); now.Before(due) {
			o.loop.WakeAt(due)
			return
		}
	}
	o.seal()
	if len(o.waiting) == 0 {
		o.text = nil
		journal.Ack(read)
		return
	}
	batch, last := o.waiting, o.waiting[len(o.waiting)-1].Mark
	o.waiting, o.size, o.urgent, o.sending, o.sentAt = nil, 0, false, true, now
	o.streams.Store(batch, func(streamSeq uint64) {
		last.StreamSeq = streamSeq
		o.loop.Post(func() {
			o.stored, o.storedAt, o.sending = last, time.Now(), false
			journal.Ack(read)
		})
	})
}
