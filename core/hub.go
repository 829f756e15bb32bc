// Package core is the hub: it holds the sessions, and serves the operations on the
// bus. It knows no agent by name. It is machinery for the SDK, not an API for programs.
//
// The work of one session is in the packages below internal. Start with session.
package core

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"os"
	"os/user"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/core/internal/launch"
	"github.com/supermux-go/supermux/core/internal/loop"
	"github.com/supermux-go/supermux/core/internal/policy"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/core/internal/record"
	"github.com/supermux-go/supermux/core/internal/session"
	"github.com/supermux-go/supermux/core/internal/workspace"
	"github.com/supermux-go/supermux/internal/hosttools"
	"github.com/supermux-go/supermux/internal/state"
	"github.com/supermux-go/supermux/internal/wire"
	"github.com/supermux-go/supermux/keeper"
	"github.com/supermux-go/supermux/requests"
)

// Settings is the SDK's Config with its agents resolved, and Agent is one of those.
type (
	Settings = policy.Settings
	Agent    = policy.Agent
)

// Options is the SDK's Options with its defaults filled in.
type Options struct {
	Dir, Name, Version string
	ConfigFile         string
	Settings           *Settings
	Reload             func() (*Settings, error)
	Tools              []hosttools.Tool
	// Delegate makes the host tool for a session that may delegate to those agents.
	Delegate      func(agents []string) hosttools.Tool
	Env           []string
	KeeperBinary  string
	Log           *slog.Logger
	Server        bus.ServerOptions
	Cluster       *wire.Cluster
	Events, Audit bus.Retention
	Replicas      int
}

// Hub is a running hub.
type Hub struct {
	options Options
	// user is the account that the hub runs as.
	user     string
	host     *session.Host
	sessions *sessions
	tokens   *state.Tokens

	server        *bus.Server
	local, shared *bus.Conn
	writer        *bus.Writer

	// replaying counts the sessions that have yet to catch up with their journals.
	replaying atomic.Int64
	// done is closed when all has ended.
	done    chan struct{}
	release func()
}

// Open starts a hub, and takes over what the last one left.
func Open(ctx context.Context, o Options) (*Hub, error) {
	if len(o.Tools) > 0 {
		if _, err := hosttools.NewServer(o.Tools); err != nil {
			return nil, api.Errorf(api.ErrInvalidInput, "%v", err)
		}
	}
	h := &Hub{options: o, done: make(chan struct{})}
	h.release = sync.OnceFunc(h.releaseAll)
	h.host = &session.Host{
		Config: policy.NewConfig(o.Settings, o.Reload), Requests: &requests.Table{}, Streams: streams{h},
		Workers: loop.NewWorkers(), Log: o.Log, Retention: o.Events.Age, Tools: h.toolsFor,
	}
	h.sessions = &sessions{host: h.host, byID: map[string]*session.Session{}, announceGone: h.announceGone}
	h.host.Hub, h.sessions.workspaces = h.sessions, workspace.New(h.host)
	h.host.Workers.Go(prepareForFirstTurn)
	for _, step := range []func(context.Context) error{h.openFolder, h.openBus, h.adoptOrphans, h.recoverSessions, h.serve} {
		err := step(ctx)
		if err == nil {
			continue
		}
		h.release()
		if errors.Is(err, state.ErrNewer) {
			return nil, api.AsError(err, api.ErrUnsupportedOperation)
		}
		return nil, api.AsError(err, api.ErrInternal)
	}
	h.host.Workers.Go(h.sessions.pruneHourly)
	return h, nil
}

// prepareForFirstTurn does on another core what the first session would have to wait for. See [bus.Prepare].
func prepareForFirstTurn() {
	_, _ = json.Marshal(record.Record{}) // only its side effect is wanted
	_, _ = json.Marshal(projection.Note{})
	bus.Prepare()
}

func (h *Hub) openFolder(context.Context) (err error) {
	o, host := h.options, h.host
	host.Folder, err = state.Lock(o.Dir, o.Name)
	if err != nil {
		return err
	}
	machine, _ := os.Hostname() // only for display
	host.About = api.Hub{ID: host.Folder.Hub, PID: os.Getpid(), Version: o.Version, Host: machine, StartedAt: time.Now().UTC()}
	host.About.ConfigFile = o.ConfigFile
	h.user = cmp.Or(os.Getenv("USER"), "local")
	if account, err := user.Current(); err == nil {
		h.user = account.Username
	}
	host.Launcher = &launch.Launcher{
		Folder: host.Folder, Config: host.Config, Env: o.Env, KeeperBinary: o.KeeperBinary, Keepers: launch.Processes{},
	}
	host.Launcher.BusSecrets, host.Launcher.BusFiles = o.busCredentials()
	host.Steps = h.steps()
	host.Grants, err = state.LoadGrants(host.Folder.Dir)
	host.Launcher.Grants, host.Launcher.ConfigFile = host.Grants, o.ConfigFile
	if err != nil {
		return err
	}
	h.tokens, err = state.LoadTokens(host.Folder.Dir)
	if err != nil {
		return err
	}
	return h.sessions.load()
}

// busCredentials returns the secrets and the files that open the bus.
func (o Options) busCredentials() (secrets, files []string) {
	secrets = []string{o.Server.Token}
	if c := o.Cluster; c != nil {
		secrets, files = append(secrets, c.Token), []string{c.Credentials, c.TLSKey}
		for url := range strings.SplitSeq(c.URL, ",") {
			if login, _, found := strings.Cut(url, "@"); found {
				secrets = append(secrets, strings.TrimPrefix(login[strings.LastIndexByte(login, ':')+1:], "//"))
			}
		}
	}
	isEmpty := func(s string) bool { return s == "" }
	return slices.DeleteFunc(secrets, isEmpty), slices.DeleteFunc(files, isEmpty)
}

func (h *Hub) openBus(ctx context.Context) (err error) {
	h.host.Folder.KeepSpareName()
	o, id := h.options, h.host.About.ID
	o.Server.Dir, o.Server.Streams = h.host.Folder.Dir, o.Cluster == nil
	h.server, err = bus.StartServer(o.Server)
	if err != nil {
		return err
	}
	h.host.About.Listen = h.server.Address()
	h.local, err = bus.DialLocal(h.Dial)
	if err != nil {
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
		other, err := bus.Call(ctx, h.shared, wire.HubInfo, bus.Target{Hub: id, Once: true}, wire.None{})
		if err == nil {
			return api.Errorf(api.ErrStateLocked,
				"a hub named %s already runs on this cluster, on %s; give each hub a name and a state folder of its own", other.ID, other.Host)
		}
	}
	h.writer, err = bus.NewWriter(ctx, h.shared, bus.WriterOptions{
		Hub: id, Events: o.Events, Audit: o.Audit, Replicas: o.Replicas, Log: o.Log,
		Server: h.server, Stored: h.sessions.stored,
	})
	return err
}

// Dial opens a connection to the hub from this process.
func (h *Hub) Dial() (net.Conn, error) { return h.server.InProcessConn() }

// admit refuses the processes of the hub's own agents, which must not answer their own requests.
func (h *Hub) admit(peer *net.UnixConn) bool {
	pid, err := keeper.PeerPID(peer)
	return err == nil && !h.host.Launcher.OwnsProcess(pid)
}

// reload gives the config a chance to have changed, and returns the settings.
func (h *Hub) reload() (*Settings, error) {
	changed, err := h.host.Config.Reload()
	if changed {
		h.sessions.wakeWaiting()
	}
	return h.host.Config.Current(), err
}

func (h *Hub) announceGone(id string) { h.shared.AnnounceGone(h.host.About.ID, "session", id) }
