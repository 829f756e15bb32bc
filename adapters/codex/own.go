package codex

import (
	"path/filepath"

	"github.com/supermux-go/supermux/adapters/internal/settings"
	"github.com/supermux-go/supermux/internal/vendors"
)

var (
	_ vendors.RuleReader = adapter{}
	_ vendors.FileKeeper = adapter{}
)

func codexHome(l vendors.Launch) string { return l.Folder("CODEX_HOME", ".codex") }

// OwnRules reads the machine's, the user's and the repository's files of prefix rules.
func (adapter) OwnRules(l vendors.Launch) (rules []vendors.Rule) {
	read := func(folder string, repository bool) {
		for _, path := range settings.In(filepath.Join(folder, "rules"), ".rules") {
			for _, rule := range readRules(settings.File{Path: path, Repository: repository}) {
				// At a level Codex's prompts reach the gate like any other, so there they count for nothing.
				loaded := !repository || !l.Isolated()
				answeredByLevel := rule.Decision == vendors.Ask && l.Portable
				rule.Kept = loaded && !answeredByLevel && rule.Text != ""
				rules = append(rules, rule)
			}
		}
	}
	read("/etc/codex", false)
	read(codexHome(l), false)
	for _, folder := range settings.ProjectFolders(l) {
		read(filepath.Join(folder, ".codex"), true)
	}
	return rules
}

func (adapter) Files() vendors.Files {
	return vendors.Files{
		Instructions: []string{"AGENTS.override.md", ".codex/"},
		Credentials:  []string{"~/.codex/auth.json", "~/.codex/.credentials.json"},
		Plans:        []string{"~/.codex/plans/**/*.md"},
		Homes:        []vendors.Home{{Variable: "CODEX_HOME", Folder: "~/.codex"}},
	}
}

// WorkingFiles are the skills and memories, which the model reads with commands.
func (adapter) WorkingFiles(l vendors.Launch) []vendors.WorkingFiles {
	home := codexHome(l)
	return append(settings.Skills(filepath.Join(home, "skills"), l.Home(".agents/skills")),
		vendors.WorkingFiles{Folder: filepath.Join(home, "plugins"), Glob: "**/skills/**"},
		vendors.WorkingFiles{Folder: filepath.Join(home, "memories"), Glob: "**"},
	)
}
