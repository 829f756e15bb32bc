package sandbox

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"

	"github.com/supermux-go/supermux/internal/sandbox/confine"
	"github.com/supermux-go/supermux/internal/sandbox/proxy"
)

var (
	loopback = netip.MustParseAddr("127.0.0.1")
	// proxyInside is on a port that few development servers want.
	proxyInside = netip.AddrPortFrom(loopback, 3128)
)

// build returns the proxy's listener.
func (w *warden) build(c confine.Config) (net.Listener, error) {
	c = w.complete(c, proxyInside)
	// The agent's hooks and its bridge to the host tools are this executable too.
	if self, err := os.Executable(); err == nil {
		c.Mounts = append(c.Mounts, confine.Mount{Path: self, Access: confine.Shown})
	}
	inner, err := confine.Build(c, [3]*os.File{os.Stdin, os.Stdout, os.Stderr}, w)
	if err != nil {
		return nil, err
	}
	w.inner = inner
	for _, port := range w.spec.Publish {
		listener, err := net.Listen("tcp", netip.AddrPortFrom(loopback, port).String())
		if err != nil {
			return nil, fmt.Errorf("cannot publish port %d: %w; stop what uses it, or publish another", port, err)
		}
		w.forward(listener, func(context.Context) (net.Conn, error) {
			conn, err := inner.Dial(netip.AddrPortFrom(loopback, port))
			if err != nil { // Node takes localhost for IPv6
				return inner.Dial(netip.AddrPortFrom(netip.IPv6Loopback(), port))
			}
			return conn, nil
		})
	}
	// A model on loopback must be reachable even when calls are not held.
	for _, endpoint := range w.spec.Endpoints {
		if address, isLocal := localEndpoint(endpoint); isLocal && c.NoHold {
			w.bringIn(address)
		}
	}
	return inner.Proxy, nil
}

// Connect brings a service on the machine's own loopback into the sandbox, if that is allowed.
func (w *warden) Connect(ctx context.Context, address netip.AddrPort) {
	target := proxy.Target{Host: address.Addr().String(), Port: address.Port()}
	// A program that waits for its own server to start is not to raise a request.
	if !w.publishes(target) && confine.MayListen(address) && w.decide(ctx, target) == nil {
		w.bringIn(address)
	}
}

func (w *warden) bringIn(address netip.AddrPort) {
	// It fails if the port has been taken meanwhile, as by another call of this.
	if listener, err := w.inner.Listen(address); err == nil {
		w.forward(listener, func(ctx context.Context) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", address.String())
		})
	}
}

func (w *warden) forward(listener net.Listener, dial func(context.Context) (net.Conn, error)) {
	w.work.Go(func() {
		if err := proxy.Forward(w.life, listener, dial); err != nil {
			complain(err)
		}
	})
}

func letGoOfStreams() error { return confine.LetGo(0, 1) }
