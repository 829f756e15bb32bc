package sandbox

import (
	"net"
	"net/netip"

	"github.com/supermux-go/supermux/internal/sandbox/confine"
	"github.com/supermux-go/supermux/internal/sandbox/seatbelt"
)

// seatbeltPolicy says a sandbox in the terms of macOS, which has no mounts to lay over
// a folder: an agent's own folder is simply writable there, but for its guarded settings.
// It is built everywhere, so that it can be tested.
func seatbeltPolicy(spec Spec, c confine.Config, temp string) seatbelt.Policy {
	p := seatbelt.Policy{
		Writable: []string{temp}, Sockets: c.Sockets, Keychain: spec.Keychain,
		Connect: []uint16{c.Proxy.Port()}, Listen: spec.Publish,
	}
	for _, m := range c.Mounts {
		switch m.Access {
		case confine.Writable, confine.Layered, confine.Synced:
			p.Writable = append(p.Writable, m.Path)
		case confine.Shown, confine.Guarded, confine.Forbidden:
			p.ReadOnly = append(p.ReadOnly, m.Path)
		case confine.Hidden: // one with another content too, so an agent that needs that fails
			p.Hidden = append(p.Hidden, m.Path)
		case confine.Private: // the machine's own stays read-only, and temp stands in for it
		}
	}
	for _, endpoint := range spec.Endpoints {
		if address, isLocal := localEndpoint(endpoint); isLocal {
			p.Connect = append(p.Connect, address.Port())
		}
	}
	return p
}

func localEndpoint(endpoint string) (netip.AddrPort, bool) {
	host, port, _ := net.SplitHostPort(endpoint)
	if host == "localhost" {
		host = "127.0.0.1"
	}
	address, err := netip.ParseAddrPort(net.JoinHostPort(host, port))
	return address, err == nil && address.Addr().IsLoopback()
}
