// Package policy is the hub's settings, and what they mean for one session: which
// rules and grants apply to it, who may do what to it, and which options it may
// be given. It holds no state of a session, and waits for nothing.
package policy

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/blackout"
	"github.com/supermux-go/supermux/internal/gate"
	"github.com/supermux-go/supermux/internal/managed"
	"github.com/supermux-go/supermux/internal/vendors"
	"github.com/supermux-go/supermux/permission"
)

// Settings is the SDK's Config with its agents resolved. It does not change
// once it is prepared; a reload replaces it whole.
type Settings struct {
	DefaultAgent string
	DefaultLevel permission.Level
	Skills       []string
	MCPServers   []api.MCPServer
	Agents       map[string]Agent
	Rules        permission.Rules
	Projects     []api.Project
	Protected    permission.Protected
	Secrets      []string
	Approvals    api.Approvals
	Limits       api.Limits
	Sandbox      api.Sandbox
	RemoteDirs   []string
	Checkpoints  api.Checkpoints
	WorktreeDir  string
	Prices       map[string]api.Price

	BeforeTool, Judge, BeforeApproval permission.Hook

	// Home is the user's, and Private the folders of supermux itself.
	Home    string
	Private []string
	// AgentFiles are the settings and logins of the built-in agents, which every session protects.
	AgentFiles *vendors.Files

	// Managed is the administrator's policy, which the fields above include. managedErr says why it is not known.
	Managed    managed.Policy
	managedErr error

	// rules is Rules compiled, which sessions with no rules of their own share.
	rules *gate.RuleSet
	// origins is nil outside a hub.
	origins *Origins
}

// Agent is how to start one agent.
type Agent struct {
	Adapter                adapters.Adapter
	Command                []string
	Env                    map[string]string
	TTY, TrustWorkspace    bool
	Sandbox, Model, Effort string
}

func invalid(format string, args ...any) error {
	return api.Errorf(api.ErrInvalidInput, format, args...)
}

// Prepare checks the settings and fills in their defaults.
func (s *Settings) Prepare() error {
	if _, _, err := s.Agent(s.DefaultAgent); err != nil {
		return invalid("the default agent: %s", api.AsError(err, "").Message)
	}
	rules, err := gate.CompileRules(s.Rules)
	if err != nil {
		return invalid("%v", err)
	}
	s.rules = rules
	dirs := slices.Clone(s.RemoteDirs)
	for _, p := range s.Projects {
		if _, err := gate.CompileRules(p.Rules); err != nil {
			return invalid("project %s: %v", p.Dir, err)
		}
		dirs = append(dirs, p.Dir)
	}
	for _, dir := range dirs {
		if !filepath.IsAbs(dir) {
			return invalid("the folder %q is relative; give an absolute path", dir)
		}
	}
	_, _, secretsErr := s.SecretValues(nil)
	if err := cmp.Or(gate.CheckProtected(s.Protected), checkPrices(s.Prices), secretsErr); err != nil {
		return invalid("%v", err)
	}
	if err := s.checkSetUp(); err != nil {
		return api.AsError(err, api.ErrInvalidInput)
	}
	return cmp.Or(s.checkWorkspaces(), s.fillLimits())
}

// SecretValues reads the secrets that the config names. A file that is not there,
// such as one in a vault that is not mounted, is no error and is listed as missing.
func (s *Settings) SecretValues(env []string) (values, missing []string, err error) {
	for _, source := range s.Secrets {
		found, loadErr := blackout.Load([]string{source}, env)
		values = append(values, found...)
		if errors.Is(loadErr, fs.ErrNotExist) {
			missing = append(missing, source)
		} else {
			err = cmp.Or(err, loadErr)
		}
	}
	return values, missing, err
}

func (s *Settings) fillLimits() error {
	l := &s.Limits
	counts, sizes := min(l.MaxPending, l.MaxSessions, l.MaxQueue, l.MaxDepth, l.MaxChildren), min(l.MaxPrompt, l.MaxLine, l.MaxJournal)
	if counts < 0 || sizes < 0 || min(l.ParkedDeadline, l.Handshake, l.Hook, l.IdleClose) < 0 {
		return invalid("a limit is negative; leave it out for the default")
	}
	*l = api.Limits{
		MaxPending:     cmp.Or(l.MaxPending, 128),
		MaxSessions:    cmp.Or(l.MaxSessions, 1000),
		MaxQueue:       cmp.Or(l.MaxQueue, 64),
		MaxPrompt:      cmp.Or(l.MaxPrompt, 16<<20),
		MaxLine:        cmp.Or(l.MaxLine, 64<<20),
		MaxJournal:     cmp.Or(l.MaxJournal, 2<<30),
		ParkedDeadline: cmp.Or(l.ParkedDeadline, 10*time.Minute),
		Handshake:      cmp.Or(l.Handshake, 30*time.Second),
		Hook:           cmp.Or(l.Hook, 30*time.Second),
		IdleClose:      l.IdleClose,
		MaxDepth:       cmp.Or(l.MaxDepth, 2),
		MaxChildren:    cmp.Or(l.MaxChildren, 16),
	}
	s.Approvals.UnattendedGrantAge = cmp.Or(s.Approvals.UnattendedGrantAge, 30*24*time.Hour)
	return nil
}

// Agent returns how to start the agent of that name, and what it can do.
func (s *Settings) Agent(name string) (Agent, api.Agent, error) {
	agent, ok := s.Agents[name]
	if !ok {
		return agent, api.Agent{}, api.Errorf(api.ErrUnknownAgent,
			"there is no agent %.80q; choose one of %s, or add it to the config",
			name, strings.Join(s.mainAgents(), ", "))
	}
	about := agent.Adapter.Describe()
	about.Name = name
	if len(agent.Command) > 0 {
		about.Program = agent.Command[0]
	}
	return agent, about, nil
}

// mainAgents leaves out the presets, which are too many for a message.
func (s *Settings) mainAgents() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Agents)), func(name string) bool { return s.Agents[name].Adapter.Describe().Preset })
}

// DescribeAgents lists the agents by name.
func (s *Settings) DescribeAgents() []api.Agent {
	var agents []api.Agent
	for _, name := range slices.Sorted(maps.Keys(s.Agents)) {
		_, about, _ := s.Agent(name) // the name is its own
		agents = append(agents, about)
	}
	return agents
}

// SecretsIn gives the values that look secret in env, and those that the config names.
func (s *Settings) SecretsIn(env []string) ([]string, error) {
	named, _, err := s.SecretValues(env)
	return append(blackout.FromEnv(env), named...), err
}

// Resolved follows the symlinks of a folder that exists.
func Resolved(dir string) string {
	if real, err := filepath.EvalSymlinks(dir); err == nil {
		return real
	}
	return filepath.Clean(dir)
}

// within reports whether dir is root or lies below it.
func within(dir, root string) bool {
	rel, err := filepath.Rel(Resolved(root), Resolved(dir))
	return err == nil && rel != ".." && !strings.HasPrefix(rel, ".."+string(os.PathSeparator))
}
