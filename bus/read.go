package bus

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
)

const (
	// readAhead bounds what a reader holds that its caller has not yet taken.
	readAhead = 4 << 20
	// readAheadMessages also sizes a buffer, which by bytes alone would be 8 MB for each reader.
	readAheadMessages = 1024
	// heartbeat is how soon a reader notices that its cluster node has gone.
	heartbeat = 2 * time.Second
)

// Stored is a message of a stream, with its whole body.
type Stored struct {
	Mark
	Data []byte
	key  string
}

// Records reports whether the message is of the operation with that key.
func (s Stored) Records(key string) bool { return s.key == keyDigest(key) }

// Query selects messages of one stream.
type Query struct {
	Stream Stream
	Hub    string
	// Session and Leaves are empty for all.
	Session string
	Leaves  []string
	// After is a stream sequence.
	After uint64
	// Exact makes the reading fail, rather than start later, if a message past After has aged out.
	Exact bool
	// Last, if set, keeps only that many of the latest stored messages.
	Last int
	// Skim has the server pass over the stored messages of other leaves, unchecked for
	// gaps. It needs Session and Leaves.
	Skim bool
	// Follow waits for more at the end.
	Follow bool
}

var errAgedOut = api.Errorf(api.ErrCursorExpired, "events after that point are past retention; read again without a cursor")

func unavailable(cause error) error {
	return api.Errorf(api.ErrHubUnavailable, "the events cannot be read (%v); `supermux hub status` says what is wrong", cause)
}

// Read yields each selected message once and in order, through any number of
// reconnections. It reads at its caller's pace, and so delays nobody else.
func (c *Conn) Read(ctx context.Context, q Query) iter.Seq2[Stored, error] {
	return func(yield func(Stored, error) bool) {
		r := reader{conn: c, Query: q, yield: yield, seqs: map[string]uint64{}}
		if err := r.run(undated{ctx}); err != nil {
			yield(Stored{}, err)
		}
	}
}

type reader struct {
	Query
	conn  *Conn
	yield func(Stored, error) bool
	// pass, if set, is given the messages instead of yield, without their large bodies being fetched.
	pass func(delivery)
	// stopped is set once yield wants no more.
	stopped bool
	// seq is that of the last event read, when reading one session.
	seq uint64
	// seqs takes its place when reading all sessions.
	seqs map[string]uint64
	// end is the last stream sequence to read, unless following.
	end uint64
}

func (r *reader) run(ctx context.Context) error {
	if r.Last > 0 {
		if err := r.skipToLast(ctx); err != nil {
			return err
		}
	}
	if r.Skim && r.Follow {
		if err := r.skimStored(ctx); err != nil || r.stopped {
			return err
		}
	}
	if r.Follow && r.Session != "" && r.Stream == Events {
		return r.followSession(ctx)
	}
	return r.readAlone(ctx)
}

// skimStored takes the reader to the present, from where it follows as any other does.
func (r *reader) skimStored(ctx context.Context) error {
	last, err := r.conn.Last(ctx, r.Stream, r.Hub, r.Session, "")
	if err != nil {
		return err
	}
	r.Follow = false
	err = r.readAlone(ctx)
	r.After, r.Follow, r.Skim, r.end = max(r.After, last.StreamSeq), true, false, 0
	return err
}

// readAlone reads through consumers of its own, one after another.
func (r *reader) readAlone(ctx context.Context) error {
	for failingSince := time.Now(); ; {
		if !r.Follow {
			last, err := r.lastSelected(ctx)
			if r.end == 0 || last < r.end {
				r.end = last
			}
			if err != nil {
				return err
			}
			nothingToRead := r.After >= r.end
			if nothingToRead && r.Exact && r.seq == 0 {
				return r.checkRetained(ctx) // a stale cursor must not pass for an empty history
			}
			if nothingToRead {
				return nil
			}
		}
		before := r.After
		err := r.consume(ctx)
		if err == nil || errors.Is(err, api.ErrCursorExpired) {
			return err
		}
		if r.After != before {
			failingSince = time.Now()
		} else if !r.Follow && time.Since(failingSince) > patience {
			return unavailable(err)
		}
		if err := r.conn.pause(ctx); err != nil {
			return err
		}
	}
}

// filters are the leaves that the server selects by, where "" is all.
func (r *reader) filters() []string {
	if r.Skim && len(r.Leaves) > 0 {
		return r.Leaves
	}
	return []string{""}
}

func (r *reader) lastSelected(ctx context.Context) (streamSeq uint64, err error) {
	for _, leaf := range r.filters() {
		last, err := r.conn.Last(ctx, r.Stream, r.Hub, r.Session, leaf)
		if err != nil {
			return 0, err
		}
		streamSeq = max(streamSeq, last.StreamSeq)
	}
	return streamSeq, nil
}

// consume reads through one consumer. It returns nil when the reading is done.
func (r *reader) consume(outer context.Context) error {
	// What arrived before a disconnection is still good, so only a reconnection ends it.
	ctx, cancel := r.conn.within(outer, &r.conn.era)
	defer cancel()
	if !r.conn.Connected() {
		return errLinkChanged
	}
	if err := r.checkStart(ctx); err != nil {
		return err
	}
	var subjects []string
	for _, leaf := range r.filters() {
		subjects = append(subjects, r.Stream.subject(r.Hub, r.Session, leaf))
	}
	messages, stop, err := r.conn.open(ctx, r.Stream.name(r.Hub), r.After, subjects...)
	if err != nil {
		return err
	}
	defer stop()
	for delivered := uint64(1); ; delivered++ {
		msg, err := r.next(ctx, messages)
		if err != nil {
			return err
		}
		meta, err := msg.Metadata()
		if err != nil || meta.Sequence.Consumer != delivered {
			return errLinkChanged // one went missing on the way
		}
		if done, err := r.take(ctx, msg, meta.Sequence.Stream); done || err != nil {
			return err
		}
	}
}

func (r *reader) next(ctx context.Context, messages jetstream.MessagesContext) (jetstream.Msg, error) {
	if r.Follow {
		return messages.Next(jetstream.NextContext(ctx))
	}
	return nextStored(ctx, messages)
}

// nextStored waits only briefly for a message that was stored, since it may have been removed meanwhile.
func nextStored(ctx context.Context, messages jetstream.MessagesContext) (jetstream.Msg, error) {
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	return messages.Next(jetstream.NextContext(ctx))
}

func (c *Conn) open(ctx context.Context, stream string, after uint64, subjects ...string) (jetstream.MessagesContext, func(), error) {
	config := jetstream.ConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: after + 1,
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1,
		InactiveThreshold: 30 * time.Second,
	}
	if len(subjects) == 1 {
		config.FilterSubject = subjects[0] // the form that a cluster's permissions can match
	} else {
		config.FilterSubjects = subjects
	}
	consumer, err := c.js.CreateConsumer(ctx, stream, config)
	if err != nil {
		return nil, nil, err
	}
	messages, err := consumer.Messages(jetstream.PullMaxMessagesWithBytesLimit(readAheadMessages, readAhead), jetstream.PullHeartbeat(heartbeat))
	if err != nil {
		return nil, nil, err
	}
	return messages, func() {
		if !c.Connected() {
			go messages.Stop() // it waits for an attempt to reconnect, which the connection's Close ends
			return
		}
		messages.Stop()
		// No reply is awaited: a consumer that stays behind times out.
		_ = c.nats.PublishRequest("$JS.API.CONSUMER.DELETE."+stream+"."+consumer.CachedInfo().Name, "_INBOX.unread", nil)
	}, nil
}

func (r *reader) take(ctx context.Context, msg jetstream.Msg, streamSeq uint64) (done bool, err error) {
	mark := readMark(msg.Headers(), streamSeq)
	if err := r.checkGap(ctx, msg, mark); err != nil || r.stopped {
		return r.stopped, err
	}
	_, leaf := sessionAndLeaf(msg.Subject())
	wanted := mark.Seq > 0 && (len(r.Leaves) == 0 || slices.Contains(r.Leaves, leaf))
	if wanted && r.pass != nil {
		r.pass(delivery{msg, streamSeq})
	} else if wanted {
		data, err := r.conn.gather(ctx, msg.Headers(), msg.Data())
		if errors.Is(err, errBodyGone) {
			data = withoutBody(r.Stream, msg, mark.Seq)
		} else if err != nil {
			return false, err
		}
		r.stopped = !r.yield(Stored{Mark: mark, Data: data}, nil)
	}
	r.After, r.Exact = streamSeq, true
	if r.Session != "" && mark.Seq > 0 && !r.Skim {
		r.seq = mark.Seq
	}
	reachedEnd := !r.Follow && streamSeq >= r.end
	return r.stopped || reachedEnd, nil
}

// checkGap tells messages that aged out under a slow reader from those of a
// removed session, and from those that its filter passes over. Any others were
// lost by the store: it marks their place, so that the rest can still be read.
func (r *reader) checkGap(ctx context.Context, msg jetstream.Msg, next Mark) error {
	previous := r.previousSeq(msg, next)
	gapInSession := previous > 0 && next.Seq > previous+1
	gapInStream := r.Session == "" && r.Exact && next.StreamSeq != r.After+1
	if !gapInSession && !gapInStream {
		return nil
	}
	if err := r.checkRetained(ctx); err != nil {
		return err
	}
	wantsWarnings := r.pass == nil && (len(r.Leaves) == 0 || slices.Contains(r.Leaves, string(event.KindWarning)))
	switch {
	case !wantsWarnings:
	case gapInSession:
		r.stopped = !r.yield(lostBefore(msg, next, previous), nil)
	case r.Stream == Audit: // nothing is ever removed from its middle
		r.stopped = !r.yield(decisionsLostBefore(msg, next, r.After), nil)
	}
	return nil
}

// previousSeq returns the seq that was last read of the event's session, or 0.
func (r *reader) previousSeq(msg jetstream.Msg, next Mark) uint64 {
	if r.Stream != Events || r.pass != nil {
		return 0
	} else if r.Session != "" {
		return r.seq
	}
	session, _ := sessionAndLeaf(msg.Subject())
	previous := r.seqs[session]
	r.seqs[session] = next.Seq
	return previous
}

// checkStart fails if a new consumer could not go on where the reader is.
func (r *reader) checkStart(ctx context.Context) error {
	if !r.Exact {
		return nil
	} else if r.seq == 0 {
		return r.checkRetained(ctx)
	}
	// The session's seq will show a gap, but not a store that has gone back to an earlier state.
	stream, err := r.conn.streamAt(ctx, r.Stream.name(r.Hub), r.After)
	if err == nil && r.After > stream.CachedInfo().State.LastSeq {
		return errAgedOut
	}
	return err
}

func (r *reader) checkRetained(ctx context.Context) error {
	stream, err := r.conn.streamAt(ctx, r.Stream.name(r.Hub), r.After)
	if err != nil {
		return err
	}
	if info := stream.CachedInfo(); r.After < oldestCursor(info) || r.After > info.State.LastSeq {
		return errAgedOut
	}
	return nil
}

// End returns the stream sequence of a hub's latest event, stored or removed.
func (c *Conn) End(ctx context.Context, hub string) (end uint64, err error) {
	err = c.retry(ctx, func(ctx context.Context) error {
		stream, err := c.js.Stream(ctx, Events.name(hub))
		if err == nil {
			end = stream.CachedInfo().State.LastSeq
		}
		return err
	})
	return end, err
}
