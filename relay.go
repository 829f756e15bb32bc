package supermux

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"iter"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/bus/relay"
	"github.com/supermux-go/supermux/internal/wire"
)

// Relay performs one request of a client that joined by [ConnectOptions.URL],
// and yields the values of its reply. It is there for package server, and the
// form of both is private. The handle must come from [Hub.Authenticate] or
// [Hub.As], and the client can do only what that handle can.
func (h *Hub) Relay(ctx context.Context, request json.RawMessage) iter.Seq2[json.RawMessage, error] {
	return func(yield func(json.RawMessage, error) bool) {
		r, err := h.acceptRelayed(ctx, request)
		switch {
		case err != nil:
			yield(nil, err)
		case r.Verb == relay.Read:
			h.relayRead(ctx, r.Query(), yield)
		default:
			yield(h.relayOne(ctx, r))
		}
	}
}

func (h *Hub) acceptRelayed(ctx context.Context, request json.RawMessage) (relay.Request, error) {
	var r relay.Request
	if h.caller.Role == "" {
		return r, api.Errorf(api.ErrForbidden, "only a handle from Authenticate or As may relay")
	}
	decoder := json.NewDecoder(bytes.NewReader(request))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&r); err != nil {
		return r, api.Errorf(api.ErrInvalidInput, "%.200v; the server may be older than its client", err)
	}
	return r, cmp.Or(r.Check(), h.checkToken(ctx))
}

func (h *Hub) relayOne(ctx context.Context, r relay.Request) (json.RawMessage, error) {
	switch r.Verb {
	case relay.Hello:
		return marshal(relay.Greeting{Hub: h.home, Clustered: h.clustered}, nil)
	case relay.Call:
		op := wire.Op[json.RawMessage, json.RawMessage]{Name: r.Operation}
		to := bus.Target{Hub: r.Hub, ID: r.ID, Once: r.Once, Caller: wire.Caller{Session: r.Session, Key: r.Key}}
		return callTarget(ctx, h, op, to, r.Body)
	case relay.Last:
		last, err := h.shared.Last(ctx, r.Stream, r.Hub, r.Session, cmp.Or(r.Leaves...))
		return marshal(relay.Message{Mark: last.Mark, Data: last.Data}, err)
	case relay.Seek:
		return marshal(h.shared.Seek(ctx, r.Hub, r.Session, r.Seq, r.Latest))
	case relay.End:
		return marshal(h.shared.End(ctx, r.Hub))
	case relay.Hubs:
		return marshal(h.hubIDs(ctx))
	}
	return nil, api.Errorf(api.ErrUnsupportedOperation, "the server cannot %.40q; update supermux there", r.Verb)
}

func (h *Hub) relayRead(ctx context.Context, q bus.Query, yield func(json.RawMessage, error) bool) {
	ctx, cancel := h.whileAuthorized(ctx)
	defer cancel(nil)
	if q.Follow && q.Session != "" {
		stop, err := h.Session(q.Session).endOnRemoval(ctx, q.Hub, cancel)
		if err != nil {
			yield(nil, err)
			return
		}
		defer stop()
	}
	for stored, err := range h.shared.Read(ctx, q) {
		value, err := marshal(relay.Message{Mark: stored.Mark, Data: stored.Data}, cmp.Or(err, context.Cause(ctx)))
		if !yield(value, err) || err != nil {
			return
		}
	}
}

func marshal[Value any](value Value, err error) (json.RawMessage, error) {
	if err != nil {
		return nil, err
	}
	return json.Marshal(value)
}
