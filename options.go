package supermux

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/permission"
)

// Options configures [Open]. The zero value is a working hub.
type Options struct {
	// StateDir holds the sessions, events and grants. One hub at a time can
	// have it. The default is [DefaultStateDir].
	StateDir string
	// Name is the hub's id, which is in its subjects on the bus. A new state
	// folder gets a random one by default, and keeps its name for good.
	Name string
	Config
	// Reload, if set, is called before a session is created or sent a message, and when sessions are listed.
	// It returns a Config to use from then on, or nil if nothing has changed.
	Reload func() (*Config, error)
	// ConfigFile names the file that Config and Reload come from; config.Load sets it. The command gives
	// no work to a hub that does not follow the user's file, since the user's rules would not hold there.
	ConfigFile string
	// Tools are Go functions that agents can call.
	Tools     []Tool
	Bus       BusOptions
	Retention Retention
	// Env is the environment of agents whose session gives none. The default is
	// this process's. It is never stored.
	Env []string
	// User is whom the audit names for this handle's answers. The default is the
	// account that runs the hub.
	User string
	// KeeperBinary is a build of keeper/cmd/supermux-keeper, to run in place of
	// this program.
	KeeperBinary string
	// IdleExit, if set, closes the hub once it has had no open session and no
	// client but this handle for that long. See [Hub.Done].
	IdleExit time.Duration
	// Logger gets the hub's own troubles. By default they are dropped.
	Logger *slog.Logger
}

// Config is the part of [Options] that can change while the hub runs.
type Config struct {
	// DefaultAgent is for sessions that name none. The default is "claude".
	DefaultAgent string
	// DefaultLevel is for sessions that give no permissions. The default is the agent's own asking mode.
	DefaultLevel permission.Level
	// Skills are absolute folders of skills for every session, as in [api.NewSession].
	Skills []string
	// MCPServers are offered to every session. At each launch ${NAME} in them is filled in from the
	// agent's environment, and so is a url, variable or header that is "env:NAME" or "file:PATH".
	MCPServers []api.MCPServer
	// Agents adds agents by name, or changes built-in ones.
	Agents    map[string]Agent
	Rules     permission.Rules
	Projects  []api.Project
	Protected permission.Protected
	// Secrets are further values to black out: "env:NAME" or "file:PATH".
	Secrets   []string
	Approvals api.Approvals
	Limits    api.Limits
	Sandbox   api.Sandbox
	// Checkpoints is how they are taken and kept.
	Checkpoints api.Checkpoints
	// WorktreeDir is where worktrees are made. The default is the state folder's
	// path with "-worktrees" after it.
	WorktreeDir string
	// Prices are by model, or [api.AnyModel]. With them a cost is estimated wherever the agent has given none yet.
	Prices map[string]api.Price
	// RemoteDirs, if set, are the only folders in which a remote caller may
	// start a session, send to one or change one.
	RemoteDirs []string
	// BeforeTool sees every call first. It can only refuse, and a failure counts as a refusal.
	BeforeTool permission.Hook
	// Judge decides at level smart. It is shown calls with secrets blacked out.
	Judge permission.Hook
	// BeforeApproval sees a call just before a person would. If it or the judge
	// fails, the call goes on to the next step of the gate.
	BeforeApproval permission.Hook
}

// Agent defines an agent, by one of Family, Extends and Adapter. Under a
// built-in name it needs none of them.
type Agent struct {
	// Family is the protocol that Command speaks.
	Family permission.Family
	// Extends names an agent to start from, for a second account or model.
	Extends string
	// Adapter speaks a protocol of your own.
	Adapter adapters.Adapter
	// Command is the program. For family acp it includes the arguments that make
	// it speak ACP; a built-in adapter adds its own.
	Command []string
	// Env is added to the agent's environment.
	Env map[string]string
	// TTY runs it on a pty, for a CLI that buffers or refuses pipes.
	TTY bool
	// TrustWorkspace lets a repository's own agent settings take effect.
	TrustWorkspace bool
	// Sandbox is Codex's sandbox under a portable spec.
	Sandbox string
	// Model and Effort are for sessions that name none.
	Model, Effort string
}

// BusOptions opens the hub's bus to others, or moves it to a cluster. Whoever
// holds the credentials of either is a remote admin.
type BusOptions struct {
	// Listen is a HOST:PORT on which the embedded server takes subscribers.
	Listen string
	// URL names an existing NATS cluster to use in its place.
	URL string
	// Token is what subscribers must give to Listen, or what to give to URL.
	Token string
	// Credentials is a NATS .creds file for URL.
	Credentials string
	// TLSCert and TLSKey are PEM files: the server's for Listen, the client's for
	// URL. TLSCA holds the authorities to trust for URL.
	TLSCert, TLSKey, TLSCA string
	// Insecure allows Listen beyond loopback without TLS.
	Insecure bool
	// Replicas is how many nodes of the cluster hold the hub's streams.
	Replicas int
}

// Retention bounds the state folder. A zero field is its default.
type Retention struct {
	// Events is how long events and closed sessions are kept: 30 days.
	Events time.Duration
	// EventBytes is the room for events, after which the oldest go: 2 GiB.
	EventBytes int64
	// Audit and AuditBytes are the same for decisions: a year, and 512 MiB.
	Audit      time.Duration
	AuditBytes int64
}

// ConnectOptions configures [Connect].
type ConnectOptions struct {
	// StateDir is that of a hub on this machine, reached as a local caller. The
	// default is [DefaultStateDir].
	StateDir string
	// Bus, if its URL is set, reaches a cluster or a hub's listener instead, as a
	// remote caller.
	Bus BusOptions
	// URL, if set, reaches a hub through its server instead, as the user of Token
	// and with that token's role. If none of StateDir, Bus.URL and URL is set, it
	// is $SUPERMUX_URL. The default Token is $SUPERMUX_TOKEN.
	URL   string
	Token string
	// StartHub, if set, is called whenever the state folder has no hub, at first
	// and after one has died. It should start one, and may return before that
	// hub is ready.
	StartHub func(context.Context) error
	// Env and User are as in [Options].
	Env  []string
	User string
}

// DefaultStateDir is $SUPERMUX_HOME, or else supermux in the XDG state folder.
func DefaultStateDir() string { return xdgDir("XDG_STATE_HOME", ".local/state") }

// DefaultConfigDir is where the command looks for config.toml: $SUPERMUX_HOME,
// or else supermux in the XDG config folder.
func DefaultConfigDir() string { return xdgDir("XDG_CONFIG_HOME", ".config") }

func xdgDir(variable, belowHome string) string {
	if dir := os.Getenv("SUPERMUX_HOME"); dir != "" {
		return absolute(dir)
	}
	if dir := os.Getenv(variable); filepath.IsAbs(dir) {
		return filepath.Join(dir, "supermux")
	}
	return absolute(filepath.Join(homeDir(), belowHome, "supermux"))
}

// absolute leaves a path as it is if the working folder is gone.
func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}
