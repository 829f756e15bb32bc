// Package codex drives OpenAI's Codex CLI through `codex app-server`.
//
// Under a native spec Codex asks what it would ask anyway. Under a portable
// spec, or for a veto, its PreToolUse hook shows the gate every call as well.
package codex

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/permission"
)

const (
	program = "codex"
	signIn  = "codex login"

	readOnly       = "read-only"
	workspaceWrite = "workspace-write"
	fullAccess     = "danger-full-access"

	onRequest = "on-request"
	untrusted = "untrusted"
	never     = "never"

	// foreverSeconds, a year, stands in wherever Codex wants a timeout for
	// something that may wait on a person.
	foreverSeconds = 365 * 24 * 60 * 60

	awayMessage = "Nobody answered the request in time."
)

type adapter struct{}

// New returns the adapter for Codex.
func New() adapters.Adapter { return adapter{} }

func (adapter) Describe() api.Agent {
	return api.Agent{
		Family:     permission.FamilyCodex,
		Program:    program,
		Install:    "npm install -g @openai/codex",
		SignIn:     signIn,
		Retracts:   true,
		LiveTokens: true,
		Verified:   "0.177.3",
		Capabilities: api.Capabilities{
			Asks: true, Veto: true, RefusalMessage: true, GoesOn: true, Questions: true, Subagents: true,
			Resume: true, Fork: true, Rewind: true, Steer: true, Model: true, LiveModel: true, Effort: true, LiveEffort: true,
			Compact: true, Images: true, Instructions: true, MCP: true, Tokens: true,
			Escapes: []string{
				"A command that the gate allows leaves the sandbox unasked if an allow rule in your own Codex rules matches it.",
				"Hooks and MCP servers in your own Codex config start unasked, and such a hook can rewrite a call after the gate has seen it.",
				"Tools that run at the model's provider are not shown to the gate. Web search is turned off for that reason.",
			},
		},
	}
}

func (adapter) Plan(c adapters.Config) (adapters.Plan, error) {
	if err := check(c); err != nil {
		return adapters.Plan{}, err
	}
	command := []string{program}
	if len(c.Command) > 0 {
		command = slices.Clone(c.Command)
	}
	command = append(command, "app-server")
	for _, setting := range overrides(c) {
		command = append(command, "-c", setting)
	}
	return adapters.Plan{Command: command, Env: c.Env, Requests: requestPatterns()}, nil
}

func (adapter) Open(c adapters.Config, state json.RawMessage) (adapters.Decoder, adapters.Driver) {
	d := newDecoder(c, state)
	return d, &driver{config: c, seen: d}
}

func check(c adapters.Config) error {
	if kind := c.Spec.Kind; kind != permission.FamilyPortable && kind != permission.FamilyCodex {
		return api.Errorf(api.ErrInvalidInput, "Codex takes a codex or a portable spec, not %q", kind)
	}
	if c.Sandbox != "" && sandboxTypes[c.Sandbox] == "" {
		return api.Errorf(api.ErrInvalidInput, "Codex has no sandbox %q; use %s, %s or %s", c.Sandbox, readOnly, workspaceWrite, fullAccess)
	}
	if hooked(c) && len(c.HookCommand) == 0 {
		return api.Errorf(api.ErrUnsupportedOperation, "Codex can show the gate every call only through a hook, and this launch has no hook command")
	}
	for _, server := range c.MCPServers {
		unreachable := len(server.Command) == 0 && server.URL == ""
		if server.Name == "" || unreachable {
			return api.Errorf(api.ErrInvalidInput, "the MCP server %q needs a name and a command", server.Name)
		}
	}
	return nil
}

// hooked reports whether the gate must see every call.
func hooked(c adapters.Config) bool { return c.Veto || c.Spec.Kind == permission.FamilyPortable }

// overrides are the config keys that hold for this process only.
func overrides(c adapters.Config) []string {
	settings := []string{
		"features.default_mode_request_user_input=true",
		"features.request_permissions_tool=true",
		"suppress_unstable_features_warning=true",
		"tools.update_plan.enabled=true",
		// Otherwise a steer drops the model call in flight, whose tokens are then never counted.
		"features.instant_interrupt=false",
	}
	if len(c.OptionalServers) > 0 {
		// With zero the first turn waits for each server to start or fail, and not just for a second.
		settings = append(settings, "mcp_optional_startup_grace_ms=0")
	}
	if trust := trustOverride(c); trust != "" {
		settings = append(settings, trust)
	}
	if hooked(c) || watched(c) {
		settings = append(settings,
			hookOverride(c.HookCommand),
			// Otherwise a model that calls tools from JavaScript goes on while the hook waits.
			"features.code_mode.default_exec_yield_time_ms="+strconv.FormatInt(foreverSeconds*1000, 10),
		)
	}
	if hooked(c) {
		// Neither typing into a terminal nor a hosted search passes the hook.
		settings = append(settings, "features.hooks=true", "features.unified_exec_tty=false", `web_search="disabled"`)
	}
	return settings
}

// policy is Codex's own half of the permissions.
type policy struct {
	Approval string `json:"approval"`
	Sandbox  string `json:"sandbox"`
}

// policyFor never picks untrusted for a portable spec, because there Codex runs
// an accepted command a second time, unsandboxed, if the sandbox stops it.
func policyFor(c adapters.Config, spec permission.Spec) policy {
	p := policy{Approval: onRequest, Sandbox: cmp.Or(c.Sandbox, workspaceWrite)}
	if spec.Kind == permission.FamilyCodex {
		spec = spec.WithDefaults()
		p = policy{Approval: spec.ApprovalPolicy, Sandbox: spec.Sandbox}
	}
	// Inside ours, its own would only keep commands from the proxy and from what is granted.
	if c.Confined && p.Sandbox == workspaceWrite {
		p.Sandbox = fullAccess
	}
	return p
}

func requestPatterns() []adapters.RequestPattern {
	refuse := func(method, result string) adapters.RequestPattern {
		return adapters.RequestPattern{
			Match: map[string]string{"method": method, "id": ""}, ID: "id",
			Refusal: `{"id":{{id}},"result":` + result + `}`,
		}
	}
	return []adapters.RequestPattern{
		{Hook: true, Match: map[string]string{"tool_use_id": ""}, ID: "tool_use_id", Refusal: hookRefusal(awayMessage)},
		refuse(methodCommandApproval, `{"decision":"decline"}`),
		refuse(methodPatchApproval, `{"decision":"decline"}`),
		refuse(methodPermissions, `{"permissions":{}}`),
		refuse(methodUserInput, `{"answers":{}}`),
		refuse(methodElicitation, `{"action":"decline"}`),
		{
			Match: map[string]string{"method": "", "id": ""}, ID: "id",
			Refusal: `{"id":{{id}},"error":{"code":-32601,"message":"` + awayMessage + `"}}`,
		},
	}
}
