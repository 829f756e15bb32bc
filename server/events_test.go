package server

import (
	"fmt"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
)

func TestAStreamResumes(t *testing.T) {
	r := newRig(t, setup{})
	r.create("a", "")
	r.create("b", "")
	r.wait("a", r.script("a", "say one"))
	all := as[[]event.Event](r.do(r.admin, "GET /v1/history", ""))

	one := r.follow(r.admin, "?session=a&after=1", "Last-Event-ID", "3")
	id, e := one.event()
	equal(t, "the id", id, "4")
	equal(t, "the seq", e.Seq, 4)
	id, _ = r.follow(r.admin, "?session=a", "Last-Event-ID", e.Cursor).event()
	equal(t, "the id after a cursor", id, "5")
	id, _ = r.follow(r.admin, "?session=a&after=1").event()
	equal(t, "the id", id, "2")

	rest := r.follow(r.admin, "?follow=false&cursor="+all[0].Cursor, "Last-Event-ID", all[1].Cursor)
	for _, want := range all[2:5] {
		id, _ := rest.event()
		equal(t, "the id", id, want.Cursor)
	}
	for rest.frame() != (frame{}) {
	}
	r.do(r.admin, "GET /v1/events", "", "Last-Event-ID", "3").fails(400, api.ErrInvalidInput, "cursor")
	equal(t, "the last events", len(as[[]event.Event](r.do(r.admin, "GET /v1/history?session=a&limit=2", ""))), 2)

	live := r.follow(r.admin, "?kinds=turn-start,turn-complete&cursor="+as[position](r.do(r.admin, "GET /v1/cursor", "")).Cursor)
	turn := r.script("b", "say two")
	for _, kind := range []event.Kind{event.KindTurnStart, event.KindTurnComplete} {
		_, e := live.event()
		equal(t, "the event", e.TurnID+string(e.Body.Kind()), turn+string(kind))
	}
}

func TestWhatEndsAStream(t *testing.T) {
	r := newRig(t, setup{tune: func(s *Server) { s.heartbeat = 20 * time.Millisecond }})
	r.create("s", "")
	r.create("gone", "")
	const quiet = "kinds=error"
	token := r.token("phone", "ada", api.Viewer)
	revoked := []stream{r.follow(token, "?"+quiet), r.follow(token, "?session=s&"+quiet)}
	removed, lasting := r.follow(r.admin, "?session=gone&"+quiet), r.follow(r.admin, "?"+quiet)
	equal(t, "the heartbeat", lasting.frame().name, "ping")
	endsWith := func(s stream, code api.Code) {
		t.Helper()
		f := s.skipPings()
		contains(t, f.name+f.data, `failure{"code":"`+string(code))
		equal(t, "the end", s.frame(), frame{})
	}

	r.ok(r.hub.RevokeToken(r.ctx, "phone"))
	for _, s := range revoked {
		endsWith(s, api.ErrUnauthorized)
	}
	r.do(token, "GET /v1/sessions", "").fails(401, api.ErrUnauthorized)

	r.do(r.admin, "DELETE /v1/sessions/gone", "").is(204)
	endsWith(removed, api.ErrSessionNotFound)

	r.ask("s", "run touch x")
	r.stop()
	equal(t, "the end", lasting.skipPings(), frame{})
	equal(t, "the state", must(r.hub.Session("s").Info(r.ctx)).State, event.Waiting)
}

func TestASlowClientIsCutOffAlone(t *testing.T) {
	r := newRig(t, setup{tune: func(s *Server) { s.patience = 2 * time.Second }})
	r.create("s", `,"permissions":{"kind":"portable","level":"auto"}`)
	streams := func(n int) func() bool {
		return func() bool {
			return strings.Contains(r.do(r.admin, "GET /metrics", "").body, "supermux_event_streams "+strconv.Itoa(n))
		}
	}
	slow := must(net.Dial("tcp", strings.TrimPrefix(r.url, "http://")))
	defer slow.Close()
	r.ok(slow.(*net.TCPConn).SetReadBuffer(4096))
	must(fmt.Fprintf(slow, "GET /v1/events HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n\r\n", r.admin))
	prompt := r.follow(r.admin, "?kinds=turn-complete")
	r.eventually("both streams are open", streams(2))

	// More than the sockets' buffers hold: JSON writes each zero as six bytes.
	for !streams(1)() {
		turn := r.script("s", "run head -c 500000 /dev/zero")
		_, e := prompt.event()
		equal(t, "the turn", e.TurnID, turn)
		equal(t, "the reason", e.Body.(event.TurnComplete).Reason, event.ReasonOK)
	}
	turn := r.script("s", "say still here")
	_, e := prompt.event()
	equal(t, "the turn", e.TurnID, turn)
}
