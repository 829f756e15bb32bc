package acp

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/supermux-go/supermux/adapters/internal/settings"
	"github.com/supermux-go/supermux/internal/vendors"
	"github.com/supermux-go/supermux/permission"
)

var grokOwn = ownership{
	needs: grokNeeds,
	rules: grokOwnRules, commands: grokCommands, leftOut: grokLeftOut, loadsSkills: true,
	files: vendors.Files{
		Instructions: []string{".grok/"},
		Credentials:  []string{"~/.grok/auth.json"},
		Plans:        []string{"~/.grok/plans/**/*.md", "~/.grok/sessions/**/plan*.md", "~/.grok/sessions/**/plan*/**/*.md"},
		Homes:        []vendors.Home{{Variable: "GROK_HOME", Folder: "~/.grok"}},
	},
	servers: grokServers,
	working: func(l vendors.Launch) []vendors.WorkingFiles {
		home := grokHome(l)
		files := settings.Skills(home+"/skills", home+"/bundled/skills",
			l.Home(".agents/skills"), l.Home(".claude/skills"), l.Home(".cursor/skills"))
		files = append(files, vendors.WorkingFiles{Folder: home, Glob: "{docs/**,memory/**/*.md,memory-v2/**/*.md}"})
		if l.Conversation == "" {
			return files
		}
		return append(files, vendors.WorkingFiles{Folder: home + "/sessions", Glob: "*/" + settings.EscapeGlob(l.Conversation) + "/**"})
	},
}

func grokHome(l vendors.Launch) string { return l.Folder("GROK_HOME", ".grok") }

// grokOwnRules reads Grok's own config, and the Claude Code settings that Grok obeys too.
func grokOwnRules(l vendors.Launch) (rules []vendors.Rule) {
	translate := func(rule *vendors.Rule) {
		translateGrok(rule)
		// Grok loads the repository's rules only if it trusts it, and an ask of its own looks like any other.
		loaded := !rule.Repository || l.TrustWorkspace
		rule.Kept = loaded && rule.Decision == permission.Deny && rule.Problem != grokSkips
	}
	home := grokHome(l)
	for _, path := range []string{"/etc/grok/managed_config.toml", home + "/managed_config.toml", home + "/config.toml"} {
		rules = append(rules, readGrokConfig(settings.File{Path: path, Base: l.Dir}, translate)...)
	}
	for _, folder := range settings.ProjectFolders(l) {
		file := settings.File{Path: filepath.Join(folder, ".grok", "config.toml"), Repository: true, Base: folder}
		rules = append(rules, readGrokConfig(file, translate)...)
	}
	claudeFiles := append(settings.ClaudeProjectFiles(l),
		settings.File{Path: l.Home(".claude/settings.json"), Base: l.Dir},
		settings.File{Path: l.Home(".claude/settings.local.json"), Base: l.Dir})
	for _, file := range claudeFiles {
		rules = append(rules, settings.ReadClaude(file, translate)...)
	}
	return rules
}

// grokTools gives the usual name of each tool that a table of [permission] rules can name.
var grokTools = map[string]string{
	"": "*", "any": "*", "bash": "Bash", "read": "Read", "edit": "Edit", "grep": "Grep",
	"mcp": "MCPTool", "webfetch": "WebFetch", "websearch": "WebSearch",
}

func readGrokConfig(file settings.File, translate func(*vendors.Rule)) []vendors.Rule {
	var config struct {
		Permission struct {
			settings.ClaudeLists
			Tables []struct{ Action, Tool, Pattern string } `toml:"rules"`
		} `toml:"permission"`
	}
	if err := settings.ReadTOML(file, &config); err != nil {
		return file.Unreadable(err)
	}
	lists := config.Permission.ClaudeLists
	for _, table := range config.Permission.Tables {
		text := cmp.Or(grokTools[table.Tool], table.Tool)
		if table.Pattern != "" {
			text += "(" + table.Pattern + ")"
		}
		switch table.Action {
		case "allow":
			lists.Allow = append(lists.Allow, text)
		case "ask":
			lists.Ask = append(lists.Ask, text)
		default:
			lists.Deny = append(lists.Deny, text)
		}
	}
	rules := lists.Rules(file)
	for i := range rules {
		translate(&rules[i])
	}
	return rules
}

const grokSkips = "Grok has no such tool"

// translateGrok reads Claude Code's syntax as Grok does, where that differs.
func translateGrok(rule *vendors.Rule) {
	tool, argument := settings.SplitClaude(rule.Text)
	whole := argument == "" || argument == "*"
	host, isDomain := strings.CutPrefix(argument, "domain:")
	switch {
	case tool == "Bash":
		// A pattern with no wildcard is a prefix, which need not end at a word's end.
		pattern := strings.TrimSuffix(argument, ":*")
		if !strings.Contains(pattern, "*") {
			pattern += "*"
		}
		settings.MatchCommands(rule, pattern)
	case tool == "MCPTool":
		rule.Rules = []string{"tool:mcp__" + cmp.Or(argument, "*")}
	case tool == "WebFetch" && isDomain:
		host = strings.TrimPrefix(host, "www.")
		rule.Rules = []string{"fetch:" + host, "fetch:*." + strings.TrimPrefix(host, "*.")}
	case whole && grokWholeTools[tool] != "":
		rule.Rules = []string{grokWholeTools[tool]}
	case settings.IsClaudePathTool(tool):
		settings.TranslateClaude(rule, rule.Text)
		// Grok takes a leading slash for the root. A rule that restricts holds in both readings.
		if strings.HasPrefix(argument, "/") && !strings.HasPrefix(argument, "//") {
			var fromRoot vendors.Rule
			fromRoot.Decision = rule.Decision
			settings.TranslateClaude(&fromRoot, tool+"(/"+argument+")")
			if !rule.Restricts() {
				rule.Rules = nil
			}
			rule.Rules = append(rule.Rules, fromRoot.Rules...)
		}
	case tool == "WebFetch", strings.HasPrefix(tool, "mcp__"):
		settings.TranslateClaude(rule, rule.Text)
	default:
		rule.Problem = grokSkips
	}
}

var grokWholeTools = map[string]string{
	"*": "tool:*", "Read": "all:reads", "Edit": "all:edits", "Write": "all:edits", "Grep": "tool:grep", "Glob": "tool:grep",
	"WebFetch": "tool:web_fetch", "WebSearch": "tool:web_search",
}
