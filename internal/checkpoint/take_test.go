package checkpoint

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/testkit/scratch"
)

func TestTrackedUntrackedAndSmallIgnoredFilesComeBack(t *testing.T) {
	r := inRepository(t, `printf '.env\nbuild/\n*.bin\n' > .gitignore; echo a > tracked
		mkdir build; echo kept > build/forced; git add -f build/forced`)
	r.Sh(`echo u > untracked; echo KEY=1 > .env; chmod 600 .env; echo o > build/out; head -c 2000000 /dev/zero > big.bin`)
	changes := r.roundTrip(`echo b >> tracked; rm untracked .env; echo more >> build/forced; echo n > new`)
	equal(t, filesOf(changes),
		"deleted .env +0 -1; modified build/forced +1 -0; added new +1 -0; modified tracked +1 -0; deleted untracked +0 -1")
	equal(t, changes.Files[0].Ignored, true)
	r.undo(api.UndoOptions{})
	info, err := os.Stat(r.Path(".env"))
	r.must(err)
	equal(t, info.Mode(), 0o600)

	changes = r.turn(`echo x >> big.bin; echo 2 > build/out; mkdir -p sub/build; echo o > sub/build/out`)
	equal(t, changes.Count, 0)
	equal(t, strings.Join(changes.NotCovered, "; "), "big.bin (too large); sub/build (an ignored folder)")
}

func TestAFileThatStopsBeingIgnoredIsNotTakenForANewOne(t *testing.T) {
	r := inRepository(t, `echo data/ > .gitignore`)
	r.Write("data/results.csv", "a week's work\n")
	equal(t, filesOf(r.roundTrip(`: > .gitignore`)), "modified .gitignore +0 -1")
}

func TestTheWorkspacesSettingsNeitherChangeBytesNorRun(t *testing.T) {
	r := inRepository(t, `echo first > a.txt`)
	marker := scratch.New(t)
	r.Sh(`mkdir -p .git/hooks
		printf '#!/bin/sh\ntouch ` + marker.Path("ran") + `\ncat\n' > .git/spy; chmod +x .git/spy
		for hook in post-index-change reference-transaction post-checkout; do cp .git/spy .git/hooks/$hook; done
		for key in filter.lfs.clean filter.lfs.smudge core.fsmonitor diff.spy.textconv diff.external merge.spy.driver; do
			git config $key "$PWD/.git/spy"
		done
		git config core.autocrlf true; git config core.fileMode false; git config core.symlinks false
		printf '* text eol=crlf ident filter=lfs diff=spy merge=spy\n*.u working-tree-encoding=UTF-16\n' > .gitattributes
		printf 'one\r\ntwo\n$Id: x $\n' > a.txt; printf 'odd' > b.u; echo s > run; chmod +x run; ln -s a.txt link`)
	r.roundTrip(`printf 'lf\n' > a.txt; printf '\377\376x' > b.u; chmod -x run; rm link; ln -s nowhere link`)
	r.diff(api.DiffOptions{})
	marker.Expect(nil)
}

func TestTheUsersRepositoryIsNotTouched(t *testing.T) {
	r := inRepository(t, `for i in $(seq 250); do echo $i > f$i; done`)
	r.Sh(`echo stashed > f1; git stash -q; echo staged > f2; git add f2`)
	repository := scratch.At(t, r.Path(".git"))
	before := repository.Contents()
	r.roundTrip(`rm f2 f3; echo n > new`)
	repository.Expect(before)
}

func TestEverythingComesBackAfterTheRepositoryIsDeleted(t *testing.T) {
	for name, script := range map[string]string{"loose": "", "packed": "git gc -q"} {
		t.Run(name, func(t *testing.T) {
			r := inRepository(t, `for i in $(seq 250); do echo $i > f$i; done; echo .env > .gitignore`)
			r.options.Enabled = nil
			r.Sh("echo KEY=1 > .env\n" + script)
			start := r.Contents()
			contains(t, r.turn(`rm -rf .git .env .gitignore *`).NotCovered, ".git (a repository's own data)")
			r.restart()
			r.undo(api.UndoOptions{})
			r.Expect(start)
		})
	}
}

func TestADeletedWorkspaceComesBackByForce(t *testing.T) {
	r := inRepository(t, `echo a > a`)
	id := r.start()
	r.must(os.RemoveAll(r.Dir))
	changes, warning := r.EndTurn(t.Context(), id, false)
	if changes != nil || warning == nil {
		t.Fatalf("got %v and %v", changes, warning)
	}
	r.undo(api.UndoOptions{To: "c1", Force: true})
	r.Expect(scratch.Contents{"a": "a\n"})
}

func TestNestedRepositoriesAndSubmodulesHaveTheirFilesCovered(t *testing.T) {
	library := scratch.Repository(t, `echo l > lib.c`)
	r := inRepository(t, `git -c protocol.file.allow=always submodule -q add `+library.Dir+` sub`)
	r.Sh(`git init -q nested; echo n > nested/file`)
	equal(t, filesOf(r.roundTrip(`echo more >> sub/lib.c; echo more >> nested/file; echo 1 > sub/new`)),
		"modified nested/file +1 -0; modified sub/lib.c +1 -0; added sub/new +1 -0")
	changes := r.roundTrip(`rm -rf nested`)
	equal(t, strings.Join(changes.NotCovered, "; "), "nested/.git (a repository's own data)")
}

func TestAWorkspaceBelowTheTopCoversOnlyItself(t *testing.T) {
	t.Parallel()
	top := scratch.Repository(t, `mkdir app other; echo a > app/a; echo o > other/o; echo '*.log' > .gitignore`)
	r := newRig(t, scratch.At(t, top.Path("app")), "s", new(Crowd))
	changes := r.roundTrip(`echo 2 >> a; echo 2 >> ../other/o; echo l > x.log`)
	equal(t, filesOf(changes), "modified app/a +1 -0; added app/x.log +1 -0")
	equal(t, changes.Files[1].Ignored, true)
	r.roundTrip(`rm a x.log`)
}

func TestTheyAreOnInARepositoryUnlessChosen(t *testing.T) {
	r := inRepository(t, ``)
	plain := newRig(t, scratch.New(t), "plain", new(Crowd))
	r.options.Enabled, plain.options.Enabled = nil, nil
	equal(t, r.Enabled(), true)
	equal(t, plain.Enabled(), false)
	plain.refused(api.UndoOptions{}, api.ErrUnsupportedOperation, "--checkpoints=true")
	r.limits.Enabled, plain.limits.Enabled = new(false), new(true)
	equal(t, r.Enabled(), false)
	plain.roundTrip(`echo a > a`)
	r.options.Enabled = new(true)
	equal(t, r.Enabled(), true)
}

func TestTheyArePrivateAndGoWithTheSession(t *testing.T) {
	r := inRepository(t, `echo a > a`)
	r.roundTrip(`echo b > a`)
	r.must(filepath.WalkDir(r.options.Dir, func(path string, entry fs.DirEntry, err error) error {
		if info, _ := entry.Info(); info.Mode()&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		return err
	}))
	r.must(r.Remove())
	if _, err := r.List(t.Context()); !errors.Is(err, api.ErrSessionNotFound) {
		t.Fatal(err)
	}
	if _, err := os.Stat(r.options.Dir); err == nil {
		t.Fatal("the folder is still there")
	}
}

func TestAHomeFolderOrAHugeTreeIsDeclinedAndNeverTakenForEmpty(t *testing.T) {
	cases := map[string]func(*rig){
		"home folder": func(r *rig) { r.options.Env = []string{"HOME=" + r.Dir} },
		"max_files":   func(r *rig) { r.limits.MaxFiles = 5 },
		"max_size":    func(r *rig) { r.limits.MaxSize = 5 },
	}
	for words, arrange := range cases {
		t.Run(words, func(t *testing.T) {
			r := inRepository(t, `for i in $(seq 9); do echo $i > f$i; done`)
			arrange(r)
			_, warning := r.StartTurn(t.Context(), "t1")
			contains(t, warning, words)
			if changes, warning := r.EndTurn(t.Context(), "t1", false); changes != nil || warning != nil {
				t.Fatalf("got %v, and the warning again: %v", changes, warning)
			}
			r.refused(api.UndoOptions{}, api.ErrUnsupportedOperation, words)
			r.refused(api.UndoOptions{To: "c1", Force: true}, api.ErrInvalidInput, "holds nothing")
			_, err := r.Diff(t.Context(), DiffRequest{})
			contains(t, err, "is not known")
		})
	}
}

func TestRetentionKeepsTheLatestTurnsAndFreesTheRest(t *testing.T) {
	r := inRepository(t, ``)
	r.limits.Keep = 2
	for range 5 {
		r.turn(`head -c 100000 /dev/urandom > noise`)
	}
	list, err := r.List(t.Context())
	r.must(err)
	equal(t, len(list), 4)
	r.refused(api.UndoOptions{Turn: "1"}, api.ErrInvalidInput, "no turn")
	contains(t, r.diff(api.DiffOptions{}).Notes, "retention")
	if size := r.store.Size(); size > 450_000 {
		t.Fatalf("five versions still take %d bytes", size)
	}
	r.roundTrip(`rm noise`)
}

func TestTheSizeLimitDropsTheOldest(t *testing.T) {
	r := inRepository(t, ``)
	r.limits.MaxSize = 350_000
	for range 5 {
		r.turn(`head -c 100000 /dev/urandom > noise`)
	}
	if size := r.store.Size(); size > r.limits.MaxSize {
		t.Fatalf("they take %d bytes", size)
	}
	r.roundTrip(`rm noise`)
}

func TestATurnThatAKilledHubBeganIsEndedByTheNext(t *testing.T) {
	r := inRepository(t, `echo a > a`)
	id := r.start()
	r.Sh(`echo b > a; touch ` + r.storeDir() + `/index.lock`)
	r.restart()
	r.SetTurn(id)
	equal(t, filesOf(r.end(id)), "modified a +1 -1")
	r.undo(api.UndoOptions{})
	r.Expect(scratch.Contents{"a": "a\n"})
}

func TestAnEditThatKeepsTheSizeAndTheTimeIsSeen(t *testing.T) {
	r := inRepository(t, `echo a > a`)
	for _, text := range []string{"b", "c", "d"} {
		equal(t, r.turn(`echo `+text+` > a`).Count, 1)
	}
}

func TestAStoredLedgerOpensWhole(t *testing.T) {
	scratch.OpensWhole[ledger](t, "testdata/ledger-v1.json")
}
