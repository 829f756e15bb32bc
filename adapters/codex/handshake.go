package codex

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/rpc"
	"github.com/supermux-go/supermux/api"
)

// hostTools is the name of the MCP server that bridges to the hub's own tools.
const hostTools = "supermux"

// unheeded are notifications that would only fill the journal. The turn's diff
// is the costly one: Codex repeats all of it after every step.
var unheeded = []string{
	"turn/diff/updated", "thread/status/changed", "thread/readState/changed",
	"remoteControl/status/changed", "rawResponse/completed", "hook/started",
}

type initializeParams struct {
	ClientInfo struct {
		Name    string `json:"name"`
		Version string `json:"version"`
	} `json:"clientInfo"`
	Capabilities struct {
		Experimental bool     `json:"experimentalApi"`
		OptOut       []string `json:"optOutNotificationMethods"`
	} `json:"capabilities"`
}

// threadParams has no cwd on purpose: given one, Codex records the project as
// trusted in the user's config.
type threadParams struct {
	ThreadID       string `json:"threadId,omitempty"`
	ExcludeTurns   bool   `json:"excludeTurns,omitempty"`
	RawEvents      bool   `json:"experimentalRawEvents,omitempty"`
	ApprovalPolicy string `json:"approvalPolicy"`
	Reviewer       string `json:"approvalsReviewer"`
	Sandbox        string `json:"sandbox,omitempty"`
	// Profile stands in for Sandbox.
	Profile      string       `json:"permissions,omitempty"`
	Model        string       `json:"model,omitempty"`
	Instructions string       `json:"developerInstructions,omitempty"`
	Config       threadConfig `json:"config"`
	// Cwd is for a thread that exists, and so has a folder of its own. There it writes nothing.
	Cwd string `json:"cwd,omitempty"`
}

type threadConfig struct {
	Hooks      map[string]hookState `json:"hooks.state,omitempty"`
	MCPServers map[string]mcpServer `json:"mcp_servers,omitempty"`
	GitProfile *profile             `json:"permissions.supermux,omitempty"`
	Summary    string               `json:"model_reasoning_summary,omitempty"`
}

type hookState struct {
	TrustedHash string `json:"trusted_hash"`
	Enabled     bool   `json:"enabled"`
}

type mcpServer struct {
	Command string            `json:"command,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"http_headers,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	// Required makes the thread wait for the server, and fail without it.
	Required    bool `json:"required"`
	ToolTimeout int  `json:"tool_timeout_sec,omitempty"`
}

type listedHook struct {
	Key     string `json:"key"`
	Event   string `json:"eventName"`
	Source  string `json:"source"`
	Command string `json:"command"`
	Hash    string `json:"currentHash"`
	Trust   string `json:"trustStatus"`
	Enabled bool   `json:"enabled"`
}

type handshake struct {
	config adapters.Config
	client *rpc.Client
}

func (h handshake) run(ctx context.Context) error {
	if err := h.initialize(ctx); err != nil {
		return err
	}
	if err := h.checkAccount(ctx); err != nil {
		return err
	}
	if err := h.addSkills(ctx); err != nil {
		return err
	}
	params, err := h.threadParams(ctx)
	if err != nil {
		return err
	}
	threadID, err := h.openThread(ctx, params)
	if err != nil && params.Profile != "" {
		// An administrator may allow only certain profiles. Git then has to ask to leave the sandbox.
		params.Sandbox, params.Profile, params.Config.GitProfile = workspaceWrite, "", nil
		threadID, err = h.openThread(ctx, params)
	}
	if err != nil || !hooked(h.config) {
		return err
	}
	// Codex skips a hook that it does not trust without a word.
	hook, err := h.findHook(ctx, threadID)
	if err == nil && (!hook.Enabled || hook.Trust != "trusted") {
		return noHook("does not trust or has disabled")
	}
	return err
}

func call[R, P any](ctx context.Context, client *rpc.Client, method string, params P) (result R, err error) {
	err = client.Call(ctx, method, params, &result)
	if refusal, ok := errors.AsType[*rpc.Error](err); ok {
		err = api.Errorf(api.ErrAgentFailed, "Codex refused %s: %s", method, refusal.Message)
	}
	return result, err
}

func (h handshake) initialize(ctx context.Context) error {
	var params initializeParams
	params.ClientInfo.Name, params.ClientInfo.Version = "supermux", "0"
	params.Capabilities.Experimental, params.Capabilities.OptOut = true, unheeded
	if _, err := call[struct{}](ctx, h.client, "initialize", params); err != nil {
		return err
	}
	return h.client.Notify("initialized", struct{}{})
}

func (h handshake) checkAccount(ctx context.Context) error {
	type result struct {
		Account  *struct{} `json:"account"`
		Required bool      `json:"requiresOpenaiAuth"`
	}
	account, err := call[result](ctx, h.client, "account/read", struct{}{})
	if err == nil && account.Required && account.Account == nil {
		return api.Errorf(api.ErrAgentFailed, "Codex is not signed in; run `%s`", signIn)
	}
	return err
}

func (h handshake) threadParams(ctx context.Context) (threadParams, error) {
	c := h.config
	user, err := h.readConfig(ctx)
	if err != nil {
		return threadParams{}, err
	}
	wanted := policyFor(c, c.Spec)
	params := threadParams{
		// The user's config could otherwise hand approvals to a model of Codex's own.
		Reviewer:       "user",
		ApprovalPolicy: wanted.Approval,
		Sandbox:        wanted.Sandbox,
		Model:          c.Model,
		Instructions:   instructions(c, user.Config.Instructions),
		Config:         threadConfig{MCPServers: mcpServers(c)},
	}
	if git := profileFor(c, user.Config.Write); git != nil {
		params.Sandbox, params.Profile, params.Config.GitProfile = "", gitProfile, git
	}
	if user.Config.Summary == "" {
		// Codex asks its default model for no summary, and the user would see no reasoning at all.
		params.Config.Summary = "auto"
	}
	if hooked(c) || watched(c) {
		hook, err := h.findHook(ctx, "")
		if err == nil {
			params.Config.Hooks = map[string]hookState{hook.Key: {TrustedHash: hook.Hash, Enabled: true}}
		} else if hooked(c) { // a hook that only watches can be done without, as Codex applies those rules itself
			return threadParams{}, err
		}
	}
	return params, nil
}

func (h handshake) readConfig(ctx context.Context) (configResult, error) {
	type params struct {
		Cwd    string `json:"cwd"`
		Layers bool   `json:"includeLayers"`
	}
	user, err := call[configResult](ctx, h.client, methodConfig, params{Cwd: ancestors(h.config.Dir)[0], Layers: true})
	if err != nil || !mustDistrust(h.config) {
		return user, err
	}
	for _, layer := range user.Layers {
		if folder := layer.Name.Folder; folder != "" && layer.DisabledReason == "" && holdsSettings(folder) {
			return user, api.Errorf(api.ErrUnsupportedOperation,
				"Codex insists on loading %s, whose settings could approve calls; remove it, or set the agent's trust_workspace", folder)
		}
	}
	return user, nil
}

// instructions repeats the user's own, which the thread's would replace.
func instructions(c adapters.Config, users string) string {
	var parts []string
	if len(distrusted(c)) > 0 {
		parts = projectDocs(c.Dir)
	}
	if c.Instructions != "" {
		parts = append(parts, c.Instructions)
	}
	if len(parts) > 0 && users != "" {
		parts = slices.Insert(parts, 0, users)
	}
	return strings.Join(parts, "\n\n")
}

func mcpServers(c adapters.Config) map[string]mcpServer {
	byName := map[string]mcpServer{}
	for _, s := range c.MCPServers {
		server := mcpServer{URL: s.URL, Headers: s.Headers, Env: s.Env, Required: !slices.Contains(c.OptionalServers, s.Name)}
		if s.URL == "" {
			server.Command, server.Args = s.Command[0], s.Command[1:]
		}
		if s.Name == hostTools {
			// A host tool waits while no hub is running.
			server.ToolTimeout = foreverSeconds
		}
		byName[s.Name] = server
	}
	return byName
}

// findHook returns the gate's hook as the thread sees it, or with no thread as the process does.
func (h handshake) findHook(ctx context.Context, threadID string) (listedHook, error) {
	type params struct {
		ThreadID string `json:"threadId,omitempty"`
	}
	type result struct {
		Data []struct {
			Hooks []listedHook `json:"hooks"`
		} `json:"data"`
	}
	listed, err := call[result](ctx, h.client, "hooks/list", params{ThreadID: threadID})
	if err != nil {
		return listedHook{}, err
	}
	for _, folder := range listed.Data {
		for _, hook := range folder.Hooks {
			if hook.Source == hookSource && hook.Event == "preToolUse" && hook.Command == hookLine(h.config.HookCommand) {
				return hook, nil
			}
		}
	}
	return listedHook{}, noHook("does not list")
}

func noHook(what string) error {
	return api.Errorf(api.ErrUnsupportedOperation, "Codex %s the hook that shows calls to the gate; update Codex, "+
		"ask its administrator to allow hooks, or use a codex spec without deny rules", what)
}

func (h handshake) openThread(ctx context.Context, params threadParams) (string, error) {
	c, method := h.config, methodStart
	if c.Resume == "" {
		params.RawEvents = true
	} else {
		method, params.ThreadID, params.ExcludeTurns, params.Cwd = methodResume, c.Resume, true, c.Dir
		if c.Fork {
			method = methodFork
		}
	}
	opened, err := call[threadResult](ctx, h.client, method, params)
	if err != nil {
		return "", err
	}
	id, got, wanted := opened.Thread.ID, opened.policy(), policyFor(c, c.Spec)
	resumedAnother := method == methodResume && id != c.Resume
	if id == "" || resumedAnother {
		return "", api.Errorf(api.ErrAgentFailed, "Codex answered %s with the wrong conversation, %q", method, id)
	}
	if got != wanted || opened.Reviewer != params.Reviewer {
		return "", api.Errorf(api.ErrUnsupportedOperation,
			"Codex chose %s, %s and the reviewer %q instead of %s, %s and the user; its administrator may require that",
			got.Approval, got.Sandbox, opened.Reviewer, wanted.Approval, wanted.Sandbox)
	}
	return id, nil
}
