package config

import (
	"maps"
	"slices"
	"strconv"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/permission"
)

// locate finds the line behind the SDK's complaint, by showing it one key at a time.
func (c *Config) locate(complaint error) error {
	for _, p := range c.pieces() {
		if err := p.config.Validate(); err != nil {
			return c.Errorf(p.key, "%s", message(err))
		}
	}
	return problemAt(0, "%s", message(complaint))
}

// piece is a config that holds only one key of the file.
type piece struct {
	key    string
	config supermux.Config
}

func (c *Config) pieces() (pieces []piece) {
	type sdk = supermux.Config
	add := func(key string, config sdk) { pieces = append(pieces, piece{key, config}) }
	each := func(key string, list []string, config func(one []string) sdk) {
		for i := range list {
			add(key+"."+strconv.Itoa(i), config(list[i:i+1]))
		}
	}
	eachRule := func(table string, r permission.Rules) {
		each(table+".allow", r.Allow, func(one []string) sdk { return sdk{Rules: permission.Rules{Allow: one}} })
		each(table+".ask", r.Ask, func(one []string) sdk { return sdk{Rules: permission.Rules{Ask: one}} })
		each(table+".deny", r.Deny, func(one []string) sdk { return sdk{Rules: permission.Rules{Deny: one}} })
	}
	eachRule("rules", c.SDK.Rules)
	for _, name := range slices.Sorted(maps.Keys(c.File.Projects)) {
		eachRule("projects."+name, c.File.Projects[name].rules())
	}
	p := c.SDK.Protected
	each("protected.commands", p.Commands, func(one []string) sdk { return sdk{Protected: permission.Protected{Commands: one}} })
	each("protected.paths", p.Paths, func(one []string) sdk { return sdk{Protected: permission.Protected{Paths: one}} })
	each("protected.instructions", p.Instructions, func(one []string) sdk { return sdk{Protected: permission.Protected{Instructions: one}} })
	each("secrets", plain(c.File.Secrets), func(one []string) sdk { return sdk{Secrets: one} })
	for key, secret := range map[string]Secret{"judge.key": c.File.Judge.Key, "bus.token": c.File.Bus.Token} {
		if secret.isReference() {
			add(key, sdk{Secrets: []string{string(secret)}})
		}
	}
	each("server.dirs", c.SDK.RemoteDirs, func(one []string) sdk { return sdk{RemoteDirs: one} })
	names := slices.Sorted(maps.Keys(c.SDK.Agents))
	// An agent comes before those that extend it, which would share its fault.
	slices.SortStableFunc(names, func(a, b string) int { return len(c.lineage(a)) - len(c.lineage(b)) })
	for _, name := range names {
		add("agents."+name, sdk{Agents: c.lineage(name)})
	}
	for i, name := range slices.Sorted(maps.Keys(c.File.Projects)) {
		add("projects."+name, sdk{Projects: []api.Project{c.SDK.Projects[i]}})
	}
	add("limits", sdk{Limits: c.SDK.Limits})
	add("approvals", sdk{Approvals: c.SDK.Approvals})
	return pieces
}

// lineage is an agent, and the configured ones that it extends.
func (c *Config) lineage(name string) map[string]supermux.Agent {
	agents := map[string]supermux.Agent{}
	for {
		a, configured := c.SDK.Agents[name]
		if _, seen := agents[name]; seen || !configured {
			return agents
		}
		agents[name], name = a, a.Extends
	}
}
