package web_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

func unavailable(w http.ResponseWriter, _ *http.Request) bool {
	w.WriteHeader(http.StatusBadGateway)
	return true
}

func TestPageCatchesUpAfterALostConnection(t *testing.T) {
	r := newRig(t)
	gone, goneID := r.ask(inRun("s1", permission.Ask), "run touch gone", "say Said in the outage.")
	kept, keptID := r.ask(inRun("s2", permission.Ask), "run touch kept")
	b := r.signIn("ana", api.Admin)
	b.click(".run summary")
	b.sees(".log", "touch gone")
	b.click(card(keptID) + ".add-note")
	b.press("half a ")

	r.intercept(unavailable)
	r.http.CloseClientConnections()
	b.sees(".offline", "Connection lost")
	must(r.hub.As("ben", api.Approver).Respond(r.ctx, goneID, deny))
	r.ends(gone, event.ReasonOK)
	_, newID := r.ask(named("s3"), "run touch new", "run touch live")
	r.front.Store(nil)

	b.sees(card(newID), "touch new")
	b.sees(".recent", "Denied by ben")
	b.sees(".log", "Said in the outage.")
	b.lacks(card(goneID) + ", .offline")
	b.titled("(2) Inbox · supermux")
	must(r.hub.Respond(r.ctx, newID, deny))
	b.sees(".card", "touch live")

	b.press("thought")
	b.click(card(keptID) + ".reject_once")
	if got := r.answers(kept)[0]; got.Message != "half a thought" || got.Kind != permission.RejectOnce {
		t.Errorf("the answer typed across the outage is %+v", got)
	}
	r.onDisk()
}

// After sleep a stream can be dead without an error. Only the jump of the clock tells.
func TestPageCatchesUpAfterSleep(t *testing.T) {
	r := newRig(t)
	hung := make(chan struct{}, 1)
	r.intercept(func(w http.ResponseWriter, req *http.Request) bool {
		if req.URL.Path != "/v1/events" {
			return false
		}
		r.front.Store(nil)
		hung <- struct{}{}
		<-req.Context().Done()
		return true
	})
	b := r.signIn("ana", api.Admin)
	receive(r, hung)
	r.ask(supermux.SessionOptions{Wait: inRun("", "").Wait}, "run touch x")
	b.lacks(".card")
	// This also leaves the browser's clock an hour ahead of the server's, which time left must not follow.
	evaluate[bool](b, `((now) => (Date.now = () => now() + 3600e3, true))(Date.now)`)
	b.sees(".card", "touch x")
	b.sees(".time-left", "9m ")
}

func TestFailedAnswerCanBeTriedAgain(t *testing.T) {
	r := newRig(t)
	turn, _ := r.ask(named("s1"), "run touch x")
	b := r.signIn("ana", api.Admin)
	r.intercept(func(w http.ResponseWriter, req *http.Request) bool {
		return req.Method == http.MethodPost && unavailable(w, req)
	})
	b.click(".allow_once")
	b.sees(".card .problem", "502")
	r.onDisk()
	r.front.Store(nil)
	b.click(".allow_once")
	r.ends(turn, event.ReasonOK)
	r.onDisk("x")
}

func TestRemovedSessionLeavesNoCard(t *testing.T) {
	r := newRig(t)
	r.ask(named("s1"), "run touch x")
	b := r.signIn("ana", api.Admin)
	b.counts(".card", 1)
	r.ok(r.hub.Session("s1").Remove(r.ctx))
	b.counts(".card, .run", 0)
	b.titled("Inbox · supermux")
}

func TestStatusLineClosedAndOpen(t *testing.T) {
	r := newRig(t)
	b := r.signIn("ana", api.Approver)
	r.ends(r.start(inRun("broken", permission.Ask), "fail overloaded"), event.ReasonError)
	long := "echo " + strings.Repeat("x", 2090) + " tail"
	turn, _ := r.ask(inRun("busy", permission.Ask), "usage 10 5 0.012", "plan [>] Implementing | Testing", "say Some **bold** words", "run "+long)
	b.sees(".run summary", "checkout", "1 of 2 agents active", "Implementing", "$0.012", "1 waiting")
	b.sees(".run-errors", "broken", "overloaded")
	b.lacks(".log")
	b.sees(".card .command", long)

	b.click(".run summary")
	b.sees(".log strong", "bold")
	b.sees(".call-line", long[:2000]+"… (100 characters cut)")
	b.click(".agent .stop")
	r.ends(turn, event.ReasonInterrupted)
	b.sees(".log", "Interrupted")
	b.sees(".run summary", "0 of 2 agents active")
}

func TestFloodLeavesThePageUsableAndBounded(t *testing.T) {
	r := newRig(t)
	turn, id := r.ask(inRun("calm", permission.Ask), "run touch x")
	b := r.signIn("ana", api.Admin)
	b.click(".run summary")
	steps := []string{"run seq 100000"}
	for i := range 1500 {
		steps = append(steps, fmt.Sprintf("say Message **%d** of the flood", i))
	}
	steps = append(steps, slices.Repeat([]string{"say " + strings.Repeat(`- item\n`, 1000)}, 20)...)
	flood := r.start(inRun("loud", permission.Auto), append(steps, "say The end.")...)
	b.counts(".agent", 2)
	b.click(card(id) + ".allow_once")
	r.ends(turn, event.ReasonOK)
	r.onDisk("x")
	r.ends(flood, event.ReasonOK)
	b.sees(".log", "The end.")
	if nodes := evaluate[int](b, `document.querySelectorAll("*").length`); nodes > 10_000 {
		t.Errorf("the page holds %d elements", nodes)
	}
}

// A browser opens at most six connections to one server.
func TestBackgroundTabsGiveUpTheirStreams(t *testing.T) {
	r := newRig(t)
	streams := make(chan context.Context, 16)
	r.intercept(func(_ http.ResponseWriter, req *http.Request) bool {
		if req.URL.Path == "/v1/events" {
			streams <- req.Context()
		}
		return false
	})
	behind := r.signIn("ana", api.Admin)
	stream := receive(r, streams)
	evaluate[bool](behind, `Object.defineProperty(document, "hidden", {value: true}).hidden`)
	r.newTab(behind.tab).do(chromedp.Navigate(r.http.URL))
	receive(r, stream.Done())
	receive(r, streams)
	r.ask(named("s1"), "run touch x")
	behind.titled("(1) Inbox · supermux")
	if len(streams) > 0 {
		t.Error("the tab in the background opened another stream")
	}
}

func TestCardsDoNotWaitForTheAudit(t *testing.T) {
	r := newRig(t)
	past, id := r.ask(named("past"), "run touch past")
	must(r.hub.As("cy", api.Approver).Respond(r.ctx, id, deny))
	r.ends(past, event.ReasonOK)
	_, id = r.ask(named("s1"), "run touch x")
	release := make(chan struct{})
	slowAudit := func(_ http.ResponseWriter, req *http.Request) bool {
		if req.URL.Path == "/v1/audit" {
			select {
			case <-release:
			case <-req.Context().Done():
			}
		}
		return false
	}
	r.intercept(slowAudit)
	b := r.signIn("ana", api.Admin)
	b.sees(card(id), "touch x")

	r.intercept(unavailable)
	r.http.CloseClientConnections()
	b.connection("lost")
	must(r.hub.As("ben", api.Approver).Respond(r.ctx, id, deny))
	r.intercept(slowAudit)
	b.sees("#announcements", "s1: Denied by ben")
	b.counts(".recent li", 1)
	close(release)
	b.sees(".recent", "Denied by cy")
}

func TestListThatFailedIsFetchedAgain(t *testing.T) {
	r := newRig(t)
	b := r.signIn("ana", api.Admin)
	r.intercept(func(w http.ResponseWriter, req *http.Request) bool {
		return req.URL.Path == "/v1/grants" && unavailable(w, req)
	})
	b.click(`nav a[href="#/grants"]`)
	b.sees(".problem", "502")
	r.front.Store(nil)
	b.sees(".empty", "Nothing is remembered")
}

// On a cluster, the lists leave out a hub while it restarts, and its requests have no second event.
func TestCardReturnsWithItsHub(t *testing.T) {
	r := newRig(t)
	turn, id := r.ask(named("s1"), "run touch x")
	b := r.signIn("ana", api.Admin)
	b.counts(".card", 1)
	r.intercept(func(w http.ResponseWriter, req *http.Request) bool {
		listed := slices.Contains([]string{"/v1/sessions", "/v1/status", "/v1/requests"}, req.URL.Path)
		return listed && must(fmt.Fprint(w, "[]")) > 0
	})
	b.titled("Inbox · supermux")
	r.front.Store(nil)
	b.click(card(id) + ".allow_once")
	r.ends(turn, event.ReasonOK)
	r.onDisk("x")
}
