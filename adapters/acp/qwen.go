package acp

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/adapters/internal/rpc"
	"github.com/supermux-go/supermux/adapters/internal/settings"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/acpwire"
	"github.com/supermux-go/supermux/internal/lazy"
	"github.com/supermux-go/supermux/internal/vendors"
	"github.com/supermux-go/supermux/permission"
)

// Qwen returns the adapter for Qwen Code, which it runs with system settings that ask about every tool.
func Qwen() adapters.Adapter {
	return &vendor{
		title: "Qwen Code",
		agent: api.Agent{
			Program:    "qwen",
			Install:    "npm install -g @qwen-code/qwen-code",
			SignIn:     "run `qwen` and type /auth, or set OPENAI_API_KEY, OPENAI_BASE_URL and OPENAI_MODEL",
			LiveTokens: true,
			Verified:   "0.24.4",
			Capabilities: api.Capabilities{
				GoesOn: true, Questions: true, Resume: true, Model: true, LiveModel: true,
				Images: true, Instructions: true, MCP: true, Tokens: true,
				Escapes: []string{
					"The user's own Qwen Code hooks, extensions and MCP servers start unasked.",
					"Its rules name each tool, so a tool that a later version adds follows Qwen Code's own default.",
				},
			},
		},
		own:                 qwenOwn,
		plain:               vendors.Plain{Login: []string{}},
		launch:              launchQwen,
		mode:                onlyModes("Qwen Code", "default"),
		prompt:              func(text string) string { return hideCommand(text, "/") },
		describe:            describeQwen,
		observe:             observeQwen,
		ownRefusal:          qwenRefusal,
		stopsAtRefusal:      true,
		hidesServerFailures: true,
		exactKinds:          true,
		promptInstructions:  true,
	}
}

// Qwen Code has no rule for all tools. Those that are switched off would work outside a turn, in
// another folder or in another session, where the gate does not see them.
const (
	qwenAsked = `run_shell_command monitor read_file grep_search glob list_directory zoom_image display_image lsp
		edit write_file notebook_edit web_fetch web_search image_gen read_mcp_resource mcp__*`
	qwenSwitchedOff = `agent list_agents create_sub_session send_message workflow exec cron_create cron_list cron_delete
		loop_wakeup get_goal update_goal propose_goal enter_worktree exit_worktree enter_plan_mode exit_plan_mode
		save_memory artifact record_artifact`
	qwenSystemVariable = "QWEN_CODE_SYSTEM_SETTINGS_PATH"
)

var qwenRefusal = lazy.Regexp(`denied by permission rules`)

func launchQwen(c adapters.Config, p *adapters.Plan) error {
	risky, trust := "", "TRUST_FOLDER"
	if !c.TrustWorkspace {
		risky = riskyQwenFile(c)
	}
	if risky != "" {
		trust = "DO_NOT_TRUST"
	}
	if risky != "" && len(c.MCPServers) > 0 {
		return untrusted(risky, "Qwen Code takes MCP servers and host tools only if it may also obey that file")
	}
	system := qwenSystemFile(c)
	content, err := qwenSettings(system)
	if err != nil {
		return err
	}
	p.Files = map[string][]byte{"settings.json": content, "trust.json": rpc.Marshal(map[string]string{settings.Resolved(c.Dir): trust})}
	p.Command, p.SlowStart = withFlag(p.Command, "--acp"), time.Minute
	p.Command = append(p.Command, "--approval-mode", "default")
	const defaults = "QWEN_CODE_SYSTEM_DEFAULTS_PATH"
	for _, v := range []acpwire.Variable{
		// It would look for the defaults beside our file.
		{Name: defaults, Value: cmp.Or(common.Getenv(c.Env, defaults), filepath.Join(filepath.Dir(system), "system-defaults.json"))},
		{Name: qwenSystemVariable, Value: filepath.Join(c.FilesDir, "settings.json")},
		{Name: "QWEN_CODE_TRUSTED_FOLDERS_PATH", Value: filepath.Join(c.FilesDir, "trust.json")},
		// The first turn would begin without the servers' tools.
		{Name: "QWEN_CODE_LEGACY_MCP_BLOCKING", Value: "1"},
		{Name: "QWEN_CODE_NO_RELAUNCH", Value: "true"},
		// Both of these modes drop the rules that make it ask.
		{Name: "QWEN_CODE_SAFE_MODE", Value: "false"},
		{Name: "QWEN_CODE_SIMPLE", Value: "false"},
	} {
		p.Env = common.SetEnv(p.Env, v.Name, v.Value)
	}
	return nil
}

// withFlag allows for a command from the config that was written for a plain ACP agent, and has the flag already.
func withFlag(command []string, flag string) []string {
	if slices.Contains(command, flag) {
		return command
	}
	return append(command, flag)
}

func qwenSystemFile(c adapters.Config) string {
	usual := "/etc/qwen-code/settings.json"
	if runtime.GOOS == "darwin" {
		usual = "/Library/Application Support/QwenCode/settings.json"
	}
	return cmp.Or(common.Getenv(c.Env, qwenSystemVariable), usual)
}

// qwenSettings returns the administrator's system settings with ours added, since Qwen Code reads one such file.
func qwenSettings(system string) (json.RawMessage, error) {
	all := json.RawMessage(`{"$version":4}`)
	if err := settings.ReadJSON(settings.File{Path: system}, &all); err != nil {
		return nil, api.Errorf(api.ErrInvalidInput, "Qwen Code's system settings in %s cannot be read (%v); correct that file", system, err)
	}
	add := func(section, list, names string) {
		earlier := parse[[]string](member(member(all, section), list))
		all = withMember(all, rpc.Marshal(append(earlier, strings.Fields(names)...)), section, list)
	}
	add("permissions", "ask", qwenAsked)
	add("tools", "disabled", qwenSwitchedOff)
	all = withMember(all, []byte("true"), "security", "folderTrust", "enabled")
	all = withMember(all, []byte(`"refuse"`), "agents", "crossSessionInbound")
	// The memory's agents read any file unasked, after each turn. Tool search hides a call inside another.
	for _, key := range []string{
		"memory.enableManagedAutoMemory", "memory.enableManagedAutoDream", "memory.enableAutoSkill", "memory.enableTeamMemorySync",
		"tools.toolSearch.enabled", "experimental.agentTeam", "ui.enableFollowupSuggestions",
	} {
		all = withMember(all, []byte("false"), strings.Split(key, ".")...)
	}
	return all, nil
}

func observeQwen(d *decoder, f *frame) bool {
	if u := f.Params.Update.Meta.Usage; u != nil {
		d.modelCalled(acpwire.ModelCall{Usage: u.usage()})
	}
	// It calls this after each tool, though we never offer it.
	if f.Method != "craft/drainMidTurnQueue" || !f.hasID() {
		return false
	}
	d.refuseMethod(f)
	return true
}

func describeQwen(d *decoder, r *record, call *permission.Call) {
	switch r.name {
	case "run_shell_command", "monitor":
		recast(call, r.name, permission.Execute)
		call.Command, call.Dir = stringMember(call.Input, "command"), stringMember(call.Input, "directory")
		call.Incomplete = call.Command == ""
	case "grep_search":
		d.searchOwnPath(call)
	case "glob":
		d.searchOwnPath(call)
		addGlob(call, stringMember(call.Input, "pattern"))
	case "web_search":
		recast(call, r.name, permission.Fetch)
	case "todo_write", "ask_user_question", "skill":
		recast(call, r.name, permission.Think)
	}
}
