package claude

import (
	"slices"
	"testing"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/internal/testkit/scratch"
	"github.com/supermux-go/supermux/internal/vendors"
)

func TestTheCheckoutsLocalRulesHoldInAWorktree(t *testing.T) {
	root := scratch.New(t)
	root.Write("app/.git/HEAD", "ref: refs/heads/main\n")
	root.Write("app/.git/worktrees/fix/gitdir", root.Path("fix/.git"))
	root.Write("fix/.git", "gitdir: "+root.Path("app/.git/worktrees/fix"))
	root.Write("app/.claude/settings.local.json", `{"permissions":{"deny":["Edit(./db/schema.sql)"]}}`)
	env := []string{"HOME=" + root.Path("home")}

	for _, dir := range []string{root.Path("app"), root.Path("fix")} {
		rules := slices.DeleteFunc(adapter{}.OwnRules(vendors.Launch{Dir: dir, Env: env}), func(r vendors.Rule) bool { return !r.Repository })
		if len(rules) != 1 || rules[0].Base != dir {
			t.Errorf("in %s the rules are %+v", dir, rules)
		}
		want := []string{"Edit(/" + dir + "/db/schema.sql)"}
		if got := carriedRules(adapters.Config{Dir: dir, Env: env})["deny"]; !slices.Equal(got, want) {
			t.Errorf("in %s the CLI is given %q", dir, got)
		}
	}
}
