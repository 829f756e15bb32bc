package supermux

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/bus/relay"
	"github.com/supermux-go/supermux/internal/state"
	"github.com/supermux-go/supermux/internal/wire"
)

const (
	// startPatience is how long Connect waits for a hub that it asked for.
	startPatience = 30 * time.Second
	// startAgain is how long a started hub has to appear before another is asked
	// for: it may have lost the state folder to one that was leaving.
	startAgain = time.Second
)

// Connect joins a running hub. With none it fails with [api.ErrHubUnavailable],
// unless [ConnectOptions.StartHub] is set. The handle then survives the hub's
// restarts: subscriptions wait for the next hub and go on where they were, and
// a call waits 15 seconds for it.
func Connect(ctx context.Context, o ConnectOptions) (*Hub, error) {
	c := &client{env: o.Env}
	if o.StateDir == "" && o.Bus.URL == "" {
		o.URL = cmp.Or(o.URL, os.Getenv("SUPERMUX_URL"))
	}
	var err error
	switch {
	case o.URL != "" && o.Bus.URL != "":
		err = api.Errorf(api.ErrInvalidInput, "both URL and Bus.URL are set; give one way to the hub")
	case o.URL != "":
		err = c.joinServer(ctx, o.URL, cmp.Or(o.Token, os.Getenv("SUPERMUX_TOKEN")))
	case o.Bus.URL != "":
		c.clustered = true
		c.shared, err = bus.DialCluster(o.Bus.cluster())
	default:
		err = c.joinFolder(ctx, absolute(cmp.Or(o.StateDir, DefaultStateDir())), o.StartHub)
	}
	if err != nil {
		return nil, err
	}
	return &Hub{client: c, caller: wire.Caller{User: o.User}}, nil
}

func (c *client) joinServer(ctx context.Context, url, token string) error {
	server, greeting, err := relay.Dial(ctx, url, token)
	if err == nil {
		c.shared, c.home, c.clustered = server, greeting.Hub, greeting.Clustered
	}
	return err
}

func (c *client) joinFolder(ctx context.Context, dir string, start func(context.Context) error) error {
	d := &folderDialer{dir: dir, start: start, ctx: context.WithoutCancel(ctx)}
	c.dialer = d
	for began := time.Now(); ; {
		err := c.joinLocal(ctx, d.dial)
		if err == nil {
			return nil
		}
		c.disconnect()
		switch {
		case bus.Refused(err):
			return api.Errorf(api.ErrForbidden, "the hub does not take calls from its agents' own processes; run this in a terminal of your own")
		case d.startError() != nil:
			return d.startError()
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case bus.Unanswered(err), time.Since(began) > startPatience:
			return explainNoHub(dir, err)
		// A hub that has the folder and no socket is starting or ending, or will soon make it again.
		case start == nil && (time.Since(began) > bus.AnswerPatience || state.Holder(dir) == 0):
			return explainNoHub(dir, err)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(time.Millisecond + time.Since(began)/50):
		}
	}
}

func explainNoHub(dir string, last error) error {
	if pid := state.Holder(dir); pid != 0 {
		return api.Errorf(api.ErrHubUnavailable,
			"the hub in %s (pid %d) does not answer; if it was suspended, `kill -CONT %d` wakes it, and `supermux hub stop` ends it", dir, pid, pid)
	}
	if failure, ok := errors.AsType[*api.Error](last); ok {
		return failure
	}
	return api.Errorf(api.ErrHubUnavailable, "no hub is running in %s", dir)
}

// joinLocal connects to both sides of a hub on this machine.
func (c *client) joinLocal(ctx context.Context, dial bus.Dialer) (err error) {
	c.local, err = bus.DialLocal(dial)
	if err != nil {
		return err
	}
	prompt, cancel := context.WithTimeout(ctx, bus.AnswerPatience)
	defer cancel()
	info, err := bus.Call(prompt, c.local, wire.HubInfo, bus.Target{Hub: wire.ThisHub, Once: true}, wire.None{})
	if err != nil {
		return err
	}
	c.home, c.clustered = info.ID, info.Cluster != nil
	var shared *bus.Conn
	if c.clustered {
		shared, err = joinCluster(ctx, info)
	} else {
		shared, err = bus.DialShared(dial)
	}
	if err == nil {
		c.shared = shared
		c.local.UseObjectsOf(shared)
	}
	return err
}

// joinCluster takes the hub's word for what is down there, so as not to wait for it.
func joinCluster(ctx context.Context, hub wire.HubReply) (*bus.Conn, error) {
	wait := clusterPatience
	if hasProblem(hub.Problems, api.EventsNotStored) {
		wait /= 10
	}
	shared, err := bus.JoinCluster(ctx, *hub.Cluster, wait)
	if err != nil {
		return nil, err
	}
	for _, problem := range hub.Problems {
		if problem.Code == api.HubSilent {
			shared.NoteSilent(problem.Hub)
		}
	}
	return shared, nil
}

// StartError says why [ConnectOptions.StartHub] failed when it was last tried, while
// the handle is waiting for a hub. Otherwise it is nil. It never waits.
func (h *Hub) StartError() error {
	if h.dialer == nil || h.local.Connected() {
		return nil
	}
	return h.dialer.startError()
}

// folderDialer reaches a state folder's hub, and asks for one if there is none.
type folderDialer struct {
	dir   string
	start func(context.Context) error
	ctx   context.Context

	mu      sync.Mutex
	started time.Time
	// failure is not guarded by mu, which is held while a hub starts.
	failure atomic.Pointer[error]
}

func (d *folderDialer) dial() (net.Conn, error) {
	conn, err := bus.DialSocket(d.dir)
	d.mu.Lock()
	defer d.mu.Unlock()
	if err == nil {
		d.started = time.Time{}
		d.failure.Store(nil)
	} else if d.start != nil && time.Since(d.started) > startAgain {
		failure := d.start(d.ctx)
		d.failure.Store(&failure)
		d.started = time.Now()
		if failure == nil {
			return bus.DialSocket(d.dir) // it may be ready already
		}
	}
	return conn, err
}

func (d *folderDialer) startError() error {
	if failure := d.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}
