package worktree

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/git"
	"github.com/supermux-go/supermux/internal/snapshot"
)

// submoduleMode is the mode of a submodule in a tree or an index.
const submoduleMode = "160000"

// applier brings a worktree's work into its checkout. It compares the files as
// they are on disk, so line-end settings and filters cannot cause a conflict.
type applier struct {
	*Tree
	inside git.Command
	// store has the versions of the files, and writes to the checkout.
	store  *snapshot.Store
	result api.Restored
}

// Apply brings the work, committed or not, into the checkout as edits. It merges
// them with the edits that are there, or else changes nothing.
func (t *Tree) Apply(ctx context.Context, dryRun bool) (api.Restored, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	inside, _, err := t.inside(ctx)
	if err != nil {
		return api.Restored{}, err
	}
	// Two sessions that are applied at once must each see the other's edits.
	lock, err := snapshot.Lock(ctx, t.plan.Checkout)
	if err != nil {
		return api.Restored{}, invalid("there is no checkout to apply to: %v", err)
	}
	defer snapshot.Unlock(lock)
	store, err := snapshot.Open(ctx, filepath.Join(t.home.Dir, "applied"), t.plan.Checkout)
	if err != nil {
		return api.Restored{}, err
	}
	defer store.Close()
	a := &applier{Tree: t, inside: inside, store: store, result: api.Restored{DryRun: dryRun}}
	err = a.apply(ctx)
	return a.result, err
}

func (a *applier) apply(ctx context.Context) error {
	var earlier snapshot.Delta
	var err error
	if a.plan.Applied != (snapshot.Step{}) {
		earlier, err = a.store.Compare(ctx, a.plan.Applied)
		if err != nil {
			return err
		}
	}
	work, err := a.work(ctx, pathsOf(earlier.Changes))
	if err != nil {
		return err
	}
	step, err := a.merge(ctx, work, earlier)
	if err != nil || a.result.DryRun {
		return err
	}
	left, err := a.store.Write(ctx, step)
	if err != nil {
		return err
	}
	if len(left) > 0 {
		a.result.Notes = append(a.result.Notes, "changed meanwhile, and so left alone: "+snapshot.List(left))
		return nil // they must not count as applied
	}
	a.plan.Applied, err = a.store.SaveStep(ctx, work)
	if err != nil {
		return err
	}
	return a.save()
}

// work returns the versions at the start and now of each file that may have changed, and of those named.
func (a *applier) work(ctx context.Context, also []string) (changes []snapshot.Change, err error) {
	start := a.start(ctx)
	names, inStart, err := a.changedSince(ctx, start, also)
	if err != nil {
		return nil, err
	}
	before, err := a.checkOut(ctx, start, inStart)
	if err != nil {
		return nil, err
	}
	after, err := a.store.Capture(ctx, a.plan.Path, names)
	for _, name := range names {
		changes = append(changes, snapshot.Change{Path: name, Old: before[name], New: after[name]})
	}
	return changes, err
}

// start is the commit that the work is measured from. That is the base, or a later
// one if the worktree and the checkout have both taken it in since.
func (a *applier) start(ctx context.Context) string {
	checkout, found := git.At(a.plan.Checkout)
	if !found {
		return a.plan.Base
	}
	// Each of these fails if there is no such commit.
	theirs, _ := resolve(ctx, checkout.Command(a.home.Env), "HEAD")
	common, _ := a.inside.Line(ctx, nil, "merge-base", "HEAD", theirs)
	if _, err := a.inside.Run(ctx, nil, "merge-base", "--is-ancestor", a.plan.Base, common); err != nil {
		return a.plan.Base
	}
	return common
}

// changedSince names the files that may differ from a commit, and those of them that the commit has.
func (a *applier) changedSince(ctx context.Context, commit string, also []string) (names, inCommit []string, err error) {
	committed, err := snapshot.CompareTrees(ctx, a.inside, commit, "HEAD")
	if err != nil {
		return nil, nil, err
	}
	uncommitted, err := a.uncommitted(ctx, a.inside)
	if err != nil {
		return nil, nil, err
	}
	listing, err := a.inside.Run(ctx, nil, "ls-tree", "-r", "-z", commit)
	if err != nil {
		return nil, nil, err
	}
	start := snapshot.ParseTree(listing)
	changed := map[string]bool{}
	for _, name := range slices.Concat(pathsOf(committed), namesOf(uncommitted), also) {
		changed[name] = true
	}
	for _, name := range slices.Sorted(maps.Keys(changed)) {
		_, isRepository := git.At(filepath.Join(a.plan.Path, name))
		if isRepository || strings.HasSuffix(name, "/") || start[name].Mode == submoduleMode {
			a.result.NotCovered = append(a.result.NotCovered, nestedRepository(name))
			continue
		}
		names = append(names, name)
		if start[name].Mode != "" {
			inCommit = append(inCommit, name)
		}
	}
	return names, inCommit, nil
}

// checkOut returns a commit's files as git would write them to disk.
func (a *applier) checkOut(ctx context.Context, commit string, names []string) (snapshot.Files, error) {
	scratch := filepath.Join(a.home.Dir, "checking-out")
	files := filepath.Join(scratch, "files")
	_ = os.RemoveAll(scratch) // a kill may have left it
	defer os.RemoveAll(scratch)
	if err := os.MkdirAll(files, 0o700); err != nil {
		return nil, err
	}
	command := a.inside.WithEnv("GIT_INDEX_FILE="+filepath.Join(scratch, "index")).
		With("core.splitIndex", "false").With("core.sparseCheckout", "false")
	if _, err := command.Run(ctx, nil, "read-tree", commit); err != nil {
		return nil, err
	}
	if _, err := command.Run(ctx, git.Input(names), "checkout-index", "--prefix="+files+"/", "-z", "--stdin"); err != nil {
		return nil, err
	}
	return a.store.Capture(ctx, files, names)
}

// merge works out what to write to the checkout.
func (a *applier) merge(ctx context.Context, work []snapshot.Change, earlier snapshot.Delta) (snapshot.Step, error) {
	ours, err := a.store.Capture(ctx, a.plan.Checkout, pathsOf(work))
	if err != nil {
		return snapshot.Step{}, err
	}
	due, err := a.notYetApplied(ctx, ours, work, earlier)
	if err != nil {
		return snapshot.Step{}, err
	}
	step, delta, conflicts, err := a.try(ctx, ours, due)
	if err != nil {
		return step, err
	}
	if conflicts = append(conflicts, a.store.Obstacles(delta)...); len(conflicts) > 0 {
		slices.Sort(conflicts)
		return step, api.Errorf(api.ErrConflict,
			"nothing was changed, as the checkout's own changes conflict in: %s; "+
				"take those back, or use `supermux commit` and merge the branch %s",
			snapshot.List(slices.Compact(conflicts)), a.plan.Branch)
	}
	notCovered := a.result.NotCovered
	a.result.Changes = delta.Summary()
	a.result.NotCovered = snapshot.Shorten(notCovered)
	return step, nil
}

// notYetApplied measures each file from where the last apply left it, unless the
// user has taken that back. They have if it could be applied afresh.
func (a *applier) notYetApplied(
	ctx context.Context, ours snapshot.Files, work []snapshot.Change, earlier snapshot.Delta,
) (due []snapshot.Change, err error) {
	held := snapshot.Files{}
	for _, c := range earlier.Changes {
		held[c.Path] = c.New
	}
	if len(held) > 0 {
		_, takenBack, _, err := a.try(ctx, ours, earlier.Changes)
		if err != nil {
			return nil, err
		}
		for _, c := range takenBack.Changes {
			delete(held, c.Path)
		}
	}
	for _, c := range work {
		if version, isHeld := held[c.Path]; isHeld {
			c.Old = version
		}
		due = append(due, c)
	}
	return due, nil
}

// try merges changes into the checkout's files, in memory.
func (a *applier) try(
	ctx context.Context, ours snapshot.Files, changes []snapshot.Change,
) (step snapshot.Step, delta snapshot.Delta, conflicts []string, err error) {
	draft := a.store.NewDraft(ours)
	if err := draft.Merge(ctx, snapshot.NewDelta(changes)); err != nil {
		return step, delta, nil, err
	}
	step, conflicts, err = draft.Step(ctx)
	if err == nil {
		delta, err = a.store.Compare(ctx, step)
	}
	return step, delta, conflicts, err
}

func pathsOf(changes []snapshot.Change) (paths []string) {
	for _, c := range changes {
		paths = append(paths, c.Path)
	}
	return paths
}
