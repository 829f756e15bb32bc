package acp

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/supermux-go/supermux/adapters/internal/settings"
	"github.com/supermux-go/supermux/internal/vendors"
	"github.com/supermux-go/supermux/permission"
)

var geminiOwn = ownership{
	needs: geminiNeeds,
	rules: geminiRules, commands: geminiCommands, leftOut: geminiLeftOut,
	files: vendors.Files{
		Instructions: []string{"GEMINI.md", ".gemini/"},
		Credentials:  []string{"~/.gemini/oauth_creds.json", "~/.gemini/mcp-oauth-tokens.json", "~/.gemini/.env"},
		Plans:        []string{"~/.gemini/tmp/**/plan*.md", "~/.gemini/tmp/**/plan*/**/*.md"},
		Worktrees:    []string{".gemini/worktrees"},
		Homes:        []vendors.Home{{Variable: "GEMINI_CLI_HOME", Folder: "~/.gemini", Below: ".gemini"}},
	},
	working: geminiWorkingFiles,
	servers: geminiServers,
}

func geminiHome(l vendors.Launch) string {
	return filepath.Join(l.Folder("GEMINI_CLI_HOME", ""), ".gemini")
}

func geminiWorkingFiles(l vendors.Launch) []vendors.WorkingFiles {
	home := geminiHome(l)
	files := append(settings.Skills(filepath.Join(home, "skills"), l.Home(".agents/skills")),
		vendors.WorkingFiles{Folder: filepath.Join(home, "extensions"), Glob: "*/skills/**"})
	// Gemini gives each folder a short name when it first starts there.
	var registry struct {
		Projects map[string]string `json:"projects"`
	}
	_ = settings.ReadJSON(settings.File{Path: filepath.Join(home, "projects.json")}, &registry) // its files then ask
	name := registry.Projects[settings.Resolved(l.Dir)]
	if !filepath.IsLocal(name) {
		return files
	}
	project := filepath.Join(home, "tmp", name)
	return append(files,
		vendors.WorkingFiles{Folder: project, Glob: "{tool-outputs,memory}/**"},
		vendors.WorkingFiles{Folder: project, Glob: "memory/*.md", Writable: true},
	)
}

const geminiShell = "run_shell_command"

// geminiRule is a table of a policy file. The rules in settings.json are put in the same form.
type geminiRule struct {
	// Tools and Prefixes are each a text or a list of texts.
	Tools       any            `toml:"toolName,omitempty"`
	Prefixes    any            `toml:"commandPrefix,omitempty"`
	Regexp      string         `toml:"commandRegex,omitempty"`
	Arguments   string         `toml:"argsPattern,omitempty"`
	Server      string         `toml:"mcpName,omitempty"`
	Subagent    string         `toml:"subagent,omitempty"`
	Annotations map[string]any `toml:"toolAnnotations,omitempty"`
	Modes       []string       `toml:"modes,omitempty"`
	Decision    string         `toml:"decision"`
	Priority    int            `toml:"priority"`
}

type geminiPolicyFile struct {
	Rules []geminiRule `toml:"rule"`
}

type geminiSettings struct {
	PolicyPaths []string `json:"policyPaths"`
	Tools       struct {
		Exclude      []string `json:"exclude"`
		Confirmation []string `json:"confirmationRequired"`
		Allowed      []string `json:"allowed"`
		Core         []string `json:"core"`
	} `json:"tools"`
	MCP struct {
		Excluded []string `json:"excluded"`
	} `json:"mcp"`
}

// rules gives the lists the priorities that Gemini gives them among the user's policies.
func (s geminiSettings) rules() (rules []geminiRule) {
	add := func(entries []string, decision string, priority int) {
		for _, entry := range entries {
			tool, prefix := settings.SplitClaude(entry)
			rule := geminiRule{Tools: tool, Decision: decision, Priority: priority}
			if tool == "ShellTool" {
				rule.Tools = geminiShell
			}
			if prefix != "" {
				rule.Prefixes = prefix
			}
			rules = append(rules, rule)
		}
	}
	add(s.Tools.Exclude, "deny", 400)
	add(s.Tools.Confirmation, "ask_user", 350)
	add(s.Tools.Allowed, "allow", 300)
	add(s.Tools.Core, "allow", 250)
	// Gemini does not load a tool that is missing from that list, but the shell's entries also limit its commands.
	if len(s.Tools.Core) > 0 {
		add([]string{geminiShell}, "deny", 240)
	}
	for _, server := range s.MCP.Excluded {
		rules = append(rules, geminiRule{Tools: "*", Server: server, Decision: "deny", Priority: 900})
	}
	return rules
}

// readGemini returns the rules, and the tables of those that only Gemini itself can apply.
func readGemini(l vendors.Launch) (rules []vendors.Rule, carried []geminiRule) {
	add := func(file settings.File, tables []geminiRule) {
		for _, table := range tables {
			if !table.applies() {
				continue
			}
			rule := table.translate(file)
			rule.Kept = rule.Problem != "" && table.Decision == "deny"
			if rule.Kept {
				table.Modes, table.Priority = nil, 999
				carried = append(carried, table)
			}
			rules = append(rules, rule)
		}
	}
	read := func(folder string, repository bool) {
		file := settings.File{Path: filepath.Join(folder, "settings.json"), Repository: repository}
		var content geminiSettings
		if err := settings.ReadJSON(file, &content); err != nil {
			rules = append(rules, file.Unreadable(err)...)
		}
		add(file, content.rules())
		for _, path := range geminiPolicyPaths(l, folder, content.PolicyPaths) {
			file := settings.File{Path: path, Repository: repository}
			var policy geminiPolicyFile
			if err := settings.ReadTOML(file, &policy); err != nil {
				rules = append(rules, file.Unreadable(err)...)
				continue
			}
			add(file, policy.Rules)
		}
	}
	read(geminiHome(l), false)
	for _, folder := range settings.ProjectFolders(l) {
		read(filepath.Join(folder, ".gemini"), true)
	}
	return rules, carried
}

func geminiRules(l vendors.Launch) []vendors.Rule {
	rules, _ := readGemini(l)
	return rules
}

// carriedGeminiPolicy returns the deny rules that the gate cannot apply, as a policy of
// the same tier as the one that makes Gemini ask. It is empty if there are none.
func carriedGeminiPolicy(l vendors.Launch) ([]byte, error) {
	_, carried := readGemini(l)
	if carried == nil {
		return nil, nil
	}
	return toml.Marshal(geminiPolicyFile{carried})
}

// geminiPolicyPaths lists the policies of a .gemini folder, and those that its settings name.
func geminiPolicyPaths(l vendors.Launch, folder string, named []string) []string {
	paths := settings.In(filepath.Join(folder, "policies"), ".toml")
	for _, path := range named {
		if below, ok := strings.CutPrefix(path, "~/"); ok {
			path = l.Home(below)
		} else if !filepath.IsAbs(path) {
			path = filepath.Join(l.Dir, path)
		}
		if strings.HasSuffix(path, ".toml") {
			paths = append(paths, path)
		}
		paths = append(paths, settings.In(path, ".toml")...)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// applies leaves out the rules for subagents, which do not run, and for modes that the session
// is not in. A level stands in for autoEdit and yolo too, so what restricts those counts.
func (g geminiRule) applies() bool {
	switch {
	case g.Subagent != "":
		return false
	case len(g.Modes) == 0 || slices.Contains(g.Modes, "default"):
		return true
	}
	return g.Decision != "allow" && !slices.Equal(g.Modes, []string{"plan"})
}

func (g geminiRule) translate(file settings.File) vendors.Rule {
	rule := file.Rule(permission.Deny, g.text())
	rule.Priority = g.Priority
	if tools := texts(g.Tools); g.Prefixes != nil || g.Regexp != "" {
		rule.Tool = geminiShell
	} else if len(tools) == 1 && g.Server == "" {
		rule.Tool = tools[0]
	}
	switch g.Decision {
	case "allow":
		rule.Decision = permission.Allow
	case "ask_user":
		rule.Decision = vendors.Ask
	}
	switch {
	case g.Prefixes != nil:
		var expressions []string
		for _, prefix := range texts(g.Prefixes) {
			var one vendors.Rule
			settings.MatchCommands(&one, prefix+" *")
			rule.Rules = append(rule.Rules, one.Rules...)
			expressions = append(expressions, regexp.QuoteMeta(strings.TrimSpace(prefix)))
		}
		rule.Command = `^(?:` + strings.Join(expressions, "|") + `)(?:\s|$)`
	case g.Regexp != "":
		// Gemini matches it against the arguments as JSON, where a quote ends the command.
		expression, whole := strings.CutSuffix(g.Regexp, `"`)
		if whole {
			expression = strings.TrimSuffix(expression, `\`) + "$"
		}
		rule.Command = "^(?:" + expression + ")"
		if _, err := regexp.Compile(rule.Command); err != nil {
			rule.Command, rule.Problem = "", "the gate cannot read that regular expression"
		}
	case g.Arguments != "" || len(g.Annotations) > 0:
		rule.Problem = "Gemini does not show the gate a call's arguments or a tool's annotations"
	default:
		rule.Rules = g.toolRules()
		if rule.Rules == nil {
			rule.Problem = "it names no tool that the gate can tell"
		}
	}
	return rule
}

func (g geminiRule) toolRules() (rules []string) {
	tools := texts(g.Tools)
	if tools == nil && g.Server != "" {
		tools = []string{"*"}
	}
	for _, tool := range tools {
		joined, isMCP := strings.CutPrefix(tool, "mcp_")
		switch {
		case g.Server == "*" && tool != "*":
			return nil
		case g.Server == "*", tool == "mcp_*":
			rules = append(rules, "tool:mcp__*")
		case g.Server != "":
			rules = append(rules, "tool:"+mcpTool(g.Server, tool))
		case isMCP:
			rules = append(rules, mcpSpellings(joined)...)
		case tool == geminiShell:
			rules = append(rules, settings.AllCommands)
		default:
			rules = append(rules, "tool:"+tool)
		}
	}
	return rules
}

// mcpSpellings returns a rule for each tool that SERVER_NAME may stand for, as either part can hold an underscore.
func mcpSpellings(joined string) (rules []string) {
	for i, r := range joined {
		if r == '_' {
			rules = append(rules, "tool:"+mcpTool(joined[:i], joined[i+1:]))
		}
	}
	return rules
}

// text names the rule by the keys that say what it matches.
func (g geminiRule) text() string {
	var parts []string
	add := func(key string, values ...string) {
		if strings.Join(values, "") != "" {
			shown, _ := json.Marshal(values) // texts always encode
			parts = append(parts, key+"="+strings.TrimSuffix(strings.TrimPrefix(string(shown), "["), "]"))
		}
	}
	add("toolName", texts(g.Tools)...)
	add("mcpName", g.Server)
	add("commandPrefix", texts(g.Prefixes)...)
	add("commandRegex", g.Regexp)
	add("argsPattern", g.Arguments)
	return "{" + strings.Join(parts, " ") + "}"
}

// texts reads a value that is a text or a list of texts.
func texts(value any) (all []string) {
	if list, ok := value.([]any); ok {
		for _, item := range list {
			all = append(all, fmt.Sprint(item))
		}
	} else if value != nil {
		all = []string{fmt.Sprint(value)}
	}
	return all
}
