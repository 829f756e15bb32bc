package server

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
)

const (
	allow = `{"kind":"allow_once"}`
	deny  = `{"kind":"reject_once"}`
)

// rig is a server on a hub of the demo agent, in scratch folders.
type rig struct {
	*testing.T
	ctx    context.Context
	hub    *supermux.Hub
	server *Server
	client *http.Client
	url    string
	dir    string
	// admin is a token of the user ada.
	admin string
	// options opened the hub.
	options supermux.Options
	// stop ends the server, and waits for it.
	stop func()
}

type setup struct {
	hub    supermux.Options
	server Options
	tune   func(*Server)
}

func newRig(t *testing.T, s setup) *rig {
	t.Parallel()
	return startRig(t, s)
}

func startRig(t *testing.T, s setup) *rig {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	s.hub.StateDir, s.hub.DefaultAgent, s.hub.User = t.TempDir(), "demo", "local"
	s.hub.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + t.TempDir(), "GORACE=atexit_sleep_ms=0"}
	r := &rig{T: t, ctx: ctx, dir: must(filepath.EvalSymlinks(t.TempDir())), client: &http.Client{Transport: &http.Transport{}}}
	r.hub, r.options = must(supermux.Open(ctx, s.hub)), s.hub
	t.Cleanup(func() { r.ok(r.hub.Close(ctx)) })
	r.admin = r.token("admin", "ada", api.Admin)
	s.server.PushFile = filepath.Join(s.hub.StateDir, "push.json")
	r.server = must(New(r.hub, s.server))
	r.server.notifyEnv.Second = 10 * time.Millisecond
	if s.tune != nil {
		s.tune(r.server)
	}
	listener := must(r.server.Listen("127.0.0.1:0"))
	r.url = "http://" + listener.Addr().String()
	r.stop = r.background(func(ctx context.Context) {
		if err := r.server.Serve(ctx, listener); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(r.client.CloseIdleConnections)
	return r
}

func (r *rig) background(run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(r.ctx)
	done := make(chan struct{})
	go func() { defer close(done); run(ctx) }()
	stop = func() { cancel(); <-done }
	r.Cleanup(stop)
	return stop
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %+v, want %+v", what, got, want)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is not in %.3000s", part, text)
		}
	}
}

func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	for !holds() {
		select {
		case <-r.ctx.Done():
			r.Fatalf("it never came true that %s", what)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func next[T any](r *rig, from <-chan T) (value T) {
	r.Helper()
	select {
	case value = <-from:
	case <-r.ctx.Done():
		r.Fatalf("no %T came", value)
	}
	return value
}

func (r *rig) token(name, user string, role api.Role) string {
	return must(r.hub.CreateToken(r.ctx, api.Token{Name: name, User: user, Role: role})).Secret
}

type reply struct {
	rig    *rig
	status int
	header http.Header
	body   string
}

// request takes a line like "GET /v1/me", and headers as names and values in turn.
func (r *rig) request(token, line, body string, headers ...string) *http.Request {
	method, path, _ := strings.Cut(line, " ")
	request := must(http.NewRequestWithContext(r.ctx, method, r.url+path, strings.NewReader(body)))
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	return request
}

func (r *rig) do(token, line, body string, headers ...string) reply {
	return r.send(r.request(token, line, body, headers...))
}

func (r *rig) send(request *http.Request) reply {
	response, err := r.client.Do(request)
	if err != nil {
		return reply{rig: r, body: err.Error()}
	}
	defer response.Body.Close()
	return reply{r, response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}
}

func (p reply) is(status int, parts ...string) reply {
	p.rig.Helper()
	if p.status != status {
		p.rig.Fatalf("the status is %d, want %d: %.500s", p.status, status, p.body)
	}
	contains(p.rig, p.body, parts...)
	return p
}

func (p reply) fails(status int, code api.Code, parts ...string) {
	p.rig.Helper()
	failure := as[api.Error](p.is(status))
	equal(p.rig, "the code", failure.Code, code)
	equal(p.rig, "the type", p.header.Get("Content-Type"), "application/json")
	contains(p.rig, failure.Message, append(parts, " ")...)
}

func as[T any](p reply) (value T) {
	p.rig.Helper()
	if err := json.Unmarshal([]byte(p.body), &value); err != nil {
		p.rig.Fatalf("%v in %.500s", err, p.body)
	}
	return value
}

func quote(text string) string { return string(must(json.Marshal(text))) }

// create starts a session of ada's. More is further fields, each after a comma.
func (r *rig) create(id, more string) api.Session {
	r.Helper()
	return as[api.Session](r.do(r.admin, "POST /v1/sessions", `{"id":"`+id+`","dir":`+quote(r.dir)+more+`}`).is(200))
}

func (r *rig) script(id, steps string) (turnID string) {
	r.Helper()
	return as[sent](r.do(r.admin, "POST /v1/sessions/"+id+"/messages", `{"text":`+quote("script: "+steps)+`}`).is(200)).TurnID
}

// ask plays a script up to its first request.
func (r *rig) ask(id, steps string) (turnID, requestID string) {
	r.Helper()
	turnID = r.script(id, steps)
	for e, err := range r.hub.Session(id).Turn(turnID).Events(r.ctx) {
		if r.ok(err); e.RequestID() != "" {
			return turnID, e.RequestID()
		}
	}
	r.Fatal("the turn asked nothing")
	return "", ""
}

func (r *rig) answer(token, requestID, body string) reply {
	return r.do(token, "POST /v1/requests/"+requestID+"/answer", body)
}

func (r *rig) wait(id, turnID string) supermux.Result {
	r.Helper()
	return as[supermux.Result](r.do(r.admin, "GET /v1/sessions/"+id+"/turns/"+turnID, "").is(200))
}

func (r *rig) file(name string) string {
	content, err := os.ReadFile(filepath.Join(r.dir, name))
	if errors.Is(err, os.ErrNotExist) {
		return "absent"
	}
	return string(content)
}

type frame struct{ id, name, data string }

type stream struct {
	*rig
	lines *bufio.Reader
}

func (r *rig) follow(token, query string, headers ...string) stream {
	r.Helper()
	response, err := r.client.Do(r.request(token, "GET /v1/events"+query, "", headers...))
	r.ok(err)
	r.Cleanup(func() { response.Body.Close() })
	equal(r, "the status", response.StatusCode, http.StatusOK)
	equal(r, "the type", response.Header.Get("Content-Type"), "text/event-stream")
	return stream{r, bufio.NewReader(response.Body)}
}

// frame gives the zero frame at a clean end.
func (s stream) frame() (f frame) {
	s.Helper()
	for {
		line, err := s.lines.ReadString('\n')
		if errors.Is(err, io.EOF) || line == "\n" && f.data != "" {
			return f
		}
		s.ok(err)
		switch field, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); field {
		case "id":
			f.id = value
		case "event":
			f.name = value
		case "data":
			f.data = value
		}
	}
}

// skipPings gives the next frame that is no heartbeat.
func (s stream) skipPings() frame {
	for {
		if f := s.frame(); f.name != "ping" {
			return f
		}
	}
}

func (s stream) event() (id string, e event.Event) {
	s.Helper()
	f := s.skipPings()
	if f.name != "" || json.Unmarshal([]byte(f.data), &e) != nil {
		s.Fatalf("%+v is not an event", f)
	}
	return f.id, e
}

func (r *rig) awaitMetric(text string) {
	r.Helper()
	r.eventually("the metrics say "+text, func() bool { return strings.Contains(r.do(r.admin, "GET /metrics", "").body, text) })
}
