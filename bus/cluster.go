package bus

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/wire"
)

const (
	// pingEvery makes a connection to a frozen server count as lost after three times as long.
	pingEvery = 3 * time.Second
	// longestRedial is between two rounds of a cluster's servers.
	longestRedial = 250 * time.Millisecond
)

// DialCluster connects to a cluster, or to a hub's listener.
func DialCluster(cluster wire.Cluster) (*Conn, error) {
	c := newConn(onCluster)
	dialer := &clusterDialer{conn: c}
	dialer.open.Store(true)
	err := c.connect(cluster.URL, clusterOptions(cluster, dialer)...)
	if errors.Is(err, nats.ErrAuthorization) {
		return nil, api.Errorf(api.ErrUnauthorized, "NATS refused the connection; check bus.token or bus.credentials")
	} else if err != nil {
		return nil, api.Errorf(api.ErrHubUnavailable, "cannot reach NATS at bus.url: %v; start it, or correct the URL", err)
	}
	return c, nil
}

// JoinCluster is DialCluster for a client that has a hub of its own, and so can
// work without the cluster. After the wait it goes on connecting in the background.
func JoinCluster(ctx context.Context, cluster wire.Cluster, wait time.Duration) (*Conn, error) {
	c := newConn(onCluster)
	c.up.Store(false)
	ctx, stop := c.within(ctx, &c.era)
	defer stop()
	// nats.go makes its first attempt in the caller's goroutine, where a server that is
	// frozen would hold it up. The closed dialer makes that attempt fail at once.
	dialer := &clusterDialer{conn: c}
	opts := append(clusterOptions(cluster, dialer), nats.RetryOnFailedConnect(true), nats.ConnectHandler(c.restored))
	if err := c.connect(cluster.URL, opts...); err != nil {
		return nil, api.Errorf(api.ErrHubUnavailable, "cannot use the hub's settings for NATS: %v", err)
	}
	dialer.open.Store(true)
	select {
	case <-ctx.Done():
	case <-time.After(wait):
	}
	return c, nil
}

func clusterOptions(c wire.Cluster, dialer *clusterDialer) []nats.Option {
	opts := []nats.Option{
		nats.Name("supermux"), nats.PingInterval(pingEvery), nats.FlusherTimeout(apiTimeout),
		nats.SetCustomDialer(dialer), nats.SkipHostLookup(),
		nats.CustomReconnectDelay(func(round int) time.Duration {
			return min(time.Millisecond<<min(round-1, 10), longestRedial)
		}),
		// A cluster that comes back with the wrong accounts may yet be put right.
		nats.IgnoreAuthErrorAbort(),
	}
	if c.Token != "" {
		opts = append(opts, nats.Token(c.Token))
	}
	if c.Credentials != "" {
		opts = append(opts, nats.UserCredentials(c.Credentials))
	}
	if c.TLSCA != "" {
		opts = append(opts, nats.RootCAs(c.TLSCA))
	}
	if c.TLSCert != "" {
		opts = append(opts, nats.ClientCert(c.TLSCert, c.TLSKey))
	}
	return opts
}

// clusterDialer lets a connection be closed in mid-attempt. nats.go holds its
// lock throughout one, so its own Close would wait for a frozen server.
type clusterDialer struct {
	conn *Conn
	open atomic.Bool
	// forget stops the watch on the last socket. Dials never overlap.
	forget func() bool
}

// Dial is for nats.go.
func (d *clusterDialer) Dial(network, address string) (net.Conn, error) {
	if !d.open.Load() {
		return nil, errLinkChanged
	}
	socket, err := (&net.Dialer{Timeout: AnswerPatience}).DialContext(d.conn.life, network, address)
	if err != nil {
		return nil, err
	}
	if d.forget != nil {
		d.forget()
	}
	d.forget = context.AfterFunc(d.conn.life, func() {
		if !d.conn.Connected() {
			socket.Close()
		}
	})
	return socket, nil
}

// checkMayPublish fails where the server keeps this connection from publishing
// events, as another hub's listener does. Such a refusal has no reply, so
// without this check it would look like a server that is slow.
func (c *Conn) checkMayPublish(hub string) error {
	c.AnnounceGone(hub, "probe", "none")
	if err := c.Flush(); err != nil {
		return api.Errorf(api.ErrHubUnavailable, "NATS at bus.url does not answer: %v", err)
	}
	if err := c.nats.LastError(); errors.Is(err, nats.ErrPermissionViolation) {
		return api.Errorf(api.ErrForbidden, "the server at bus.url does not let this hub publish (%v). Another hub's bus.listen takes "+
			"only subscribers: name a NATS server with JetStream, and a user who may publish to supermux.%s.>", err, hub)
	}
	return nil
}
