package claude

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/permission"
)

const (
	modeDefault = "default"
	modeBypass  = "bypassPermissions"

	// simpleMode switches the PreToolUse callback off, and still reports it on.
	simpleMode = "CLAUDE_CODE_SIMPLE"

	instructionsFile = "instructions.md"
	mcpFile          = "mcp.json"

	parkedRefusal = "The user is away and did not answer, so this was not done."
)

var (
	efforts = []string{"low", "medium", "high", "xhigh", "max"}
	isRoot  = func() bool { return os.Geteuid() == 0 }
)

func (adapter) Plan(c adapters.Config) (adapters.Plan, error) {
	if err := cmp.Or(checkMode(c.Spec), checkEffort(c.Effort), checkLaunch(c)); err != nil {
		return adapters.Plan{}, err
	}
	command := c.Command
	if len(command) == 0 {
		command = []string{program}
	}
	p := adapters.Plan{
		Command: slices.Concat(command, []string{
			"--input-format", "stream-json", "--output-format", "stream-json", "--verbose",
			"--include-partial-messages", "--permission-prompt-tool", "stdio",
		}, permissionArgs(c), sessionArgs(c)),
		// These put logs on stdout, or can break the start.
		Env:      common.UnsetEnv(c.Env, "ANTHROPIC_LOG", "BUN_OPTIONS", simpleMode),
		Files:    map[string][]byte{},
		Requests: requestPatterns(),
	}
	// Without this a real model sends next to none of its reasoning.
	p.Command = append(p.Command, "--thinking-display", "summarized")
	// The CLI then says when it is idle, which is how the end of its background work is known.
	p.Env = common.SetEnv(p.Env, "CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS", "1")
	if text := instructions(c); text != "" {
		p.Files[instructionsFile] = []byte(text)
		p.Command = append(p.Command, "--append-system-prompt-file", filepath.Join(c.FilesDir, instructionsFile))
	}
	addServers(c, &p)
	addSkills(c, &p)
	return p, nil
}

func checkMode(s permission.Spec) error {
	if s.PermissionMode == modeBypass && isRoot() {
		return api.Errorf(api.ErrInvalidInput,
			"Claude Code refuses bypassPermissions as root; run supermux as an ordinary user, or use the portable level auto or bypass")
	}
	return nil
}

func checkEffort(effort string) error {
	if effort != "" && !slices.Contains(efforts, effort) {
		return api.Errorf(api.ErrInvalidInput, "Claude Code has no effort %q; use one of %s", effort, strings.Join(efforts, ", "))
	}
	return nil
}

func checkLaunch(c adapters.Config) error {
	if c.Sandbox != "" {
		return api.Errorf(api.ErrInvalidInput, "supermux cannot choose Claude Code's sandbox; remove the agent's sandbox, and set it in Claude Code's own settings")
	}
	if gated(c) && slices.Contains(c.Command, "--bare") {
		return api.Errorf(api.ErrInvalidInput, "--bare hides calls from the gate; remove it from the agent's command")
	}
	for _, server := range c.MCPServers {
		if len(server.Command) == 0 && server.URL == "" {
			return api.Errorf(api.ErrInvalidInput, "the MCP server %q has no command; give its program and arguments", server.Name)
		}
	}
	return nil
}

// isolated reports whether the repository's settings are left out. They can run
// commands at launch, and rewrite a call after the gate has seen it.
func isolated(c adapters.Config) bool { return gated(c) && !c.TrustWorkspace }

func permissionArgs(c adapters.Config) []string {
	var settings struct {
		// Left on, plan mode lets a classifier run commands unasked.
		UseAutoModeDuringPlan bool                `json:"useAutoModeDuringPlan"`
		Permissions           map[string][]string `json:"permissions,omitempty"`
		Env                   map[string]string   `json:"env,omitempty"`
		// A skill's inline commands run without the callback.
		NoSkillCommands bool            `json:"disableSkillShellExecution,omitempty"`
		Sandbox         map[string]bool `json:"sandbox,omitempty"`
	}
	if c.Confined {
		settings.Sandbox = map[string]bool{"enabled": false}
	}
	// The mode is always given, or a settings file would choose it.
	args := []string{"--permission-mode", cmp.Or(c.Spec.PermissionMode, modeDefault)}
	settings.Permissions = map[string][]string{}
	if isolated(c) {
		settings.Permissions = carriedRules(c)
	}
	if portable(c.Spec) {
		settings.Permissions["ask"] = []string{"*"}
	} else if !isRoot() {
		// This only makes a later switch to bypassPermissions possible.
		args = append(args, "--allow-dangerously-skip-permissions")
	}
	if gated(c) {
		settings.Env, settings.NoSkillCommands = map[string]string{simpleMode: "0"}, true
	}
	if isolated(c) {
		args = append(args, "--setting-sources=user")
	}
	return append(args, "--settings", string(common.JSON(settings)))
}

// sessionArgs joins each value to its flag, so that none can pass for a flag.
func sessionArgs(c adapters.Config) (args []string) {
	switch id := "--session-id=" + conversationID(c); {
	case c.Resume == "" || carried(c).Blank:
		// A blank conversation cannot be resumed. The CLI refuses an id that it
		// has stored, so this never replaces one that has content.
		args = []string{id}
	case c.Fork:
		args = []string{"--resume=" + c.Resume, "--fork-session", id}
	default:
		args = []string{"--resume=" + c.Resume}
	}
	if c.Model != "" {
		args = append(args, "--model="+c.Model)
	}
	if c.Effort != "" {
		args = append(args, "--effort="+c.Effort)
	}
	return args
}

func instructions(c adapters.Config) string {
	if !isolated(c) {
		return c.Instructions
	}
	return strings.TrimSpace(projectInstructions(c.Dir) + c.Instructions)
}

func requestPatterns() (patterns []adapters.RequestPattern) {
	for _, subtype := range []string{askTool, askHook, askForm} {
		const id = `"{{id}}"`
		refusal := answerLine(askData{ID: []byte(id), Subtype: subtype}, adapters.Verdict{Message: parkedRefusal})
		patterns = append(patterns, adapters.RequestPattern{
			Match:   map[string]string{"type": controlRequest, "request.subtype": subtype},
			ID:      "request_id",
			Refusal: strings.Replace(string(refusal), id, "{{id}}", 1),
		})
	}
	return patterns
}
