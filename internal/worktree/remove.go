package worktree

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/git"
	"github.com/supermux-go/supermux/internal/snapshot"
)

// WasUsed reports whether the worktree has ever been ready for an agent.
func (t *Tree) WasUsed() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.plan.Used
}

// CheckRemovable fails with [api.ErrConflict] if removing the worktree and its
// branch would lose work, or if that cannot be told.
func (t *Tree) CheckRemovable(ctx context.Context) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	held, err := t.heldWork(ctx)
	if err != nil {
		held = fmt.Sprintf("it cannot be told whether the worktree %s holds work (%v)", t.plan.Path, err)
	}
	if held == "" {
		return nil
	}
	return api.Errorf(api.ErrConflict, "session %s was not removed, as %s; to lose that, add --force", t.home.Session, held)
}

// heldWork describes the work that is nowhere else, or returns "".
func (t *Tree) heldWork(ctx context.Context) (string, error) {
	hasFiles := t.plan.Filled && !t.gone()
	if _, err := os.Stat(t.plan.Common); os.IsNotExist(err) && !hasFiles {
		return "", nil
	}
	if hasFiles {
		names, err := t.heldFiles(ctx)
		if err != nil || len(names) > 0 {
			return fmt.Sprintf("its worktree %s has uncommitted work: %s", t.plan.Path, snapshot.List(names)), err
		}
	}
	// Another session's branch is no safe place, as that may be removed next.
	args := []string{"rev-list", "--count", "--ignore-missing", t.ref()}
	if t.plan.Filled {
		args = append(args, "worktrees/"+filepath.Base(t.plan.Own)+"/HEAD")
	}
	args = append(args, "--not", t.plan.Base, "HEAD",
		"--exclude="+t.plan.Branch, "--exclude="+branchPrefix+"*", "--branches", "--tags", "--remotes", "--")
	count, err := t.shared().Line(ctx, nil, args...)
	if err != nil || count == "0" {
		return "", err
	}
	return fmt.Sprintf("it has commits that are not merged (%s), on or after the branch %s", count, t.plan.Branch), nil
}

// heldFiles names the uncommitted files. A submodule that is checked out counts
// too, since git cannot safely be asked what is in it.
func (t *Tree) heldFiles(ctx context.Context) ([]string, error) {
	inside, _, err := t.inside(ctx)
	if err != nil {
		return nil, err
	}
	entries, err := t.uncommitted(ctx, inside)
	if err != nil {
		return nil, err
	}
	names := namesOf(entries)
	index, err := inside.Run(ctx, nil, "ls-files", "--stage", "-z")
	for _, record := range git.Fields(index) {
		if !strings.HasPrefix(record, submoduleMode) {
			continue
		}
		_, name, _ := strings.Cut(record, "\t")
		if files, _ := os.ReadDir(filepath.Join(t.plan.Path, name)); len(files) > 0 {
			names = append(names, name+" (a submodule, which may have some)")
		}
	}
	return names, err
}

// Remove deletes the worktree and its branch, whatever they hold.
func (t *Tree) Remove(ctx context.Context) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	// This is the slow part, so it comes before the lock that others wait for.
	if err := removeAll(t.plan.Path); err != nil {
		return fmt.Errorf("cannot remove the worktree: %w", err)
	}
	lock, err := snapshot.Lock(ctx, t.plan.Common)
	if os.IsNotExist(err) {
		return os.RemoveAll(planPath(t.home))
	} else if err != nil {
		return err
	}
	defer snapshot.Unlock(lock)
	if err := t.unregister(ctx); err != nil {
		return err
	}
	// Git keeps a branch that the user has checked out somewhere, which is as it should be.
	_, _ = t.shared().Run(ctx, nil, "branch", "-q", "-D", "--", t.plan.Branch)
	return os.RemoveAll(planPath(t.home))
}
