package core

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/blackout"
	"github.com/supermux-go/supermux/internal/wire"
)

// agentEnv adds the agent's own variables, and takes out the bus's credentials.
func (h *Hub) agentEnv(env []string, agent Agent) []string {
	credentials := h.busSecrets()
	if c := h.options.Cluster; c != nil {
		credentials = append(credentials, c.Credentials, c.TLSKey)
	}
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		_, replaced := agent.Env[name]
		return replaced || slices.ContainsFunc(credentials, func(c string) bool {
			return c != "" && (value == c || strings.Contains(value, c+"@"))
		})
	})
	for _, name := range slices.Sorted(maps.Keys(agent.Env)) {
		env = append(env, name+"="+agent.Env[name])
	}
	return env
}

func (h *Hub) busSecrets() []string {
	secrets := []string{h.options.Server.Token}
	if c := h.options.Cluster; c != nil {
		secrets = append(secrets, c.Token)
		for url := range strings.SplitSeq(c.URL, ",") {
			if login, _, found := strings.Cut(url, "@"); found {
				secrets = append(secrets, strings.TrimPrefix(login[strings.LastIndexByte(login, ':')+1:], "//"))
			}
		}
	}
	return slices.DeleteFunc(secrets, func(s string) bool { return s == "" })
}

// secretsIn gives the values that look secret in env, and those that the config names.
func (s *Settings) secretsIn(env []string) ([]string, error) {
	named, _, err := s.secretValues(env)
	return append(blackout.FromEnv(env), named...), err
}

// newFilter blacks out what an agent with that environment could print.
func (s *session) newFilter(env []string) (*blackout.Filter, error) {
	env = slices.Clone(env)
	for _, server := range s.options.MCPServers {
		for name, value := range server.Env {
			env = append(env, name+"="+value)
		}
	}
	settings := s.hub.settings.Load()
	agents, err := settings.secretsIn(env)
	hubs, _, _ := settings.secretValues(s.hub.options.Env) // it fails as the first does
	if err != nil {
		err = invalid("%v", err)
	}
	return blackout.New(slices.Concat(agents, hubs, s.hub.busSecrets())), err
}

// chooseEnv picks what a launch starts from. An environment that was built for
// the session is never replaced by one that merely happens to be at hand.
func (s *session) chooseEnv(offered wire.Environment) ([]string, error) {
	switch {
	case offered.Chosen:
		return append([]string{}, offered.Env...), nil
	case s.record.EnvChosen && s.env == nil:
		return nil, invalid("session %s was given an environment of its own, which is never stored; give it again to Session.Resume", s.id)
	case offered.Env != nil && !s.record.EnvChosen:
		return offered.Env, nil
	case s.env != nil:
		return s.env, nil
	}
	return s.hub.options.Env, nil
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
		for _, dir := range filepath.SplitList(getenv(plan.Env, "PATH")) {
			candidates = append(candidates, filepath.Join(dir, name))
		}
	} else if !filepath.IsAbs(name) {
		return "", invalid("the command of agent %s is the relative path %s; give an absolute one", about.Name, name)
	}
	for _, path := range candidates {
		if info, err := os.Stat(path); err == nil && filepath.IsAbs(path) && !info.IsDir() && info.Mode()&0o111 != 0 {
			return path, nil
		}
	}
	return "", api.Errorf(api.ErrAgentNotInstalled, "agent %s needs the program %s, which was not found or is not executable; %s", about.Name, name,
		installAdvice(about))
}

func installAdvice(about api.Agent) string {
	if about.Install == "" {
		return "install it, or correct the agent's command in the config"
	}
	return "to install it: " + about.Install
}
