package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/internal/spell"
	"github.com/supermux-go/supermux/permission"
)

// firstBuiltIn are the agents of the first release. One that is built in later must not
// rename a user's own agent, such as Kimi, under whose name sessions are stored.
var firstBuiltIn = strings.Fields("antigravity antigravity-acp claude codex cursor demo gemini grok opencode")

func (c *Config) convertAgents() error {
	stock, err := supermux.Config{}.ListAgents()
	if err != nil {
		return err
	}
	var known []string
	for _, a := range stock {
		known = append(known, a.Name)
	}
	// [agents.Claude] is about the built-in agent.
	written := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(c.File.Agents)) {
		name := key
		lower, a := strings.ToLower(key), c.File.Agents[key]
		isUsersOwn := a.Family+a.Extends != "" && !slices.Contains(firstBuiltIn, lower)
		if slices.Contains(known[:len(stock)], lower) && !isUsersOwn {
			name = lower
		} else {
			known = append(known, name)
		}
		if other, twice := written[name]; twice {
			return c.Errorf("agents."+key, "[agents.%s] is the same agent; keep one of them", other)
		}
		written[name] = key
	}
	c.SDK.Agents = map[string]supermux.Agent{}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		key := "agents." + written[name]
		a := c.File.Agents[written[name]]
		if meant, likely := spell.Nearest(name, known[:len(stock)]); likely && meant != name && a.Family+a.Extends == "" {
			return c.Errorf(key, "a new agent needs family or extends; or did you mean [agents.%s]?", meant)
		}
		if c.SDK.Agents[name], err = c.convertAgent(key, a, known); err != nil {
			return err
		}
		c.lines["agents."+name] = c.lines[key]
	}
	c.SDK.DefaultAgent, err = c.choose("default_agent", c.File.DefaultAgent, known...)
	return err
}

func (c *Config) convertAgent(key string, a agent, known []string) (supermux.Agent, error) {
	converted := supermux.Agent{Env: map[string]string{}, TTY: a.TTY, TrustWorkspace: a.TrustWorkspace, Model: a.Model, Effort: a.Effort}
	for name, value := range a.Env {
		if name == "" || strings.ContainsAny(name, "= \x00") {
			return converted, c.Errorf(key+".env."+name, "%.80q is not the name of a variable", name)
		}
		converted.Env[name] = string(value)
	}
	family, err := c.choose(key+".family", a.Family, "acp", "claude", "codex", "antigravity")
	if err != nil {
		return converted, err
	}
	converted.Family = permission.Family(family)
	if converted.Extends, err = c.choose(key+".extends", a.Extends, known...); err != nil {
		return converted, err
	}
	if converted.Sandbox, err = c.choose(key+".sandbox", a.Sandbox, "read-only", "workspace-write", "danger-full-access"); err != nil {
		return converted, err
	}
	converted.Command, err = c.argv(key+".command", a.Command)
	return converted, err
}

// choose reads a key that is unset, or else one of a few words.
func (c *Config) choose(key, text string, valid ...string) (string, error) {
	if text == "" {
		return "", nil
	}
	chosen, err := spell.Choose(text, valid...)
	if err != nil {
		return "", c.Errorf(key, "%v", err)
	}
	return chosen, nil
}
