package gate

import (
	"testing"

	"github.com/supermux-go/supermux/permission"
)

func TestAWorktreeIsJudgedFromItsOwnRoot(t *testing.T) {
	for command, want := range map[string]string{
		"touch .claude/worktrees/fix/src/a.go":                   "allow",
		"cd .claude/worktrees/fix && npm test > test.log":        "allow",
		"git worktree add .claude/worktrees/fix -b fix":          "allow",
		"mkdir -p .claude/worktrees":                             "allow",
		"rm -r .claude/worktrees/fix/dist":                       "allow",
		"rm -r .claude/worktrees/fix":                            "protected",
		"rm -r .claude/worktrees":                                "protected",
		"touch .claude/worktrees/CLAUDE.md":                      "protected",
		"touch .claude/worktrees/fix/CLAUDE.md":                  "protected",
		"touch .claude/worktrees/fix/.claude/settings.json":      "protected",
		"touch .claude/worktrees/fix/../../settings.json":        "protected",
		"touch .claude/worktrees/$NAME/settings.json":            "protected",
		"touch .claude/skills/a/.claude/worktrees/fix/script.sh": "protected",
		"touch ~/.claude/worktrees/fix/a.go":                     "protected",
	} {
		v := Decide(Input{Facts: Inspect(line(command), nowhere), Spec: at(permission.Auto)})
		if got := outcome(v); got != want {
			t.Errorf("%s: got %s (%s), want %s", command, got, v.Reason, want)
		}
	}
}
