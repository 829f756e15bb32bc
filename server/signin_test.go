package server

import (
	"net/http"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/supermux-go/supermux/api"
)

func codeOf(link Link) string {
	_, code, _ := strings.Cut(link.URL, "/#signin=")
	return code
}

func (r *rig) redeem(link Link, headers ...string) reply {
	return r.do("", "POST /v1/signin", `{"code":"`+codeOf(link)+`"}`, headers...)
}

func (p reply) cookie() *http.Cookie { return must(http.ParseSetCookie(p.header.Get("Set-Cookie"))) }

// browser gives the headers of the inbox's own request, after a sign-in.
func (p reply) browser() []string {
	return []string{"Cookie", p.cookie().Name + "=" + p.cookie().Value, "Origin", p.rig.url}
}

func TestALinkSignsInOnce(t *testing.T) {
	r := newRig(t, setup{})
	link := must(r.server.SignInLink(r.url, "grace", api.Approver))
	if !link.Loopback || len(link.QR) != len(link.QR[0]) || !strings.HasPrefix(link.QR[4], "000011111110") {
		t.Fatalf("the link is %+v", link)
	}
	r.do(codeOf(link), "GET /v1/me", "").fails(401, api.ErrUnauthorized)
	in := r.redeem(link).is(200, `"user":"grace"`, `"role":"approver"`)
	r.redeem(link).fails(401, api.ErrUnauthorized, "used")
	if c := in.cookie(); !c.HttpOnly || c.SameSite != http.SameSiteStrictMode || c.Secure || strings.Contains(in.body, c.Value) {
		t.Fatalf("the cookie is %v, and the body %s", c, in.body)
	}
	who := as[identity](r.do("", "GET /v1/me", "", in.browser()...).is(200))
	equal(t, "the life", time.Until(who.ExpiresAt).Round(time.Hour), 7*24*time.Hour)
	r.do("", "POST /v1/sessions", `{"dir":"/"}`, in.browser()...).fails(403, api.ErrForbidden, "approver")

	r.ok(r.hub.RevokeToken(r.ctx, who.Name))
	equal(t, "the stale cookie's age", r.do("", "GET /v1/me", "", in.browser()...).is(401).cookie().MaxAge, -1)
}

func TestSigningOut(t *testing.T) {
	r := newRig(t, setup{})
	linked := r.redeem(must(r.server.SignInLink(r.url, "ada", api.Admin))).is(200)
	equal(t, "the tokens", len(must(r.hub.Tokens(r.ctx))), 2)
	equal(t, "the cookie's age", r.do("", "POST /v1/signout", "", linked.browser()...).is(204).cookie().MaxAge, -1)
	r.do("", "GET /v1/me", "", linked.browser()...).is(401)

	pasted := r.do("", "POST /v1/signin", `{"token":" `+r.admin+`\n"}`).is(200)
	r.do("", "POST /v1/signout", "", pasted.browser()...).is(204)
	r.do(r.admin, "GET /v1/me", "").is(200)
	r.ok(r.hub.RevokeToken(r.ctx, "admin"))
	r.do("", "GET /v1/me", "", pasted.browser()...).is(401)
}

func TestALinkGivesNoMoreThanItsMakerHas(t *testing.T) {
	r := newRig(t, setup{server: Options{PublicURL: "https://Inbox.example.com:443/"}})
	expires := time.Now().Add(time.Hour)
	maker := must(r.hub.CreateToken(r.ctx, api.Token{Name: "maker", User: "bob", ExpiresAt: expires})).Secret
	newLink := func() Link { return as[Link](r.do(maker, "POST /v1/signin-links", "").is(200)) }
	first, second := newLink(), newLink()
	contains(t, first.URL, "https://inbox.example.com/#signin=")
	in := r.redeem(first, "Origin", "https://inbox.example.com").is(200, `"user":"bob"`, `"role":"approver"`)
	if !in.cookie().Secure || first.Loopback || !as[identity](in).ExpiresAt.Equal(expires) {
		t.Errorf("the cookie is %v, for %s", in.cookie(), in.body)
	}
	r.ok(r.hub.RevokeToken(r.ctx, "maker"))
	r.redeem(second).fails(401, api.ErrUnauthorized)
}

func TestCodesExpireAndAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := must(New(nil, Options{}))
		var links []Link
		for range 2 {
			links = append(links, must(s.SignInLink("http://localhost", "ada", api.Admin)))
		}
		for n := range maxLinks - len(links) {
			equal(t, "the refusal", s.codes.put(strconv.Itoa(n), invitation{expires: time.Now().Add(linkLife)}), nil)
		}
		_, err := s.SignInLink("http://localhost", "ada", api.Admin)
		contains(t, err.Error(), "limit_exceeded")
		time.Sleep(linkLife - time.Second)
		_, early := s.codes.take(codeOf(links[0]))
		time.Sleep(2 * time.Second)
		_, late := s.codes.take(codeOf(links[1]))
		equal(t, "which codes work", [2]bool{early, late}, [2]bool{true, false})
		must(s.SignInLink("http://localhost", "ada", api.Admin))
		equal(t, "the codes kept", len(s.codes.byHash), 1)
	})
}

func TestGuessesLockOutNoValidToken(t *testing.T) {
	r := newRig(t, setup{})
	link := must(r.server.SignInLink(r.url, "ada", api.Admin))
	for range failureBurst / 2 {
		r.do("smx_guess", "GET /v1/me", "").is(401)
		r.do("", "POST /v1/signin", `{"code":"guess"}`).is(401)
	}
	r.eventually("guesses are limited", func() bool {
		got := r.do("smx_guess", "GET /v1/me", "")
		return got.status == http.StatusTooManyRequests && got.header.Get("Retry-After") != ""
	})
	r.do(r.admin, "GET /v1/me", "").is(200)
	r.redeem(link).is(200)
	r.do("", "GET /v1/me?token="+r.admin, "").is(401)
}

func TestHostAndOrigin(t *testing.T) {
	r := newRig(t, setup{server: Options{PublicURL: "https://inbox.example.com", Hosts: []string{"laptop.test"}}})
	for host, want := range map[string]int{
		"localhost:9": 200, "LOCALHOST.": 200, "[::1]:80": 200, "inbox.example.com": 200, "laptop.test:7717": 200,
		"other.example.com": 403, "localhost.example.com": 403, "127.0.0.1.example.com": 403, "192.0.2.1": 403,
	} {
		for _, line := range []string{"GET /v1/me", "GET /"} {
			got := r.do(r.admin, line, "", "Host", host).is(want)
			contains(t, got.header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")
			equal(t, "sniffing", got.header.Get("X-Content-Type-Options"), "nosniff")
		}
	}
	for origin, want := range map[string]int{
		r.url: 200, "https://inbox.example.com": 200,
		"http://inbox.example.com": 403, "https://other.example.com": 403, "http://127.0.0.1:1": 403, "null": 403,
	} {
		r.do(r.admin, "GET /v1/me", "", "Origin", origin).is(want)
		r.do("", "POST /v1/signin", `{"token":"`+r.admin+`"}`, "Origin", origin).is(want)
	}
}

func TestACookieAnswersOnlyFromTheInbox(t *testing.T) {
	r := newRig(t, setup{})
	browser := r.redeem(must(r.server.SignInLink(r.url, "ada", api.Approver))).browser()
	with := func(headers ...string) []string { return append(headers, browser[:2]...) }
	r.create("s", "")
	turn, request := r.ask("s", "run touch x")
	line := "POST /v1/requests/" + request + "/answer"
	for _, headers := range [][]string{with(), with("Origin", "http://127.0.0.1:1"), with("Sec-Fetch-Site", "same-site")} {
		r.do("", line, allow, headers...).fails(403, api.ErrForbidden)
	}
	r.do("", "GET /v1/requests", "", with("Sec-Fetch-Site", "same-site")...).is(403)
	r.do("", "GET /v1/requests", "", with("Sec-Fetch-Site", "same-origin")...).is(200, request)
	r.do("", line, deny, browser...).is(200, `"by":"ada"`)
	r.wait("s", turn)
	equal(t, "the file", r.file("x"), "absent")
}

func TestACookieOpensOnlyWithItsKey(t *testing.T) {
	r := newRig(t, setup{})
	in := r.do("", "POST /v1/signin", `{"token":"`+r.admin+`"}`, keyHeader, "mine").is(200)
	name, sealed := in.cookie().Name+"=", in.cookie().Value
	for _, c := range []struct {
		cookies, key string
		status       int
	}{
		{name + sealed, "mine", 200},
		{name + "planted; " + name + sealed, "mine", 200},
		{name + sealed, "other", 401},
		{name + sealed, "", 401},
		{name + sealed[:8], "mine", 401},
		{name + r.admin, "", 401},
	} {
		got := r.do("", "GET /v1/me", "", "Cookie", c.cookies, keyHeader, c.key).is(c.status)
		equal(t, "the change to the cookie", got.header.Get("Set-Cookie"), "")
	}
}
