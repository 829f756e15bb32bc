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

// Setup is what a worktree is given when it is made.
type Setup struct {
	api.WorktreeSetup
	// Folder is the project's, from the top. Copy and Command start from there.
	Folder string
	// Revive, if set, puts back the uncommitted work of a worktree that is made again.
	// It is told whether the branch had gone too.
	Revive func(ctx context.Context, branchWasGone bool) error
	// Run runs the set-up command in a folder.
	Run func(ctx context.Context, dir, command string) error
}

// Ensure makes the worktree if it is not there, or finishes one that a killed hub
// began. It returns warnings for the user.
func (t *Tree) Ensure(ctx context.Context, setup Setup) (warnings []string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.gone() || !t.plan.Filled {
		warnings, err = t.fill(ctx, setup)
		if err != nil {
			return nil, fmt.Errorf("cannot make the worktree %s: %w", t.plan.Path, err)
		}
	}
	t.relink()
	if t.plan.SetUp {
		return warnings, nil
	}
	if setup.Command != "" {
		if err := setup.Run(ctx, filepath.Join(t.plan.Path, setup.Folder), setup.Command); err != nil {
			return nil, err
		}
	}
	t.plan.SetUp, t.plan.Used = true, true
	return warnings, t.save()
}

// relink puts back a .git file that was deleted, since no checkpoint covers that.
func (t *Tree) relink() {
	if file, err := os.OpenFile(filepath.Join(t.plan.Path, ".git"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err == nil {
		fmt.Fprintln(file, "gitdir:", t.plan.Own)
		file.Close()
	}
}

// fill makes the worktree's files from nothing.
func (t *Tree) fill(ctx context.Context, setup Setup) (warnings []string, err error) {
	t.plan.Filled, t.plan.SetUp = false, false
	if err := t.save(); err != nil {
		return nil, err
	}
	tip, err := resolve(ctx, t.shared(), t.ref())
	if err == nil && tip == "" {
		err = t.makeBranch(ctx, t.plan.Base)
	}
	if err != nil {
		return nil, err
	}
	if err := t.register(ctx); err != nil {
		return nil, err
	}
	inside, filters, err := t.repository().Command(t.home.Env).WithoutLocalFilters(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := inside.Run(ctx, nil, "read-tree", "-u", "--reset", "HEAD"); err != nil {
		return nil, err
	}
	if len(filters) > 0 {
		warnings = append(warnings, "the worktree was checked out without the repository's own filters: "+strings.Join(filters, ", "))
	}
	unmatched, err := t.bringFiles(ctx, setup)
	if err != nil {
		return nil, err
	}
	for _, pattern := range unmatched {
		warnings = append(warnings, fmt.Sprintf("there is no %q to copy into the worktree", pattern))
	}
	if setup.Revive != nil {
		if err := setup.Revive(ctx, tip == ""); err != nil {
			warnings = append(warnings, "the worktree was made again, but without its uncommitted work: "+err.Error())
		}
	}
	t.plan.Filled, t.plan.ForkOf = true, nil
	return warnings, t.save()
}

// register has git list an empty worktree. Git reads every other worktree's entry
// as it does so, and fails on one that is half written, so this takes turns.
func (t *Tree) register(ctx context.Context) error {
	lock, err := snapshot.Lock(ctx, t.plan.Common)
	if err != nil {
		return err
	}
	defer snapshot.Unlock(lock)
	if err := t.unregister(ctx); err != nil {
		return err
	}
	// A git that is stopped here would leave its entry locked.
	_, err = t.shared().Run(context.WithoutCancel(ctx), nil,
		"worktree", "add", "-q", "--no-checkout", "--", t.plan.Path, t.plan.Branch)
	if err != nil {
		return err
	}
	made, found := git.At(t.plan.Path)
	if !found {
		return fmt.Errorf("git left no .git in %s", t.plan.Path)
	}
	t.plan.Own = made.Dir
	return nil
}

// unregister deletes the folder, and then git's entry for it. `git worktree prune`
// would also drop the user's own worktrees that are on a disk which is not mounted.
func (t *Tree) unregister(ctx context.Context) error {
	if err := removeAll(t.plan.Path); err != nil {
		return err
	}
	_, _ = t.shared().Run(ctx, nil, "worktree", "remove", "--force", "--force", "--", t.plan.Path) // it fails if there is none
	return nil
}

// removeAll also removes read-only folders, such as those of a module cache.
func removeAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(name string, entry os.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700) // the removal says if this mattered
		}
		return nil
	})
	return os.RemoveAll(dir)
}
