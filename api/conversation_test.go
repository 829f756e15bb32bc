package api

import "testing"

func TestAFolderSelectsWhatIsBelowItAndItsWorktrees(t *testing.T) {
	got := SessionFilter{Dir: "/src/app"}.Select([]Session{
		{ID: "same", Dir: "/src/app"}, {ID: "alike", Dir: "/src/apple"}, {ID: "below", Dir: "/src/app/web"}, {ID: "above", Dir: "/src"},
		{ID: "worktree", Dir: "/trees/a", Worktree: &Worktree{Checkout: "/src/app"}},
	})
	var ids string
	for _, s := range got {
		ids += s.ID + " "
	}
	if ids != "same below worktree " {
		t.Errorf("got %s", ids)
	}
}
