package bus

import (
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/supermux-go/supermux/api"
)

const (
	retryPause = 25 * time.Millisecond
	// apiTimeout bounds one JetStream call, which a cluster drops during an election.
	apiTimeout = 5 * time.Second
	// AnswerPatience is how long another process may take to greet a new connection.
	AnswerPatience = 4 * time.Second
)

var (
	errClosed      = api.Errorf(api.ErrHubUnavailable, "the handle was closed")
	errLinkChanged = errors.New("the connection was lost")
)

// Dialer opens a stream to an embedded server.
type Dialer func() (net.Conn, error)

// InProcessConn is for nats.go.
func (d Dialer) InProcessConn() (net.Conn, error) { return d() }

// side is what a connection reaches.
type side int

const (
	onLocal side = iota
	onEmbedded
	onCluster
)

// Conn is a connection to one side of a hub. It reconnects until it is closed.
type Conn struct {
	nats *nats.Conn
	js   jetstream.JetStream
	side side

	// These mirror what nats.go knows, as its lock is held throughout an attempt to reconnect.
	up         atomic.Bool
	maxPayload atomic.Int64
	// refusal is the latest publish that the server's permissions forbade.
	refusal atomic.Pointer[error]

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
	// silent holds the hubs that do not answer. One of the watchers waits for each.
	silent   map[string]bool
	watchers sync.WaitGroup
}

// DialLocal connects to the local side of an embedded server.
func DialLocal(dial Dialer) (*Conn, error) {
	return dialEmbedded(onLocal, dial, nats.Name(localAccount))
}

// DialShared connects to the shared side of an embedded server.
func DialShared(dial Dialer) (*Conn, error) { return dialEmbedded(onEmbedded, dial) }

func dialEmbedded(to side, dial Dialer, opts ...nats.Option) (*Conn, error) {
	c := newConn(to)
	opts = append(opts, nats.InProcessServer(dial), nats.ReconnectWait(retryPause), nats.ReconnectJitter(retryPause, retryPause))
	if err := c.connect("", opts...); err != nil {
		return nil, err
	}
	return c, nil
}

// Refused reports whether a dial failed because the hub would not have this process.
func Refused(err error) bool { return errors.Is(err, nats.ErrAuthorization) }

// Unanswered reports whether a dial was taken, and then not answered in time.
func Unanswered(err error) bool {
	return errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, context.DeadlineExceeded)
}

func newConn(to side) *Conn {
	c := &Conn{side: to, fans: map[string]*fan{}, silent: map[string]bool{}}
	c.life, c.close = context.WithCancelCause(context.Background())
	c.link, c.endLink = context.WithCancelCause(c.life)
	c.era, c.endEra = context.WithCancelCause(c.life)
	c.up.Store(true)
	c.maxPayload.Store(maxInline)
	return c
}

func (c *Conn) connect(url string, opts ...nats.Option) (err error) {
	opts = append([]nats.Option{
		nats.MaxReconnects(-1), nats.Timeout(AnswerPatience),
		// Nothing is sent behind a caller's back after it has given up.
		nats.ReconnectBufSize(-1),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			if errors.Is(err, nats.ErrPermissionViolation) {
				c.refusal.Store(&err)
			}
		}),
		nats.DisconnectErrHandler(c.lost), nats.ReconnectHandler(c.restored),
		nats.ClosedHandler(func(*nats.Conn) { c.close(errClosed) }),
	}, opts...)
	c.nats, err = nats.Connect(url, opts...)
	if err == nil {
		c.js, err = jetstream.New(c.nats, jetstream.WithDefaultTimeout(apiTimeout))
	}
	if err != nil {
		c.Close()
	} else if c.Connected() {
		c.maxPayload.Store(c.nats.MaxPayload())
	}
	return err
}

func (c *Conn) lost(*nats.Conn, error) {
	c.up.Store(false)
	c.renew(&c.link, &c.endLink)
}

func (c *Conn) restored(to *nats.Conn) {
	c.maxPayload.Store(to.MaxPayload())
	c.up.Store(true)
	c.renew(&c.era, &c.endEra)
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
	c.mu.Lock()
	c.close(errClosed) // under the lock, so that no watcher starts past the wait
	c.mu.Unlock()
	if c.nats != nil {
		c.nats.Close()
	}
	c.watchers.Wait()
}

func goneSubject(hub, kind, id string) string { return "supermux." + hub + ".gone." + kind + "." + id }

// AnnounceGone tells watchers that a session or a token is no more.
func (c *Conn) AnnounceGone(hub, kind, id string) {
	if c.Connected() {
		_ = c.nats.Publish(goneSubject(hub, kind, id), nil) // watchers also look when they reconnect
	}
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
func (c *Conn) Connected() bool { return c.up.Load() }
