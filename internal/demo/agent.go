package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/supermux-go/supermux/internal/acpwire"
)

// marker, as the only argument, turns the program into the demo agent.
const marker = "__supermux-demo-agent"

func init() {
	if len(os.Args) == 2 && os.Args[1] == marker {
		serve()
		os.Exit(0)
	}
}

const initializeResult = `{"protocolVersion":1,"authMethods":[],
"agentInfo":{"name":"supermux-demo","title":"Scripted demo agent","version":"1"},
"agentCapabilities":{"promptCapabilities":{"image":true},"sessionCapabilities":{"resume":{}}},
"_meta":{"refusalMessage":true}}`

// agent serves one conversation.
type agent struct {
	ctx   context.Context
	turns sync.WaitGroup

	mu      sync.Mutex
	session *session
	// cancel is set while a turn is open.
	cancel context.CancelFunc
}

type session struct {
	dir     string
	servers []acpwire.MCPServer
	history *history
}

// serve returns once stdin has ended or a signal has come, and no command runs.
func serve() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	a := &agent{ctx: ctx}
	stdio := struct {
		io.Reader
		io.WriteCloser
	}{os.Stdin, os.Stdout}
	conn := jsonrpc2.NewConn(context.Background(), jsonrpc2.NewPlainObjectStream(stdio), a,
		jsonrpc2.SetLogger(log.New(os.Stderr, "demo: ", 0)))
	select {
	case <-conn.DisconnectNotify():
	case <-ctx.Done():
	}
	a.mu.Lock()
	stop()
	a.mu.Unlock()
	a.turns.Wait()
}

// Handle takes the host's messages, in order.
func (a *agent) Handle(ctx context.Context, conn *jsonrpc2.Conn, req *jsonrpc2.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	var params hostParams
	var err error
	if req.Params != nil {
		err = json.Unmarshal(*req.Params, &params)
	}
	switch {
	case req.Notif:
		if req.Method == "session/cancel" && a.cancel != nil {
			a.cancel()
		}
	case err != nil:
	case req.Method == "initialize":
		_ = conn.Reply(ctx, req.ID, json.RawMessage(initializeResult))
	case req.Method == "session/new", req.Method == "session/resume":
		err = a.open(req.Method, params)
		if err == nil {
			_ = conn.Reply(ctx, req.ID, sessionRef{a.session.history.id})
		}
	case req.Method == "session/prompt":
		err = a.prompt(conn, req.ID, params)
	default:
		_ = conn.ReplyWithError(ctx, req.ID, &jsonrpc2.Error{Code: jsonrpc2.CodeMethodNotFound, Message: "the demo agent has no " + req.Method})
	}
	if err != nil && !req.Notif {
		_ = conn.ReplyWithError(ctx, req.ID, &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidParams, Message: err.Error()})
	}
}

func (a *agent) open(method string, params hostParams) (err error) {
	h := &history{}
	if method == "session/new" {
		err = h.begin()
	} else {
		h, err = loadHistory(params.SessionID)
	}
	if err != nil {
		return err
	}
	a.session = &session{dir: params.Cwd, servers: params.MCPServers, history: h}
	return nil
}

func (a *agent) prompt(conn *jsonrpc2.Conn, id jsonrpc2.ID, params hostParams) error {
	switch {
	case a.session == nil || a.session.history.id != params.SessionID:
		return fmt.Errorf("no conversation %q is open", params.SessionID)
	case a.cancel != nil:
		return errors.New("a turn is already open")
	case a.ctx.Err() != nil:
		return errors.New("the demo agent is stopping")
	}
	ctx, cancel := context.WithCancel(a.ctx)
	a.cancel = cancel
	t := &turn{session: a.session, ctx: ctx, conn: conn}
	a.turns.Go(func() {
		defer cancel()
		err := t.play(params.Prompt)
		a.mu.Lock()
		a.cancel = nil
		a.mu.Unlock()
		result := promptResult{StopReason: "end_turn", Usage: t.usage}
		if ctx.Err() != nil {
			result.StopReason = "cancelled"
		} else if err != nil {
			_ = conn.ReplyWithError(context.Background(), id, rpcError(err))
			return
		}
		_ = conn.Reply(context.Background(), id, result)
	})
	return nil
}
