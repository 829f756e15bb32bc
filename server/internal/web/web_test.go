package web_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/server"
)

func fetch(method, path, etag string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(method, "http://localhost"+path, nil)
	r.Header.Set("If-None-Match", etag)
	must(server.New(nil, server.Options{})).ServeHTTP(w, r)
	return w
}

func TestOnlyThePageIsServed(t *testing.T) {
	for _, c := range []struct {
		method, path string
		status       int
		contentType  string
	}{
		{"GET", "/", 200, "text/html"},
		{"HEAD", "/js/main.js", 200, "text/javascript"},
		{"GET", "/css/base.css", 200, "text/css"},
		{"GET", "/icon.svg", 200, "image/svg+xml"},
		{"GET", "/js/", 404, ""},
		{"GET", "/js/types.d.ts", 404, ""},
		{"GET", "/js/%2e%2e/index.html", 404, ""},
		{"POST", "/", 405, ""},
	} {
		w := fetch(c.method, c.path, "")
		if got := w.Header().Get("Content-Type"); w.Code != c.status || !strings.HasPrefix(got, c.contentType) {
			t.Errorf("%s %s gave %d %s, want %d %s", c.method, c.path, w.Code, got, c.status, c.contentType)
		}
		if policy := w.Header().Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s has the policy %q", c.path, policy)
		}
	}
}

func TestUnchangedFileIsNotSentAgain(t *testing.T) {
	etag := fetch("GET", "/", "").Header().Get("ETag")
	if same, other := fetch("GET", "/", etag).Code, fetch("GET", "/icon.svg", etag).Code; same != http.StatusNotModified || other != http.StatusOK {
		t.Errorf("with the page's ETag, the page gave %d and another file %d", same, other)
	}
}
