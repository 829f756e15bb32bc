// Package setup brings a user's set-up into a session: the skills and MCP servers that the
// config gives every agent, and what the agent has of its own, such as rules and slash commands.
package setup

import (
	"slices"
	"strings"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/mcpconfig"
	"github.com/supermux-go/supermux/internal/skills"
	"github.com/supermux-go/supermux/internal/slash"
	"github.com/supermux-go/supermux/internal/vendors"
)

// Equipment is the skills and servers that a session is to have. Of two with one name, the later counts.
type Equipment struct {
	SkillFolders []string
	// Servers are the config's. The session's own are in its launch already, and come before them all.
	Servers []api.MCPServer
}

// AddTo puts the equipment into a launch's config. What cannot be had is left out
// with a warning, so that one missing token or folder does not stop every session.
func (e Equipment) AddTo(c *adapters.Config, adapter adapters.Adapter, about api.Agent) (warnings []event.Warning) {
	for _, folder := range e.SkillFolders {
		found, err := skills.In(folder)
		if err != nil {
			warnings = append(warnings, event.Warning{Code: "skills_missing", Message: err.Error()})
		}
		c.Skills = skills.Add(c.Skills, found...)
	}
	if len(c.Skills) > 0 && !loadsSkills(adapter) && about.Capabilities.Instructions {
		c.Instructions = strings.TrimSpace(c.Instructions + "\n\n" + skills.Listing(c.Skills))
	}

	taken := map[string]bool{}
	for _, server := range c.MCPServers {
		taken[server.Name] = true
	}
	for _, written := range slices.Backward(e.Servers) {
		if taken[written.Name] {
			continue
		}
		taken[written.Name] = true
		server, err := mcpconfig.Expand(written, vendors.Launch{Env: c.Env}.Getenv)
		switch {
		case !about.Capabilities.MCP:
			warnings = append(warnings, serverLeftOut(server, about.Name+" takes no MCP servers"))
		case err != nil:
			warnings = append(warnings, serverLeftOut(server, err.Error()))
		default:
			c.MCPServers, c.OptionalServers = append(c.MCPServers, server), append(c.OptionalServers, server.Name)
		}
	}
	return warnings
}

func serverLeftOut(server api.MCPServer, reason string) event.Warning {
	return event.Warning{Code: "mcp_server_failed", Message: "the session goes without the config's MCP server " + server.Name + ": " + reason}
}

func loadsSkills(adapter adapters.Adapter) bool {
	customizer, ok := adapter.(vendors.Customizer)
	return ok && customizer.LoadsSkills()
}

// Prompt returns what the agent is sent for a message. The first of a conversation
// also lists the skills, for an agent that can learn of them in no other way.
func (o *Own) Prompt(message string, first bool) (string, error) {
	var sources []slash.Source
	if customizer, ok := o.adapter.(vendors.Customizer); ok && strings.HasPrefix(strings.TrimSpace(message), "/") {
		sources = customizer.Commands(o.launch)
	}
	prompt, err := slash.Expand(message, o.skills, sources)
	if err != nil {
		return "", api.Errorf(api.ErrInvalidInput, "%v", err)
	}
	switch {
	case !first || len(o.skills) == 0 || loadsSkills(o.adapter) || o.adapter.Describe().Capabilities.Instructions:
		return prompt, nil
	case strings.HasPrefix(prompt, "/"): // An agent knows a command of its own only at the very start.
		return prompt + "\n\n" + skills.Listing(o.skills), nil
	}
	return skills.Listing(o.skills) + "\n\n" + prompt, nil
}
