package claude

import (
	"encoding/json"
	"path/filepath"
	"slices"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/adapters/internal/settings"
	"github.com/supermux-go/supermux/internal/project"
	"github.com/supermux-go/supermux/internal/slash"
	"github.com/supermux-go/supermux/internal/vendors"
)

var _ vendors.Customizer = adapter{}

// Commands is empty where the gate need not see every call, as the CLI then expands them itself.
func (adapter) Commands(l vendors.Launch) []slash.Source {
	if !l.Portable && !l.Veto {
		return nil
	}
	home := configDir(l)
	return settings.Commands(l, slash.Source{FromZero: true},
		[]string{home + "/skills/*/SKILL.md", home + "/commands/*.md"},
		[]string{".claude/skills/*/SKILL.md", ".claude/commands/*.md"})
}

func (adapter) LeftOut(l vendors.Launch) []string {
	if !l.Isolated() {
		return nil
	}
	return settings.InRepository(l, ".claude/settings.json", ".claude/settings.local.json",
		".claude/skills", ".claude/commands", ".claude/agents", ".mcp.json")
}

func (adapter) LoadsSkills() bool { return true }

// addSkills gives the CLI the skills as a plugin that holds only links to them.
func addSkills(c adapters.Config, p *adapters.Plan) {
	if len(c.Skills) == 0 {
		return
	}
	p.Files["skills/.claude-plugin/plugin.json"] = []byte(`{"name":"supermux"}`)
	p.Links = common.SkillLinks("skills/skills", c.Skills)
	p.Command = append(p.Command, "--plugin-dir", filepath.Join(c.FilesDir, "skills"))
}

// addServers gives the CLI the session's MCP servers. One of those replaces a server of the user's by the same name.
func addServers(c adapters.Config, p *adapters.Plan) {
	type server struct {
		Type    string            `json:"type,omitempty"`
		Command string            `json:"command,omitempty"`
		Args    []string          `json:"args,omitzero"`
		Env     map[string]string `json:"env,omitempty"`
		URL     string            `json:"url,omitempty"`
		Headers map[string]string `json:"headers,omitempty"`
	}
	byName := map[string]json.RawMessage{}
	if isolated(c) {
		byName = localServers(vendors.Launch{Dir: c.Dir, Env: c.Env})
	}
	for _, s := range c.MCPServers {
		written := server{Type: "http", URL: s.URL, Headers: s.Headers}
		if s.URL == "" {
			written = server{Command: s.Command[0], Args: s.Command[1:], Env: s.Env}
		}
		byName[s.Name] = common.JSON(written)
	}
	if len(byName) > 0 {
		p.Files[mcpFile] = common.JSON(map[string]map[string]json.RawMessage{"mcpServers": byName})
		p.Command = append(p.Command, "--mcp-config", filepath.Join(c.FilesDir, mcpFile))
	}
}

// localServers returns the servers that a plain `claude mcp add` gave this project. They are the
// user's own and lie in the user's home, but the CLI drops them along with the repository's settings.
func localServers(l vendors.Launch) map[string]json.RawMessage {
	state, _ := readState(l) // If the file is damaged, the CLI itself says so as it starts.
	here, servers := state.Projects[project.Of(l.Dir)], map[string]json.RawMessage{}
	for name, server := range here.Servers {
		if !slices.Contains(here.Off, name) {
			servers[name] = common.JSON(server)
		}
	}
	return servers
}
