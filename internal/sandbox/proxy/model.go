package proxy

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path"
	"strings"
	"time"
)

// ModelPrefix begins the path of each model's route.
const ModelPrefix = "/model/"

// Model is a route to a model's API. The agent's base URL is set to
// http://PROXY/model/NAME and its key to the placeholder, so the real key never
// enters the sandbox.
type Model struct {
	// Name is one element of a path.
	Name string `json:"name"`
	// URL is the real base URL. It is the user's own choice, so it may be private.
	URL string `json:"url"`
	// Keys has the key for each placeholder, which it replaces in the headers that carry one.
	Keys map[string]string `json:"keys,omitempty"`
	// Paths are those below URL that may be called, each with all below it, such
	// as "/v1/messages". Any command inside can use the route, and a key can often
	// do more than call a model. If there are none, every path may be called.
	Paths []string `json:"paths,omitempty"`
}

// keyHeaders are the only ones that get the key. A server may quote any other
// header in an error, which would hand the key to the sandbox.
var keyHeaders = []string{"Authorization", "X-Api-Key", "X-Goog-Api-Key", "Api-Key"}

func modelRoutes(models []Model, upstream func(*http.Request) (*url.URL, error)) http.Handler {
	transport := &http.Transport{
		Proxy: upstream, ForceAttemptHTTP2: true, DisableCompression: true, IdleConnTimeout: 90 * time.Second,
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for _, m := range models {
			if route := ModelPrefix + m.Name; isAtOrBelow(r.URL.Path, route) {
				http.StripPrefix(route, m.handler(transport)).ServeHTTP(w, r)
				return
			}
		}
		refuse(w, http.StatusNotFound, errors.New("this is the sandbox's proxy, which has no page of its own"))
	})
}

func (m Model) handler(transport http.RoundTripper) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		base, err := url.Parse(m.URL)
		if err != nil {
			refuse(w, http.StatusBadGateway, fmt.Errorf("the base URL of %s is no URL", m.Name))
			return
		}
		// A server answers TRACE with the request's own headers.
		if r.Method == http.MethodTrace || !m.allows(r.URL.Path) {
			refuse(w, http.StatusForbidden, fmt.Errorf("%s %q is not a call to the model", r.Method, r.URL.Path))
			return
		}
		// Otherwise an early reply would cut off the request that is still being sent on.
		_ = http.NewResponseController(w).EnableFullDuplex()
		forward := httputil.ReverseProxy{
			Rewrite: func(r *httputil.ProxyRequest) {
				r.SetURL(base)
				m.addKey(r.Out.Header)
			},
			Transport:     transport,
			FlushInterval: -1,
			ErrorLog:      quiet,
			ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
				refuse(w, http.StatusBadGateway, err)
			},
		}
		forward.ServeHTTP(w, r)
	}
}

func (m Model) allows(requested string) bool {
	// Servers differ in how they read these, and some would climb out of an allowed path.
	if strings.Contains(requested, "..") || strings.ContainsAny(requested, `\%`) {
		return false
	}
	for _, allowed := range m.Paths {
		if isAtOrBelow(path.Clean(requested), allowed) {
			return true
		}
	}
	return len(m.Paths) == 0
}

func (m Model) addKey(header http.Header) {
	for _, name := range keyHeaders {
		value := header.Get(name)
		placeholder := strings.TrimPrefix(value, "Bearer ")
		if key, found := m.Keys[placeholder]; found {
			header.Set(name, strings.TrimSuffix(value, placeholder)+key)
		}
	}
}

func isAtOrBelow(name, folder string) bool {
	return strings.HasPrefix(name+"/", strings.TrimSuffix(folder, "/")+"/")
}
