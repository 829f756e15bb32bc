package codex

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strconv"

	"github.com/supermux-go/supermux/adapters/internal/settings"
	"github.com/supermux-go/supermux/internal/vendors"
)

var _ vendors.Confinable = adapter{}

// modelConfig is the part of Codex's config that says what it connects to.
type modelConfig struct {
	Provider  string `toml:"model_provider"`
	OpenAI    string `toml:"openai_base_url"`
	ChatGPT   string `toml:"chatgpt_base_url"`
	Providers map[string]struct {
		URL     string            `toml:"base_url"`
		Key     string            `toml:"env_key"`
		Headers map[string]string `toml:"env_http_headers"`
	} `toml:"model_providers"`
	Plugins map[string]struct{} `toml:"plugins"`
}

// localProviders are built into Codex.
var localProviders = map[string]string{"ollama": "http://localhost:11434", "lmstudio": "http://localhost:1234"}

func (adapter) Needs(l vendors.Launch) vendors.Needs {
	// Its databases lie among its settings, where only a whole folder could be kept.
	const databases = "supermux-sandbox"
	home := codexHome(l)
	var config modelConfig
	for _, path := range []string{"/etc/codex/config.toml", home + "/config.toml"} {
		_ = settings.ReadTOML(settings.File{Path: path}, &config) // Codex itself reports a broken one
	}
	n := vendors.Needs{
		Folders: []vendors.OwnFolder{{
			Path: home, Kept: []string{"sessions", "archived_sessions", databases}, Logins: []string{"auth.json", ".credentials.json"},
			Settings: []string{"config.toml", "hooks.json", ".env", "rules", "agents", "AGENTS.md", "AGENTS.override.md", "environments.toml"},
		}},
		Endpoints:  []string{"https://auth.openai.com", cmp.Or(config.ChatGPT, "https://chatgpt.com"), localProviders[config.Provider]},
		QuietHosts: []string{"ab.chatgpt.com"},
		Set:        []string{"CODEX_SQLITE_HOME=" + home + "/" + databases},
		Keychain:   true,
	}
	// It fetches a catalogue of plugins from GitHub at each start, which would raise a card.
	if len(config.Plugins) == 0 {
		n.Args = []string{"-c", "features.plugins=false"}
	}
	var keys []string
	if _, err := os.Stat(home + "/auth.json"); err != nil && cmp.Or(config.Provider, "openai") == "openai" {
		keys = []string{"CODEX_API_KEY", "OPENAI_API_KEY"} // a login has an endpoint of its own, which a base URL would replace
	}
	openAI := cmp.Or(config.OpenAI, l.Getenv("OPENAI_BASE_URL"), "https://api.openai.com/v1")
	if through := n.Route(l, openAI, vendors.OpenAIPaths, keys...); through != "" {
		n.Args = append(n.Args, "-c", "openai_base_url="+strconv.Quote(through))
	}
	if provider, found := config.Providers[config.Provider]; found {
		keys = append(slices.Sorted(maps.Values(provider.Headers)), provider.Key)
		if through := n.Route(l, cmp.Or(provider.URL, openAI), vendors.OpenAIPaths, keys...); through != "" {
			n.Args = append(n.Args, "-c", "model_providers."+config.Provider+".base_url="+strconv.Quote(through))
		}
	}
	return n
}
