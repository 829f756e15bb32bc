package hosttools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// maxName leaves room for "mcp__supermux__" in the 64 characters that model APIs allow.
	maxName   = 49
	nameChars = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	// assumedVersion stands in for the handshake that an earlier line made.
	assumedVersion = "2025-11-25"
)

// Server answers MCP requests for a fixed set of tools. It is safe for concurrent use.
type Server struct {
	mcp *mcp.Server
}

// NewServer checks the tools and returns their server.
func NewServer(tools []Tool) (*Server, error) {
	s := &Server{mcp.NewServer(&mcp.Implementation{Name: "supermux", Version: "1"},
		&mcp.ServerOptions{Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}})}
	seen := map[string]bool{}
	for _, t := range tools {
		if seen[t.Name] {
			return nil, fmt.Errorf("two host tools are named %q; rename one", t.Name)
		}
		seen[t.Name] = true
		if err := s.add(t); err != nil {
			return nil, fmt.Errorf("host tool %q: %w", t.Name, err)
		}
	}
	return s, nil
}

func (s *Server) add(t Tool) (err error) {
	if t.Name == "" || len(t.Name) > maxName || strings.Trim(t.Name, nameChars) != "" {
		return fmt.Errorf("a name is 1 to %d letters, digits, _ or -", maxName)
	}
	if t.add == nil {
		return errors.New("it has no function")
	}
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("its input must be a struct or map that JSON can hold: %v", p)
		}
	}()
	described := &mcp.Tool{Name: t.Name, Description: t.Description}
	if t.ReadOnly {
		described.Annotations = &mcp.ToolAnnotations{ReadOnlyHint: true}
	}
	t.add(s.mcp, described)
	return nil
}

// Handle returns the reply to a line, without a newline, or nothing if none is
// due. It runs a tool only for a line that [ParseCall] accepts. The function gets
// ctx, and Handle returns when ctx ends even if the function does not.
func (s *Server) Handle(ctx context.Context, line []byte) []byte {
	return (&handling{mcp: s.mcp}).line(ctx, line)
}

// Serve gives send the reply as soon as [Server.Handle] would return it. It then
// returns only once the tool's function has.
func (s *Server) Serve(ctx context.Context, line []byte, send func(reply []byte)) {
	h := &handling{mcp: s.mcp}
	send(h.line(ctx, line))
	for _, session := range h.sessions {
		_ = session.Wait() // how it ended is in the reply
	}
}

// handling is the work on one line.
type handling struct {
	mcp      *mcp.Server
	sessions []*mcp.ServerSession
}

func (h *handling) line(ctx context.Context, line []byte) []byte {
	var batch []json.RawMessage
	if json.Unmarshal(line, &batch) != nil || len(batch) == 0 {
		return h.handle(ctx, line, false)
	}
	var replies []json.RawMessage
	for _, item := range batch {
		if reply := h.handle(ctx, item, true); reply != nil {
			replies = append(replies, reply)
		}
	}
	if replies == nil {
		return nil
	}
	data, _ := json.Marshal(replies)
	return data
}

func (h *handling) handle(ctx context.Context, line []byte, batched bool) []byte {
	req, fault := parse(line)
	switch {
	case fault != nil:
		return reply(req.ID, nil, fault)
	case req.ID == nil || req.Method == "":
		return nil
	case req.Method == methodCall && batched:
		return reply(req.ID, nil, invalid("send each tool call on a line of its own, not in a batch"))
	case req.Method == "subscriptions/listen":
		return reply(req.ID, nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "the tools never change"})
	}
	result, err := h.exchange(ctx, req)
	if err == nil {
		return reply(req.ID, result, nil)
	}
	fault, ok := errors.AsType[*jsonrpc.Error](err)
	if !ok {
		fault = &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: err.Error()}
	}
	return reply(req.ID, nil, &jsonrpc.Error{Code: fault.Code, Message: err.Error(), Data: fault.Data})
}

// exchange puts one request to the SDK, in a session of its own.
func (h *handling) exchange(ctx context.Context, req request) (json.RawMessage, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	id, _ := jsonrpc.MakeID("request")
	conn := &oneShot{
		request:  make(chan jsonrpc.Message, 1),
		response: make(chan *jsonrpc.Response, 1),
	}
	conn.request <- &jsonrpc.Request{ID: id, Method: req.Method, Params: req.Params}
	options := &mcp.ServerSessionOptions{}
	if req.Method != "initialize" && !req.standalone {
		options.State = &mcp.ServerSessionState{
			InitializeParams:          &mcp.InitializeParams{ProtocolVersion: assumedVersion},
			InitializedParams:         &mcp.InitializedParams{},
			NegotiatedProtocolVersion: assumedVersion,
		}
	}
	session, err := h.mcp.Connect(context.WithValue(ctx, callerKey{}, ctx), conn, options)
	if err != nil {
		return nil, err
	}
	h.sessions = append(h.sessions, session)
	defer conn.Close()
	select {
	case resp := <-conn.response:
		return resp.Result, resp.Error
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// oneShot is a transport that carries one request and its response.
type oneShot struct {
	request  chan jsonrpc.Message
	response chan *jsonrpc.Response
	closing  sync.Once
}

func (c *oneShot) Connect(context.Context) (mcp.Connection, error) { return c, nil }

func (c *oneShot) SessionID() string { return "" }

func (c *oneShot) Read(context.Context) (jsonrpc.Message, error) {
	if msg, ok := <-c.request; ok {
		return msg, nil
	}
	return nil, io.EOF
}

func (c *oneShot) Write(_ context.Context, msg jsonrpc.Message) error {
	if resp, ok := msg.(*jsonrpc.Response); ok {
		c.response <- resp
	}
	return nil
}

func (c *oneShot) Close() error {
	c.closing.Do(func() { close(c.request) })
	return nil
}
