// Package relay carries what a client asks of the bus through a server's HTTP
// port. Every operation and every read takes the same way, so a new one works
// from another machine with no code of its own here.
//
// The client posts one [Request] to [Path]. The reply is a stream of server-sent
// events, each a [Frame]. Pings between them keep proxies from closing a long
// wait, and let the client tell such a wait from a dead connection.
package relay

import (
	"encoding/json"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/internal/wire"
)

// Path is the server's route.
const Path = "/v1/relay"

// Verb is what a request wants. Each stands for the method of [bus.Conn] with that name.
type Verb string

// The verbs. Hello asks for a [Greeting].
const (
	Hello Verb = "hello"
	Call  Verb = "call"
	Read  Verb = "read"
	Last  Verb = "last"
	Seek  Verb = "seek"
	End   Verb = "end"
	Hubs  Verb = "hubs"
)

// Request is one thing to do on the bus. Its JSON must keep working between releases.
type Request struct {
	Verb Verb   `json:"verb"`
	Hub  string `json:"hub,omitempty"`
	// Session is the one to read, or for a call as in [wire.Caller].
	Session string `json:"session,omitempty"`

	// Operation is a [wire.Op]'s name, and Body its request. The rest is as in [bus.Target].
	Operation string          `json:"operation,omitempty"`
	Body      json.RawMessage `json:"body,omitempty"`
	ID        string          `json:"id,omitempty"`
	Key       string          `json:"key,omitempty"`
	Once      bool            `json:"once,omitempty"`

	// These are as in [bus.Query].
	Stream bus.Stream `json:"stream,omitempty"`
	Leaves []string   `json:"leaves,omitempty"`
	After  uint64     `json:"after,omitempty"`
	Exact  bool       `json:"exact,omitempty"`
	Last   int        `json:"last,omitempty"`
	Skim   bool       `json:"skim,omitempty"`
	Follow bool       `json:"follow,omitempty"`

	// These are as for [bus.Conn.Seek].
	Seq    uint64 `json:"seq,omitempty"`
	Latest uint64 `json:"latest,omitempty"`
}

// Query is the request as a read.
func (r Request) Query() bus.Query {
	return bus.Query{
		Stream: r.Stream, Hub: r.Hub, Session: r.Session, Leaves: r.Leaves,
		After: r.After, Exact: r.Exact, Last: r.Last, Skim: r.Skim, Follow: r.Follow,
	}
}

// Check refuses a request that could make a subject other than an operation's or
// a stream's. A message to a stream's subject would be stored as an event.
func (r Request) Check() error {
	for _, name := range append([]string{r.Hub, r.Session, r.ID, r.Key}, r.Leaves...) {
		if name == "" {
			continue
		}
		if err := wire.CheckID("name", name); err != nil {
			return err
		}
	}
	readsStream := r.Verb == Read || r.Verb == Last
	isStream := r.Stream == bus.Events || r.Stream == bus.Audit
	needsHub := r.Verb != Hello && r.Verb != Hubs
	switch {
	case needsHub && r.Hub == "":
		return api.Errorf(api.ErrInvalidInput, "the request names no hub")
	case readsStream && !isStream:
		return api.Errorf(api.ErrInvalidInput, "there is no stream %.40q", r.Stream)
	case r.Verb == Call:
		return wire.CheckOperation(r.Operation, r.ID)
	}
	return nil
}

// Greeting is what a client needs to know of the server's hub.
type Greeting struct {
	Hub       string `json:"hub"`
	Clustered bool   `json:"clustered,omitempty"`
}

// Message is a [bus.Stored] on its way.
type Message struct {
	bus.Mark
	Data json.RawMessage `json:"data,omitempty"`
}

// Frame is one part of a reply: a value, or the end with its error if there is
// one. An empty frame is a ping. A reply that stops before its end was cut off.
type Frame struct {
	Value json.RawMessage `json:"value,omitempty"`
	End   bool            `json:"end,omitempty"`
	Error *api.Error      `json:"error,omitempty"`
}
