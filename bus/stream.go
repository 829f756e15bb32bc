package bus

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Stream is one of a hub's two logs.
type Stream string

// The streams. Their subjects are supermux.HUB.STREAM.SESSION.LEAF, where the
// leaf is an event's kind, or the request that an audit entry is about.
const (
	Events Stream = "events"
	Audit  Stream = "audit"
)

func (s Stream) name(hub string) string { return "SUPERMUX_" + strings.ToUpper(string(s)) + "_" + hub }

// subject matches any session or leaf that is left empty.
func (s Stream) subject(hub, session, leaf string) string {
	return "supermux." + hub + "." + string(s) + "." + cmp.Or(session, "*") + "." + cmp.Or(leaf, "*")
}

// sessionAndLeaf reads them from the subject of a stored message.
func sessionAndLeaf(subject string) (session, leaf string) {
	dot := strings.LastIndexByte(subject, '.')
	return subject[strings.LastIndexByte(subject[:dot], '.')+1 : dot], subject[dot+1:]
}

// Position is the place in a session's journals that an event was made from.
type Position struct {
	Launch uint64 `json:"launch"`
	Entry  uint64 `json:"entry"`
	Index  uint64 `json:"index"`
}

// After reports whether p comes later than q.
func (p Position) After(q Position) bool {
	return cmp.Or(cmp.Compare(p.Launch, q.Launch), cmp.Compare(p.Entry, q.Entry), cmp.Compare(p.Index, q.Index)) > 0
}

// Mark is an event's place in its session, in the journal and in the stream.
type Mark struct {
	Seq       uint64   `json:"seq"`
	Position  Position `json:"position"`
	StreamSeq uint64   `json:"streamSeq"`
}

// headerMark holds SEQ.LAUNCH.ENTRY.INDEX.
const headerMark = "Supermux-Mark"

func (m Mark) header() string {
	b := strconv.AppendUint(make([]byte, 0, 64), m.Seq, 10)
	for _, n := range [...]uint64{m.Position.Launch, m.Position.Entry, m.Position.Index} {
		b = strconv.AppendUint(append(b, '.'), n, 10)
	}
	return string(b)
}

func readMark(header nats.Header, streamSeq uint64) Mark {
	m := Mark{StreamSeq: streamSeq}
	rest := header.Get(headerMark)
	for _, field := range [...]*uint64{&m.Seq, &m.Position.Launch, &m.Position.Entry, &m.Position.Index} {
		var text string
		text, rest, _ = strings.Cut(rest, ".")
		*field, _ = strconv.ParseUint(text, 10, 64) // zero in a message that no hub wrote
	}
	return m
}

// headerKey holds a digest, since a caller's key can be any text.
const headerKey = "Supermux-Key"

func keyDigest(key string) string {
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:12])
}

// Retention bounds one stream.
type Retention struct {
	Age   time.Duration
	Bytes int64
}

// Hubs lists the hubs that have ever kept events here, running or not.
func (c *Conn) Hubs(ctx context.Context) ([]string, error) {
	var hubs []string
	err := c.retry(ctx, func(ctx context.Context) error {
		hubs = nil
		names := c.js.StreamNames(ctx)
		for name := range names.Name() {
			if hub, ok := strings.CutPrefix(name, Events.name("")); ok {
				hubs = append(hubs, hub)
			}
		}
		return names.Err()
	})
	slices.Sort(hubs)
	return hubs, err
}

// Last returns the latest message of a session or leaf, or the zero Stored.
func (c *Conn) Last(ctx context.Context, s Stream, hub, session, leaf string) (last Stored, err error) {
	err = c.retry(ctx, func(ctx context.Context) error {
		stream, err := c.js.Stream(ctx, s.name(hub))
		if err != nil {
			return err
		}
		msg, err := stream.GetLastMsgForSubject(ctx, s.subject(hub, session, leaf))
		if err == nil {
			last = Stored{Mark: readMark(msg.Header, msg.Sequence), Data: msg.Data, key: msg.Header.Get(headerKey)}
		} else if errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil
		}
		return err
	})
	return last, err
}

// Seek returns the stream sequence past which a session's events have a seq
// above the given one, or fails if some of those have aged out. Latest is the
// session's highest seq.
func (c *Conn) Seek(ctx context.Context, hub, session string, seq, latest uint64) (after uint64, err error) {
	next := latest + 1 // the least stored seq above the given one
	err = c.retry(ctx, func(ctx context.Context) error {
		stream, err := c.js.Stream(ctx, Events.name(hub))
		if err != nil {
			return err
		}
		after = 0
		for high := stream.CachedInfo().State.LastSeq; after < high; {
			middle := after + (high-after+1)/2
			msg, err := stream.GetMsg(ctx, middle, jetstream.WithGetMsgSubject(Events.subject(hub, session, "")))
			if err != nil && !errors.Is(err, jetstream.ErrMsgNotFound) {
				return err
			}
			if err != nil {
				high = middle - 1
			} else if found := readMark(msg.Header, 0).Seq; found <= seq {
				after = msg.Sequence
			} else {
				high, next = middle-1, found
			}
		}
		return nil
	})
	if err == nil && after == 0 && next > seq+1 {
		err = errAgedOut
	}
	return after, err
}

// retry repeats a failing call for long enough to outlast a hub's restart or a cluster's election.
func (c *Conn) retry(ctx context.Context, try func(context.Context) error) error {
	for giveUp := time.Now().Add(patience); ; {
		attempt, cancel := c.within(undated{ctx}, &c.link)
		err := errLinkChanged
		if c.Connected() {
			err = try(attempt)
		}
		cancel()
		if err == nil {
			return nil
		}
		if ctx.Err() == nil && time.Now().After(giveUp) {
			return unavailable(err)
		}
		if err := c.pause(ctx); err != nil {
			return err
		}
	}
}
