// Package proxy is a sandbox's only way to the network. It runs outside the
// sandbox, on a listener that was opened inside, and holds each connection
// until its caller has decided about the host.
//
// It never looks into TLS. A model's API key is added on a route of its own:
// see [Model].
package proxy

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"sync"
)

// Config says what may be reached. Its functions are called from many
// goroutines at once.
type Config struct {
	// Decide returns nil to allow a target, or the reason to show the program
	// that asked. It may block while a person is asked. Its context ends when
	// the program gives up. It runs before the name is looked up, since a lookup
	// would already carry data out.
	Decide func(context.Context, Target) error
	// Listed reports whether the user named this private, loopback or link-local
	// address, or "localhost", outright. A wildcard must not count. If it is nil,
	// no such address is reached.
	Listed func(Target) bool
	// Chosen, if set, reports whether the target is the user's own choice of a model's
	// endpoint, which may lead to any address.
	Chosen func(Target) bool
	// Unlisted, if set, is told of an allowed name that was refused for its address.
	Unlisted func(*UnlistedError)
	// Models are served below [ModelPrefix], and need no decision.
	Models []Model
	// Upstream names the user's own proxy for a request, as
	// [http.ProxyFromEnvironment] does. If it is nil, connections are direct.
	Upstream func(*http.Request) (*url.URL, error)
}

// proxy serves one sandbox.
type proxy struct {
	Config
	plain  *httputil.ReverseProxy
	models http.Handler
	// lookup and connect are the network, which tests replace.
	lookup  func(ctx context.Context, host string) ([]netip.Addr, error)
	connect func(ctx context.Context, network, address string) (net.Conn, error)
}

// quiet drops the standard library's notes on broken connections, of which the
// program inside learns anyway.
var quiet = log.New(io.Discard, "", 0)

// Serve answers on the listener until the context ends. It then closes the
// listener and every connection, and waits for them.
func Serve(ctx context.Context, listener net.Listener, c Config) error {
	return newProxy(c).serve(ctx, listener)
}

func newProxy(c Config) *proxy {
	p := &proxy{Config: c, connect: new(net.Dialer).DialContext}
	p.lookup = func(ctx context.Context, host string) ([]netip.Addr, error) {
		return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	}
	p.models = modelRoutes(c.Models, c.Upstream)
	p.plain = &httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		Transport:     roundTripper(p.sendPlain),
		FlushInterval: -1,
		ErrorLog:      quiet,
		ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, err error) { p.fail(w, err) },
	}
	return p
}

func (p *proxy) serve(ctx context.Context, listener net.Listener) error {
	ctx, cancel := context.WithCancel(ctx)
	// The server does not wait for handlers. Each holds this lock for reading,
	// so taking it for writing waits for them all.
	var handlers sync.RWMutex
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if handlers.TryRLock() {
				defer handlers.RUnlock()
				p.handle(ctx, w, r)
			}
		}),
		BaseContext: func(net.Listener) context.Context { return ctx },
		ErrorLog:    quiet,
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	err := server.Serve(listener)
	cancel()
	handlers.Lock()
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

func (p *proxy) handle(life context.Context, w http.ResponseWriter, r *http.Request) {
	isTunnel := r.Method == http.MethodConnect
	if !isTunnel && addressedToProxy(r) {
		p.models.ServeHTTP(w, r)
		return
	}
	target, err := targetOf(r)
	if err != nil {
		refuse(w, http.StatusBadRequest, err)
		return
	}
	if err := p.Decide(r.Context(), target); err != nil {
		refuse(w, http.StatusForbidden, err)
		return
	}
	if isTunnel {
		p.tunnel(life, w, r, target)
	} else {
		p.plain.ServeHTTP(w, r)
	}
}

// addressedToProxy reports whether the request is for the proxy itself. A
// client that ignores NO_PROXY sends such a request through the proxy, too.
func addressedToProxy(r *http.Request) bool {
	own, _ := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
	return !r.URL.IsAbs() || r.URL.Host == own.String()
}

func (p *proxy) tunnel(life context.Context, w http.ResponseWriter, r *http.Request, target Target) {
	outside, err := p.dial(r.Context(), target)
	if err != nil {
		p.fail(w, err)
		return
	}
	defer outside.Close()
	inside, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		p.fail(w, err)
		return
	}
	defer inside.Close()
	if _, err := io.WriteString(inside, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return
	}
	// A client may send its first bytes without waiting for that reply.
	if _, err := io.CopyN(outside, buffered, int64(buffered.Reader.Buffered())); err != nil {
		return
	}
	join(life, inside, outside)
}

// sendPlain sends one request that is not in a tunnel. It keeps no connection,
// so an address that is no longer listed is not reached through an old one.
func (p *proxy) sendPlain(r *http.Request) (*http.Response, error) {
	target, err := targetOf(r)
	if err != nil {
		return nil, err
	}
	way, err := p.wayTo(r.Context(), r.URL.Scheme, target)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{DisableKeepAlives: true, DisableCompression: true}
	if way.upstream != nil {
		transport.Proxy, transport.DialContext = http.ProxyURL(way.upstream), p.connect
	} else {
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return p.dialFirst(ctx, way.addresses)
		}
	}
	return transport.RoundTrip(r)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// fail reports why an allowed target was not reached.
func (p *proxy) fail(w http.ResponseWriter, err error) {
	unlisted, isUnlisted := errors.AsType[*UnlistedError](err)
	if !isUnlisted {
		refuse(w, http.StatusBadGateway, err)
		return
	}
	if p.Unlisted != nil {
		p.Unlisted(unlisted)
	}
	refuse(w, http.StatusForbidden, err)
}

func refuse(w http.ResponseWriter, status int, reason error) {
	// Without this, the server would first wait for the rest of an upload.
	w.Header().Set("Connection", "close")
	http.Error(w, "supermux sandbox: "+reason.Error(), status)
}
