package claude

import (
	"strings"

	"github.com/supermux-go/supermux/adapters/internal/settings"
	"github.com/supermux-go/supermux/internal/textfile"
	"github.com/supermux-go/supermux/internal/vendors"
)

var _ vendors.Confinable = adapter{}

func (adapter) Needs(l vendors.Launch) vendors.Needs {
	home, state := configDir(l), l.Home(".claude.json")
	n := vendors.Needs{
		Folders: []vendors.OwnFolder{{
			Path: home, Kept: []string{"projects", "plans", "todos", "tasks"}, Logins: []string{".credentials.json"},
			Settings: []string{"settings.json", "settings.local.json", "CLAUDE.md", "agents", "commands", "skills", "rules", "workflows"},
		}},
		Settings: []string{state},
		// It saves its counters, takes locks and tidies its installation, and goes on if it cannot.
		QuietPaths: []string{
			settings.EscapeGlob(state) + "*", settings.EscapeGlob(home) + ".lock", settings.EscapeGlob(l.Home(".local/share/claude")) + "/**",
		},
		Endpoints:  []string{"https://api.anthropic.com", "https://platform.claude.com", "https://mcp-proxy.anthropic.com"},
		QuietHosts: []string{"*.datadoghq.com", "browser-intake-us5-datadoghq.com", "downloads.claude.ai"},
		Set:        []string{"DISABLE_AUTOUPDATER=1", "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL=1"},
		Unset:      []string{"CLAUDE_CODE_TMPDIR"},
		Keychain:   true,
	}
	const base = "ANTHROPIC_BASE_URL"
	paths := []string{"/v1/messages", "/v1/models"}
	keys := []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"}
	// A variable in its settings beats that of its environment.
	file := settings.File{Path: home + "/settings.json"}
	var user struct {
		Env struct {
			Base string `json:"ANTHROPIC_BASE_URL"`
		} `json:"env"`
	}
	_ = settings.ReadJSON(file, &user) // the CLI skips a file that it cannot read, too
	if user.Env.Base == "" {
		n.RouteBy(l, base, "https://api.anthropic.com", paths, keys...)
	} else if through := n.Route(l, user.Env.Base, paths, keys...); through != "" {
		text, _ := textfile.Read(file.Path) // it was read a moment ago
		n.Rewritten = map[string]string{file.Path: strings.ReplaceAll(string(text), `"`+user.Env.Base+`"`, `"`+through+`"`)}
	}
	for _, cloud := range []string{"BEDROCK", "VERTEX", "FOUNDRY"} {
		n.Endpoints = append(n.Endpoints, l.Getenv("ANTHROPIC_"+cloud+"_BASE_URL"))
	}
	return n
}
