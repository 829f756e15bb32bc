package server

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// contentPolicy lets the page load its own files and call its own server, and nothing else. Trusted Types
// are required, and the one policy only names the service worker, so no string can become markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; " +
	"connect-src 'self'; manifest-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'; trusted-types worker"

func setSafetyHeaders(h http.Header) {
	h.Set("Content-Security-Policy", contentPolicy)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("X-Frame-Options", "DENY")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")
}

// hostname is a host without its port, brackets, capitals or final dot.
func hostname(host string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: host}).Hostname()), ".")
}

func isLoopback(name string) bool {
	ip, err := netip.ParseAddr(name)
	if err != nil {
		return name == "localhost"
	}
	return ip.IsLoopback()
}

// checkHost guards against DNS rebinding, in which a web page points a name of its
// own at this server and so reaches it as the same origin.
func (s *Server) checkHost(r *http.Request) error {
	name := hostname(r.Host)
	named := func(host string) bool { return hostname(host) == name }
	local, _ := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
	switch {
	case isLoopback(name), slices.ContainsFunc(s.options.Hosts, named),
		local != nil && named(local.String()),
		s.public != nil && named(s.public.Host),
		s.certificate != nil && s.certificate.current().Leaf.VerifyHostname(name) == nil:
		return nil
	}
	return forbidden("this server does not go by the name %.100q; if it should, set public_url or hosts under [server] in its config", name)
}

// checkOrigin refuses every other web page, also one on another port of this host.
func (s *Server) checkOrigin(r *http.Request) error {
	origin := r.Header.Get("Origin")
	switch {
	case origin == "", s.public != nil && origin == s.public.String(),
		strings.EqualFold(origin, "https://"+r.Host),
		strings.EqualFold(origin, "http://"+r.Host) && r.TLS == nil:
		return nil
	}
	return forbidden("a page at %.100q may not call this server; if that is its own address, set public_url under [server] in its config", origin)
}
