package acp

import (
	"cmp"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/adapters/internal/rpc"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/acpwire"
	"github.com/supermux-go/supermux/internal/lazy"
	"github.com/supermux-go/supermux/internal/vendors"
	"github.com/supermux-go/supermux/permission"
)

// OpenCode returns the adapter for OpenCode, which it runs as a private agent
// whose rules ask about every tool. One launch suits both OpenCode 1 and 2.
func OpenCode() adapters.Adapter {
	return &vendor{
		title: "OpenCode",
		plain: vendors.Plain{Login: []string{"auth", "login"}, Resume: []string{"--session"}, List: listByProtocol("acp")},
		agent: api.Agent{
			Program:      "opencode",
			Install:      "npm install -g opencode-ai",
			SignIn:       "run `opencode auth login`",
			Retracts:     true,
			ForksInPlace: true,
			LiveTokens:   true,
			LiveCost:     true,
			Verified:     "1.19.5",
			AlsoVerified: "2.2.5",
			Capabilities: api.Capabilities{
				GoesOn: true, Resume: true, Fork: true, Model: true, LiveModel: true, Effort: true, LiveEffort: true,
				Compact: true, Images: true, Instructions: true, MCP: true, Tokens: true, Cost: true,
				Escapes: []string{
					"The user's own OpenCode plugins, custom tools, formatters and language servers run unasked.",
					"OpenCode serves an HTTP API on loopback, whose password a process of the same user can read from its environment.",
					"If supermux's plugin does not load, OpenCode runs a line with no program in it, such as `cd . > file`, unasked.",
				},
			},
		},
		own:    openCodeOwn,
		launch: launchOpenCode,
		fork: func(t *task, id string) (string, error) {
			err := t.open(methodFork, id)
			return t.session, err
		},
		starting: openCodeStarting,
		mode:     openCodeMode,
		prompt:   hideSlash,
		describe: describeOpenCode,
		observe: func(d *decoder, f *frame) bool {
			// It calls this after each edit, though we never offer it.
			if f.Method != "fs/write_text_file" || !f.hasID() {
				return false
			}
			d.refuseMethod(f)
			return true
		},
		ownRefusal: openCodeRefusal,
		exactKinds: true,
		steers:     true,

		hidesServerFailures: true,
	}
}

var (
	//go:embed opencode_plugin.js
	openCodePlugin []byte
	//go:embed opencode_plugin2.js
	openCodePlugin2 []byte
	//go:embed opencode_shell.js
	openCodeShell []byte
)

// openCodeStarting knows the error of OpenCode 2 when its plugins have not loaded after some seconds.
func openCodeStarting(f failure) bool {
	return stringMember(f.Data, "errorName") == "ServiceUnavailableError"
}

// openCodeRules are those of our private agents. The last that matches wins. A subagent's or a
// question's request never reaches us, and would hang the turn. A path outside the
// workspace needs no request of its own, as the gate sees the call's paths. The tool
// "execute" runs scripts, in which the gate would see no fetch.
func openCodeRules(denied ...string) []openCodeEntry {
	var entries []openCodeEntry
	add := func(action string, permissions ...string) {
		for _, name := range permissions {
			entries = append(entries, openCodeEntry{permission: name, pattern: "*", action: action})
		}
	}
	add("ask", "*")
	add("allow", "external_directory", "todowrite")
	add("deny", "task", "question", "plan_enter", "plan_exit", "execute")
	add("deny", denied...)
	return entries
}

var openCodeRefusal = lazy.Regexp(`^The user has specified a rule which prevents you from using this specific tool call`)

// openCodeMode stands our own agents in for the stock ones, which do not ask.
// The nonce keeps any other config from adding rules to them.
func openCodeMode(c adapters.Config, native string) (string, error) {
	mode, err := onlyModes("OpenCode", "build", "plan")(c, native)
	return "supermux-" + mode + "-" + shortNonce(c.Nonce), err
}

func launchOpenCode(c adapters.Config, p *adapters.Plan) error {
	p.Command, p.SlowStart = append(p.Command, "acp"), time.Minute
	p.Files = map[string][]byte{"ask.js": openCodePlugin, "v2/index.js": openCodePlugin2, "opencode_shell.js": openCodeShell}
	var instructions, private []string
	set := func(name, value string) {
		p.Env, private = common.SetEnv(p.Env, name, value), append(private, name)
	}
	if !c.TrustWorkspace {
		folders := projectFolders(c.Dir, common.Getenv(c.Env, "HOME"))
		if err := refuseOpenCodePlugins(c, folders); err != nil {
			return err
		}
		// That variable also drops AGENTS.md, so we name it again.
		set("OPENCODE_DISABLE_PROJECT_CONFIG", "1")
		instructions = projectInstructions(folders)
	}
	if c.Instructions != "" {
		p.Files["instructions.md"] = []byte(c.Instructions)
		instructions = append(instructions, filepath.Join(c.FilesDir, "instructions.md"))
	}
	p.Files["v2/instructions.json"] = rpc.Marshal(instructions)
	config, err := openCodeConfig(c, instructions)
	set("OPENCODE_CONFIG_CONTENT", config)
	set("OPENCODE_SERVER_PASSWORD", rand.Text())
	// With any plugin OpenCode waits for an npm install, which offline would
	// retry for over two minutes.
	for _, v := range []acpwire.Variable{{Name: "npm_config_fetch_retries", Value: "0"}, {Name: "npm_config_fetch_timeout", Value: "20000"}} {
		if common.Getenv(p.Env, v.Name) == "" {
			set(v.Name, v.Value)
		}
	}
	p.Env = common.SetEnv(p.Env, "SUPERMUX_PRIVATE_VARIABLES", strings.Join(private, " "))
	p.Env = common.UnsetEnv(p.Env, "OPENCODE_PURE", "OPENCODE_ENABLE_QUESTION_TOOL")
	return err
}

var pluginsKey = lazy.Regexp(`"plugins?"`)

func refuseOpenCodePlugins(c adapters.Config, folders []string) error {
	const why = "OpenCode would run its plugins at launch"
	for _, folder := range folders {
		for _, name := range []string{"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"} {
			if path := filepath.Join(folder, name); mentions(path, pluginsKey()) {
				return untrusted(path, why)
			}
		}
	}
	return refuseUntrusted(c, why, ".opencode/plugin/*", ".opencode/plugins/*")
}

// openCodeConfig adds our settings to those that the variable already holds.
func openCodeConfig(c adapters.Config, instructions []string) (string, error) {
	type object = map[string]json.RawMessage
	var config object
	if err := json.Unmarshal([]byte(cmp.Or(common.Getenv(c.Env, "OPENCODE_CONFIG_CONTENT"), "{}")), &config); err != nil || config == nil {
		return "", api.Errorf(api.ErrInvalidInput, "OPENCODE_CONFIG_CONTENT is not a plain JSON object; correct it or unset it")
	}
	set := func(section, key, value string) {
		inner := object{}
		for name, old := range members(config[section]) {
			inner[string(name)] = old
		}
		inner[key] = []byte(value)
		config[section] = rpc.Marshal(inner)
	}
	add := func(list string, values ...string) {
		all := slices.Concat([]json.RawMessage{}, parse[[]json.RawMessage](config[list]))
		for _, value := range values {
			all = append(all, rpc.Marshal(value))
		}
		if len(all) > 0 {
			config[list] = rpc.Marshal(all)
		}
	}
	build, _ := openCodeMode(c, "build")
	plan, _ := openCodeMode(c, "plan")
	config["default_agent"] = rpc.Marshal(build)
	carried := carriedOpenCodeEntries(vendors.Launch{Dir: c.Dir, Env: c.Env})
	set("agent", build, `{"mode":"primary","permission":`+encodeOpenCodeRules(openCodeRules(), carried)+`}`)
	set("agent", plan, `{"mode":"primary","permission":`+encodeOpenCodeRules(openCodeRules("edit"), carried)+`}`)
	set("experimental", "continue_loop_on_deny", "true")
	if len(c.Skills) > 0 {
		earlier := parse[[]string](member(config["skills"], "paths"))
		set("skills", "paths", string(rpc.Marshal(append(earlier, c.Skills...))))
	}
	for _, plugin := range []string{"ask.js", "v2"} {
		add("plugin", (&url.URL{Scheme: "file", Path: filepath.Join(c.FilesDir, plugin)}).String())
	}
	add("instructions", instructions...)
	return string(rpc.Marshal(config)), nil
}

// describeOpenCode waits for the update with the model's own arguments wherever
// the request leaves some out.
func describeOpenCode(d *decoder, r *record, call *permission.Call) {
	if r.reported {
		call.Tool = r.firstTitle
	}
	if r.input != nil && r.running {
		call.Input = r.input
	}
	switch call.Category {
	case permission.Execute:
		call.Tool, call.Dir = "bash", stringMember(r.input, "workdir")
		call.Command = strings.TrimPrefix(cmp.Or(stringMember(r.askedInput, "command"), stringMember(r.input, "command")), ":\n")
		call.Title = strings.TrimPrefix(call.Title, ":\n")
		call.Incomplete = call.Command == "" || !r.running
	case permission.Edit:
		// A patch's "filepath" lists its files, with commas.
		if member(r.askedInput, "files") != nil {
			call.Paths = slices.Clone(r.locations)
		}
	case permission.Search:
		d.searchOwnPath(call)
		if call.Tool != "grep" {
			addGlob(call, stringMember(call.Input, "pattern"))
		}
	case permission.Think, permission.Other:
		tool, isMCP := d.sessionMCPTool(call.Tool, "_")
		switch {
		case call.Tool == "todowrite", call.Tool == "skill":
			recast(call, call.Tool, permission.Think)
		case call.Tool == "websearch":
			recast(call, call.Tool, permission.Fetch)
		case isMCP:
			asMCP(call, tool)
		default:
			recast(call, call.Tool, permission.Other)
		}
		call.Incomplete = !r.running && r.askedInput == nil
	}
}
