package acp

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/adapters/internal/rpc"
	"github.com/supermux-go/supermux/adapters/internal/settings"
	"github.com/supermux-go/supermux/internal/vendors"
)

var _ vendors.Confinable = (*vendor)(nil)

func (v *vendor) Needs(l vendors.Launch) vendors.Needs {
	if v.own.needs == nil {
		return vendors.Needs{}
	}
	return v.own.needs(l)
}

const geminiAPI = "https://generativelanguage.googleapis.com"

func geminiNeeds(l vendors.Launch) vendors.Needs {
	n := vendors.Needs{
		Folders: []vendors.OwnFolder{{
			Path: geminiHome(l), Kept: []string{"tmp", "history"},
			// The last one names the folder of each project's conversations.
			Logins: []string{"oauth_creds.json", "google_accounts.json", "gemini-credentials.json", "mcp-oauth-tokens.json", "projects.json"},
			Settings: []string{
				"settings.json", ".env", "policies", "extensions", "agents", "skills", "GEMINI.md", "trustedFolders.json", "trusted_hooks.json",
			},
		}},
		Endpoints:  []string{cmp.Or(l.Getenv("CODE_ASSIST_ENDPOINT"), "https://cloudcode-pa.googleapis.com"), "https://oauth2.googleapis.com"},
		QuietHosts: []string{"play.googleapis.com"},
		Set:        []string{"GEMINI_SANDBOX=false"},
		Keychain:   true,
	}
	if l.Getenv("GOOGLE_GENAI_USE_VERTEXAI") == "true" {
		paths := []string{"/v1/publishers", "/v1beta1/publishers"}
		n.RouteBy(l, "GOOGLE_VERTEX_BASE_URL", "https://aiplatform.googleapis.com", paths, "GOOGLE_API_KEY")
	} else {
		n.RouteBy(l, "GOOGLE_GEMINI_BASE_URL", geminiAPI, []string{"/v1/models", "/v1beta/models"}, "GEMINI_API_KEY", "GOOGLE_API_KEY")
	}
	return n
}

func grokNeeds(l vendors.Launch) vendors.Needs {
	home := grokHome(l)
	n := vendors.Needs{
		Folders: []vendors.OwnFolder{{
			Path: home, Kept: []string{"sessions", "plans"}, Logins: []string{"auth.json"},
			Settings: []string{"config.toml", "managed_config.toml", "hooks", "plugins", "lsp.json"},
		}},
		Endpoints: []string{
			cmp.Or(l.Getenv("GROK_CLI_CHAT_PROXY_BASE_URL"), "https://cli-chat-proxy.grok.com"), "https://auth.x.ai", "https://accounts.x.ai",
		},
		QuietHosts: []string{"api.mixpanel.com"},
		QuietPaths: []string{settings.EscapeGlob(home) + "/config.toml"}, // it tries to write that at each start
		Set:        []string{"GROK_DISABLE_AUTOUPDATER=1"},
	}
	const key = "XAI_API_KEY"
	n.RouteBy(l, "GROK_XAI_API_BASE_URL", "https://api.x.ai/v1", append([]string{"/api-key"}, vendors.OpenAIPaths...), key)
	var config struct {
		Models map[string]struct {
			URL      string `toml:"base_url"`
			Key      string `toml:"api_key"`
			Variable string `toml:"env_key"`
		} `toml:"model"`
	}
	file := settings.File{Path: home + "/config.toml"}
	_ = settings.ReadTOML(file, &config) // Grok itself reports a broken one
	keys := map[string][]string{}
	for _, model := range config.Models {
		if model.Key == "" {
			model.Variable = cmp.Or(model.Variable, key)
		}
		keys[model.URL] = append(keys[model.URL], model.Variable)
	}
	// No variable or flag moves the endpoint of a model in its config.
	var moves []string
	for _, url := range slices.Sorted(maps.Keys(keys)) {
		if through := n.Route(l, url, vendors.OpenAIPaths, keys[url]...); through != "" {
			moves = append(moves, `"`+url+`"`, `"`+through+`"`, `'`+url+`'`, `'`+through+`'`)
		}
	}
	if text, err := os.ReadFile(file.Path); err == nil && moves != nil {
		n.Rewritten = map[string]string{file.Path: strings.NewReplacer(moves...).Replace(string(text))}
	}
	return n
}

// cursorNeeds follows Cursor's documentation, and has not been run.
func cursorNeeds(l vendors.Launch) vendors.Needs {
	return vendors.Needs{
		Folders: []vendors.OwnFolder{
			{Path: l.Home(".cursor"), Kept: []string{"chats", "acp-sessions", "plans"}, Logins: []string{"auth.json"}, Settings: []string{"hooks.json", "mcp.json"}},
			{Path: l.Home(".config/cursor"), Logins: []string{"auth.json"}},
		},
		Endpoints: []string{"https://*.cursor.sh"},
		Keychain:  true,
	}
}

// openCodeProvider is where one of OpenCode's providers has its API and its key.
type openCodeProvider struct {
	Variables []string `json:"env"`
	Options   struct {
		URL string `json:"baseURL"`
		Key string `json:"apiKey"`
	} `json:"options"`
}

// openCodeProviders are the commonest of those that need no config: a base URL, and the variables with a key.
var openCodeProviders = map[string][]string{
	"opencode":       {"https://opencode.ai/zen/v1", "OPENCODE_API_KEY"},
	"anthropic":      {"https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"},
	"openai":         {"https://api.openai.com/v1", "OPENAI_API_KEY"},
	"google":         {geminiAPI + "/v1beta", "GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY"},
	"openrouter":     {"https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"},
	"xai":            {"https://api.x.ai/v1", "XAI_API_KEY"},
	"groq":           {"https://api.groq.com/openai/v1", "GROQ_API_KEY"},
	"mistral":        {"https://api.mistral.ai/v1", "MISTRAL_API_KEY"},
	"deepseek":       {"https://api.deepseek.com", "DEEPSEEK_API_KEY"},
	"github-copilot": {"https://api.githubcopilot.com"},
}

func openCodeNeeds(l vendors.Launch) vendors.Needs {
	const inline = "OPENCODE_CONFIG_CONTENT"
	data, config := l.Folder("XDG_DATA_HOME", ".local/share")+"/opencode", openCodeConfigDir(l)
	n := vendors.Needs{
		// Its database and its login lie at the top of its data folder. Snapshots are git repositories, with a config.
		State: []string{data},
		Folders: []vendors.OwnFolder{
			{Path: data + "/snapshot"}, {Path: data + "/bin"}, {Path: data + "/worktree"},
			{Path: l.Folder("XDG_STATE_HOME", ".local/state") + "/opencode"},
		},
		Settings:   []string{config, l.Home(".opencode")},
		Defaults:   map[string]string{config + "/.gitignore": "node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore\n"},
		QuietPaths: []string{settings.EscapeGlob(config) + "/**", settings.EscapeGlob(l.Home(".opencode")) + "/**", "**/.opencode/{.gitignore,package*.json,node_modules}"},
		Endpoints:  []string{"https://models.dev", "https://models.opencode.ai"},
		Set:        []string{"OPENCODE_DISABLE_AUTOUPDATE=1"},
	}
	var logins map[string]struct{}
	_ = settings.ReadJSON(settings.File{Path: data + "/auth.json"}, &logins) // OpenCode itself reports a broken one
	if _, signedIn := logins["openai"]; signedIn {
		n.Endpoints = append(n.Endpoints, "https://chatgpt.com", "https://auth.openai.com")
	}
	content, providers := cmp.Or(l.Getenv(inline), "{}"), configuredProviders(l)
	for name, known := range openCodeProviders {
		provider, configured := providers[name]
		_, signedIn := logins[name]
		hasKey := slices.ContainsFunc(known[1:], func(variable string) bool { return l.Getenv(variable) != "" })
		if configured || signedIn || hasKey || name == "opencode" {
			provider.Options.URL, provider.Variables = cmp.Or(provider.Options.URL, known[0]), append(provider.Variables, known[1:]...)
			providers[name] = provider
		}
	}
	for _, name := range slices.Sorted(maps.Keys(providers)) {
		p := providers[name]
		if variable, found := variableIn(p.Options.URL); found {
			p.Options.URL = l.Getenv(variable)
		}
		if variable, found := variableIn(p.Options.Key); found {
			p.Variables = append(p.Variables, variable)
		}
		if through := n.Route(l, p.Options.URL, vendors.OpenAIPaths, p.Variables...); through != "" {
			content = string(withMember([]byte(content), rpc.Marshal(through), "provider", name, "options", "baseURL"))
		}
	}
	n.Set = append(n.Set, inline+"="+content)
	return n
}

// configuredProviders reads the user's own config only. A repository must not choose where a key is sent.
func configuredProviders(l vendors.Launch) map[string]openCodeProvider {
	type config struct {
		Providers map[string]openCodeProvider `json:"provider"`
	}
	all := map[string]openCodeProvider{}
	add := func(c config) {
		for name, later := range c.Providers {
			p := all[name]
			p.Variables = append(p.Variables, later.Variables...)
			p.Options.URL, p.Options.Key = cmp.Or(later.Options.URL, p.Options.URL), cmp.Or(later.Options.Key, p.Options.Key)
			all[name] = p
		}
	}
	folder := openCodeConfigDir(l)
	for _, path := range []string{folder + "/config.json", folder + "/opencode.json", folder + "/opencode.jsonc", l.Getenv("OPENCODE_CONFIG")} {
		var c config
		_ = settings.ReadJSON(settings.File{Path: path}, &c) // OpenCode itself reports a broken one
		add(c)
	}
	add(parse[config]([]byte(l.Getenv("OPENCODE_CONFIG_CONTENT"))))
	return all
}

func variableIn(value string) (name string, found bool) {
	name, found = strings.CutPrefix(value, "{env:")
	return strings.TrimSuffix(name, "}"), found
}

// withMember returns a JSON object with a value at a path of keys.
func withMember(object, value json.RawMessage, keys ...string) json.RawMessage {
	if len(keys) == 0 {
		return value
	}
	all := map[string]json.RawMessage{}
	for name, old := range members(object) {
		all[string(name)] = old
	}
	all[keys[0]] = withMember(all[keys[0]], value, keys[1:]...)
	return rpc.Marshal(all)
}
