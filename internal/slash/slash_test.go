package slash

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestExpand(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"a/fix.md":         "\ufeff---\r\nallowed-tools: Bash\r\n---\r\nFix $ARGUMENTS.\r\n",
		"a/git/pr.md":      "Open $0 against $ARGUMENTS[1], for $5.",
		"a/plain.md":       "Tidy up.",
		"a/status.md":      "Status: !`git status`",
		"a/empty.md":       "---\ndescription: x\n---\n",
		"a/compact.md":     "Not this.",
		"b/fix.md":         "Not this.",
		"b/swap.md":        "$2 $1",
		"c/plan.toml":      "prompt = '''\nPlan {{args}}.\n'''",
		"c/broken.toml":    "prompt = ",
		"deploy/SKILL.md":  "---\nname: deploy\n---\nShip it.",
		"secret.md":        "Not this.",
		"a/folder.md/file": "",
	} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	sources := []Source{{Pattern: dir + "/a/*.md", FromZero: true}, {Pattern: dir + "/b/*.md", Prefix: "prompts:"}, {Pattern: dir + "/c/*.toml"}}
	expand := func(message string) (string, error) { return Expand(message, []string{dir + "/deploy"}, sources) }
	for message, want := range map[string]string{
		"/fix the $1 bug\nnow":    "Fix the $1 bug\nnow.",
		`/git:pr "my work" main`:  "Open my work against main, for $5.",
		"/plain":                  "Tidy up.",
		" /plain gently\n":        "Tidy up.\n\ngently",
		"/status":                 "Status: !`git status`\n\n" + shellNote,
		"/prompts:swap one two":   "two one",
		"/plan a trip":            "Plan a trip.",
		"/deploy":                 "Follow this skill. Its paths start from " + dir + "/deploy.\n\nShip it.",
		"/compact":                "/compact",
		"/etc/hosts is missing":   "/etc/hosts is missing",
		"/plain.md/x is no file":  "/plain.md/x is no file",
		"/../secret":              "/../secret",
		"/git:..:..:secret":       "/git:..:..:secret",
		"see /fix for an example": "see /fix for an example",
	} {
		if got, err := expand(message); got != want || err != nil {
			t.Errorf("%q: got %q (%v), want %q", message, got, err, want)
		}
	}
	for message, want := range map[string]string{"/empty": "holds no prompt", "/broken": "broken.toml", "/folder": "not an ordinary file"} {
		if _, err := expand(message); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", message, err, want)
		}
	}
}
