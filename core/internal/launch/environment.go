package launch

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/policy"
	"github.com/supermux-go/supermux/internal/blackout"
	"github.com/supermux-go/supermux/internal/mcpconfig"
)

// tokenVariable holds a client's token for a server. An agent could answer its own requests with it.
const tokenVariable = "SUPERMUX_TOKEN"

func invalid(format string, args ...any) error {
	return api.Errorf(api.ErrInvalidInput, format, args...)
}

// AgentEnv adds the agent's own variables to an environment, and takes out what opens the hub.
func (l *Launcher) AgentEnv(env []string, agent policy.Agent) []string {
	credentials := slices.Concat(l.BusSecrets, l.BusFiles)
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		_, replaced := agent.Env[name]
		holds := func(credential string) bool { return value == credential || strings.Contains(value, credential+"@") }
		return replaced || name == tokenVariable || slices.ContainsFunc(credentials, holds)
	})
	for _, name := range slices.Sorted(maps.Keys(agent.Env)) {
		env = append(env, name+"="+agent.Env[name])
	}
	return env
}

// Filter blacks out what an agent with that environment could print. With an error
// it still returns a filter, for the secrets that could be read.
func (l *Launcher) Filter(settings *policy.Settings, servers []api.MCPServer, env []string) (*blackout.Filter, error) {
	agents, err := settings.SecretsIn(slices.Concat(env, mcpconfig.Variables(servers)))
	hubs, _, _ := settings.SecretValues(l.Env) // it fails as the first does
	if err != nil {
		err = invalid("%v", err)
	}
	return blackout.New(slices.Concat(agents, hubs, l.BusSecrets)), err
}

// FilterAtRest is [Launcher.Filter] for a session that may have no launch, and so goes by its config.
func (l *Launcher) FilterAtRest(p *policy.Policy, env []string) (*blackout.Filter, error) {
	env = l.AgentEnv(env, p.Agents[p.Options.Agent])
	servers := slices.Clone(p.Options.MCPServers)
	for _, configured := range p.Equipment().Servers {
		// One that cannot be expanded was never given to the agent.
		if server, err := mcpconfig.Expand(configured, func(name string) string { return policy.Getenv(env, name) }); err == nil {
			servers = append(servers, server)
		}
	}
	return l.Filter(p.Settings, servers, env)
}

// findProgram looks on the agent's own PATH, and never in a relative folder,
// where the repository could supply the program.
func findProgram(plan adapters.Plan, about api.Agent) (string, error) {
	if len(plan.Command) == 0 {
		return "", invalid("agent %s has no command; give it one in the config", about.Name)
	}
	name := plan.Command[0]
	candidates := []string{name}
	if !strings.Contains(name, "/") {
		candidates = nil
		for _, dir := range filepath.SplitList(policy.Getenv(plan.Env, "PATH")) {
			candidates = append(candidates, filepath.Join(dir, name))
		}
	} else if !filepath.IsAbs(name) {
		return "", invalid("the command of agent %s is the relative path %s; give an absolute one", about.Name, name)
	}
	if i := slices.IndexFunc(candidates, isProgram); i >= 0 {
		return candidates[i], nil
	}
	return "", api.Errorf(api.ErrAgentNotInstalled,
		"agent %s needs the program %s, which was not found or is not executable; %s", about.Name, name, installAdvice(about))
}

// Lacks reports whether an agent's program is missing from the hub's own environment.
func (l *Launcher) Lacks(agent policy.Agent, about api.Agent) bool {
	if about.Scripted || about.Program == "" {
		return false
	}
	_, err := findProgram(adapters.Plan{Command: []string{about.Program}, Env: l.AgentEnv(l.Env, agent)}, about)
	return err != nil
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && filepath.IsAbs(path) && !info.IsDir() && info.Mode()&0o111 != 0
}

func installAdvice(about api.Agent) string {
	if about.Install == "" {
		return "install it, or correct the agent's command in the config"
	}
	return "to install it: " + about.Install
}
