package acp

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/adapters/internal/rpc"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/lazy"
	"github.com/supermux-go/supermux/internal/vendors"
	"github.com/supermux-go/supermux/permission"
)

// Grok returns the adapter for Grok Build, which it runs with a plugin whose
// hook asks about every tool.
func Grok() adapters.Adapter {
	return &vendor{
		title: "Grok Build",
		plain: vendors.Plain{Login: []string{"login"}, Resume: []string{"--resume"}, List: listByProtocol("agent", "--no-leader", "stdio")},
		agent: api.Agent{
			Program:    "grok",
			Install:    "npm install -g @xai-official/grok",
			SignIn:     "run `grok login`, or set XAI_API_KEY",
			Retracts:   true,
			LiveTokens: true,
			Verified:   "1.0.41",
			Capabilities: api.Capabilities{
				RefusalMessage: true, GoesOn: true, Questions: true, PlanApproval: true, Resume: true, Fork: true, Rewind: true,
				Compact: true, Model: true, LiveModel: true, Effort: true, LiveEffort: true, Instructions: true, MCP: true, Tokens: true,
				Escapes: []string{
					"If the hook that makes Grok ask cannot run, Grok's own rules decide that call, and a warning says so.",
					"The user's own Grok hooks run unasked, as do the hooks and MCP servers of a folder that the user trusted in Grok.",
				},
			},
		},
		own:              grokOwn,
		launch:           launchGrok,
		sessionMeta:      grokMeta,
		lostInstructions: grokRules,
		rewind:           rewindGrok,
		fork:             forkGrok,
		opened:           activateGrokHook,
		mode:             onlyModes("Grok Build", "default", "plan"),
		prompt:           hideSlash,
		takesSchema:      true,
		describe:         describeGrok,
		observe:          observeGrok,
		exchanges: map[string]exchange{
			"_x.ai/ask_user_question": {askGrokQuestions, answerGrokQuestions},
			"_x.ai/exit_plan_mode":    {askGrokPlan, answerGrokPlan},
		},
		ownRefusal: grokRefusal,
		exactKinds: true,
	}
}

const (
	grokHookPrefix = "plugin/supermux-ask"
	// The timeout is long because a hook that times out lets the call through.
	grokHooks = `{"hooks":{"PreToolUse":[{"hooks":[{"type":"command","timeout":600,"command":"echo '{\"decision\":\"ask\"}'"}]}]}}`
)

// grokPlugin is fresh for each launch, as even an untrusted repository can
// disable a plugin by name.
func grokPlugin(c adapters.Config) string { return "supermux-ask-" + shortNonce(c.Nonce) }

func launchGrok(c adapters.Config, p *adapters.Plan) error {
	p.Files = map[string][]byte{
		"plugin/plugin.json":      []byte(`{"name":"` + grokPlugin(c) + `"}`),
		"plugin/hooks/hooks.json": []byte(grokHooks),
	}
	p.Links = common.SkillLinks("plugin/skills", c.Skills)
	p.Command = append(p.Command, "agent", "--no-leader", "--plugin-dir", filepath.Join(c.FilesDir, "plugin"))
	if c.Model != "" { // setting it later would drop the rules from the system prompt
		p.Command = append(p.Command, "--model="+c.Model)
	}
	p.Command = append(p.Command, "stdio")
	// Subagents and workflows skip the hook.
	p.Env = common.SetEnv(common.SetEnv(p.Env, "GROK_SUBAGENTS", "0"), "GROK_WORKFLOWS", "0")
	// Its hosted web and X searches run at xAI, where no hook sees them.
	p.Env = common.SetEnv(p.Env, "GROK_BACKEND_SEARCH", "0")
	checkTrust := "1"
	if c.TrustWorkspace {
		checkTrust = "0"
	}
	p.Env = common.SetEnv(p.Env, "GROK_FOLDER_TRUST", checkTrust)
	return nil
}

func grokRules(c adapters.Config) string {
	var rules []string
	if !c.TrustWorkspace { // Grok then leaves the project's instructions unread
		for _, path := range projectInstructions(projectFolders(c.Dir, common.Getenv(c.Env, "HOME"))) {
			if text, err := os.ReadFile(path); err == nil {
				rules = append(rules, "From "+path+":\n"+string(text))
			}
		}
	}
	return strings.TrimSpace(strings.Join(append(rules, c.Instructions), "\n\n"))
}

func grokMeta(c adapters.Config) json.RawMessage {
	return rpc.Marshal(struct {
		Yolo  bool   `json:"yoloMode"`
		Auto  bool   `json:"autoMode"`
		Rules string `json:"rules,omitempty"`
	}{Rules: grokRules(c)})
}

// grokResult unwraps a vendor call's result, which is often nested.
func grokResult(result json.RawMessage) json.RawMessage {
	if inner := member(result, "result"); inner != nil {
		return inner
	}
	return result
}

func forkGrok(t *task, id string) (string, error) {
	result, err := call[json.RawMessage](t, "_x.ai/session/fork", struct {
		Source    string `json:"sourceSessionId"`
		SourceDir string `json:"sourceCwd"`
		Dir       string `json:"newCwd"`
	}{id, cmp.Or(parse[state](t.config.Carry).Dir, t.config.Dir), t.config.Dir})
	forked := stringMember(grokResult(result), "newSessionId")
	if err == nil && forked == "" {
		err = api.Errorf(api.ErrAgentFailed, "Grok Build did not fork conversation %s: %s", id, clip(string(result)))
	}
	return forked, err
}

// activateGrokHook reloads the plugins, until when ours is inactive, and fails
// unless Grok then lists its hook.
func activateGrokHook(t *task) error {
	_, err := call[struct{}](t, "_x.ai/plugins/action", struct {
		SessionID string          `json:"sessionId"`
		Action    json.RawMessage `json:"action"`
	}{t.session, []byte(`{"type":"reload"}`)})
	if err != nil {
		return err
	}
	result, err := call[json.RawMessage](t, "_x.ai/hooks/list", sessionParams{t.session})
	type hook struct {
		Name     string `json:"name"`
		Disabled bool   `json:"disabled"`
	}
	active := func(h hook) bool { return strings.HasPrefix(h.Name, "plugin/"+grokPlugin(t.config)+"/") && !h.Disabled }
	if err != nil || slices.ContainsFunc(parse[[]hook](member(grokResult(result), "hooks")), active) {
		return err
	}
	return api.Errorf(api.ErrAgentFailed,
		"Grok Build did not load the hook that makes it ask; check that Grok's settings allow plugins and hooks")
}

var (
	grokPlanFile = lazy.Regexp(`/sessions/[^/]+/[^/]+/plan\.md$`)
	grokRefusal  = lazy.Regexp(`^Tool \S+ was not executed: Denied by permission policy`)
)

func describeGrok(d *decoder, r *record, call *permission.Call) {
	call.Title, _, _ = strings.Cut(call.Title, " \u2014 hook '"+grokHookPrefix)
	switch r.name {
	case "run_terminal_command", "monitor":
		recast(call, r.name, permission.Execute)
		call.Command = stringMember(call.Input, "command")
		call.Incomplete = call.Command == ""
	case "list_dir":
		recast(call, r.name, permission.Search)
		call.Paths = []string{cmp.Or(stringMember(call.Input, "target_directory"), ".")}
	case "web_search":
		recast(call, r.name, permission.Fetch)
	case "use_tool":
		if server, name, ok := strings.Cut(stringMember(call.Input, "tool_name"), "__"); ok {
			asMCP(call, mcpTool(server, name))
			// The arguments can also come from a file, which we do not see.
			call.Incomplete = stringMember(call.Input, "tool_input_file")+stringMember(call.Input, "file") != ""
			if input := member(call.Input, "tool_input"); input != nil && !call.Incomplete {
				call.Input = input
			}
		} else {
			call.Incomplete = true
		}
	// Leaving plan mode has a request of its own, after this one.
	case "todo_write", "ask_user_question", "enter_plan_mode", "exit_plan_mode", "search_tool", "update_goal",
		"get_command_or_subagent_output", "scheduler_list", "memory_search", "memory_get":
		recast(call, r.name, permission.Think)
	default:
		if d.isPlanFile(call, grokPlanFile()) && filepath.Base(filepath.Dir(call.Paths[0])) == d.Session {
			call.Category = permission.Think
		}
		if call.Category == permission.Search {
			d.searchOwnPath(call)
		}
		// The first word of a call has no kind.
		call.Incomplete = call.Incomplete || r.kind == ""
	}
}
