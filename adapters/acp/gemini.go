package acp

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/lazy"
	"github.com/supermux-go/supermux/internal/vendors"
	"github.com/supermux-go/supermux/permission"
)

// Gemini returns the adapter for Gemini CLI, which it runs under an admin
// policy that asks about every tool.
func Gemini() adapters.Adapter {
	return &vendor{
		title: "Gemini CLI",
		plain: vendors.Plain{Login: []string{}, Resume: []string{"--resume"}, List: listGemini},
		agent: api.Agent{
			Program:  "gemini",
			Install:  "npm install -g @google/gemini-cli",
			SignIn:   "run `gemini` once and sign in, or set GEMINI_API_KEY",
			Verified: "0.72.0",
			Capabilities: api.Capabilities{
				GoesOn: true, PlanApproval: true, Resume: true, Model: true, LiveModel: true,
				Images: true, Instructions: true, MCP: true, Tokens: true,
				Escapes: []string{
					"The user's own Gemini hooks and extensions run unasked.",
					"Gemini shows an MCP call's arguments only as text, and cuts some of them, and a fetch's URLs past 100 characters.",
				},
			},
		},
		own:    geminiOwn,
		launch: launchGemini,
		resume: resumeGemini,
		opened: stampGemini,
		mode:   onlyModes("Gemini CLI", "default", "plan"),
		// Commands such as /init and /extensions act with no request.
		prompt:              func(text string) string { return hideCommand(text, "/$") },
		describe:            describeGemini,
		text:                geminiModeUpdate,
		ownRefusal:          geminiRefusal,
		silentAsks:          true,
		hidesServerFailures: true,
		exactKinds:          true,
		promptInstructions:  true,
	}
}

// geminiModeUpdate takes a change of mode, which Gemini sends as if the model had said it.
func geminiModeUpdate(d *decoder, text string) bool {
	mode, found := strings.CutPrefix(text, "[MODE_UPDATE] ")
	if !found || !slices.Contains(d.Controls.Mode.Values, mode) {
		return false
	}
	d.modeChanged(mode)
	return true
}

// geminiPolicy has a rule with argsPattern because Gemini otherwise allows the
// commands that it takes for safe, "cat .env" among them. The last rule
// restores what the others would take from plan mode.
const geminiPolicy = `[[rule]]
toolName = "*"
decision = "ask_user"
priority = 997

[[rule]]
toolName = "run_shell_command"
argsPattern = "."
decision = "ask_user"
priority = 998

[[rule]]
toolName = "run_shell_command"
modes = ["plan"]
decision = "deny"
priority = 999
`

func launchGemini(c adapters.Config, p *adapters.Plan) error {
	system := "/etc/gemini-cli/policies"
	if runtime.GOOS == "darwin" {
		system = "/Library/Application Support/GeminiCli/policies"
	}
	if found, _ := filepath.Glob(filepath.Join(system, "*.toml")); len(found) > 0 {
		return api.Errorf(api.ErrUnsupportedOperation,
			"Gemini CLI cannot be made to ask while %s exists, as it then ignores --admin-policy; use another agent, or run it as a plain ACP agent", found[0])
	}
	p.Files = map[string][]byte{"ask.toml": []byte(geminiPolicy)}
	p.Command = append(p.Command, "--acp", "--approval-mode", "default", "--admin-policy", filepath.Join(c.FilesDir, "ask.toml"))
	// That policy outranks the user's own, so the gate applies those. What it cannot apply goes in a
	// file apart, where a rule that Gemini rejects cannot take the asking with it.
	carried, err := carriedGeminiPolicy(vendors.Launch{Dir: c.Dir, Env: c.Env})
	if err != nil {
		return err
	}
	if carried != nil {
		p.Files["deny.toml"] = carried
		p.Command = append(p.Command, "--admin-policy", filepath.Join(c.FilesDir, "deny.toml"))
	}
	// Its file tools refuse all that is outside the folders that it is given.
	for _, skill := range c.Skills {
		p.Command = append(p.Command, "--include-directories", skill)
	}
	p.SlowStart = time.Minute
	// With a stale login it would ask whether to open a browser, in a line that never ends and so is never seen.
	p.Env = common.SetEnv(p.Env, "NO_BROWSER", "true")
	// Its wrapper process would ignore SIGTERM.
	p.Env = common.SetEnv(p.Env, "GEMINI_CLI_NO_RELAUNCH", "true")

	// Gemini drops GEMINI.md and all MCP servers in a folder that it does not
	// trust, so it is told to trust any folder that has nothing to run.
	risky := ""
	if !c.TrustWorkspace {
		risky = riskyGeminiFile(c)
	}
	if risky != "" && len(c.MCPServers) > 0 {
		return untrusted(risky, "Gemini CLI takes MCP servers and host tools only if it may also obey that file")
	}
	p.Env = common.SetEnv(p.Env, "GEMINI_CLI_TRUST_WORKSPACE", strconv.FormatBool(risky == ""))
	return nil
}

var (
	riskyGeminiSetting = lazy.Regexp(`"(hooks|mcpServers|command|\w+Command|sandbox\w*|\w*[pP]olicyPaths|includeDirectories|telemetry|experimental)"`)
	riskyVariable      = lazy.Regexp(`(?m)^\s*(export\s+)?(GEMINI_(CLI|SANDBOX|SYSTEM|TELEMETRY|WRITE)\w*|GOOGLE_\w*URL|CODE_ASSIST\w*|` +
		`(SANDBOX|LD|DYLD|BASH|GIT|RIPGREP)_\w*|NODE_(OPTIONS|PATH|TLS\w*|EXTRA\w*)|(?i:\w*_proxy)|ENV|ZDOTDIR|BROWSER)\s*[=:]`)
)

// riskyGeminiFile returns a file of the project's through which a trusting
// Gemini could run a command or send data elsewhere, or "".
func riskyGeminiFile(c adapters.Config) string {
	home := common.Getenv(c.Env, "HOME")
	if c.Dir != home {
		if path := filepath.Join(c.Dir, ".gemini", "settings.json"); mentions(path, riskyGeminiSetting()) {
			return path
		}
		agents := filepath.Join(c.Dir, ".gemini", "agents")
		if found, _ := os.ReadDir(agents); len(found) > 0 {
			return agents
		}
	}
	for _, folder := range projectFolders(c.Dir, home) {
		for _, name := range []string{".env", ".gemini/.env"} {
			if path := filepath.Join(folder, name); mentions(path, riskyVariable()) {
				return path
			}
		}
	}
	return ""
}

var (
	geminiRefusal  = lazy.Regexp(`^Tool execution for .* denied by policy|^Path not in workspace`)
	geminiMCPTitle = lazy.Regexp(`^(\S+) \((.+) MCP Server\)$`)
	geminiPlanFile = lazy.Regexp(`/\.gemini/tmp/[^/]+/([^/]+/)?plans/[^/]+\.md$`)
)

// describeGemini reads the title and the note, as Gemini sends no arguments.
func describeGemini(d *decoder, r *record, call *permission.Call) {
	name, _, named := strings.Cut(r.id, "__")
	if named {
		call.Tool = name
	}
	switch {
	case strings.HasPrefix(name, "mcp_"):
		describeGeminiMCP(d, r, call, strings.TrimPrefix(name, "mcp_"))
	case call.Category == permission.Execute:
		call.Command, call.Incomplete = r.title, r.title == ""
		if dir, elsewhere := strings.CutPrefix(strings.TrimSuffix(r.note, " [background]"), "[in "); elsewhere {
			call.Dir, _, _ = strings.Cut(strings.TrimSuffix(dir, "]"), "] (")
			call.Incomplete = strings.Count(dir, "] (") > 1
		}
	case call.Category == permission.Search && name != "google_web_search":
		// Gemini itself refuses a search outside its workspace.
		dir := r.title
		if name != "list_directory" {
			_, dir, _ = strings.Cut(r.title[strings.LastIndexByte(r.title, '\'')+1:], " within ")
		}
		if call.Paths == nil {
			call.Paths, call.Incomplete = []string{filepath.Join(d.config.Dir, dir)}, false
		}
	case name == "google_web_search":
		recast(call, name, permission.Fetch)
	case call.Category == permission.Fetch:
		call.Host = onlyHost(r.title)
		call.Incomplete = call.Host == ""
	case name == "exit_plan_mode":
		recast(call, name, permission.Other)
		call.LeavesPlan, call.Plan = true, d.PlanText
	case name == "enter_plan_mode", name == "write_todos", name == "update_topic", name == "activate_skill",
		name == "read_background_output", name == "list_background_processes", strings.HasPrefix(name, "tracker_"):
		recast(call, name, permission.Think)
	case call.Category == permission.Think: // a subagent
		recast(call, call.Tool, permission.Other)
	case d.isPlanFile(call, geminiPlanFile()):
		call.Category, d.PlanText = permission.Think, cmp.Or(r.written, d.PlanText)
	}
}

func describeGeminiMCP(d *decoder, r *record, call *permission.Call, joined string) {
	tool, known := d.sessionMCPTool(joined, "_")
	// The title is the model's own if the tool takes a "command", so it counts
	// only where it agrees with the id.
	if m := geminiMCPTitle().FindStringSubmatch(r.title); m != nil && strings.HasPrefix(r.id, "mcp_"+m[2]+"_"+m[1]+"__") {
		tool = mcpTool(m[2], m[1])
	} else if !known {
		server, name, _ := strings.Cut(joined, "_")
		tool = mcpTool(server, name)
	}
	asMCP(call, tool)
	call.Input, call.Incomplete = geminiArguments(r.title, r.note)
}

// geminiArguments reads what Gemini shows of an MCP call's arguments. Version 0.61 has their JSON in
// the note. Version 0.72 words them in the title and the note, so they are known only as that text.
func geminiArguments(title, note string) (input json.RawMessage, incomplete bool) {
	const noteLimit = 500
	var object struct {
		Command string `json:"command"`
	}
	isObject := strings.HasPrefix(note, "{") && json.Unmarshal([]byte(note), &object) == nil
	onlyNames := geminiMCPTitle().MatchString(title)
	cutShort := len(note) > noteLimit && strings.HasSuffix(note, "...")
	switch {
	case isObject && (onlyNames || object.Command == title):
		return []byte(note), false
	case title == "" || cutShort || strings.HasPrefix(note, "[Payload omitted"):
		return nil, true
	case onlyNames && note == "":
		return nil, false
	}
	input, _ = json.Marshal(strings.TrimSpace(title + " " + note)) // it is a string
	return input, false
}

// onlyHost returns the host of the URLs in a fetch's title, if the title is
// whole and they all have the same one.
func onlyHost(title string) (host string) {
	if strings.HasSuffix(title, `..."`) {
		return ""
	}
	for word := range strings.FieldsSeq(title) {
		if strings.Contains(word, "://") {
			next := common.Host(strings.Trim(word, `"`))
			differs := host != "" && next != host
			if next == "" || differs {
				return ""
			}
			host = next
		}
	}
	return host
}
