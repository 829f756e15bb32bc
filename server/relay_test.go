package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

func (r *rig) remote(url, token string) *supermux.Hub {
	hub := must(supermux.Connect(r.ctx, supermux.ConnectOptions{URL: url, Token: token}))
	r.Cleanup(func() { r.ok(hub.Close(r.ctx)) })
	return hub
}

func (r *rig) failsWith(err error, code api.Code, parts ...string) {
	r.Helper()
	if !errors.Is(err, code) {
		r.Fatalf("got %v, want %s", err, code)
	}
	contains(r, err.Error(), parts...)
}

func TestARemoteClientWorksAsItsTokensUser(t *testing.T) {
	r := newRig(t, setup{})
	admin, viewer := r.remote(r.url+"/", r.admin+"\r\n"), r.remote(r.url, r.token("viewer", "bob", api.Viewer))
	s := must(admin.Create(r.ctx, supermux.SessionOptions{Dir: r.dir}))
	turn := must(s.Send(r.ctx, "script: run touch made ;; say <done>"))
	for e, err := range turn.Events(r.ctx) {
		r.ok(err)
		if request, ok := e.Body.(event.PermissionRequest); ok {
			_, err := viewer.Respond(r.ctx, request.RequestID, permission.Answer{Kind: permission.AllowOnce})
			r.failsWith(err, api.ErrForbidden)
			equal(r, "the file after a viewer's answer", r.file("made"), "absent")
			r.ok(s.Respond(r.ctx, request.RequestID, permission.Answer{Kind: permission.AllowOnce}))
		}
	}
	equal(r, "the file", r.file("made"), "")
	equal(r, "the answer", must(viewer.Session(s.ID()).Turn(turn.ID()).Wait(r.ctx)).Text, "<done>")
	var decidedBy []string
	for entry, err := range viewer.Audit(r.ctx, supermux.AuditFilter{}) {
		r.ok(err)
		decidedBy = append(decidedBy, entry.By)
	}
	equal(r, "who decided", fmt.Sprint(decidedBy), "[ada]")
	for e, err := range viewer.Session(s.ID()).History(r.ctx, 2) {
		r.ok(err)
		equal(r, "the first seq", e.Seq, 3)
		break
	}
	equal(r, "the cursor", must(viewer.Cursor(r.ctx)), must(r.hub.Cursor(r.ctx)))

	_, err := admin.Tokens(r.ctx)
	r.failsWith(err, api.ErrForbidden)
	r.failsWith(admin.Stop(r.ctx, supermux.StopOptions{}), api.ErrForbidden)
	_, err = admin.Create(r.ctx, supermux.SessionOptions{Dir: r.dir, Env: []string{"A=b"}})
	r.failsWith(err, api.ErrForbidden)
}

func TestARemoteFollowerEndsWithItsSessionOrToken(t *testing.T) {
	r := newRig(t, setup{})
	r.create("s", "")
	hub := r.remote(r.url, r.token("viewer", "bob", api.Viewer))
	follow := func(f supermux.Filter, end func()) (last error) {
		for e, err := range hub.Events(r.ctx, f) {
			if last = err; e.Seq == 1 {
				end()
			}
		}
		return last
	}
	r.failsWith(follow(supermux.Filter{SessionID: "s"}, func() { r.ok(r.hub.Session("s").Remove(r.ctx)) }), api.ErrSessionNotFound)
	r.create("s2", "")
	r.failsWith(follow(supermux.Filter{}, func() { r.ok(r.hub.RevokeToken(r.ctx, "viewer")) }), api.ErrUnauthorized)
}

// cutWriter breaks the connection in the middle of a reply's nth value.
type cutWriter struct {
	http.ResponseWriter
	n int
}

func (w *cutWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *cutWriter) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte(`{"value":`)) {
		if w.n--; w.n == 0 {
			_, _ = w.ResponseWriter.Write(p[:len(p)/2])
			_ = http.NewResponseController(w).Flush()
			panic(http.ErrAbortHandler)
		}
	}
	return w.ResponseWriter.Write(p)
}

func TestARemoteClientRidesOutDroppedConnections(t *testing.T) {
	r := newRig(t, setup{})
	var requests atomic.Int64
	flaky := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body := must(io.ReadAll(request.Body))
		request.Body = io.NopCloser(bytes.NewReader(body))
		switch requests.Add(1) % 3 {
		case 2:
			http.Error(w, "the tunnel is down", http.StatusBadGateway)
		case 0: // done, but its reply is lost
			r.server.ServeHTTP(&cutWriter{w, 1}, request)
		default:
			r.server.ServeHTTP(&cutWriter{w, 4}, request)
		}
	}))
	t.Cleanup(flaky.Close)
	hub := r.remote(flaky.URL, r.admin)
	s := must(hub.Create(r.ctx, supermux.SessionOptions{Dir: r.dir, Permissions: permission.Portable{Level: permission.Auto}}))
	turn := must(s.Send(r.ctx, "script: run echo once >> count ;; say done"))
	equal(r, "the answer", must(turn.Wait(r.ctx)).Text, "done")
	r.ok(s.Close(r.ctx))
	equal(r, "how often it ran", r.file("count"), "once\n")

	history := func(hub *supermux.Hub) (lines []byte) {
		for e, err := range hub.History(r.ctx, supermux.Filter{}) {
			r.ok(err)
			lines = append(lines, must(json.Marshal(e))...)
		}
		return lines
	}
	local := history(r.hub)
	equal(r, "the events", string(history(hub)), string(local))
	equal(r, "the turns", bytes.Count(local, []byte(`"turn-start"`)), 1)
}

func TestConnectSaysWhatIsWrongWithAServer(t *testing.T) {
	r := newRig(t, setup{})
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	gone := httptest.NewServer(nil)
	gone.Close()
	for _, c := range []struct {
		url, token string
		code       api.Code
		says       string
	}{
		{r.url, "wrong", api.ErrUnauthorized, "token"},
		{r.url, "two words", api.ErrUnauthorized, "SUPERMUX_TOKEN"},
		{r.url + "/inbox", r.admin, api.ErrUnsupportedOperation, "no path"},
		{r.url + "/#code=x", r.admin, api.ErrInvalidInput, "write " + r.url},
		{strings.TrimPrefix(r.url, "http://"), r.admin, api.ErrInvalidInput, "https://"},
		{other.URL, r.admin, api.ErrHubUnavailable, "not as supermux does"},
		{gone.URL, r.admin, api.ErrHubUnavailable, "supermux serve"},
	} {
		_, err := supermux.Connect(r.ctx, supermux.ConnectOptions{URL: c.url, Token: c.token})
		r.failsWith(err, c.code, c.says)
	}
}

func TestTheRelayTakesOnlyOperations(t *testing.T) {
	r := newRig(t, setup{})
	hub := must(r.hub.Info(r.ctx)).ID
	for _, fields := range []string{
		`"verb":"call","operation":"events.s.turn-complete"`,
		`"verb":"call","operation":"sessions.*.get","id":"a.b"`,
		`"verb":"call","operation":"sessions.*.get"`,
		`"verb":"read","stream":"bodies"`,
		`"verb":"read","stream":"events","session":">"`,
		`"verb":"call","operation":"tokens.list","role":"local"`,
	} {
		r.do(r.admin, "POST /v1/relay", `{"hub":"`+hub+`",`+fields+`}`).is(200, `{"end":true,"error":`)
	}
	for _, err := range r.hub.Relay(r.ctx, []byte(`{"verb":"call","operation":"tokens.list","hub":"`+hub+`"}`)) {
		r.failsWith(err, api.ErrForbidden)
	}
}
