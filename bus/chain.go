package bus

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"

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
	stream  jetstream.Stream
	last    uint64
	waiting []*nats.Msg
	// unsure is set after a failure, when some of waiting may have been stored.
	unsure bool
}

func (c *Conn) newChain(ctx context.Context, s Stream, o WriterOptions, keep Retention) (*chain, error) {
	stream, err := c.ensureStream(ctx, s, o.Hub, keep, o.Replicas)
	if err != nil {
		return nil, err
	}
	return &chain{conn: c, stream: stream, last: stream.CachedInfo().State.LastSeq}, nil
}

// flush stores all that is waiting. After an error it is safe to call again.
func (ch *chain) flush(ctx context.Context) error {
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
	stream, err := ch.conn.js.Stream(ctx, ch.stream.CachedInfo().Config.Name)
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
