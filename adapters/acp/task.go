package acp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/rpc"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/lazy"
)

// task is one run of an [adapters.Task], with its own copy of what it needs.
type task struct {
	vendor   *vendor
	config   adapters.Config
	session  string
	controls controls
	agent    initializeResult

	ctx    context.Context
	conn   *watchedConn
	client *rpc.Client
}

// watchedConn counts the session updates that pass, and fails when the agent waits for a person to sign in.
type watchedConn struct {
	adapters.Conn
	vendor  *vendor
	updates int
}

// signInPrompt matches what Gemini CLI prints, outside the protocol, when its Google login has no valid token.
var signInPrompt = lazy.Regexp(`(?i)visit the following URL to authorize|authentication page in your browser`)

func (c *watchedConn) Receive(ctx context.Context) ([]byte, error) {
	line, err := c.Conn.Receive(ctx)
	if bytes.Contains(line, []byte(`"sessionUpdate"`)) {
		c.updates++
	}
	if !bytes.HasPrefix(line, []byte("{")) && signInPrompt().Match(line) {
		signedOut := failure{Code: codeAuthRequired, Message: "it waits for a login in a browser"}
		return nil, c.vendor.explain(signedOut, time.Now())
	}
	return line, err
}

func call[R, P any](t *task, method string, params P) (R, error) {
	var result json.RawMessage
	err := t.client.Call(t.ctx, method, params, &result)
	return parse[R](result), err
}

func (t *task) explain(err error) error {
	if e, refused := errors.AsType[*rpc.Error](err); refused {
		return t.vendor.explain(failureOf(e), time.Now())
	}
	return err
}

func failureOf(e *rpc.Error) failure {
	f := failure{Code: e.Code, Message: e.Message}
	if e.Data != nil {
		f.Data = *e.Data
	}
	return f
}

const initializeParams = `{"protocolVersion":1,"clientCapabilities":{"elicitation":{"form":{}}},` +
	`"clientInfo":{"name":"supermux","version":"1"}}`

func (t *task) handshake() error {
	agent, err := call[initializeResult](t, methodInitialize, json.RawMessage(initializeParams))
	if err != nil {
		return err
	}
	t.agent = agent
	if t.agent.Version != 1 {
		return api.Errorf(api.ErrAgentFailed, "%s speaks version %d of ACP; use a release of it that speaks version 1",
			t.vendor.title, t.agent.Version)
	}
	if err := t.begin(); err != nil {
		return err
	}
	if t.vendor.opened != nil {
		if err := t.vendor.opened(t); err != nil {
			return err
		}
	}
	// A resumed session may come back in any mode, so the mode is always checked.
	if err := t.setMode(t.config.Spec.NativeMode); err != nil {
		return err
	}
	var from adapters.Settings
	if t.config.Model == t.controls.Model.Current {
		from.Model = t.config.Model
	}
	return t.change(from, adapters.Settings{Model: t.config.Model, Effort: t.config.Effort})
}

func (t *task) begin() (err error) {
	id := t.config.Resume
	switch {
	case id == "":
		return t.open(methodNew, "")
	case t.config.Fork && t.vendor.fork == nil:
		return api.Errorf(api.ErrUnsupportedOperation, "%s cannot fork a conversation", t.vendor.title)
	case t.config.Fork:
		id, err = t.vendor.fork(t, id)
		// Some agents open the copy as they make it.
		if err != nil || id == t.session {
			return err
		}
	}
	switch {
	case t.vendor.resume != nil:
		err = t.vendor.resume(t, id)
	case t.agent.Capabilities.Session.Resume != nil:
		err = t.open(methodResume, id)
	case t.agent.Capabilities.Load:
		err = t.open(methodLoad, id)
	default:
		return api.Errorf(api.ErrUnsupportedOperation, "%s cannot resume a conversation; create a new session", t.vendor.title)
	}
	if e, refused := errors.AsType[*rpc.Error](err); refused {
		explained := t.vendor.explain(failureOf(e), time.Now())
		explained.Message = "conversation " + id + " cannot be resumed: " + explained.Message
		return explained
	}
	return err
}

const openTries = 10

func (t *task) stillStarting(err error) bool {
	e, refused := errors.AsType[*rpc.Error](err)
	return refused && t.vendor.starting != nil && t.vendor.starting(failureOf(e))
}

// open makes, loads, resumes or forks a session.
func (t *task) open(method, id string) error {
	servers, err := t.servers()
	if err != nil {
		return err
	}
	params := struct {
		SessionID string            `json:"sessionId,omitempty"`
		Dir       string            `json:"cwd"`
		Servers   []json.RawMessage `json:"mcpServers"`
		Meta      json.RawMessage   `json:"_meta,omitempty"`
	}{SessionID: id, Dir: t.config.Dir, Servers: servers}
	if t.vendor.sessionMeta != nil {
		params.Meta = t.vendor.sessionMeta(t.config)
	}
	r, err := call[sessionResult](t, method, params)
	for tries := 1; tries < openTries && t.stillStarting(err); tries++ {
		r, err = call[sessionResult](t, method, params)
	}
	switch fresh := method == methodNew || method == methodFork; {
	case err != nil:
		return err
	case fresh && r.SessionID == "":
		return api.Errorf(api.ErrAgentFailed, "%s answered %s without a sessionId; check that it speaks ACP", t.vendor.title, method)
	case fresh:
		id = r.SessionID
	case r.SessionID != "" && r.SessionID != id:
		return api.Errorf(api.ErrAgentFailed, "%s began another conversation instead of resuming %s; create a new session", t.vendor.title, id)
	}
	t.session = id
	t.controls.learn(r)
	return nil
}
