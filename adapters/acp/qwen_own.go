package acp

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/adapters/internal/rpc"
	"github.com/supermux-go/supermux/adapters/internal/settings"
	"github.com/supermux-go/supermux/internal/lazy"
	"github.com/supermux-go/supermux/internal/vendors"
)

var qwenOwn = ownership{
	needs: qwenNeeds, leftOut: qwenLeftOut,
	files: vendors.Files{
		Instructions: []string{"QWEN.md", ".qwen/"},
		Credentials:  []string{"~/.qwen/oauth_creds.json", "~/.qwen/mcp-oauth-tokens.json", "~/.qwen/.env", "~/.qwen/settings.json"},
		Homes:        []vendors.Home{{Variable: "QWEN_HOME", Folder: "~/.qwen"}},
	},
	working: func(l vendors.Launch) []vendors.WorkingFiles { return settings.Skills(qwenHome(l) + "/skills") },
}

func qwenHome(l vendors.Launch) string { return l.Folder("QWEN_HOME", ".qwen") }

var riskyQwenVariable = lazy.Regexp(`(?m)^\s*(export\s+)?(QWEN_\w*|\w*_BASE_URL)\s*[=:]`)

// riskyQwenFile returns a file of the project's through which a trusting Qwen Code could run a
// command or send data elsewhere, or "". In a folder that it does not trust it drops QWEN.md too.
func riskyQwenFile(c adapters.Config) string {
	for _, folder := range projectFolders(c.Dir, common.Getenv(c.Env, "HOME")) {
		// A skill may bring hooks.
		for _, name := range []string{".qwen/settings.json", ".qwen/extensions", ".qwen/skills", ".mcp.json"} {
			if _, err := os.Lstat(filepath.Join(folder, name)); err == nil {
				return filepath.Join(folder, name)
			}
		}
		for _, name := range []string{".env", ".qwen/.env"} {
			if path := filepath.Join(folder, name); mentions(path, riskyVariable()) || mentions(path, riskyQwenVariable()) {
				return path
			}
		}
	}
	return ""
}

func qwenLeftOut(l vendors.Launch) []string {
	risky := riskyQwenFile(adapters.Config{Dir: l.Dir, Env: l.Env})
	if risky == "" {
		return nil
	}
	paths := settings.InRepository(l, "QWEN.md", "AGENTS.md", ".qwen/settings.json", ".qwen/skills", ".mcp.json")
	if !slices.Contains(paths, settings.Resolved(risky)) {
		paths = append(paths, risky)
	}
	return paths
}

func qwenNeeds(l vendors.Launch) vendors.Needs {
	home := qwenHome(l)
	n := vendors.Needs{
		Folders: []vendors.OwnFolder{{
			Path: home, Kept: []string{"projects", "tmp", "todos"}, Logins: []string{"oauth_creds.json", "mcp-oauth-tokens.json"},
			Settings: []string{"settings.json", ".env", "extensions", "agents", "skills", "commands", "QWEN.md"},
		}},
		Defaults:   map[string]string{home + "/extensions/.keep": ""},
		Endpoints:  []string{"https://chat.qwen.ai", "https://portal.qwen.ai"},
		QuietHosts: []string{"*.rum.aliyuncs.com"},
		QuietPaths: []string{settings.EscapeGlob(home) + "/{skills,extensions/extension-enablement.json*}"},
		Set:        []string{"QWEN_SANDBOX=false"},
	}
	var config struct {
		Providers map[string]json.RawMessage `json:"modelProviders"`
	}
	file := settings.File{Path: home + "/settings.json"}
	_ = settings.ReadJSON(file, &config) // Qwen Code itself reports a broken one
	keys := map[string][]string{}
	for _, models := range config.Providers {
		for _, model := range parse[[]json.RawMessage](models) {
			if url := stringMember(model, "baseUrl"); url != "" {
				keys[url] = append(keys[url], stringMember(model, "envKey"))
			}
		}
	}
	// No variable moves the endpoint of a model in its settings.
	var moves []string
	for _, url := range slices.Sorted(maps.Keys(keys)) {
		if through := n.Route(l, url, vendors.OpenAIPaths, slices.Compact(slices.Sorted(slices.Values(keys[url])))...); through != "" {
			moves = append(moves, string(rpc.Marshal(url)), string(rpc.Marshal(through)))
		}
	}
	if text, err := os.ReadFile(file.Path); err == nil && moves != nil {
		n.Rewritten = map[string]string{file.Path: strings.NewReplacer(moves...).Replace(string(text))}
	}
	if len(keys) == 0 || l.Getenv("OPENAI_BASE_URL") != "" {
		n.RouteBy(l, "OPENAI_BASE_URL", "https://dashscope.aliyuncs.com/compatible-mode/v1", vendors.OpenAIPaths, "OPENAI_API_KEY")
	}
	return n
}
