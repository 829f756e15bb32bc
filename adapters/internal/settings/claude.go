package settings

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/internal/claudesyntax"
	"github.com/supermux-go/supermux/internal/lazy"
	"github.com/supermux-go/supermux/internal/project"
	"github.com/supermux-go/supermux/internal/vendors"
	"github.com/supermux-go/supermux/permission"
)

// ClaudeLists are rules in Claude Code's syntax, which Grok Build shares.
type ClaudeLists struct {
	Allow []string `json:"allow" toml:"allow"`
	Ask   []string `json:"ask" toml:"ask"`
	Deny  []string `json:"deny" toml:"deny"`
}

// Rules returns the lists' rules as they are written, not yet translated.
func (lists ClaudeLists) Rules(f File) (rules []vendors.Rule) {
	add := func(decision permission.Decision, texts []string) {
		for _, text := range texts {
			if text = strings.TrimSpace(text); text != "" {
				rule := f.Rule(decision, text)
				rule.Tool, _, _ = strings.Cut(text, "(")
				rules = append(rules, rule)
			}
		}
	}
	add(permission.Deny, lists.Deny)
	add(vendors.Ask, lists.Ask)
	add(permission.Allow, lists.Allow)
	return rules
}

// ReadClaude returns the rules of a Claude Code settings file, each passed through translate.
func ReadClaude(f File, translate func(*vendors.Rule)) []vendors.Rule {
	var content struct {
		Permissions ClaudeLists `json:"permissions"`
	}
	if err := ReadJSON(f, &content); err != nil {
		return f.Unreadable(err)
	}
	rules := content.Permissions.Rules(f)
	for i := range rules {
		translate(&rules[i])
	}
	return rules
}

// ClaudeProjectFiles lists the repository's Claude Code settings. The local ones are not committed,
// so in a git worktree those of the main checkout count too.
func ClaudeProjectFiles(l vendors.Launch) (files []File) {
	folders := ProjectFolders(l)
	for _, folder := range folders {
		add := func(in, name string) {
			files = append(files, File{Path: filepath.Join(in, ".claude", name), Repository: true, Base: folder})
		}
		add(folder, "settings.json")
		add(folder, "settings.local.json")
		top := folders[0]
		if checkout := project.Of(top); checkout != top && isTop(top) {
			add(checkout+strings.TrimPrefix(folder, top), "settings.local.json")
		}
	}
	return files
}

// SplitClaude splits Tool(argument). A bare tool has no argument.
func SplitClaude(text string) (tool, argument string) {
	tool, rest, found := strings.Cut(text, "(")
	argument, closed := strings.CutSuffix(rest, ")")
	if !found || !closed {
		return text, ""
	}
	return tool, strings.TrimSpace(argument)
}

// IsClaudePathTool reports whether a rule for the tool takes a path.
func IsClaudePathTool(tool string) bool {
	return slices.Contains([]string{"Read", "Glob", "Grep", "Edit", "Write", "MultiEdit", "NotebookEdit"}, tool)
}

// TranslateClaude fills in what text, in Claude Code's syntax, means to the gate.
func TranslateClaude(rule *vendors.Rule, text string) {
	rules, err := claudesyntax.Translate(text, rule.Restricts())
	tool, argument := SplitClaude(text)
	// Pasted into supermux, Write stands for all edits. In the agent's own settings it leaves Edit alone.
	oneTool := tool == "Write" || tool == "MultiEdit" || err != nil
	switch {
	case oneTool && argument == "" && rule.Restricts() && toolName().MatchString(tool):
		rule.Rules = []string{"tool:" + tool}
	case err != nil:
		rule.Problem = err.Error()
	default:
		rule.Rules = rules
	}
}

var toolName = lazy.Regexp(`^\w+$`)
