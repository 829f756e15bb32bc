package server

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

func TestSixteenClientsAnswerAtOnce(t *testing.T) {
	r := newRig(t, setup{})
	r.create("s", `,"owner":""`)
	turn, request := r.ask("s", "run echo ran >> count")
	replies, start := make([]reply, 16), make(chan struct{})
	var clients sync.WaitGroup
	for i := range replies {
		token := r.token(fmt.Sprint("user", i), "", api.Approver)
		clients.Go(func() {
			<-start
			replies[i] = r.answer(token, request, allow)
		})
	}
	close(start)
	clients.Wait()
	winner := slices.IndexFunc(replies, func(p reply) bool { return p.status == http.StatusOK })
	by := fmt.Sprintf(`"by":"user%d"`, winner)
	for i, p := range replies {
		if i == winner {
			p.is(200, by)
		} else {
			p.is(409, by, `"outcome":"answered"`).fails(409, api.ErrRequestResolved)
		}
	}
	equal(t, "the reason", r.wait("s", turn).Reason, event.ReasonOK)
	equal(t, "the file", r.file("count"), "ran\n")
	equal(t, "the resolutions", len(as[[]event.Event](r.do(r.admin, "GET /v1/history?kinds=request-resolved", ""))), 1)
}

func TestASessionsWholeLife(t *testing.T) {
	r := newRig(t, setup{})
	equal(t, "the owner", r.create("s", `,"run":"nightly","wait":"5m"`).Owner, "ada")
	r.do(r.admin, "GET /v1/requests?session=s", "").is(200, "[]")

	turn, request := r.ask("s", "run touch yes ;; usage 10 5 0.5 ;; say done")
	r.do(r.admin, "GET /v1/requests", "").is(200, request, `"command":"touch yes"`)
	r.do(r.admin, "GET /v1/status", "").is(200, "1 of 1 agent active", `"waiting":1`)
	r.do(r.admin, "GET /metrics", "").is(200, "supermux_pending_requests 1", `supermux_sessions{state="waiting"} 1`,
		`supermux_http_requests_total{route="POST /v1/sessions",status="200"} 1`)
	r.answer(r.admin, request, `{"kind":"allow_always"}`).is(200)
	equal(t, "the text", r.wait("s", turn).Text, "done")
	equal(t, "the file", r.file("yes"), "")

	grant := as[[]permission.Grant](r.do(r.admin, "GET /v1/grants", ""))[0]
	r.do(r.admin, "DELETE /v1/grants/"+grant.ID, "").is(204)
	turn, request = r.ask("s", "run touch no")
	r.answer(r.admin, request, `{"kind":"reject_once","message":"not that"}`).is(200)
	contains(t, r.wait("s", turn).Text, "not that")
	equal(t, "the file", r.file("no"), "absent")
	equal(t, "the audit", len(as[[]api.AuditEntry](r.do(r.admin, "GET /v1/audit?session=s", ""))), 2)
	equal(t, "the last decision", as[[]api.AuditEntry](r.do(r.admin, "GET /v1/audit?limit=1", ""))[0].What, "touch no")

	turn, request = r.ask("s", "ask-many Which? | A | B")
	r.answer(r.admin, request, `{"answers":{"q1":["A","B"]}}`).is(200)
	contains(t, r.wait("s", turn).Text, "A, B")

	r.do(r.admin, "PUT /v1/sessions/s/permissions", `{"kind":"portable","level":"auto"}`).is(200, `"applied":"now"`)
	r.wait("s", r.script("s", "run touch unasked"))
	equal(t, "the file", r.file("unasked"), "")

	open, queued := r.script("s", "wait"), r.script("s", "run touch never")
	r.do(r.admin, "POST /v1/sessions/s/messages", `{"text":"x","ifBusy":"reject"}`).fails(409, api.ErrSessionBusy)
	r.do(r.admin, "POST /v1/sessions/s/turns/"+queued+"/interrupt", "").is(200)
	r.do(r.admin, "POST /v1/sessions/s/interrupt", "{}").is(200)
	equal(t, "the reason", r.wait("s", open).Reason, event.ReasonInterrupted)
	equal(t, "the reason", r.wait("s", queued).Reason, event.ReasonInterrupted)
	equal(t, "the file", r.file("never"), "absent")

	r.do(r.admin, "POST /v1/sessions/s/close", "").is(200, `"state":"closed"`)
	r.do(r.admin, "POST /v1/sessions/s/resume", "").is(200, `"state":"idle"`)
	r.do(r.admin, "DELETE /v1/sessions/s", "").is(204)
	r.do(r.admin, "GET /v1/sessions", "").is(200, "[]")
}

func TestSendingIsIdempotent(t *testing.T) {
	r := newRig(t, setup{})
	r.create("s", `,"permissions":{"kind":"portable","level":"auto"}`)
	const line, text = "POST /v1/sessions/s/messages", `{"text":"script: run echo x >> count"`
	first := r.do(r.admin, line, text+`}`, "Idempotency-Key", "k").is(200)
	r.do(r.admin, line, text+`}`, "Idempotency-Key", "k").is(200, first.body)
	r.do(r.admin, line, text+`,"idempotencyKey":"k"}`).is(200, first.body)
	r.do(r.admin, line, text+`,"idempotencyKey":"j"}`, "Idempotency-Key", "k").fails(400, api.ErrInvalidInput, "differ")
	r.wait("s", r.script("s", "say last"))
	equal(t, "the file", r.file("count"), "x\n")
}

func TestBadInputDisturbsNoSession(t *testing.T) {
	r := newRig(t, setup{server: Options{MaxPrompt: 2 << 20}})
	r.create("s", "")
	turn, request := r.ask("s", "run touch x")
	const create, send, bad = "POST /v1/sessions", "POST /v1/sessions/s/messages", api.ErrInvalidInput
	answer, dir := "POST /v1/requests/"+request+"/answer", `{"dir":`+quote(r.dir)
	for _, c := range []struct {
		line, body string
		status     int
		code       api.Code
		words      string
	}{
		{create, `{"dir":`, 400, bad, "ends too soon"},
		{create, `{dir: 1}`, 400, bad, "not JSON"},
		{create, `[]`, 400, bad, "JSON object"},
		{create, `null`, 400, bad, "JSON object"},
		{create, "{\"dir\":\"\xff\"}", 400, bad, "UTF-8"},
		{create, dir + `} {}`, 400, bad, "follows"},
		{create, `{"dir":7}`, 400, bad, "dir must be a string"},
		{create, "", 400, bad, ""},
		{create, `{"dir":"."}`, 400, bad, "absolute"},
		{create, dir + `,"env":["A=b"]}`, 400, bad, `unknown field "env"`},
		{create, dir + `,"command":["sh"]}`, 400, bad, `unknown field "command"`},
		{create, dir + `,"permissions":{"kind":"portable","depth":"ask"}}`, 400, bad, `"depth"`},
		{create, dir + `,"wait":"soon"}`, 400, bad, "duration"},
		{create, dir + `,"mcpServers":[{"name":"m","command":["true"]}]}`, 403, api.ErrForbidden, "local"},
		{create, dir + `,"agent":"nobody"}`, 400, api.ErrUnknownAgent, "nobody"},
		{create, dir + `,"id":"a.b"}`, 400, bad, ""},
		{create, dir + `,"id":"s"}`, 409, api.ErrSessionExists, ""},
		{create, `{"run":"` + strings.Repeat("x", 4<<20) + `"}`, 413, api.ErrLimitExceeded, "the body"},
		{send, `{"text":"` + strings.Repeat("x", 2<<20+1) + `"}`, 413, api.ErrLimitExceeded, "the message"},
		{send, `{"text":""}`, 400, bad, ""},
		{send, `{"text":` + strings.Repeat("[", 50_000), 400, bad, "not JSON"},
		{"POST /v1/signin", `{"code":"` + strings.Repeat("x", 5000) + `"}`, 413, api.ErrLimitExceeded, ""},
		{"POST /v1/signin", `{}`, 400, bad, "code or token"},
		{"POST /v1/signin-links", `{"role":"root"}`, 400, bad, "approver"},
		{answer, ``, 400, bad, "names no option"},
		{answer, `{"kind":"yes"}`, 400, bad, "allow_once"},
		{answer, `{"kind":"allow_once","by":"eve"}`, 400, bad, `"by"`},
		{answer, `{"answers":{"q1":7}}`, 400, bad, "list of strings"},
		{"POST /v1/requests/nope/answer", allow, 404, api.ErrRequestNotFound, ""},
		{"POST /v1/sessions/s/close", `{"force":true}`, 400, bad, `"force"`},
		{"PUT /v1/sessions/s/permissions", `{}`, 400, bad, "spec"},
		{"PUT /v1/sessions/s/permissions", `{"kind":"portable","level":"all"}`, 400, bad, "read-only"},
		{"GET /v1/sessions/nope", "", 404, api.ErrSessionNotFound, ""},
		{"GET /v1/sessions/%2A", "", 400, bad, ""},
		{"GET /v1/sessions/s/turns/nope", "", 400, bad, "no turn"},
		{"DELETE /v1/grants/nope", "", 404, errNotFound, ""},
		{"GET /v1/audit?limit=0", "", 400, bad, "limit"},
		{"GET /v1/events?sesion=s", "", 400, bad, "session"},
		{"GET /v1/history?session=s&session=t", "", 400, bad, "once"},
		{"GET /v1/events?session=nope", "", 404, api.ErrSessionNotFound, ""},
		{"GET /v1/events?session=s&after=-1", "", 400, bad, "after"},
		{"GET /v1/events?session=s&after=999", "", 400, bad, "no event 999"},
		{"GET /v1/events?after=1", "", 400, bad, "session"},
		{"GET /v1/events?kinds=tool", "", 400, bad, "tool-call"},
		{"GET /v1/events?follow=maybe", "", 400, bad, "follow"},
		{"GET /v1/events?cursor=junk", "", 400, bad, "cursor"},
		{"GET /v1/events?cursor=elsewhere.1", "", 409, api.ErrCursorExpired, ""},
		{"GET /v1/events?cursor=" + must(r.hub.Cursor(r.ctx)) + "000", "", 409, api.ErrCursorExpired, ""},
		{"GET /v1/nope", "", 404, errNotFound, ""},
		{"GET /nope.js", "", 404, errNotFound, ""},
		{"POST /", "", 405, errMethodNotAllowed, "GET"},
		{"PATCH /v1/sessions", "", 405, errMethodNotAllowed, "POST or GET"},
	} {
		got := r.do(r.admin, c.line, c.body)
		if failure := as[api.Error](got); got.status != c.status || failure.Code != c.code || !strings.Contains(failure.Message, c.words) {
			t.Errorf("%s %.80s gave %d %s", c.line, c.body, got.status, got.body)
		}
	}
	chunked := r.request(r.admin, create, strings.Repeat(" ", 2<<20))
	chunked.ContentLength = -1
	r.send(chunked).fails(413, api.ErrLimitExceeded)

	equal(t, "the sessions", len(must(r.hub.Sessions(r.ctx))), 1)
	equal(t, "the file", r.file("x"), "absent")
	r.answer(r.admin, request, allow).is(200)
	equal(t, "the reason", r.wait("s", turn).Reason, event.ReasonOK)
	equal(t, "the file", r.file("x"), "")
}

func TestLoopbackIsNotLocal(t *testing.T) {
	var o supermux.Options
	allowed := t.TempDir()
	o.Approvals.LocalOnly, o.RemoteDirs = true, []string{allowed}
	r := newRig(t, setup{hub: o})
	r.do(r.admin, "POST /v1/sessions", `{"dir":`+quote(r.dir)+`}`).fails(403, api.ErrForbidden, "only in")
	r.dir = allowed
	r.create("s", "")
	turn, request := r.ask("s", "run touch x")
	r.answer(r.admin, request, allow).fails(403, api.ErrForbidden, "local only")
	r.do(r.admin, "PUT /v1/sessions/s/permissions", `{"kind":"portable","level":"bypass"}`).fails(403, api.ErrForbidden, "local only")
	must(r.hub.Respond(r.ctx, request, permission.Answer{Kind: permission.RejectOnce}))
	r.wait("s", turn)
	equal(t, "the file", r.file("x"), "absent")
}
