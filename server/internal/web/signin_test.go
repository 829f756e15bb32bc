package web_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
)

func TestLinkSignsInOnce(t *testing.T) {
	r := newRig(t)
	link := r.link("ana", api.Admin)
	first, second := r.newBrowser(), r.newBrowser()
	first.do(chromedp.Navigate(link))
	first.sees(".who", "ana", "admin")
	if kept := evaluate[string](first, "location.hash + location.search + document.cookie + Object.keys(localStorage) + Object.keys(sessionStorage)"); kept != "Supermux-Cookie-Key" {
		t.Errorf("a script can still read %q", kept)
	}
	first.do(chromedp.Reload())
	first.connection("live")

	second.do(chromedp.Navigate(link))
	second.sees(".problem", "has been used")
	second.lacks("nav")

	first.click(".sign-out")
	first.sees("h1", "Sign in")
	if tokens := must(r.hub.Tokens(r.ctx)); len(tokens) > 0 {
		t.Errorf("signing out left %+v", tokens)
	}
}

// An agent starts a development server, and the user looks at it in the browser that has the inbox.
func TestCookieThatReachesAnotherPortAnswersNothing(t *testing.T) {
	r := newRig(t)
	turn, id := r.ask(named("s1"), "run touch x")
	b := r.signIn("ana", api.Admin)
	cookies := make(chan []*http.Cookie, 4)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		cookies <- req.Cookies()
		w.Header().Set("Content-Type", "text/html")
	}))
	defer other.Close()
	b.do(chromedp.Navigate(other.URL))
	if stored := evaluate[int](b, "localStorage.length"); stored > 0 {
		t.Errorf("the other page can read %d stored values", stored)
	}
	cookie := receive(r, cookies)[0]
	for name, value := range map[string]string{"Cookie": cookie.String(), "Authorization": "Bearer " + cookie.Value} {
		request := httptest.NewRequest(http.MethodPost, r.http.URL+"/v1/requests/"+id+"/answer", strings.NewReader(`{"kind":"allow_once"}`))
		request.Header = http.Header{"Origin": {r.http.URL}, name: {value}}
		reply := httptest.NewRecorder()
		if r.server.ServeHTTP(reply, request); reply.Code != http.StatusUnauthorized {
			t.Errorf("with the cookie in %s, an answer gave %d", name, reply.Code)
		}
	}

	b.do(chromedp.Navigate(r.http.URL))
	b.click(".reject_once")
	r.ends(turn, event.ReasonOK)
	r.onDisk()
}

func TestRevokedTokenEmptiesThePage(t *testing.T) {
	r := newRig(t)
	r.ask(named("s1"), "run touch x")
	token := must(r.hub.CreateToken(r.ctx, api.Token{Name: "laptop", Role: api.Viewer}))
	b := r.newBrowser()
	b.do(chromedp.Navigate(r.http.URL))
	b.typeIn("[name=secret]", token.Secret+"\r")
	b.sees(".card", "touch x")
	r.ok(r.hub.RevokeToken(r.ctx, "laptop"))
	b.sees(".problem", "revoked")
	b.lacks(".card")
	b.titled("Sign in · supermux")
}

func TestPairedPhoneMayAllowButNotRemember(t *testing.T) {
	r := newRig(t)
	turn, _ := r.ask(named("s1"), "run touch x")
	desk := r.signIn("ana", api.Admin)
	desk.counts(".card .allow_always", 1)
	desk.click(".pair-phone")
	desk.sees("dialog", "works only on this computer")
	desk.counts(".qr svg", 1)

	phone := r.newBrowser()
	phone.do(chromedp.EmulateViewport(375, 700, chromedp.EmulateMobile, chromedp.EmulateTouch),
		chromedp.Navigate(evaluate[string](desk, `document.querySelector("dialog .link").value`)))
	phone.sees(".who", "ana", "approver")
	desk.sees("dialog", "has been used")
	desk.lacks(".qr")
	phone.counts(".card :is(.allow_once, .reject_once, .stop)", 3)
	phone.lacks(`.lasting-choices, .new-session, .pair-phone, a[href="#/grants"]`)
	at := phone.aim(".allow_once")
	phone.do(chromedp.TapXY(at.X, at.Y))
	r.ends(turn, event.ReasonOK)
	r.onDisk("x")

	phone.click(".recent .session-link")
	phone.sees(".log", "Allowed by ana")
	phone.lacks(".composer, .level, .close-session")
}

func TestCardSaysWhyItCannotBeAnsweredHere(t *testing.T) {
	r := newRig(t)
	_, local := r.ask(supermux.SessionOptions{ID: "local", LocalOnly: true}, "run touch x")
	_, owned := r.ask(supermux.SessionOptions{Owner: "ben"}, "ask Ship it? | Yes | No")
	_, own := r.ask(supermux.SessionOptions{Owner: "ana"}, "run touch y")

	admin := r.signIn("ana", api.Admin)
	admin.sees(card(local), "touch x", "Answer in a terminal on "+must(r.hub.Info(r.ctx)).Host)
	admin.sees(card(owned), "Ship it?", "Yes", "belongs to ben")
	admin.counts(card(own)+".allow_once", 1)
	admin.lacks(card(local) + ".actions button, " + card(owned) + ".actions :is(button, input)")
	admin.click(card(local) + ".session-link")
	admin.sees(".facts", "Local only")
	admin.lacks(".level")

	viewer := r.signIn("ana", api.Viewer)
	viewer.sees(card(own), "touch y", "viewer")
	viewer.lacks(".card button")
}
