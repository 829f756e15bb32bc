package worktree

import (
	"context"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/internal/git"
	"github.com/supermux-go/supermux/internal/snapshot"
)

// statusEntry is a line of `git status --porcelain`, with its two letters.
type statusEntry struct {
	staged, unstaged byte
	name             string
}

// isFolder reports whether it is an ignored folder or a nested repository. Git lists any other folder's files.
func (e statusEntry) isFolder() bool { return strings.HasSuffix(e.name, "/") }

func (e statusEntry) isUntracked() bool { return e.unstaged == '?' }

func (e statusEntry) isUnmerged() bool {
	bothSides := e.staged == e.unstaged && (e.staged == 'A' || e.staged == 'D')
	return bothSides || e.staged == 'U' || e.unstaged == 'U'
}

// status does not look inside submodules, as git would run their own filters to do that.
func status(ctx context.Context, inside git.Command, options ...string) (entries []statusEntry, err error) {
	args := []string{"status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=dirty"}
	out, err := inside.Run(ctx, nil, append(args, options...)...)
	if err != nil {
		return nil, err
	}
	for _, line := range git.Fields(out) {
		entries = append(entries, statusEntry{staged: line[0], unstaged: line[1], name: line[3:]})
	}
	return entries, nil
}

// uncommitted lists the work that is in no commit.
func (t *Tree) uncommitted(ctx context.Context, inside git.Command) ([]statusEntry, error) {
	entries, err := status(ctx, inside)
	return slices.DeleteFunc(entries, func(e statusEntry) bool {
		wasCopied := slices.ContainsFunc(t.plan.Copied, func(copied string) bool { return snapshot.Within(e.name, copied) })
		return wasCopied && e.isUntracked()
	}), err
}

func namesOf(entries []statusEntry) (names []string) {
	for _, e := range entries {
		names = append(names, e.name)
	}
	return names
}

// nestedRepository is how one is named among what is not covered.
func nestedRepository(name string) string {
	return snapshot.Show(strings.TrimSuffix(name, "/")) + " (a repository of its own)"
}
