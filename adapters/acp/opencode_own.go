package acp

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/supermux-go/supermux/adapters/internal/rpc"
	"github.com/supermux-go/supermux/adapters/internal/settings"
	"github.com/supermux-go/supermux/internal/vendors"
	"github.com/supermux-go/supermux/permission"
)

var openCodeOwn = ownership{
	needs: openCodeNeeds,
	rules: openCodeOwnRules, commands: openCodeCommands, leftOut: openCodeLeftOut, loadsSkills: true,
	files: vendors.Files{
		Instructions: []string{"opencode.json", "opencode.jsonc", ".opencode/"},
		Credentials:  []string{"~/.local/share/opencode/auth.json", "~/.local/share/opencode/mcp-auth.json"},
		Plans:        []string{"~/.opencode/plans/**/*.md"},
	},
	servers: openCodeServers,
	working: func(l vendors.Launch) []vendors.WorkingFiles {
		config := openCodeConfigDir(l)
		return append(settings.Skills(config+"/skill", config+"/skills", l.Home(".claude/skills"), l.Home(".agents/skills")),
			// All its sessions spill their long output into one folder.
			vendors.WorkingFiles{Folder: l.Folder("XDG_DATA_HOME", ".local/share") + "/opencode/tool-output", Glob: "**"},
			vendors.WorkingFiles{Folder: cmp.Or(l.Getenv("TMPDIR"), "/tmp") + "/opencode", Glob: "**", Writable: true},
		)
	},
}

func openCodeConfigDir(l vendors.Launch) string {
	return filepath.Join(l.Folder("XDG_CONFIG_HOME", ".config"), "opencode")
}

// openCodeEntry says what to do when a permission, such as bash, is wanted for a pattern. The last that matches wins.
type openCodeEntry struct {
	file                        settings.File
	permission, pattern, action string
}

// openCodeFiles lists the config files in the order in which OpenCode merges them.
func openCodeFiles(l vendors.Launch) (files []settings.File) {
	top := openCodeTop(l)
	add := func(folder string, repository bool, names ...string) {
		for _, name := range names {
			files = append(files, settings.File{Path: filepath.Join(folder, name), Repository: repository, Base: top})
		}
	}
	names := []string{"opencode.json", "opencode.jsonc"}
	add(openCodeConfigDir(l), false, "config.json", names[0], names[1])
	if l.Getenv("OPENCODE_CONFIG") != "" {
		add("", false, l.Folder("OPENCODE_CONFIG", ""))
	}
	for _, folder := range settings.ProjectFolders(l) {
		add(folder, true, names...)
		add(filepath.Join(folder, ".opencode"), true, names...)
	}
	add(l.Home(".opencode"), false, names...)
	if l.Getenv("OPENCODE_CONFIG_DIR") != "" {
		add(l.Folder("OPENCODE_CONFIG_DIR", ""), false, names...)
	}
	return files
}

// openCodeTop is the folder where the relative paths in OpenCode's rules start.
func openCodeTop(l vendors.Launch) string { return append(settings.ProjectFolders(l), l.Dir)[0] }

// readOpenCode returns the entries in the order in which OpenCode merges them, and the files that cannot be read.
func readOpenCode(l vendors.Launch) (entries []openCodeEntry, unreadable []vendors.Rule) {
	for _, file := range openCodeFiles(l) {
		var config json.RawMessage
		if err := settings.ReadJSON(file, &config); err != nil {
			unreadable = append(unreadable, file.Unreadable(err)...)
		}
		entries = append(entries, openCodeConfigEntries(file, config)...)
	}
	top := openCodeTop(l)
	variable := func(name string) (settings.File, json.RawMessage) {
		return settings.File{Path: "$" + name, Base: top}, parse[json.RawMessage]([]byte(l.Getenv(name)))
	}
	entries = append(entries, openCodeConfigEntries(variable("OPENCODE_CONFIG_CONTENT"))...)
	return append(entries, openCodeEntries(variable("OPENCODE_PERMISSION"))...), unreadable
}

// openCodeConfigEntries reads a config's own rules, and then those of the agent that OpenCode would start with.
func openCodeConfigEntries(file settings.File, config json.RawMessage) (entries []openCodeEntry) {
	agent := cmp.Or(stringMember(config, "default_agent"), "build")
	for _, section := range []json.RawMessage{config, member(member(config, "agent"), agent), member(member(config, "agents"), agent)} {
		// "tools" is the older way to switch a tool off.
		for tool, enabled := range members(member(section, "tools")) {
			name := string(tool)
			if name == "write" || name == "patch" {
				name = "edit"
			}
			if string(enabled) == "false" {
				entries = append(entries, openCodeEntry{file, name, "*", "deny"})
			}
		}
		entries = append(entries, openCodeEntries(file, member(section, "permission"))...)
		entries = append(entries, openCode2Entries(file, member(section, "permissions"))...)
	}
	return entries
}

// openCode2Entries reads a "permissions" list, which is how OpenCode 2 writes rules, under OpenCode 1's names.
func openCode2Entries(file settings.File, list json.RawMessage) (entries []openCodeEntry) {
	renamed := map[string]string{"shell": "bash", "subagent": "task"}
	for _, rule := range parse[[]struct{ Action, Resource, Effect string }](list) {
		entries = append(entries, openCodeEntry{file, cmp.Or(renamed[rule.Action], rule.Action), rule.Resource, rule.Effect})
	}
	return entries
}

// openCodeEntries reads a "permission" value. At both of its levels, a bare action stands for {"*": action}.
func openCodeEntries(file settings.File, value json.RawMessage) (entries []openCodeEntry) {
	if action := stringOf(value); action != "" {
		return []openCodeEntry{{file, "*", "*", action}}
	}
	for name, patterns := range members(value) {
		if action := stringOf(patterns); action != "" {
			entries = append(entries, openCodeEntry{file, string(name), "*", action})
		}
		for pattern, action := range members(patterns) {
			entries = append(entries, openCodeEntry{file, string(name), string(pattern), stringOf(action)})
		}
	}
	return entries
}

func openCodeOwnRules(l vendors.Launch) []vendors.Rule {
	entries, rules := readOpenCode(l)
	for i, entry := range entries {
		rule := entry.translate()
		rule.Priority = i
		rules = append(rules, rule)
	}
	return rules
}

func (e openCodeEntry) translate() vendors.Rule {
	rule := e.file.Rule(permission.Deny, "{"+strconv.Quote(e.permission)+": "+strconv.Quote(e.pattern)+"}")
	rule.Tool = e.permission
	everything := strings.Trim(e.pattern, "*") == ""
	switch e.action {
	case "allow":
		rule.Decision = permission.Allow
	case "ask":
		rule.Decision = vendors.Ask
	}
	switch name := e.permission; {
	case name == "bash":
		settings.MatchCommands(&rule, e.pattern)
	case name == "read" && everything:
		rule.Rules = []string{"tool:read"}
	case name == "edit" && everything:
		rule.Rules = []string{"all:edits"}
	case name == "read", name == "edit":
		rule.Rules = []string{name + ":" + openCodeGlob(e.pattern)}
	case name == "external_directory" && !everything:
		rule.Rules = []string{"read:" + openCodeGlob(e.pattern), "edit:" + openCodeGlob(e.pattern)}
	case name == "task", name == "question":
		rule.Problem, rule.Kept = "supermux always switches that tool off", true
	case everything && e.namesTools():
		// A tool of an MCP server is SERVER_NAME, and the gate knows the session's own servers by their usual names.
		rule.Rules = append([]string{"tool:" + name}, mcpSpellings(name)...)
	default:
		rule.Problem, rule.Kept = "the gate has no rule of that kind", e.action == "deny"
	}
	return rule
}

// namesTools reports whether the permission is a tool that the gate sees, or the start of the names of some.
func (e openCodeEntry) namesTools() bool {
	neverAsks := e.permission == "external_directory" || e.permission == "todowrite"
	return !neverAsks && !strings.ContainsAny(strings.TrimSuffix(e.permission, "*"), "*?")
}

// openCodeGlob rewrites a pattern in which * also crosses folders.
func openCodeGlob(pattern string) string {
	if below, ok := strings.CutPrefix(pattern, "$HOME/"); ok {
		pattern = "~/" + below
	}
	parts := strings.Split(pattern, "/")
	for i, part := range parts {
		literal := strings.NewReplacer(`\*`, "*", `\?`, "?").Replace(settings.EscapeGlob(part))
		switch {
		case part != "" && strings.Trim(part, "*") == "":
			parts[i] = "**"
		case strings.HasPrefix(part, "*"):
			parts[i] = "**/*" + strings.TrimLeft(literal, "*")
		default:
			parts[i] = literal
		}
	}
	return strings.Join(parts, "/")
}

// carriedOpenCodeEntries returns what our private agents must repeat: the deny rules that only
// OpenCode itself can apply, and the user's exceptions to them. The repository's come last and
// have no exceptions, since in one list those would loosen the user's rules too.
func carriedOpenCodeEntries(l vendors.Launch) []openCodeEntry {
	entries, _ := readOpenCode(l)
	usual := map[string]string{}
	for _, entry := range openCodeRules() {
		usual[entry.permission] = entry.action
	}
	var fromUser, fromRepository []openCodeEntry
	denied := map[string]bool{}
	for _, entry := range entries {
		rule := entry.translate()
		switch {
		case usual[entry.permission] == "deny":
		case rule.Kept && rule.Repository:
			fromRepository = append(fromRepository, entry)
		case rule.Kept:
			fromUser, denied[entry.permission] = append(fromUser, entry), true
		case denied[entry.permission] && !rule.Repository && rule.Decision != permission.Deny:
			entry.action = cmp.Or(usual[entry.permission], "ask")
			fromUser = append(fromUser, entry)
		}
	}
	return append(fromUser, fromRepository...)
}

// encodeOpenCodeRules writes a "permission" value by hand, because a map would lose the order.
func encodeOpenCodeRules(lists ...[]openCodeEntry) string {
	var names []string
	byName := map[string][]openCodeEntry{}
	for _, entry := range slices.Concat(lists...) {
		if byName[entry.permission] == nil {
			names = append(names, entry.permission)
		}
		// JavaScript would keep a repeated key at its first place, where it no longer wins.
		samePattern := func(earlier openCodeEntry) bool { return earlier.pattern == entry.pattern }
		byName[entry.permission] = append(slices.DeleteFunc(byName[entry.permission], samePattern), entry)
	}
	quote := func(text string) string { return string(rpc.Marshal(text)) }
	var fields []string
	for _, name := range names {
		entries := byName[name]
		var patterns []string
		for _, entry := range entries {
			patterns = append(patterns, quote(entry.pattern)+":"+quote(entry.action))
		}
		value := "{" + strings.Join(patterns, ",") + "}"
		// Some permissions take only a bare action.
		if len(entries) == 1 && entries[0].pattern == "*" {
			value = quote(entries[0].action)
		}
		fields = append(fields, quote(name)+":"+value)
	}
	return "{" + strings.Join(fields, ",") + "}"
}
