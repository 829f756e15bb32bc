package rpc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/supermux-go/supermux/adapters"
)

// Client makes the calls of one [adapters.Task], one at a time. It reads only
// responses: the agent's requests and notifications are the decoder's.
type Client struct {
	line adapters.Conn
}

// NewClient returns a client on the task's line. It needs no closing.
func NewClient(line adapters.Conn) *Client { return &Client{line: line} }

// Call calls a method, and stores its result in result unless that is nil. If
// the agent refuses, the error is an [*Error]; any other is that of the line.
func (c *Client) Call(ctx context.Context, method string, params, result any) error {
	// A connection lasts for one call, so that nothing reads the line between
	// calls or after the task has returned.
	s := newStream(ctx, c.line)
	conn := jsonrpc2.NewConn(context.WithoutCancel(ctx), s, nil, jsonrpc2.SetLogger(log.New(io.Discard, "", 0)))
	err := conn.Call(ctx, method, params, result, jsonrpc2.PickID(jsonrpc2.ID{Str: s.id, IsString: true}))
	_ = conn.Close()
	<-s.done
	if errors.Is(err, jsonrpc2.ErrClosed) {
		return cmp.Or(s.err, err)
	}
	return err
}

// Notify sends a notification.
func (c *Client) Notify(method string, params any) error {
	return c.line.Send(Notification(method, params))
}

// stream carries one call and its response. It keeps all else from jsonrpc2,
// which hangs up on the first line that is not JSON-RPC.
type stream struct {
	line adapters.Conn
	id   string
	ctx  context.Context
	stop context.CancelFunc
	// sent is closed once the call has gone out, and done once reading is over.
	sent, done chan struct{}
	answered   bool
	err        error
}

func newStream(ctx context.Context, line adapters.Conn) *stream {
	s := &stream{line: line, id: line.NewID(), sent: make(chan struct{}), done: make(chan struct{})}
	s.ctx, s.stop = context.WithCancel(ctx)
	return s
}

func (s *stream) WriteObject(obj any) error {
	line, err := json.Marshal(obj)
	if err == nil {
		err = s.line.Send(line)
	}
	if err == nil {
		close(s.sent)
	}
	return err
}

func (s *stream) ReadObject(v any) error {
	err := io.EOF
	if !s.answered {
		s.err = s.readResponse(v)
		s.answered, err = true, s.err
	}
	if err != nil {
		close(s.done)
	}
	return err
}

func (s *stream) readResponse(v any) error {
	select {
	case <-s.sent:
	case <-s.ctx.Done():
		return s.ctx.Err()
	}
	for {
		line, err := s.line.Receive(s.ctx)
		if err != nil {
			return err
		}
		m, _ := Parse(line)
		if m.unread { // there is only one call that it can be about
			m.ID = Marshal(s.id)
		}
		if m.IsResponse() && m.StringID() == s.id {
			if m.Error == nil && m.Result == nil {
				m.Result = json.RawMessage("null")
			}
			return json.Unmarshal(Marshal(m), v)
		}
	}
}

func (s *stream) Close() error {
	s.stop()
	return nil
}
