package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/testkit/scratch"
)

// rig is a checkout, and a place for its worktrees.
type rig struct {
	scratch.Folder
	t     *testing.T
	state scratch.Folder
	setup Setup
}

func newRig(t *testing.T, script string) *rig {
	t.Parallel()
	r := &rig{Folder: scratch.Repository(t, script), t: t, state: scratch.New(t)}
	r.setup.Run = func(_ context.Context, dir, command string) error {
		scratch.At(t, dir).Sh(command)
		return nil
	}
	return r
}

func (r *rig) home(id string) Home {
	env := []string{"HOME=" + r.state.Dir, "GIT_CONFIG_NOSYSTEM=1"}
	return Home{Session: id, Dir: r.state.Path(id), Root: r.state.Path("worktrees"), Env: env}
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) ensure(tree *Tree, err error) (*Tree, scratch.Folder) {
	r.t.Helper()
	r.must(err)
	_, err = tree.Ensure(r.t.Context(), r.setup)
	r.must(err)
	return tree, scratch.At(r.t, tree.About().Path)
}

func (r *rig) make(id string) (*Tree, scratch.Folder) {
	r.t.Helper()
	return r.ensure(New(r.t.Context(), r.home(id), r.Dir, "", ""))
}

func (r *rig) apply(tree *Tree) api.Restored {
	r.t.Helper()
	applied, err := tree.Apply(r.t.Context(), false)
	r.must(err)
	return applied
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got  %#v\nwant %#v", got, want)
	}
}

func fails(t *testing.T, err error, code api.Code, words string) {
	t.Helper()
	if !errors.Is(err, code) || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v, want %s with %q", err, code, words)
	}
}

func TestAWorktreeHasItsBranchItsCopiesAndItsSetUp(t *testing.T) {
	r := newRig(t, `mkdir app; echo 1 > app/a; echo 'deps/' > .gitignore`)
	base := r.Sh(`git tag v1; git rev-parse HEAD`)
	r.Sh(`echo 2 > app/a; git commit -qam second; echo dirty > app/a; echo KEY=1 > app/local.env; mkdir app/deps; echo d > app/deps/d`)
	before := r.Contents()
	r.setup.Folder = "app"
	r.setup.WorktreeSetup = api.WorktreeSetup{Copy: []string{"*.env", "deps", "a", "absent"}, Command: "cp local.env deps/built"}
	tree, err := New(t.Context(), r.home("s"), r.Path("app"), "fix/it", "v1")
	r.must(err)
	warnings, err := tree.Ensure(t.Context(), r.setup)
	r.must(err)
	equal(t, fmt.Sprint(warnings), `[there is no "absent" to copy into the worktree]`)
	equal(t, tree.About().Base, base)
	dir := scratch.At(t, tree.Dir())
	equal(t, dir.Sh(`git branch --show-current; cat a deps/d deps/built`), "fix/it\n1\nd\nKEY=1")
	r.Expect(before)
	r.must(tree.CheckRemovable(t.Context()))
}

func TestBadRequestsNameTheCureAndLeaveNothing(t *testing.T) {
	r := newRig(t, `git commit -q --allow-empty -m zero; git branch taken`)
	unborn := scratch.New(t)
	unborn.Sh(`git init -q`)
	for _, c := range []struct{ dir, branch, base, words string }{
		{scratch.New(t).Dir, "", "", "not in a git repository"},
		{unborn.Dir, "", "", "no commit"},
		{r.Dir, "", "nowhere", "is no commit"},
		{r.Dir, "", "--all", "is no commit"},
		{r.Dir, "taken", "", "exists already"},
		{r.Dir, "taken/below", "", "--branch"},
		{r.Dir, "-f", "", "not a valid name"},
		{r.Dir, "a b", "", "not a valid name"},
	} {
		_, err := New(t.Context(), r.home("s"), c.dir, c.branch, c.base)
		fails(t, err, api.ErrInvalidInput, c.words)
	}
	equal(t, r.Sh(`git branch --format='%(refname:short)'`), "main\ntaken")
	for _, pattern := range []string{"../x", "/etc/passwd", "[", "**/.env", ".", ""} {
		if CheckPattern(pattern) == nil {
			t.Errorf("%q is taken as a pattern", pattern)
		}
	}
}

func TestTwentyAtOnce(t *testing.T) {
	r := newRig(t, `echo a > a`)
	trees := make([]*Tree, 20)
	var making, removing errgroup.Group
	for i := range trees {
		making.Go(func() (err error) {
			trees[i], err = New(t.Context(), r.home(fmt.Sprint("s", i)), r.Dir, "", "")
			if err == nil {
				_, err = trees[i].Ensure(t.Context(), r.setup)
			}
			return err
		})
	}
	r.must(making.Wait())
	equal(t, strings.Count(r.Sh(`git worktree list`), "[supermux/"), 20)
	for _, tree := range trees {
		scratch.At(t, tree.Dir()).Expect(scratch.Contents{"a": "a\n"})
		removing.Go(func() error { return errors.Join(tree.CheckRemovable(t.Context()), tree.Remove(t.Context())) })
	}
	r.must(removing.Wait())
	equal(t, r.Sh(`git branch; git worktree list | grep -c .`), "* main\n1")
	scratch.At(t, r.state.Path("worktrees")).Expect(nil)
}

func TestCommitTakesTheWorkButNoCopiedFile(t *testing.T) {
	r := newRig(t, `echo a > a; echo b > b; mkdir d; echo x > d/x; echo '*.log' > .gitignore`)
	r.Write("secret", "s\n")
	r.setup.Copy = []string{"secret"}
	tree, dir := r.make("s")
	dir.Sh(`echo 2 >> a; rm -r b d; echo file > d; echo n > 'new one'; echo l > x.log; git init -q nested; echo n > nested/n`)
	commit, err := tree.Commit(t.Context(), "--amend\n\n# kept")
	r.must(err)
	equal(t, r.Sh(`git log -1 --format='%H %B' --name-status --no-renames supermux/s`),
		commit.ID+" --amend\n\n# kept\n\n\nM\ta\nD\tb\nA\td\nD\td/x\nA\tnew one")
	equal(t, fmt.Sprint(commit.Count, commit.NotCovered), "5 [nested (a repository of its own)]")
	again, err := tree.Commit(t.Context(), "again")
	r.must(err)
	equal(t, fmt.Sprint(again.ID, again.Count), fmt.Sprint(commit.ID, 0))
	equal(t, r.Sh(`git status --short`), "?? secret")

	_, err = tree.Commit(t.Context(), " \n")
	fails(t, err, api.ErrInvalidInput, "needs a message")
	dir.Sh(`git switch -qc other`)
	_, err = tree.Commit(t.Context(), "m")
	fails(t, err, api.ErrConflict, "no longer on its branch")
}

func TestNothingThatTheRepositoryConfiguresRuns(t *testing.T) {
	library := scratch.Repository(t, `echo l > lib; echo '* filter=inner' > .gitattributes`)
	r := newRig(t, `echo a > a; echo s > vault; echo 'vault filter=crypt' > .gitattributes
		git -c protocol.file.allow=always submodule -q add `+library.Dir+` sub`)
	marker := scratch.New(t)
	spy := r.state.Path("spy")
	r.state.Sh(`printf '#!/bin/sh\ntouch ` + marker.Path("ran") + `\ncat\n' > spy; chmod +x spy`)
	tree, dir := r.make("s")
	dir.Sh(`git -c protocol.file.allow=always submodule -q update --init; git -C sub config filter.inner.clean ` + spy)
	r.Sh(`mkdir -p .git/hooks
		for hook in post-checkout pre-commit post-commit reference-transaction post-index-change; do cp ` + spy + ` .git/hooks/$hook; done
		for key in filter.crypt.clean filter.crypt.smudge core.fsmonitor gpg.program; do git config $key ` + spy + `; done
		git config commit.gpgSign true`)
	dir.Sh(`echo m > sub/lib; echo 2 > a; echo 'gitdir: /nowhere' > .git`)
	_, err := tree.Commit(t.Context(), "m")
	r.must(err)
	dir.Write("vault", "in the clear\n")
	_, err = tree.Commit(t.Context(), "m")
	fails(t, err, api.ErrUnsupportedOperation, `filter "crypt"`)
	r.apply(tree)
	r.ensure(tree.Fork(t.Context(), r.home("fork")))
	fails(t, tree.CheckRemovable(t.Context()), api.ErrConflict, "sub (a submodule")
	r.must(tree.Remove(t.Context()))
	marker.Expect(nil)
}

func TestApplyMergesAroundTheUsersOwnWork(t *testing.T) {
	r := newRig(t, `seq 9 > list; echo g > gone; echo s > script; echo '*.txt text eol=crlf' > .gitattributes; printf '1\r\n2\r\n3\r\n4\r\n' > dos.txt`)
	tree, dir := r.make("s")
	dir.Sh(`sed s/2/two/ list > x; mv x list; git commit -qam agent; rm gone; chmod +x script; printf '\0' > blob; printf '5\r\n' >> dos.txt`)
	r.Sh(`echo staged > staged; git add staged; sed s/8/eight/ list > x; mv x list; printf 'one\r\n2\r\n3\r\n4\r\n' > dos.txt`)
	before, index := r.Contents(), r.Sh(`git ls-files --stage; git rev-parse HEAD`)
	dry, err := tree.Apply(t.Context(), true)
	r.must(err)
	r.Expect(before)
	equal(t, dry.Count, 5)
	equal(t, r.apply(tree).Count, 5)
	r.Expect(scratch.Contents{
		".gitattributes": before[".gitattributes"], "list": "1\ntwo\n3\n4\n5\n6\n7\neight\n9\n", "script": "exec s\n",
		"blob": "\x00", "staged": "staged\n", "dos.txt": "one\r\n2\r\n3\r\n4\r\n5\r\n",
	})
	equal(t, r.Sh(`git ls-files --stage; git rev-parse HEAD`), index)
	equal(t, r.apply(tree).Count, 0)
}

func TestApplyNamesItsConflictsAndChangesNothing(t *testing.T) {
	r := newRig(t, `echo 1 > both; echo 1 > fine`)
	tree, dir := r.make("s")
	dir.Sh(`echo agent > both; echo agent > fine; echo agent > new; mkdir link; echo agent > link/x`)
	outside := scratch.New(t)
	r.Sh(`echo user > both; echo user > new; ln -s ` + outside.Dir + ` link`)
	before := r.Contents()
	_, err := tree.Apply(t.Context(), false)
	fails(t, err, api.ErrConflict, "conflict in: both, link/x, new;")
	r.Expect(before)
	outside.Expect(nil)
}

func TestALaterApplyBringsWhatTheCheckoutLacks(t *testing.T) {
	r := newRig(t, `echo 1 > a`)
	tree, dir := r.make("s")
	dir.Sh(`echo 2 > a; echo 1 > new; echo t > temporary`)
	r.apply(tree)
	dir.Sh(`echo 3 > a; echo 2 > new; rm temporary`)
	tree, _ = r.ensure(Load(r.home("s")))
	r.apply(tree)
	r.Expect(dir.Contents())
	r.Sh(`git checkout -q .; git clean -qfd`)
	r.apply(tree)
	r.Expect(scratch.Contents{"a": "3\n", "new": "2\n"})
}

func TestApplyBringsNeitherTheBasesCommitsNorTheCheckoutsOwnBack(t *testing.T) {
	r := newRig(t, `echo 1 > a`)
	r.Sh(`git switch -qc feature; echo f > feature; git add .; git commit -qm feature; git switch -q main`)
	onFeature, dir := r.ensure(New(t.Context(), r.home("f"), r.Dir, "", "feature"))
	dir.Write("work", "w\n")
	r.apply(onFeature)
	r.Expect(scratch.Contents{"a": "1\n", "work": "w\n"})

	merging, dir := r.make("m")
	r.Sh(`echo 2 > a; git commit -qam second`)
	dir.Sh(`git merge -q main; echo m > more`)
	r.Write("a", "3\n")
	r.apply(merging)
	r.Expect(scratch.Contents{"a": "3\n", "work": "w\n", "more": "m\n"})
}

func TestAForkHasTheSameFilesOnItsOwnBranch(t *testing.T) {
	r := newRig(t, `echo a > a; echo b > b; mkdir d; echo x > d/x; echo .env > .gitignore`)
	parent, dir := r.make("s")
	dir.Sh(`echo 2 > a; git commit -qam agent; rm -r d b; echo f > d; mkdir b; echo y > b/y; echo K > .env; ln -s a link; chmod +x a`)
	fork, forkDir := r.ensure(parent.Fork(t.Context(), r.home("fork")))
	forkDir.Expect(dir.Contents())
	equal(t, fork.About().Base, parent.About().Base)
	equal(t, forkDir.Sh(`git branch --show-current; git log -1 --format=%s`), "supermux/fork\nagent")
}

func TestAWorktreeThatHasGoneIsMadeAgain(t *testing.T) {
	r := newRig(t, `echo a > a`)
	r.setup.Command = "echo ran >> " + r.state.Path("setups")
	tree, dir := r.make("s")
	dir.Sh(`echo 2 > a; git commit -qam agent`)
	dir.Sh(`rm .git`)
	r.ensure(tree, nil)
	equal(t, dir.Sh(`git branch --show-current`), "supermux/s")
	r.must(os.RemoveAll(dir.Dir))
	_, err := tree.Apply(t.Context(), false)
	fails(t, err, api.ErrUnsupportedOperation, "is gone")
	r.ensure(Load(r.home("s")))
	dir.Expect(scratch.Contents{"a": "2\n"})
	r.Sh(`git worktree remove ` + dir.Dir + `; git branch -qD supermux/s`)
	r.ensure(Load(r.home("s")))
	dir.Expect(scratch.Contents{"a": "a\n"})
	equal(t, r.state.Sh(`cat setups`), "ran\nran\nran")
}

func TestOnlyForceRemovesWorkThatIsNowhereElse(t *testing.T) {
	r := newRig(t, `echo a > a; echo '*.log' > .gitignore`)
	tree, dir := r.make("s")
	r.Sh(`git config status.showUntrackedFiles no`)
	held := func(words string) {
		t.Helper()
		fails(t, tree.CheckRemovable(t.Context()), api.ErrConflict, words)
	}
	dir.Sh(`echo n > new; echo l > x.log`)
	held("uncommitted work: new;")
	dir.Sh(`git add new; git commit -qm work`)
	r.ensure(tree.Fork(t.Context(), r.home("fork")))
	held("not merged")
	r.Sh(`git merge -q supermux/s`)
	r.must(tree.CheckRemovable(t.Context()))
	dir.Sh(`git switch -q --detach; git commit -q --allow-empty -m detached`)
	held("not merged")
	r.must(os.RemoveAll(dir.Dir))
	held("not merged")
	r.must(tree.Remove(t.Context()))
	equal(t, r.Sh(`git branch --format='%(refname:short)'`), "main\nsupermux/fork")
}

func TestAStoredPlanOpensWhole(t *testing.T) {
	scratch.OpensWhole[plan](t, "testdata/worktree-v1.json")
}
