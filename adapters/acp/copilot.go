package acp

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"strings"
	"time"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/adapters/internal/rpc"
	"github.com/supermux-go/supermux/adapters/internal/settings"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/lazy"
	"github.com/supermux-go/supermux/internal/vendors"
)

// Copilot returns the adapter for GitHub Copilot CLI, which it runs with a plugin whose hook
// brings every call to the gate.
func Copilot() adapters.Adapter {
	return &vendor{
		title: "Copilot CLI",
		agent: api.Agent{
			Program:  "copilot",
			Install:  "npm install -g @github/copilot",
			SignIn:   "run `copilot login`, or set COPILOT_GITHUB_TOKEN",
			Verified: "1.0.102",
			Capabilities: api.Capabilities{
				RefusalMessage: true, GoesOn: true, Resume: true, Model: true, Instructions: true, MCP: true, Tokens: true,
				Escapes: []string{
					"If the hook does not run, Copilot's own rules decide that call, and the turn is then stopped.",
					"The user's own Copilot hooks, plugins and MCP servers start unasked, as do those of a folder that the user trusted in Copilot.",
				},
			},
		},
		own:    copilotOwn,
		plain:  vendors.Plain{Login: []string{"login"}},
		launch: launchCopilot,
		opened: func(t *task) error {
			// With a provider of the user's own it lists no models, and the flag has chosen one.
			t.controls.Model.Current = cmp.Or(t.controls.Model.Current, t.config.Model)
			return nil
		},
		mode: func(c adapters.Config, native string) (string, error) {
			mode, err := onlyModes("Copilot CLI", "agent")(c, native)
			return "https://agentclientprotocol.com/protocol/session-modes#" + mode, err
		},
		prompt:             func(text string) string { return hideCommand(text, "/") },
		describe:           describeCopilot,
		text:               copilotNotice,
		observe:            observeCopilot,
		hooked:             true,
		serversAtLaunch:    true,
		exactKinds:         true,
		promptInstructions: true,
	}
}

var copilotOwn = ownership{
	needs: copilotNeeds,
	files: vendors.Files{
		Instructions: []string{".copilot/", ".github/copilot/", ".github/hooks/"},
		Credentials:  []string{"~/.copilot/config.json"},
		Homes:        []vendors.Home{{Variable: "COPILOT_HOME", Folder: "~/.copilot"}},
	},
	working: func(l vendors.Launch) []vendors.WorkingFiles {
		files := settings.Skills(copilotHome(l) + "/skills")
		if l.Conversation == "" {
			return files
		}
		own := copilotHome(l) + "/session-state/" + l.Conversation
		return append(files, vendors.WorkingFiles{Folder: own, Glob: "{plan.md,files/**}", Writable: true})
	},
}

func copilotHome(l vendors.Launch) string { return l.Folder("COPILOT_HOME", ".copilot") }

var copilotHooksKey = lazy.Regexp(`"(hooks|enabledPlugins)"`)

var hooksOff = lazy.Regexp(`"(disableAllHooks|disable_all_hooks)"\s*:\s*true`)

func launchCopilot(c adapters.Config, p *adapters.Plan) error {
	if err := cmp.Or(refuseWithoutHooks(c), refuseCopilotHooks(c)); err != nil {
		return err
	}
	p.Files = map[string][]byte{
		"plugin/plugin.json": []byte(`{"name":"supermux-ask-` + shortNonce(c.Nonce) + `","hooks":"hooks.json"}`),
		"plugin/hooks.json":  copilotHooks(c.HookCommand),
	}
	p.Requests = append(p.Requests, adapters.RequestPattern{
		Hook: true, Match: map[string]string{"toolName": ""}, ID: "timestamp",
		Refusal: string(hookAnswer(adapters.Verdict{Message: "Nobody answered in time, so this did not run."})),
	})
	// Its first start unpacks the program.
	p.Command, p.SlowStart = withFlag(p.Command, "--acp"), time.Minute
	p.Command = append(p.Command, "--plugin-dir", filepath.Join(c.FilesDir, "plugin"), "--no-remote")
	if c.Model != "" {
		p.Command = append(p.Command, "--model="+c.Model)
	}
	if len(c.MCPServers) > 0 {
		p.Files["mcp.json"] = copilotServers(c.MCPServers)
		p.Command = append(p.Command, "--additional-mcp-config", "@"+filepath.Join(c.FilesDir, "mcp.json"))
	}
	p.Command = append(p.Command, "--excluded-tools", "task", "read_agent", "write_agent", "list_agents")
	// The first of these also makes it trust the folder.
	p.Env = common.UnsetEnv(p.Env, "COPILOT_ALLOW_ALL", "COPILOT_ASSISTED_APPROVAL")
	return nil
}

// copilotNotice takes Copilot's own notices, each of which it sends in one piece as if the model had said it.
func copilotNotice(d *decoder, text string) bool {
	kind, rest, _ := strings.Cut(text, ": ")
	switch {
	case rest == "" || !d.turn.open():
		return false
	case kind == "Info" && strings.HasSuffix(rest, "Retrying..."):
		d.turn.retries++
		retry := d.vendor.explain(failure{Message: rest}, d.now).Event()
		retry.Attempt = d.turn.retries
		d.emit("", *retry)
		return true
	case kind == "Info":
		return len(d.calls.byID) > 0 || strings.HasPrefix(rest, "Disabled tools") || strings.HasPrefix(rest, "Unknown tool name")
	case kind == "Error" && strings.Count(rest, " ") > 2 && d.turn.failure == nil:
		d.turn.failure = d.vendor.explain(failure{Message: rest}, d.now).Event()
		return true
	}
	return false
}

func copilotProjectSettings(c adapters.Config) (paths []string) {
	for _, folder := range projectFolders(c.Dir, common.Getenv(c.Env, "HOME")) {
		for _, name := range []string{"settings.json", "settings.local.json"} {
			paths = append(paths, filepath.Join(folder, ".github", "copilot", name), filepath.Join(folder, ".claude", name))
		}
	}
	return paths
}

// refuseCopilotHooks is needed because over ACP it runs a repository's hooks even in a folder that it does not trust.
func refuseCopilotHooks(c adapters.Config) error {
	const why = "Copilot CLI would run its hooks"
	for _, path := range copilotProjectSettings(c) {
		if !c.TrustWorkspace && mentions(path, copilotHooksKey()) {
			return untrusted(path, why)
		}
	}
	return refuseUntrusted(c, why, ".github/hooks/*", ".github/extensions/*")
}

// refuseWithoutHooks fails if a settings file would switch our hook off with the others.
func refuseWithoutHooks(c adapters.Config) error {
	home := copilotHome(vendors.Launch{Dir: c.Dir, Env: c.Env})
	for _, path := range append(copilotProjectSettings(c), home+"/settings.json", home+"/config.json") {
		if mentions(path, hooksOff()) {
			return api.Errorf(api.ErrUnsupportedOperation,
				"Copilot CLI reaches the gate through a hook, and %s may switch hooks off; remove disableAllHooks from it", path)
		}
	}
	return nil
}

// copilotServers writes its own config for MCP servers, as it ignores the commands among those of a session.
func copilotServers(servers []api.MCPServer) json.RawMessage {
	type server struct {
		Type    string            `json:"type"`
		Command string            `json:"command,omitempty"`
		Args    []string          `json:"args,omitzero"`
		Env     map[string]string `json:"env,omitempty"`
		URL     string            `json:"url,omitempty"`
		Headers map[string]string `json:"headers,omitempty"`
		Tools   []string          `json:"tools"`
	}
	byName := map[string]server{}
	for _, s := range servers {
		entry := server{Type: "http", URL: s.URL, Headers: s.Headers, Tools: []string{"*"}}
		if len(s.Command) > 0 {
			entry.Type, entry.Command, entry.Args, entry.Env = "local", s.Command[0], s.Command[1:], s.Env
		}
		byName[s.Name] = entry
	}
	return withMember(nil, rpc.Marshal(byName), "mcpServers")
}

func copilotNeeds(l vendors.Launch) vendors.Needs {
	n := vendors.Needs{
		Folders: []vendors.OwnFolder{
			{
				// Its config.json holds the login, but also the folders that it trusts.
				Path: copilotHome(l), Kept: []string{"session-state"},
				Settings: []string{"settings.json", "mcp-config.json", "hooks", "installed-plugins", "agents", "skills", "copilot-instructions.md"},
			},
			// It unpacks its program here.
			{Path: l.Folder("XDG_CACHE_HOME", ".cache") + "/copilot"},
		},
		QuietPaths: []string{
			"**/Microsoft", "**/Microsoft/DeveloperTools/**", "**/Microsoft/DeveloperTools",
			settings.EscapeGlob(copilotHome(l)) + "/installed-plugins",
		},
		Set:      []string{"COPILOT_AUTO_UPDATE=false"},
		Keychain: true,
	}
	if l.Getenv("COPILOT_PROVIDER_BASE_URL") != "" {
		n.RouteBy(l, "COPILOT_PROVIDER_BASE_URL", "", vendors.OpenAIPaths, "COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BEARER_TOKEN")
	} else {
		n.Endpoints = []string{"https://api.github.com", "https://*.githubcopilot.com"}
	}
	return n
}
