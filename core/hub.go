// Package core runs sessions: it joins a keeper, an adapter, the gate and the
// pending requests, and serves the operations on the bus. It knows no agent by
// name. It is machinery for the SDK, not an API for programs.
//
// One goroutine at a time owns each session. It changes the session only by
// committing a note to the journal and applying that note when the keeper echoes
// it, and it takes no further decision in between. So the first answer wins, and
// a replay arrives at the very state that the dead hub was in.
package core

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"net"
	"os"
	"os/user"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/internal/hosttools"
	"github.com/supermux-go/supermux/internal/state"
	"github.com/supermux-go/supermux/internal/wire"
	"github.com/supermux-go/supermux/keeper"
	"github.com/supermux-go/supermux/requests"
)

// Options is the SDK's Options with its defaults filled in.
type Options struct {
	Dir, Name, Version string
	Settings           *Settings
	Reload             func() (*Settings, error)
	Tools              []hosttools.Tool
	Env                []string
	KeeperBinary       string
	Log                *slog.Logger
	Server             bus.ServerOptions
	Cluster            *wire.Cluster
	Events, Audit      bus.Retention
	Replicas           int
}

// Hub is a running hub.
type Hub struct {
	options  Options
	about    api.Hub
	user     string
	settings atomic.Pointer[Settings]
	reload   sync.Mutex

	folder   *state.Folder
	grants   *state.Grants
	tokens   *state.Tokens
	requests requests.Table

	server        *bus.Server
	local, shared *bus.Conn
	writer        *bus.Writer

	// life ends when the sessions' goroutines must, and done when all has ended.
	life    context.Context
	end     context.CancelFunc
	workers sync.WaitGroup
	done    chan struct{}
	closing atomic.Bool
	// stopped is set when it is closing its sessions, rather than detaching.
	stopped atomic.Bool
	// replaying counts the sessions that have yet to catch up with their journals.
	replaying atomic.Int64
	close     sync.Once

	mu       sync.Mutex
	sessions map[string]*session
	// launches holds each live launch's keeper, or 0 while that is starting.
	launches map[uint64]int
	// number is the latest that named a record or a launch.
	number uint64
}

var errLeaving = api.Errorf(api.ErrHubUnavailable, "the hub is stopping; try again")

// Open starts a hub, and takes over what the last one left.
func Open(ctx context.Context, o Options) (*Hub, error) {
	if len(o.Tools) > 0 {
		if _, err := hosttools.NewServer(o.Tools); err != nil {
			return nil, invalid("%v", err)
		}
	}
	h := &Hub{options: o, done: make(chan struct{}), sessions: map[string]*session{}, launches: map[uint64]int{}}
	h.life, h.end = context.WithCancel(context.Background())
	h.settings.Store(o.Settings)
	for _, step := range []func(context.Context) error{h.openFolder, h.openBus, h.recoverSessions, h.serve} {
		if err := step(ctx); err != nil {
			h.release()
			if errors.Is(err, state.ErrNewer) {
				return nil, api.AsError(err, api.ErrUnsupportedOperation)
			}
			return nil, api.AsError(err, api.ErrInternal)
		}
	}
	h.workers.Go(h.pruneHourly)
	return h, nil
}

func (h *Hub) openFolder(context.Context) (err error) {
	if h.folder, err = state.Lock(h.options.Dir, h.options.Name); err != nil {
		return err
	}
	host, _ := os.Hostname() // only for display
	h.about = api.Hub{ID: h.folder.Hub, PID: os.Getpid(), Version: h.options.Version, Host: host, StartedAt: time.Now().UTC()}
	h.user = cmp.Or(os.Getenv("USER"), "local")
	if account, err := user.Current(); err == nil {
		h.user = account.Username
	}
	if h.grants, err = state.LoadGrants(h.folder.Dir); err != nil {
		return err
	}
	if h.tokens, err = state.LoadTokens(h.folder.Dir); err != nil {
		return err
	}
	return h.loadRecords()
}

func (h *Hub) openBus(ctx context.Context) (err error) {
	o := h.options
	o.Server.Dir, o.Server.Streams = h.folder.Dir, o.Cluster == nil
	if h.server, err = bus.StartServer(o.Server); err != nil {
		return err
	}
	h.about.Listen = h.server.Address()
	if h.local, err = bus.DialLocal(h.Dial); err != nil {
		return err
	}
	if o.Cluster != nil {
		h.shared, err = bus.DialCluster(*o.Cluster)
	} else {
		h.shared, err = bus.DialShared(h.Dial)
	}
	if err != nil {
		return err
	}
	h.local.UseObjectsOf(h.shared)
	if o.Cluster != nil {
		if other, err := bus.Call(ctx, h.shared, wire.HubInfo, bus.Target{Hub: h.about.ID, Once: true}, wire.None{}); err == nil {
			return api.Errorf(api.ErrStateLocked, "a hub named %s already runs on this cluster, on %s; give each hub a name and a state folder of its own", other.ID, other.Host)
		}
	}
	h.writer, err = bus.NewWriter(ctx, h.shared, bus.WriterOptions{
		Hub: h.about.ID, Events: o.Events, Audit: o.Audit, Replicas: o.Replicas, Log: o.Log, Reopen: h.server.Reopen,
	})
	return err
}

// Dial opens a connection to the hub from this process.
func (h *Hub) Dial() (net.Conn, error) { return h.server.InProcessConn() }

// admit refuses the processes of the hub's own agents, which must not answer
// their own requests.
func (h *Hub) admit(peer *net.UnixConn) bool {
	pid, err := keeper.PeerPID(peer)
	return err == nil && !h.ownsProcess(pid)
}

func (h *Hub) ownsProcess(pid int) bool {
	h.mu.Lock()
	keepers := slices.DeleteFunc(slices.Collect(maps.Values(h.launches)), func(pid int) bool { return pid == 0 })
	h.mu.Unlock()
	return len(keepers) > 0 && keeper.Descends(pid, func(pid int) bool { return slices.Contains(keepers, pid) })
}

// currentSettings gives the config a chance to have changed.
func (h *Hub) currentSettings() (*Settings, error) {
	if h.options.Reload != nil {
		h.reload.Lock()
		defer h.reload.Unlock()
		settings, err := h.options.Reload()
		if err != nil {
			return nil, api.AsError(err, api.ErrInvalidInput)
		}
		if settings != nil {
			h.settings.Store(settings)
			h.wakeAll()
		}
	}
	return h.settings.Load(), nil
}

// nextNumber comes from the clock, so that a session's positions keep rising
// even if its id is used again after it was removed.
func (h *Hub) nextNumber() uint64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.number = max(h.number+1, uint64(time.Now().UnixMicro()))
	return h.number
}

func (h *Hub) session(id string) (*session, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if s := h.sessions[id]; s != nil {
		return s, nil
	}
	return nil, notFound(id)
}

func notFound(id string) error {
	return api.Errorf(api.ErrSessionNotFound, "there is no session %.80s; `supermux ls` lists them", id)
}

func (h *Hub) allSessions() []*session {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Values(h.sessions))
}

func (h *Hub) liveCount() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.launches)
}

// wakeAll has the sessions with pending requests look at them again.
func (h *Hub) wakeAll() {
	for _, s := range h.allSessions() {
		if s.describe().Pending > 0 {
			s.wake()
		}
	}
}
