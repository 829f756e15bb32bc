package checkpoint

import (
	"strings"
	"testing"

	"github.com/supermux-go/supermux/api"
)

func TestTheDiffLeavesOutTheUsersEditsAndWhatWasUndone(t *testing.T) {
	r := inRepository(t, `seq 20 > list`)
	r.turn(`echo first >> list; echo t > temporary`)
	r.Sh(`sed s/^2$/user/ list > x; mv x list; echo u > users`)
	r.turn(`echo second >> list; rm temporary`)
	r.turn(`echo u > undone`)
	r.undo(api.UndoOptions{})
	diff := r.diff(api.DiffOptions{})
	equal(t, filesOf(diff.Changes), "modified list +2 -0")
	contains(t, diff.Patch, " 20\n+first\n+second\n")
	one := r.diff(api.DiffOptions{Turn: "1", Paths: []string{"temporary"}, Stat: true})
	equal(t, filesOf(one.Changes)+one.Patch, "added temporary +1 -0")
}

func TestTheDiffIncludesTheRunningTurn(t *testing.T) {
	r := inRepository(t, ``)
	id := r.start()
	r.Sh(`echo a > a`)
	diff, err := r.Diff(t.Context(), DiffRequest{Running: id})
	r.must(err)
	equal(t, filesOf(diff.Changes), "added a +1 -0")
	equal(t, r.end(id).Count, 1)
}

func TestARemoteDiffHasNoSecretAndNoIgnoredContents(t *testing.T) {
	r := inRepository(t, `echo .env > .gitignore; printf 'hunter2\nnear\n' > context`)
	r.turn(`echo KEY=private > .env; echo key=hunter2 > config; printf '\0hunter2' > binary; echo 1 >> context; echo private > late`)
	r.Sh(`echo late >> .gitignore`)
	hide := func(text string) string { return strings.ReplaceAll(text, "hunter2", "[hidden]") }
	diff, err := r.Diff(t.Context(), DiffRequest{Hide: hide})
	r.must(err)
	equal(t, diff.Count, 5)
	contains(t, diff.Notes, ".env, late")
	if strings.Contains(diff.Patch, "private") || strings.Contains(diff.Patch, "hunter2") {
		t.Fatal(diff.Patch)
	}
	r.Write("remote.patch", diff.Patch)
	equal(t, r.Sh(`rm config binary; git apply --exclude=context remote.patch; cat config binary`), "key=[hidden]\n\x00[hidden]")
	contains(t, r.diff(api.DiffOptions{}).Patch, "+KEY=private")
}
