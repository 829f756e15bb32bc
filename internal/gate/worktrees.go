package gate

import (
	"strings"

	"github.com/supermux-go/supermux/internal/shell"
)

// withoutWorktreeFolder cuts the folder in which an agent keeps its worktrees out of a
// path in the workspace. That folder lies among the agent's settings, but what is in
// it is source, and only a worktree's own instruction files instruct anyone.
func (in *inspector) withoutWorktreeFolder(a *access, lower string) string {
	if !a.inside || a.unknown {
		return lower
	}
	for _, folder := range in.site.worktrees {
		before, rest, found := strings.Cut(lower+"/", folder)
		// Removing a whole worktree, or them all, loses work that may be nowhere else.
		removesWorktree := a.op >= shell.Remove && strings.Count(rest, "/") < 2
		if found && !removesWorktree {
			return strings.TrimSuffix(before+"/"+rest, "/")
		}
	}
	return lower
}
