package supermux

import (
	"cmp"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/acp"
	"github.com/supermux-go/supermux/adapters/antigravity"
	"github.com/supermux-go/supermux/adapters/claude"
	"github.com/supermux-go/supermux/adapters/codex"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core"
	"github.com/supermux-go/supermux/internal/demo"
	"github.com/supermux-go/supermux/internal/vendors"
	"github.com/supermux-go/supermux/internal/wire"
	"github.com/supermux-go/supermux/permission"
)

var builtIn = withPresets(map[string]func() adapters.Adapter{
	"claude":          claude.New,
	"codex":           codex.New,
	"opencode":        acp.OpenCode,
	"gemini":          acp.Gemini,
	"grok":            acp.Grok,
	"qwen":            acp.Qwen,
	"copilot":         acp.Copilot,
	"cursor":          acp.Cursor,
	"antigravity":     antigravity.New,
	"antigravity-acp": acp.Antigravity,
	"demo":            demo.Adapter,
})

func withPresets(agents map[string]func() adapters.Adapter) map[string]func() adapters.Adapter {
	all := acp.Presets()
	maps.Copy(all, agents)
	return all
}

// agentFiles has those of every built-in agent, even of one whose name the config gives to another adapter.
var agentFiles = sync.OnceValue(func() *vendors.Files {
	var all []adapters.Adapter
	for _, name := range slices.Sorted(maps.Keys(builtIn)) {
		all = append(all, builtIn[name]())
	}
	return vendors.FilesOf(all...)
})

var families = map[permission.Family]func() adapters.Adapter{
	permission.FamilyACP:         acp.New,
	permission.FamilyClaude:      claude.New,
	permission.FamilyCodex:       codex.New,
	permission.FamilyAntigravity: antigravity.New,
}

// Validate reports the first thing wrong with c, as [Open] would.
func (c Config) Validate() error {
	_, err := c.compile()
	return err
}

// Validate is [Config.Validate] with the other options that can be checked
// without starting a hub.
func (o Options) Validate() error {
	_, err := o.forCore()
	return err
}

// ListAgents describes the agents that a hub with this config could start.
func (c Config) ListAgents() ([]api.Agent, error) {
	settings, err := c.compile()
	if err != nil {
		return nil, err
	}
	return settings.DescribeAgents(), nil
}

// Explain gives the gate's verdict on a call in a session with those options,
// of which it reads Agent, Dir, Permissions and Rules. It needs no hub, and changes
// nothing. It applies the state folder's grants, but runs no hook or judge.
func (o Options) Explain(session SessionOptions, call permission.Call) (api.Explanation, error) {
	hub, err := o.forCore()
	if err != nil {
		return api.Explanation{}, err
	}
	session.Dir = absolute(session.Dir)
	return hub.Settings.Explain(hub.Dir, session.request(), call)
}

func (c Config) compile() (*core.Settings, error) {
	s := &core.Settings{
		DefaultAgent: cmp.Or(c.DefaultAgent, "claude"), Agents: map[string]core.Agent{},
		DefaultLevel: c.DefaultLevel, Skills: c.Skills, MCPServers: c.MCPServers, AgentFiles: agentFiles(),
		Rules: c.Rules, Projects: c.Projects, Protected: c.Protected, Secrets: c.Secrets,
		Approvals: c.Approvals, Limits: c.Limits, RemoteDirs: c.RemoteDirs, Sandbox: c.Sandbox,
		Checkpoints: c.Checkpoints, WorktreeDir: c.WorktreeDir, Prices: c.Prices,
		BeforeTool: c.BeforeTool, Judge: c.Judge, BeforeApproval: c.BeforeApproval,
		Home: homeDir(), Private: []string{DefaultStateDir(), DefaultConfigDir()},
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(c.Agents)), slices.Collect(maps.Keys(builtIn))) {
		if err := wire.CheckID("agent name", name); err != nil {
			return nil, err
		}
		agent, err := c.resolveAgent(name, nil)
		if err != nil {
			return nil, err
		}
		s.Agents[name] = agent
	}
	return s, s.Prepare()
}

// resolveAgent merges an agent's definition into the built-in or other agent that it extends.
func (c Config) resolveAgent(name string, via []string) (core.Agent, error) {
	if slices.Contains(via, name) {
		return core.Agent{}, badAgent(name, "extends itself, by way of "+strings.Join(via, ", "))
	}
	own := c.Agents[name]
	base, err := c.baseAgent(name, append(via, name))
	if err != nil {
		return core.Agent{}, err
	}
	if len(own.Command) > 0 {
		base.Command = own.Command
	}
	env := map[string]string{}
	maps.Copy(env, base.Env)
	maps.Copy(env, own.Env)
	return core.Agent{
		Adapter: base.Adapter, Command: base.Command, Env: env,
		TTY: base.TTY || own.TTY, TrustWorkspace: base.TrustWorkspace || own.TrustWorkspace,
		Sandbox: cmp.Or(own.Sandbox, base.Sandbox), Model: cmp.Or(own.Model, base.Model), Effort: cmp.Or(own.Effort, base.Effort),
	}, nil
}

func (c Config) baseAgent(name string, via []string) (core.Agent, error) {
	own, stock := c.Agents[name], builtIn[name]
	switch {
	case own.Adapter != nil && (own.Extends != "" || own.Family != ""), own.Extends != "" && own.Family != "":
		return core.Agent{}, badAgent(name, "has more than one of family, extends and adapter; keep one")
	case own.Adapter != nil:
		return core.Agent{Adapter: own.Adapter}, nil
	case own.Extends != "" && (own.Extends != name || stock == nil):
		if _, defined := c.Agents[own.Extends]; !defined && builtIn[own.Extends] == nil {
			return core.Agent{}, badAgent(name, "extends "+own.Extends+", which is not an agent; the built-in ones are "+
				strings.Join(slices.Sorted(maps.Keys(builtIn)), ", "))
		}
		return c.resolveAgent(own.Extends, via)
	case stock != nil && (own.Family == "" || own.Family == stock().Describe().Family):
		// A built-in agent needs its own adapter, which launches it so that it asks. The generic one would not.
		return core.Agent{Adapter: stock()}, nil
	case families[own.Family] == nil:
		return core.Agent{}, badAgent(name, "needs extends, or a family: acp, claude, codex or antigravity")
	case own.Family == permission.FamilyACP && len(own.Command) == 0:
		return core.Agent{}, badAgent(name, `needs a command, such as ["my-agent", "--acp"]`)
	}
	return core.Agent{Adapter: families[own.Family]()}, nil
}

func badAgent(name, problem string) error {
	return api.Errorf(api.ErrInvalidInput, "agent %s %s", name, problem)
}

func homeDir() string {
	if home, err := os.UserHomeDir(); err == nil && filepath.IsAbs(home) {
		return home
	}
	if account, err := user.Current(); err == nil {
		return account.HomeDir
	}
	return "/"
}
