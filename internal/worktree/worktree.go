// Package worktree gives a session a git worktree and a branch of its own, and
// brings the work back from there: as a commit, or as edits to the checkout.
//
// The agent controls the worktree's files, so every git command here names the
// repository itself, and runs none of the hooks or filters that it configures.
package worktree

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/git"
	"github.com/supermux-go/supermux/internal/snapshot"
	"github.com/supermux-go/supermux/internal/state"
	"github.com/supermux-go/supermux/internal/wire"
)

// branchPrefix starts the name of a branch that the user did not name.
const branchPrefix = "supermux/"

// Home is where a worktree is kept.
type Home struct {
	// Session is the id of the session that has it, and Dir a private folder of that session's.
	Session, Dir string
	// Root is the folder that worktrees are made in.
	Root string
	// Env is the hub's, for the user's own git settings and identity.
	Env []string
}

// DefaultRoot lies beside a state folder, since agents are kept out of all that is inside one.
func DefaultRoot(stateDir string) string { return filepath.Clean(stateDir) + "-worktrees" }

// Tree is one session's worktree. It is safe for concurrent use, and does one thing at a time.
type Tree struct {
	home Home
	// about is the part of the plan that can be read without waiting for mu.
	about  api.Worktree
	folder string

	mu   sync.Mutex
	plan plan
}

// plan is all that is needed to make the worktree again. Its JSON is a stored format.
type plan struct {
	api.Worktree
	// Folder is the session's folder, from the top.
	Folder string `json:"folder,omitempty"`
	// Common is the repository's shared folder, and Own this worktree's folder in that.
	Common string `json:"common"`
	Own    string `json:"own,omitempty"`
	// ForkOf is the worktree to take the files from, until they have been taken.
	ForkOf *git.Repository `json:"forkOf,omitempty"`
	// Filled says that the files are there, and SetUp that the set-up command has passed.
	Filled bool `json:"filled,omitempty"`
	SetUp  bool `json:"setUp,omitempty"`
	// Used says that it has been ready for an agent, and so may hold work.
	Used bool `json:"used,omitempty"`
	// Copied are the files and folders that were copied in. They are not the session's work.
	Copied []string `json:"copied,omitempty"`
	// Applied is the work as it was when it was last applied.
	Applied snapshot.Step `json:"applied,omitzero"`
}

func invalid(format string, args ...any) error {
	return api.Errorf(api.ErrInvalidInput, format, args...)
}

func newTree(home Home, p plan) *Tree {
	return &Tree{home: home, about: p.Worktree, folder: p.Folder, plan: p}
}

// New reserves a branch and a place for a worktree of the repository that dir is
// in. [Tree.Ensure] then makes it. An empty branch or base is the default.
func New(ctx context.Context, home Home, dir, branch, base string) (*Tree, error) {
	checkout, found := git.Find(dir)
	if !found {
		return nil, invalid("%s is not in a git repository, so it can have no worktree", dir)
	}
	commit, err := resolve(ctx, checkout.Command(home.Env), cmp.Or(base, "HEAD"))
	switch {
	case err != nil:
		return nil, err
	case commit == "" && base == "":
		return nil, invalid("%s has no commit for a worktree to start from; make one first", checkout.Top)
	case commit == "":
		return nil, invalid("the base %.200q is no commit of %s; name a branch, a tag or a commit", base, checkout.Top)
	}
	p := plan{Worktree: api.Worktree{Checkout: checkout.Top, Branch: branch, Base: commit}, Common: checkout.Common}
	if dir != checkout.Top {
		p.Folder, _ = filepath.Rel(checkout.Top, dir) // it lies below
	}
	return reserve(ctx, home, p, commit)
}

// Fork reserves another worktree, which will start with this one's commits and files.
func (t *Tree) Fork(ctx context.Context, home Home) (*Tree, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.checkPresent(); err != nil {
		return nil, err
	}
	head, err := resolve(ctx, t.repository().Command(t.home.Env), "HEAD")
	if err != nil {
		return nil, err
	}
	p := plan{
		Worktree: api.Worktree{Checkout: t.plan.Checkout, Base: t.plan.Base},
		Folder:   t.plan.Folder, Common: t.plan.Common, Copied: t.plan.Copied, ForkOf: new(t.repository()),
	}
	return reserve(ctx, home, p, cmp.Or(head, p.Base))
}

// Load returns the worktree that an earlier hub kept in home, or nil if there is none.
func Load(home Home) (*Tree, error) {
	var p plan
	if err := state.Read(planPath(home), &p); err != nil || p.Path == "" {
		return nil, err
	}
	return newTree(home, p), nil
}

func planPath(home Home) string { return filepath.Join(home.Dir, "worktree.json") }

func (t *Tree) save() error { return state.Write(planPath(t.home), t.plan) }

func reserve(ctx context.Context, home Home, p plan, start string) (*Tree, error) {
	path, err := choosePath(home, p.Checkout)
	if err != nil {
		return nil, err
	}
	p.Path, p.Branch = path, cmp.Or(p.Branch, branchPrefix+home.Session)
	t := newTree(home, p)
	if err := t.checkBranchIsFree(ctx); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(home.Dir, 0o700); err != nil {
		return nil, err
	}
	if err := t.makeBranch(ctx, start); err != nil {
		return nil, invalid("cannot make the branch %s; name another with --branch (%v)", p.Branch, err)
	}
	// The plan comes second, so that it never names a branch which is somebody else's.
	if err := t.save(); err != nil {
		_, _ = t.shared().Run(ctx, nil, "update-ref", "-d", t.ref(), start) // the first error matters more
		return nil, err
	}
	return t, nil
}

func choosePath(home Home, checkout string) (string, error) {
	const cure = "name another folder as worktrees.dir in the config"
	if err := os.MkdirAll(home.Root, 0o700); err != nil {
		return "", invalid("there is nowhere to put a worktree: %v; %s", err, cure)
	}
	root, err := filepath.EvalSymlinks(home.Root)
	if err != nil {
		return "", err
	}
	if snapshot.Within(root, checkout) {
		return "", invalid("the folder for worktrees, %s, is inside the checkout; %s", root, cure)
	}
	path := filepath.Join(root, filepath.Base(checkout)+"-"+home.Session)
	if _, err := os.Lstat(path); err == nil {
		path += wire.NewID("-")
	}
	return path, nil
}

func (t *Tree) checkBranchIsFree(ctx context.Context) error {
	name := t.plan.Branch
	_, err := t.shared().Run(ctx, nil, "check-ref-format", t.ref())
	looksLikeSomethingElse := strings.HasPrefix(name, "-") || name == "HEAD" || name == "@"
	if err != nil || looksLikeSomethingElse {
		return invalid("%.200q is not a valid name for a branch", name)
	}
	tip, err := resolve(ctx, t.shared(), t.ref())
	if tip != "" {
		return invalid("the branch %s exists already; name a new one with --branch, and start from this with --base", name)
	}
	return err
}

// makeBranch fails if there is one of that name, however lately it was made.
func (t *Tree) makeBranch(ctx context.Context, start string) error {
	_, err := t.shared().Run(ctx, nil, "update-ref", "-m", "supermux: worktree", t.ref(), start, "")
	return err
}

// resolve returns the commit that a name stands for, or "" if there is none.
func resolve(ctx context.Context, command git.Command, name string) (string, error) {
	commit, err := command.Line(ctx, nil, "rev-parse", "-q", "--verify", "--end-of-options", name+"^{commit}")
	const unknownName = 1
	if git.ExitCode(err) == unknownName {
		return "", nil
	}
	return commit, err
}

// About describes the worktree.
func (t *Tree) About() api.Worktree { return t.about }

// Dir is the session's folder in the worktree.
func (t *Tree) Dir() string { return filepath.Join(t.about.Path, t.folder) }

func (t *Tree) ref() string { return "refs/heads/" + t.plan.Branch }

// shared runs git on the repository as a whole, which outlasts the checkout and the worktree.
func (t *Tree) shared() git.Command {
	return git.Command{Dir: t.plan.Common, Env: append(git.UserEnv(t.home.Env), "GIT_DIR="+t.plan.Common)}
}

func (t *Tree) repository() git.Repository {
	return git.Repository{Top: t.plan.Path, Dir: t.plan.Own, Common: t.plan.Common}
}

// inside runs git in the worktree, and names the filters that it switches off there.
func (t *Tree) inside(ctx context.Context) (git.Command, []string, error) {
	if err := t.checkPresent(); err != nil {
		return git.Command{}, nil, err
	}
	return t.repository().Command(t.home.Env).WithoutLocalFilters(ctx)
}

// gone reports whether the worktree's folder is missing, or has nothing in it.
func (t *Tree) gone() bool {
	entries, err := os.ReadDir(t.plan.Path)
	return os.IsNotExist(err) || (err == nil && len(entries) == 0)
}

func (t *Tree) checkPresent() error {
	if t.gone() || !t.plan.Filled {
		return api.Errorf(api.ErrUnsupportedOperation,
			"the worktree %s is gone; close the session if it is open, and a message to it makes the worktree again", t.plan.Path)
	}
	if real, _ := filepath.EvalSymlinks(t.plan.Path); real != t.plan.Path {
		return fmt.Errorf("the worktree %s is now behind a symlink", t.plan.Path)
	}
	return nil
}
