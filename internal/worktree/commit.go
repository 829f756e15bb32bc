package worktree

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/git"
	"github.com/supermux-go/supermux/internal/snapshot"
)

// Commit commits all the worktree's work on its branch. It uses git's plumbing,
// since `git add` and `git commit` look inside submodules and run signing programs.
func (t *Tree) Commit(ctx context.Context, message string) (api.Commit, error) {
	message = strings.TrimSpace(message)
	if message == "" || strings.ContainsRune(message, 0) {
		return api.Commit{}, invalid("a commit needs a message, with no zero byte in it")
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	// A git that is stopped half way leaves the index locked.
	ctx = context.WithoutCancel(ctx)
	inside, filters, err := t.inside(ctx)
	if err != nil {
		return api.Commit{}, err
	}
	if err := t.checkOnBranch(ctx, inside); err != nil {
		return api.Commit{}, err
	}
	left, err := t.stage(ctx, inside, filters)
	if err != nil {
		return api.Commit{}, err
	}
	commit, err := t.commitIndex(ctx, inside, message)
	commit.NotCovered = left
	return commit, err
}

func (t *Tree) checkOnBranch(ctx context.Context, inside git.Command) error {
	head, _ := inside.Line(ctx, nil, "symbolic-ref", "-q", "HEAD") // it fails if HEAD is detached
	if head != t.ref() {
		return api.Errorf(api.ErrConflict, "the worktree is no longer on its branch %s; switch back in %s, or commit there with git",
			t.plan.Branch, t.plan.Path)
	}
	for _, marker := range []string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-apply"} {
		if _, err := os.Lstat(filepath.Join(t.plan.Own, marker)); err == nil {
			return api.Errorf(api.ErrConflict, "git is in the middle of a merge in %s; finish it there", t.plan.Path)
		}
	}
	return nil
}

// stage adds the work to the worktree's index, and names what it leaves out.
func (t *Tree) stage(ctx context.Context, inside git.Command, filters []string) (left []string, err error) {
	entries, err := t.uncommitted(ctx, inside)
	if err != nil {
		return nil, err
	}
	var add, remove, unmerged []string
	for _, e := range entries {
		switch {
		case e.isUnmerged():
			unmerged = append(unmerged, e.name)
		case e.isFolder():
			left = append(left, nestedRepository(e.name))
		case e.unstaged == 'D':
			remove = append(remove, e.name)
		case e.unstaged != ' ':
			add = append(add, e.name)
		}
	}
	if len(unmerged) > 0 {
		return nil, api.Errorf(api.ErrConflict, "the worktree has unresolved conflicts in: %s; resolve them with git in %s",
			snapshot.List(unmerged), t.plan.Path)
	}
	if err := t.checkUnfiltered(ctx, inside, filters, add); err != nil {
		return nil, err
	}
	if _, err := inside.Run(ctx, git.Input(remove), "update-index", "--force-remove", "-z", "--stdin"); err != nil {
		return nil, err
	}
	_, err = inside.Run(ctx, git.Input(add), "update-index", "--add", "--replace", "-z", "--stdin")
	return left, err
}

// checkUnfiltered keeps a file that a filter would encrypt from being committed in the clear.
func (t *Tree) checkUnfiltered(ctx context.Context, inside git.Command, filters, names []string) error {
	if len(filters) == 0 {
		return nil
	}
	out, err := inside.Run(ctx, git.Input(names), "check-attr", "-z", "--stdin", "filter")
	if err != nil {
		return err
	}
	for answer := range slices.Chunk(git.Fields(out), 3) {
		if name, filter := answer[0], answer[len(answer)-1]; slices.Contains(filters, filter) {
			return api.Errorf(api.ErrUnsupportedOperation,
				"%s needs the repository's own filter %q, which supermux does not run; commit with git in %s",
				snapshot.Show(name), filter, t.plan.Path)
		}
	}
	return nil
}

func (t *Tree) commitIndex(ctx context.Context, inside git.Command, message string) (api.Commit, error) {
	parent, err := inside.Line(ctx, nil, "rev-parse", "--verify", t.ref())
	if err != nil {
		return api.Commit{}, err
	}
	tree, err := inside.Line(ctx, nil, "write-tree")
	if err != nil {
		return api.Commit{}, err
	}
	changes, err := snapshot.CompareTrees(ctx, inside, parent, tree)
	commit := api.Commit{ID: parent, Branch: t.plan.Branch, Changes: snapshot.NewDelta(changes).Summary()}
	if err != nil || len(changes) == 0 {
		return commit, err
	}
	for _, role := range []string{"AUTHOR", "COMMITTER"} {
		if _, err := inside.Run(ctx, nil, "var", "GIT_"+role+"_IDENT"); err != nil {
			inside = inside.WithEnv("GIT_"+role+"_NAME=supermux", "GIT_"+role+"_EMAIL=supermux@localhost")
			commit.Notes = []string{"git has no user.name and user.email, so the commit is by supermux"}
		}
	}
	commit.ID, err = inside.Line(ctx, []byte(message+"\n"), "commit-tree", "--no-gpg-sign", "-p", parent, tree)
	if err != nil {
		return api.Commit{}, err
	}
	_, err = inside.Run(ctx, nil, "update-ref", "-m", "supermux: commit", t.ref(), commit.ID, parent)
	return commit, err
}
