// Package editor serves the Agent Client Protocol, version 1, so that an editor
// can use any of a hub's agents. It is a client of the SDK and decides nothing:
// the gate does, and what the gate would ask is asked in the editor.
package editor

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
)

// lastReplies is how long calls that are under way may go on after the input ends.
const lastReplies = 2 * time.Second

// Options configures [Serve].
type Options struct {
	Agent api.Agent
	// Session is what each new session starts from.
	Session supermux.SessionOptions
	// Create must leave no session behind when its context ends first.
	Create func(context.Context, supermux.SessionOptions) (*supermux.Session, error)
}

type server struct {
	Options
	hub  *supermux.Hub
	conn *jsonrpc2.Conn
	// calls counts the editor's calls that are under way, other than prompts.
	calls sync.WaitGroup
	// forms is set if the editor can show a question.
	forms  atomic.Bool
	lastID atomic.Uint64

	mu       sync.Mutex
	sessions map[string]*session
	stopping bool
}

// Serve answers an editor until its input or ctx ends, and then closes the
// sessions that the editor opened, for as long as life lasts.
func Serve(ctx, life context.Context, hub *supermux.Hub, o Options, in io.Reader, out io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := &server{Options: o, hub: hub, sessions: map[string]*session{}}
	stream := newLineStream(in, out)
	defer close(stream.closed)
	conn := jsonrpc2.NewConn(context.WithoutCancel(ctx), stream, handler{ctx, s}, func(c *jsonrpc2.Conn) { s.conn = c })
	var failure error
	select {
	case <-stream.ended:
		if stream.failure != nil {
			failure = api.Errorf(api.ErrInvalidInput, "cannot read from the editor: %v", stream.failure)
		}
	case <-conn.DisconnectNotify():
		failure = api.Errorf(api.ErrInvalidInput, "the editor sent a line that is not JSON-RPC")
	case <-ctx.Done():
	}
	return errors.Join(failure, s.stop(life, cancel))
}

func (s *server) stop(life context.Context, cancel func()) error {
	s.mu.Lock()
	s.stopping = true
	s.mu.Unlock()
	defer time.AfterFunc(lastReplies, cancel).Stop()
	s.calls.Wait()
	s.mu.Lock()
	sessions := slices.Collect(maps.Values(s.sessions))
	s.mu.Unlock()
	failures := make([]error, len(sessions))
	var closing sync.WaitGroup
	for i, session := range sessions {
		closing.Go(func() { failures[i] = session.release(life) })
	}
	closing.Wait()
	return errors.Join(failures...)
}

// call is one request or notification from the editor.
type call struct {
	sessionRequest
	ctx     context.Context
	conn    *jsonrpc2.Conn
	request *jsonrpc2.Request
}

// reply fails only when the editor is gone, which ends the input too.
func reply[Result any](c call, result Result) {
	if !c.request.Notif {
		_ = c.conn.Reply(c.ctx, c.request.ID, result)
	}
}

func (c call) fail(err error) {
	if err == nil || c.request.Notif {
		return
	}
	failure, ok := errors.AsType[*jsonrpc2.Error](err)
	if !ok {
		cause := api.AsError(err, api.ErrInternal)
		failure = &jsonrpc2.Error{Code: jsonrpc2.CodeInternalError, Message: cause.Error()}
		switch cause.Code {
		case api.ErrInvalidInput, api.ErrUnsupportedOperation:
			failure.Code = jsonrpc2.CodeInvalidParams
		case api.ErrSessionNotFound:
			failure.Code = codeNotFound
		case api.ErrAgentFailed:
			if isSignedOut(cause) {
				failure.Code = codeSignedOut
			}
		}
		failure.SetError(cause)
	}
	_ = c.conn.ReplyWithError(c.ctx, c.request.ID, failure)
}

func (c call) params(into any) error {
	if c.request.Params == nil {
		return nil
	}
	if err := json.Unmarshal(*c.request.Params, into); err != nil {
		return invalid("the parameters of %.80s are wrong: %v", c.request.Method, err)
	}
	return nil
}

func invalid(format string, args ...any) error {
	return api.Errorf(api.ErrInvalidInput, format, args...)
}

type handler struct {
	ctx context.Context
	*server
}

// Handle runs on the goroutine that reads from the editor. That keeps a prompt and its cancel
// in order, and means that anything slow must be done on another goroutine.
func (h handler) Handle(_ context.Context, conn *jsonrpc2.Conn, request *jsonrpc2.Request) {
	c := call{ctx: h.ctx, conn: conn, request: request}
	inOrder := map[string]func(call) error{
		"initialize": h.initialize, "authenticate": h.authenticate,
		"session/prompt": h.prompt, "session/cancel": h.cancel,
	}[request.Method]
	slow := map[string]func(call) error{
		"session/new": h.create, "session/load": h.reopen, "session/resume": h.reopen,
		"session/list": h.list, "session/close": h.close, "session/set_mode": h.setMode,
	}[request.Method]
	if inOrder == nil && slow == nil {
		c.fail(&jsonrpc2.Error{Code: jsonrpc2.CodeMethodNotFound, Message: "supermux does not offer " + request.Method})
	} else if err := c.params(&c.sessionRequest); err != nil {
		c.fail(err)
	} else if inOrder != nil {
		c.fail(inOrder(c))
	} else {
		h.mu.Lock()
		defer h.mu.Unlock()
		if !h.stopping {
			h.calls.Go(func() { c.fail(slow(c)) })
		}
	}
}

func (s *server) initialize(c call) error {
	var request initializeRequest
	if err := c.params(&request); err != nil {
		return err
	}
	s.forms.Store(request.ClientCapabilities.Elicitation.Form != nil)
	r := initializeResponse{ProtocolVersion: protocolVersion, AuthMethods: s.authMethods()}
	r.AgentInfo.Name, r.AgentInfo.Version = "supermux", supermux.Version()
	r.AgentInfo.Title = s.Agent.Name + " through supermux"
	offered, can := &r.AgentCapabilities, s.Agent.Capabilities
	offered.PromptCapabilities.Image, offered.PromptCapabilities.EmbeddedContext = can.Images, true
	if can.Resume {
		offered.LoadSession, offered.SessionCapabilities.Resume = true, &empty{}
	}
	reply(c, r)
	return nil
}
