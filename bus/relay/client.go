package relay

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"net/http"
	"net/url"
	"strings"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/internal/wire"
)

var errClosed = api.Errorf(api.ErrHubUnavailable, "the handle was closed")

// Client stands in for a [bus.Conn] to a hub's shared side. Like that, it
// reconnects until it is closed.
type Client struct {
	server *url.URL
	token  string
	http   *http.Client

	life  context.Context
	close context.CancelCauseFunc
}

// Dial checks the server and the token with one request, which is not repeated.
func Dial(ctx context.Context, server, token string) (*Client, Greeting, error) {
	address, err := parseServer(server)
	if err != nil {
		return nil, Greeting{}, err
	}
	// A token from a file or a paste often has a line's end behind it.
	token = strings.TrimSpace(token)
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, Greeting{}, api.Errorf(api.ErrUnauthorized,
			"%s takes a token; set SUPERMUX_TOKEN to one from `supermux token create NAME` on its machine", address)
	}
	c := &Client{server: address, token: token, http: &http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 8},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	c.life, c.close = context.WithCancelCause(context.Background())
	var greeting Greeting
	if err := c.attempt(ctx, Request{Verb: Hello}, decodeInto(&greeting)); err != nil {
		c.Close()
		return nil, Greeting{}, c.explain(err)
	}
	return c, greeting, nil
}

func parseServer(text string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return nil, api.Errorf(api.ErrInvalidInput, "the server's URL must be like https://hub.example.com:7777")
	}
	if u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, api.Errorf(api.ErrInvalidInput,
			"the server's URL must have no user, ? or #; write %s://%s, and put the token in SUPERMUX_TOKEN", u.Scheme, u.Host)
	}
	return u, nil
}

func decodeInto[Value any](value *Value) func(json.RawMessage) error {
	return func(data json.RawMessage) error { return json.Unmarshal(data, value) }
}

// ask performs a request that has one value for a reply.
func ask[Value any](ctx context.Context, c *Client, r Request) (Value, error) {
	var value Value
	err := c.persist(ctx, &r, decodeInto(&value))
	return value, err
}

// Perform is [bus.Call] through the server, which acts as the token's user. A
// repeat after a lost reply has the same key, which makes it harmless.
func Perform[In, Out any](ctx context.Context, c *Client, op wire.Op[In, Out], to bus.Target, in In) (Out, error) {
	body, err := wire.Marshal(in)
	if err != nil {
		return *new(Out), api.Errorf(api.ErrInvalidInput, "the request cannot be sent: %v", err)
	}
	return ask[Out](ctx, c, Request{
		Verb: Call, Operation: op.Name, Body: body,
		Hub: to.Hub, ID: to.ID, Once: to.Once, Session: to.Caller.Session, Key: wire.NewKey(),
	})
}

var errEnough = errors.New("the reader wants no more")

// Read is [bus.Conn.Read]. After a lost connection it goes on behind the last
// message that arrived whole.
func (c *Client) Read(ctx context.Context, q bus.Query) iter.Seq2[bus.Stored, error] {
	return func(yield func(bus.Stored, error) bool) {
		r := Request{
			Verb: Read, Stream: q.Stream, Hub: q.Hub, Session: q.Session, Leaves: q.Leaves,
			After: q.After, Exact: q.Exact, Last: q.Last, Skim: q.Skim, Follow: q.Follow,
		}
		err := c.persist(ctx, &r, func(value json.RawMessage) error {
			var m Message
			if err := json.Unmarshal(value, &m); err != nil {
				return err
			}
			r.After, r.Exact, r.Last = m.StreamSeq, true, 0
			if !yield(bus.Stored{Mark: m.Mark, Data: m.Data}, nil) {
				return errEnough
			}
			return nil
		})
		if err != nil && !errors.Is(err, errEnough) {
			yield(bus.Stored{}, err)
		}
	}
}

// Last is [bus.Conn.Last].
func (c *Client) Last(ctx context.Context, s bus.Stream, hub, session, leaf string) (bus.Stored, error) {
	m, err := ask[Message](ctx, c, Request{Verb: Last, Stream: s, Hub: hub, Session: session, Leaves: []string{leaf}})
	return bus.Stored{Mark: m.Mark, Data: m.Data}, err
}

// Seek is [bus.Conn.Seek].
func (c *Client) Seek(ctx context.Context, hub, session string, seq, latest uint64) (uint64, error) {
	return ask[uint64](ctx, c, Request{Verb: Seek, Hub: hub, Session: session, Seq: seq, Latest: latest})
}

// End is [bus.Conn.End].
func (c *Client) End(ctx context.Context, hub string) (uint64, error) {
	return ask[uint64](ctx, c, Request{Verb: End, Hub: hub})
}

// Hubs is [bus.Conn.Hubs].
func (c *Client) Hubs(ctx context.Context) ([]string, error) {
	return ask[[]string](ctx, c, Request{Verb: Hubs})
}

// WatchGone has nothing to do: the server watches, and ends the read.
func (c *Client) WatchGone(context.Context, string, string, string, func()) error { return nil }

// Connected is true until the client is closed, as each request connects for itself.
func (c *Client) Connected() bool { return c.life.Err() == nil }

// Closed is closed when the client is.
func (c *Client) Closed() <-chan struct{} { return c.life.Done() }

// Close ends all that waits on the client.
func (c *Client) Close() {
	c.close(errClosed)
	c.http.CloseIdleConnections()
}
