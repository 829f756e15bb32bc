package bus

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/wire"
)

const (
	headerCaller = "Supermux-Caller"
	headerError  = "Supermux-Error"
	// patience is how long a call waits for its hub to come back.
	patience = 15 * time.Second
)

// Target is where a call goes, and on whose behalf.
type Target struct {
	Hub string
	// ID fills the * of the operation's subject.
	ID     string
	Caller wire.Caller
	// Once gives up as soon as the hub proves absent.
	Once bool
}

// Call performs an operation. If the hub goes away meanwhile, it asks the next
// one under the same key, which makes a repeat harmless.
func Call[Request, Reply any](ctx context.Context, c *Conn, op wire.Op[Request, Reply], to Target, request Request) (Reply, error) {
	var reply Reply
	if to.Caller.Key == "" {
		to.Caller.Key = wire.NewKey()
	}
	msg, err := c.newRequest(ctx, op.Subject(to.Hub, to.ID), to, request)
	if err != nil {
		return reply, err
	}
	defer c.discard(msg.Header)
	var absentSince time.Time
	for {
		began := time.Now()
		response, err := c.attempt(ctx, to.Hub, msg)
		if err == nil {
			err = c.readReply(ctx, response, &reply)
			if !errors.Is(err, api.ErrHubUnavailable) {
				return reply, err
			}
		}
		// A hub that took the call and then died was not absent, however often that happens.
		diedDuringCall := c.side == onLocal && errors.Is(err, context.Canceled)
		hubWasThere := diedDuringCall || time.Since(began) > patience
		if absentSince.IsZero() || hubWasThere {
			absentSince = time.Now()
		}
		if ctx.Err() == nil && (to.Once || time.Since(absentSince) > patience) {
			return reply, c.explainAbsence(to.Hub, err)
		}
		if err := c.pause(ctx); err != nil {
			return reply, err
		}
	}
}

// explainAbsence gives the reason why a call was given up, from its last failure.
func (c *Conn) explainAbsence(hub string, last error) error {
	switch {
	case errors.Is(last, api.ErrHubUnavailable):
		return last // the hub's own words
	case c.side == onCluster && !c.Connected():
		return api.Errorf(api.ErrHubUnavailable, "%v; start it, then try again", errNotConnected)
	case c.isSilent(hub):
		return api.Errorf(api.ErrHubUnavailable, "%s", silence(hub))
	}
	return api.Errorf(api.ErrHubUnavailable, "the hub does not answer; start it, then try again")
}

func (c *Conn) newRequest(ctx context.Context, subject string, to Target, request any) (*nats.Msg, error) {
	data, err := wire.Marshal(request)
	if err != nil {
		return nil, api.Errorf(api.ErrInvalidInput, "the request cannot be sent: %v", err)
	}
	if len(data) > maxPayload-headroom {
		return nil, api.Errorf(api.ErrLimitExceeded, "the request is %d MiB; put the text in a file and name that", len(data)>>20)
	}
	caller, _ := json.Marshal(to.Caller) // only strings
	msg := &nats.Msg{Subject: subject, Data: data, Header: nats.Header{headerCaller: {string(caller)}}}
	if c.side == onLocal {
		return msg, nil
	}
	return msg, c.spill(ctx, to.Hub, wire.NewID("call."), msg, int(c.maxPayload.Load()))
}

// attempt waits for a reply for as long as the hub is there to give one.
func (c *Conn) attempt(ctx context.Context, hub string, msg *nats.Msg) (*nats.Msg, error) {
	if !c.Connected() || c.isSilent(hub) {
		return nil, errLinkChanged
	}
	linked, unlink := c.within(ctx, &c.link)
	defer unlink()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// A hub's last reply can come just ahead of the disconnection.
	defer context.AfterFunc(linked, func() { time.AfterFunc(4*retryPause, cancel) })()
	if c.side == onCluster {
		// There the hub can die or freeze while this connection stays up.
		began := time.Now()
		defer time.AfterFunc(doubtAfter, func() { c.watchHub(ctx, hub, began); cancel() }).Stop()
	}
	return c.nats.RequestMsgWithContext(ctx, msg)
}

func (c *Conn) readReply(ctx context.Context, msg *nats.Msg, reply any) error {
	data, err := c.gather(ctx, msg.Header, msg.Data)
	c.discard(msg.Header)
	if err != nil {
		return err
	}
	if msg.Header.Get(headerError) == "" {
		return json.Unmarshal(data, reply)
	}
	failure := &api.Error{Code: api.ErrInternal}
	_ = json.Unmarshal(data, failure) // an unreadable failure is still one
	return failure
}

// Incoming is a call as its handler sees it.
type Incoming[Request any] struct {
	// ID is what stood for the * of the operation's subject.
	ID      string
	Caller  wire.Caller
	Request Request
}

// Handle serves an operation until the connection closes, each call on a
// goroutine of its own.
func Handle[Request, Reply any](c *Conn, hub string, op wire.Op[Request, Reply], handler func(Incoming[Request]) (Reply, error)) error {
	subject := op.Subject(hub, "*")
	if c.side == onLocal {
		subject = op.Subject(wire.ThisHub, "*")
	}
	idAt := slices.Index(strings.Split(subject, "."), "*")
	serve := func(msg *nats.Msg) {
		var in Incoming[Request]
		if idAt >= 0 {
			in.ID = strings.Split(msg.Subject, ".")[idAt]
		}
		var reply Reply
		err := c.readRequest(msg, &in.Caller, &in.Request)
		if err == nil {
			reply, err = handler(in)
		}
		c.respond(hub, msg, reply, err)
	}
	_, err := c.nats.Subscribe(subject, func(msg *nats.Msg) {
		if c.serving.TryRLock() {
			go func() {
				defer c.serving.RUnlock()
				serve(msg)
			}()
		}
	})
	return err
}

// Drain closes the connection once the calls that it is serving have their replies.
func (c *Conn) Drain() {
	c.serving.Lock() // never unlocked, so later calls find the hub gone and ask the next one
	if c.Connected() {
		_ = c.nats.FlushTimeout(lastWords)
	}
	c.Close()
}

func (c *Conn) readRequest(msg *nats.Msg, caller *wire.Caller, request any) error {
	if header := msg.Header.Get(headerCaller); header != "" && json.Unmarshal([]byte(header), caller) != nil {
		return api.Errorf(api.ErrInvalidInput, "the %s header is not a JSON object of strings", headerCaller)
	}
	caller.Local = c.side == onLocal
	data, err := c.gather(c.life, msg.Header, msg.Data)
	if err != nil {
		return err
	}
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.DisallowUnknownFields()
	if err := dec.Decode(request); err != nil && !errors.Is(err, io.EOF) {
		return api.Errorf(api.ErrInvalidInput, "the request is not valid: %v", err)
	}
	if len(bytes.TrimSpace(data[dec.InputOffset():])) > 0 {
		return api.Errorf(api.ErrInvalidInput, "the request is not valid: text follows the JSON")
	}
	return nil
}

func (c *Conn) respond(hub string, to *nats.Msg, reply any, err error) {
	msg := &nats.Msg{Subject: to.Reply, Header: nats.Header{}}
	if err == nil {
		msg.Data, err = wire.Marshal(reply)
	}
	if err == nil {
		err = c.spill(c.life, hub, wire.NewID("reply."), msg, int(c.maxPayload.Load()))
	}
	if err != nil {
		failure := api.AsError(err, api.ErrInternal)
		msg.Header = nats.Header{headerError: {string(failure.Code)}}
		msg.Data, _ = json.Marshal(failure) // only strings
	}
	_ = c.nats.PublishMsg(msg) // a caller that is cut off asks again
}
