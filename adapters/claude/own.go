package claude

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/settings"
	"github.com/supermux-go/supermux/internal/vendors"
	"github.com/supermux-go/supermux/permission"
)

var (
	_ vendors.RuleReader = adapter{}
	_ vendors.FileKeeper = adapter{}
)

func configDir(l vendors.Launch) string { return l.Folder("CLAUDE_CONFIG_DIR", ".claude") }

// OwnRules reads the managed settings, the user's and the repository's.
func (adapter) OwnRules(l vendors.Launch) (rules []vendors.Rule) {
	managed := "/etc/claude-code"
	if runtime.GOOS == "darwin" {
		managed = "/Library/Application Support/ClaudeCode"
	}
	var files []settings.File
	paths := append(settings.In(managed+"/managed-settings.d", ".json"), managed+"/managed-settings.json")
	for _, path := range append(paths, filepath.Join(configDir(l), "settings.json")) {
		files = append(files, settings.File{Path: path, Base: l.Dir})
	}
	for _, file := range append(files, settings.ClaudeProjectFiles(l)...) {
		rules = append(rules, settings.ReadClaude(file, func(rule *vendors.Rule) {
			text := rule.Text
			if !file.Repository {
				text = anchored(text, filepath.Dir(file.Path), "")
			}
			settings.TranslateClaude(rule, text)
			// The CLI has every rule, from the file or from carriedRules. But at a level
			// it asks about everything, and the gate cannot tell which ask was a rule's.
			rule.Kept = rule.Decision == permission.Deny || !l.Portable
		})...)
	}
	return rules
}

// carriedRules returns the repository's deny and ask rules, for a CLI that does not load its
// settings. The gate applies them too, but only the CLI can hide a denied file from a search.
func carriedRules(c adapters.Config) map[string][]string {
	lists := map[string][]string{}
	for _, file := range settings.ClaudeProjectFiles(vendors.Launch{Dir: c.Dir, Env: c.Env}) {
		for _, rule := range settings.ReadClaude(file, func(*vendors.Rule) {}) {
			if !rule.Restricts() || rule.Text == "" {
				continue
			}
			list := string(rule.Decision)
			lists[list] = append(lists[list], anchored(rule.Text, file.Base, file.Base))
		}
	}
	return lists
}

// anchored makes the path in a rule absolute, so that it means the same outside its own file. A path
// with one leading slash starts at root. A relative one starts at base, or stays if base is empty.
func anchored(text, root, base string) string {
	tool, path := settings.SplitClaude(text)
	// A name with no folder matches at any depth.
	anyDepth := !strings.Contains(strings.TrimSuffix(path, "/"), "/") || strings.HasPrefix(path, "**/")
	switch {
	case !settings.IsClaudePathTool(tool), strings.HasPrefix(path, "//"), strings.HasPrefix(path, "~/"):
		return text
	case strings.HasPrefix(path, "/"):
		return tool + "(/" + settings.EscapeGlob(root) + path + ")"
	case anyDepth || base == "":
		return text
	}
	return tool + "(/" + settings.EscapeGlob(base) + "/" + strings.TrimPrefix(path, "./") + ")"
}

func (adapter) Files() vendors.Files {
	return vendors.Files{
		Instructions: []string{"CLAUDE.md", "CLAUDE.local.md", ".mcp.json", ".claude/"},
		// The second is where the first goes when the variable moves the folder.
		Credentials: []string{"~/.claude.json", "~/.claude/.claude.json", "~/.claude/.credentials.json"},
		Plans:       []string{"~/.claude/plans/**/*.md"},
		Worktrees:   []string{".claude/worktrees"},
		Homes:       []vendors.Home{{Variable: "CLAUDE_CONFIG_DIR", Folder: "~/.claude"}},
	}
}

// WorkingFiles are this conversation's long output, background output and scratch
// files, the project's memory, and the user's skills.
func (adapter) WorkingFiles(l vendors.Launch) []vendors.WorkingFiles {
	home := configDir(l)
	projects, memory := filepath.Join(home, "projects"), projectGlob(l.Project)+"/memory"
	temp := filepath.Join(cmp.Or(l.Getenv("CLAUDE_CODE_TMPDIR"), l.Getenv("TMPDIR"), "/tmp"), "claude-"+strconv.Itoa(os.Getuid()))
	// A conversation's folder is filed under the project where it began, or a worktree that it entered.
	conversation := "*/" + settings.EscapeGlob(l.Conversation)
	if l.Conversation == "" {
		conversation = projectGlob(settings.Resolved(l.Dir)) + "/*"
	}
	return append(settings.Skills(filepath.Join(home, "skills")),
		vendors.WorkingFiles{Folder: filepath.Join(home, "plugins"), Glob: "**/skills/**"},
		// A background subagent's output file is a link into "subagents".
		vendors.WorkingFiles{Folder: projects, Glob: conversation + "/{tool-results,subagents}/**"},
		vendors.WorkingFiles{Folder: temp, Glob: conversation + "/tasks/**"},
		vendors.WorkingFiles{Folder: temp, Glob: conversation + "/scratchpad/**", Writable: true},
		vendors.WorkingFiles{Folder: projects, Glob: memory + "/**"},
		vendors.WorkingFiles{Folder: projects, Glob: memory + "/**/*.md", Writable: true},
	)
}

// projectGlob matches the name that the CLI files a folder under: its path with a hyphen for
// each UTF-16 unit that is no ASCII letter or digit, cut short and given a hash if it is long.
func projectGlob(dir string) string {
	const longest = 200
	var name []byte
	for _, unit := range utf16.Encode([]rune(dir)) {
		if !strings.ContainsRune(alphanumerics, rune(unit)) {
			unit = '-'
		}
		name = append(name, byte(unit))
	}
	if len(name) > longest {
		return string(name[:longest]) + "-*"
	}
	return string(name)
}

const alphanumerics = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
