package acp

import (
	"slices"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/settings"
	"github.com/supermux-go/supermux/internal/slash"
	"github.com/supermux-go/supermux/internal/vendors"
)

var _ vendors.Customizer = (*vendor)(nil)

func (v *vendor) Commands(l vendors.Launch) []slash.Source {
	if v.own.commands == nil {
		return nil
	}
	return v.own.commands(l)
}

func (v *vendor) LeftOut(l vendors.Launch) []string {
	if v.own.leftOut == nil || l.TrustWorkspace {
		return nil
	}
	return v.own.leftOut(l)
}

func (v *vendor) LoadsSkills() bool { return v.own.loadsSkills }

func openCodeCommands(l vendors.Launch) []slash.Source {
	config := openCodeConfigDir(l)
	return settings.Commands(l, slash.Source{},
		[]string{config + "/commands/*.md", config + "/command/*.md"},
		[]string{".opencode/commands/*.md", ".opencode/command/*.md"})
}

func openCodeLeftOut(l vendors.Launch) []string {
	return settings.InRepository(l, "opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc",
		".opencode/skills", ".opencode/skill", ".opencode/commands", ".opencode/command",
		".opencode/agents", ".opencode/agent", ".opencode/tools", ".opencode/tool")
}

func geminiCommands(l vendors.Launch) []slash.Source {
	return settings.Commands(l, slash.Source{}, []string{geminiHome(l) + "/commands/*.toml"}, []string{".gemini/commands/*.toml"})
}

// geminiLeftOut is short where the folder has nothing to run, since Gemini is then told to trust it.
func geminiLeftOut(l vendors.Launch) []string {
	risky := riskyGeminiFile(adapters.Config{Dir: l.Dir, Env: l.Env})
	if risky == "" {
		return settings.InRepository(l, ".gemini/commands")
	}
	paths := settings.InRepository(l, ".gemini/settings.json", ".gemini/agents", ".gemini/skills", ".agents/skills", ".gemini/commands")
	if !slices.Contains(paths, settings.Resolved(risky)) {
		paths = append(paths, risky)
	}
	return paths
}

func grokCommands(l vendors.Launch) []slash.Source {
	home := grokHome(l)
	return settings.Commands(l, slash.Source{FromZero: true},
		[]string{home + "/skills/*/SKILL.md", home + "/commands/*.md", l.Home(".claude/skills/*/SKILL.md"), l.Home(".claude/commands/*.md")},
		[]string{".grok/skills/*/SKILL.md", ".grok/commands/*.md", ".claude/skills/*/SKILL.md", ".claude/commands/*.md"})
}

func grokLeftOut(l vendors.Launch) []string {
	return settings.InRepository(l, ".grok/config.toml", ".grok/hooks", ".grok/plugins", ".grok/skills", ".grok/commands",
		".agents/skills", ".claude/settings.json", ".claude/settings.local.json", ".claude/skills", ".claude/commands", ".mcp.json")
}
