package bus

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/wire"
)

const (
	retryPause = 25 * time.Millisecond
	// apiTimeout bounds one JetStream call, which a cluster drops during an election.
	apiTimeout = 5 * time.Second
)

var (
	errClosed      = api.Errorf(api.ErrHubUnavailable, "the handle was closed")
	errLinkChanged = errors.New("the connection was lost")
)

// Dialer opens a stream to an embedded server.
type Dialer func() (net.Conn, error)

// InProcessConn is for nats.go.
func (d Dialer) InProcessConn() (net.Conn, error) { return d() }

// Conn is a connection to one side of a hub. It reconnects until it is closed.
type Conn struct {
	nats  *nats.Conn
	js    jetstream.JetStream
	local bool

	life  context.Context
	close context.CancelCauseFunc

	// serving is read-locked by each call that is being served.
	serving sync.RWMutex

	mu sync.Mutex
	// link is cancelled when the connection is next lost, and era when it is next restored.
	link, era       context.Context
	endLink, endEra context.CancelCauseFunc
	// fans is by hub.
	fans map[string]*fan
}

// DialLocal connects to the local side of an embedded server.
func DialLocal(dial Dialer) (*Conn, error) {
	return connect("", true, nats.InProcessServer(dial), nats.Name(localAccount))
}

// DialShared connects to the shared side of an embedded server.
func DialShared(dial Dialer) (*Conn, error) { return connect("", false, nats.InProcessServer(dial)) }

// DialCluster connects to a cluster, or to a hub's listener.
func DialCluster(c wire.Cluster) (*Conn, error) {
	opts := []nats.Option{nats.Name("supermux"), nats.ReconnectWait(250 * time.Millisecond), nats.PingInterval(5 * time.Second)}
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
	conn, err := connect(c.URL, false, opts...)
	if errors.Is(err, nats.ErrAuthorization) {
		return nil, api.Errorf(api.ErrUnauthorized, "NATS refused the connection; check bus.token or bus.credentials")
	} else if err != nil {
		return nil, api.Errorf(api.ErrHubUnavailable, "cannot reach NATS at bus.url: %v", err)
	}
	return conn, nil
}

// Refused reports whether a dial failed because the hub would not have this process.
func Refused(err error) bool { return errors.Is(err, nats.ErrAuthorization) }

func connect(url string, local bool, opts ...nats.Option) (*Conn, error) {
	c := &Conn{local: local, fans: map[string]*fan{}}
	c.life, c.close = context.WithCancelCause(context.Background())
	c.link, c.endLink = context.WithCancelCause(c.life)
	c.era, c.endEra = context.WithCancelCause(c.life)
	opts = append([]nats.Option{
		nats.MaxReconnects(-1), nats.ReconnectWait(retryPause), nats.ReconnectJitter(retryPause, retryPause),
		nats.Timeout(4 * apiTimeout),
		// Nothing is sent behind a caller's back after it has given up.
		nats.ReconnectBufSize(-1),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
		nats.DisconnectErrHandler(func(*nats.Conn, error) { c.renew(&c.link, &c.endLink) }),
		nats.ReconnectHandler(func(*nats.Conn) { c.renew(&c.era, &c.endEra) }),
		nats.ClosedHandler(func(*nats.Conn) { c.close(errClosed) }),
	}, opts...)
	var err error
	c.nats, err = nats.Connect(url, opts...)
	if err == nil {
		c.js, err = jetstream.New(c.nats, jetstream.WithDefaultTimeout(apiTimeout))
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Conn) renew(span *context.Context, end *context.CancelCauseFunc) {
	c.mu.Lock()
	defer c.mu.Unlock()
	(*end)(errLinkChanged)
	*span, *end = context.WithCancelCause(c.life)
}

// within returns a context that also ends when the present link or era does.
func (c *Conn) within(ctx context.Context, span *context.Context) (context.Context, context.CancelFunc) {
	c.mu.Lock()
	current := *span
	c.mu.Unlock()
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(current, func() { cancel(context.Cause(current)) })
	return ctx, func() { stop(); cancel(nil) }
}

// undated is a context without its deadline. Given one, JetStream would wait until
// then, and not just apiTimeout, for the reply to a call that was lost.
type undated struct{ context.Context }

func (undated) Deadline() (time.Time, bool) { return time.Time{}, false }

// pause waits before another attempt, and reports why there should be none.
func (c *Conn) pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-c.life.Done():
		return errClosed
	case <-time.After(retryPause):
		return nil
	}
}

// Closed is closed when the connection is.
func (c *Conn) Closed() <-chan struct{} { return c.life.Done() }

// Flush returns once the server has all that was sent.
func (c *Conn) Flush() error { return c.nats.FlushTimeout(apiTimeout) }

// Close ends the connection and everything that waits on it.
func (c *Conn) Close() {
	c.close(errClosed)
	if c.nats != nil {
		c.nats.Close()
	}
}

func goneSubject(hub, kind, id string) string { return "supermux." + hub + ".gone." + kind + "." + id }

// AnnounceGone tells watchers that a session or a token is no more.
func (c *Conn) AnnounceGone(hub, kind, id string) {
	_ = c.nats.Publish(goneSubject(hub, kind, id), nil) // watchers also look when they reconnect
}

// WatchGone calls look whenever the thing may have gone: on an announcement,
// and after a reconnection, during which one may have been missed. It watches
// until ctx ends.
func (c *Conn) WatchGone(ctx context.Context, hub, kind, id string, look func()) error {
	sub, err := c.nats.Subscribe(goneSubject(hub, kind, id), func(*nats.Msg) { look() })
	if err != nil {
		return errClosed
	}
	era, stop := c.within(ctx, &c.era)
	go func() {
		for {
			<-era.Done()
			stop()
			if ctx.Err() != nil || c.life.Err() != nil {
				_ = sub.Unsubscribe()
				return
			}
			era, stop = c.within(ctx, &c.era)
			look()
		}
	}()
	return nil
}

// Connected reports whether the connection is up at this moment.
func (c *Conn) Connected() bool { return c.nats.IsConnected() }
