package bus

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// The most that is sent before waiting for an acknowledgement. The server drops
// what overflows a stream's intake.
const (
	windowMessages = 1024
	windowBytes    = 8 << 20
)

// chain appends to one stream. Each message names the sequence that it must
// follow, so a failure leaves no hole, and an acknowledgement of the last
// vouches for all before it.
type chain struct {
	conn    *Conn
	server  *Server
	config  jetstream.StreamConfig
	last    uint64
	waiting []*nats.Msg
	// unsure is set after a failure, when some of waiting may have been stored.
	unsure bool
	opened bool
}

// open creates the stream, or brings its limits up to date. It is safe to call again.
func (ch *chain) open(ctx context.Context) error {
	if ch.opened {
		return nil
	}
	stream, err := ch.find(ctx)
	if err == nil {
		stream, err = ch.conn.updateLimits(ctx, stream, ch.config)
	}
	if err != nil {
		return err
	}
	if ch.lastIsMissing(ctx, stream) {
		ch.noteLoss("the latest messages of the stream %s are lost, as its store was damaged", ch.config.Name)
	}
	ch.last, ch.opened = stream.CachedInfo().State.LastSeq, true
	return nil
}

// noteLoss tells of messages that are gone, unless a removal by the hub before this one explains it.
func (ch *chain) noteLoss(format string, args ...any) {
	if ch.opened || !ch.server.wasErased(ch.config.Name, ch.last) {
		ch.server.losses.note(format, args...)
	}
}

// lastIsMissing reports whether the chain's last message is gone, and not by retention.
// The server remembers the sequences of a block that was emptied, as if they were removed.
func (ch *chain) lastIsMissing(ctx context.Context, stream jetstream.Stream) bool {
	state := stream.CachedInfo().State
	if ch.last < state.FirstSeq {
		// Half of the age leaves room for a server whose clock is off.
		return ch.last > 0 && ch.last == state.LastSeq && time.Since(state.LastTime) < ch.config.MaxAge/2
	} else if state.NumDeleted == 0 {
		return false
	}
	_, err := stream.GetMsg(ctx, ch.last)
	return errors.Is(err, jetstream.ErrMsgNotFound)
}

// find looks the stream up, and makes it if it is missing. One that is made again
// goes on past the chain's last sequence, so that no cursor names a second event.
func (ch *chain) find(ctx context.Context) (jetstream.Stream, error) {
	stream, err := ch.conn.streamAt(ctx, ch.config.Name, ch.last)
	missing := errors.Is(err, jetstream.ErrStreamNotFound)
	if missing {
		config := ch.config
		// The embedded server may have old blocks that it failed to list, which a first sequence would purge.
		if ch.conn.side == onCluster {
			config.FirstSeq = ch.last + 1
		}
		stream, err = ch.conn.createStream(ctx, config)
	}
	if err != nil {
		return nil, err
	}
	state := stream.CachedInfo().State
	switch wentBack := state.LastSeq < ch.last; {
	case state.Msgs == 0 && ch.last > 0 && (missing || wentBack):
		ch.noteLoss("the store had lost this hub's streams, which were made again; its earlier events and decisions are gone")
		if wentBack {
			return ch.skipAhead(ctx, stream)
		}
	case wentBack:
		ch.noteLoss("the stream %s has lost its last %d messages; its store was damaged, or restored from an older copy",
			ch.config.Name, ch.last-state.LastSeq)
	}
	return stream, nil
}

// skipAhead moves an empty stream's start past the chain's last sequence.
func (ch *chain) skipAhead(ctx context.Context, stream jetstream.Stream) (jetstream.Stream, error) {
	if err := stream.Purge(ctx, jetstream.WithPurgeSequence(ch.last+1)); err != nil {
		return nil, err
	}
	return ch.conn.js.Stream(ctx, ch.config.Name)
}

// flush stores all that is waiting. After an error it is safe to call again.
func (ch *chain) flush(ctx context.Context) error {
	if !ch.conn.Connected() && (ch.unsure || len(ch.waiting) > 0) {
		return errLinkChanged
	}
	if ch.unsure {
		if err := ch.reconcile(ctx); err != nil {
			return err
		}
	}
	for len(ch.waiting) > 0 {
		count, size := 0, 0
		for count < len(ch.waiting) && count < windowMessages && size < windowBytes {
			size += len(ch.waiting[count].Data)
			count++
		}
		if err := ch.send(ctx, ch.waiting[:count]); err != nil {
			ch.unsure = true
			return err
		}
		ch.last, ch.waiting = ch.last+uint64(count), ch.waiting[count:]
	}
	ch.waiting = nil
	return nil
}

func (ch *chain) send(ctx context.Context, window []*nats.Msg) error {
	ctx, cancelLink := ch.conn.within(ctx, &ch.conn.link)
	defer cancelLink()
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	for i, msg := range window {
		msg.Header.Set(jetstream.ExpectedLastSeqHeader, strconv.FormatUint(ch.last+uint64(i), 10))
	}
	for _, msg := range window[:len(window)-1] {
		if err := ch.conn.nats.PublishMsg(msg); err != nil {
			return err
		}
	}
	reply, err := ch.conn.nats.RequestMsgWithContext(ctx, window[len(window)-1])
	if err != nil {
		return err
	}
	var ack struct {
		Seq   uint64              `json:"seq"`
		Error *jetstream.APIError `json:"error"`
	}
	if err := json.Unmarshal(reply.Data, &ack); err != nil {
		return err
	} else if ack.Error != nil {
		return ack.Error
	} else if ack.Seq != ch.last+uint64(len(window)) {
		return errors.New("a subscriber replied in the stream's place")
	}
	return nil
}

// reconcile drops the waiting messages that were stored after all. It looks at
// each, since someone else may have published to the stream.
func (ch *chain) reconcile(ctx context.Context) error {
	ctx, cancel := ch.conn.within(ctx, &ch.conn.link)
	defer cancel()
	stream, err := ch.find(ctx)
	if err != nil {
		return err
	}
	end := stream.CachedInfo().State.LastSeq
	for ; ch.last < end && len(ch.waiting) > 0; ch.last++ {
		stored, err := stream.GetMsg(ctx, ch.last+1)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			continue
		} else if err != nil {
			return err
		}
		if next := ch.waiting[0]; stored.Subject == next.Subject && stored.Header.Get(headerMark) == next.Header.Get(headerMark) {
			ch.waiting = ch.waiting[1:]
		}
	}
	ch.last, ch.unsure = end, false
	return nil
}
