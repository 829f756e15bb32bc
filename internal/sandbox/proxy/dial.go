package proxy

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"
)

// nextAddressAfter is how long an address that has others behind it may take to
// answer. A network with broken IPv6 gives no error, only silence.
const nextAddressAfter = 3 * time.Second

// way is how to reach a target: through the user's own proxy, or else at one of
// the addresses that were checked. Looking the name up again could give another.
type way struct {
	upstream  *url.URL
	addresses []netip.AddrPort
}

func (p *proxy) wayTo(ctx context.Context, scheme string, target Target) (way, error) {
	var upstream *url.URL
	if p.Upstream != nil {
		var err error
		upstream, err = p.Upstream(&http.Request{URL: &url.URL{Scheme: scheme, Host: target.String()}})
		if err != nil {
			return way{}, err
		}
	}
	found, err := p.lookup(ctx, target.Host)
	if err != nil && upstream != nil {
		// Behind a company's proxy, often only that proxy can look up outside names.
		return way{upstream: upstream}, nil
	}
	if err != nil {
		return way{}, err
	}
	var reachable []netip.AddrPort
	var refusal error
	for _, address := range found {
		address = address.Unmap()
		if isPrivate(address) && !p.isListed(target, address) {
			refusal = &UnlistedError{Target: target, Address: address}
			continue
		}
		reachable = append(reachable, netip.AddrPortFrom(address, target.Port))
	}
	// The user's proxy picks among the addresses by itself, so all must pass.
	mayPickRefused := upstream != nil && refusal != nil
	if len(reachable) == 0 || mayPickRefused {
		return way{}, errors.Join(refusal, ctx.Err())
	}
	return way{upstream, reachable}, nil
}

func (p *proxy) isListed(target Target, address netip.Addr) bool {
	if p.Chosen != nil && p.Chosen(target) {
		return true
	}
	if p.Listed == nil {
		return false
	}
	if target.Host == "localhost" && address.IsLoopback() && p.Listed(target) {
		return true
	}
	return p.Listed(Target{address.String(), target.Port})
}

// dial opens the outer half of a tunnel.
func (p *proxy) dial(ctx context.Context, target Target) (net.Conn, error) {
	way, err := p.wayTo(ctx, "https", target)
	if err != nil {
		return nil, err
	}
	if way.upstream != nil {
		return p.dialThrough(ctx, way.upstream, target)
	}
	return p.dialFirst(ctx, way.addresses)
}

// dialFirst connects to the first address that answers.
func (p *proxy) dialFirst(ctx context.Context, addresses []netip.AddrPort) (net.Conn, error) {
	last := len(addresses) - 1
	for _, address := range addresses[:last] {
		attempt, cancel := context.WithTimeout(ctx, nextAddressAfter)
		conn, err := p.connect(attempt, "tcp", address.String())
		cancel()
		if err == nil {
			return conn, nil
		}
	}
	return p.connect(ctx, "tcp", addresses[last].String())
}

// dialThrough asks the user's own proxy for a tunnel.
func (p *proxy) dialThrough(ctx context.Context, upstream *url.URL, target Target) (net.Conn, error) {
	at, err := TargetOf(upstream)
	if err != nil || defaultPorts[upstream.Scheme] == "" {
		return nil, fmt.Errorf("your own proxy, %s, is no http or https proxy", upstream.Redacted())
	}
	conn, err := p.connect(ctx, "tcp", at.String())
	if err != nil {
		return nil, fmt.Errorf("reach your own proxy: %w", err)
	}
	if upstream.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: at.Host})
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	reader := bufio.NewReader(conn)
	if err := requestTunnel(conn, reader, upstream.User, target); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("your own proxy gave no tunnel to %s: %w", target, err)
	}
	return bufferedConn{conn, reader}, nil
}

func requestTunnel(conn net.Conn, reader *bufio.Reader, user *url.Userinfo, target Target) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Host: target.String()}, Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		login := base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
		request.Header.Set("Proxy-Authorization", "Basic "+login)
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	reply, err := http.ReadResponse(reader, request) //nolint:bodyclose // What follows is the tunnel.
	if err != nil {
		return err
	}
	if reply.StatusCode != http.StatusOK {
		return errors.New(reply.Status)
	}
	return nil
}

// bufferedConn keeps what was read along with a proxy's reply.
type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c bufferedConn) Read(b []byte) (int, error) { return c.reader.Read(b) }

func (c bufferedConn) CloseWrite() error { return closeWrite(c.Conn) }
