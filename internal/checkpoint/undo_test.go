package checkpoint

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/snapshot"
	"github.com/supermux-go/supermux/internal/testkit/scratch"
)

func TestUndoKeepsWhatOthersDidSince(t *testing.T) {
	r := inRepository(t, `seq 9 > list`)
	r.turn(`sed s/2/two/ list > x; mv x list; mkdir out; echo a > out/agents`)
	r.Sh(`sed s/8/eight/ list > x; mv x list; echo mine > out/results; echo n > notes`)
	r.turn(`true`)
	restored := r.undo(api.UndoOptions{})
	equal(t, strings.Join(restored.Turns, " "), "t1")
	r.Expect(scratch.Contents{
		"list": "1\n2\n3\n4\n5\n6\n7\neight\n9\n", "out": "folder", "out/results": "mine\n", "notes": "n\n",
	})
	r.refused(api.UndoOptions{}, api.ErrInvalidInput, "nothing to undo")
}

func TestAConflictIsNamedAndChangesNothing(t *testing.T) {
	cases := map[string][2]string{
		"the same line":          {`echo agent > f`, `echo user > f`},
		"a new file, edited":     {`echo agent > f2`, `echo user >> f2`},
		"a deleted file, remade": {`rm f`, `echo user > f`},
		"a folder in its place":  {`rm f`, `mkdir f; echo user > f/inner`},
		"a binary file":          {`printf 'a\0\n1\n2\n3\n' > f`, `printf 4 >> f`},
	}
	for name, scripts := range cases {
		t.Run(name, func(t *testing.T) {
			r := inRepository(t, `echo start > f; echo o > other`)
			r.turn(scripts[0] + `; echo agent > other`)
			r.Sh(scripts[1])
			r.refused(api.UndoOptions{Force: true}, api.ErrConflict, "conflict in: f")
			r.undo(api.UndoOptions{Paths: []string{r.Path("other")}})
			equal(t, r.Contents()["other"], "o\n")
		})
	}
}

func TestUndoNeverWritesThroughASymlink(t *testing.T) {
	r := inRepository(t, `mkdir dir; echo a > dir/a; echo b > dir/b; echo f > file`)
	outside := scratch.New(t)
	outside.Sh(`echo outside > b; echo outside > file`)
	untouched := outside.Contents()
	r.roundTrip(`rm -r dir file; ln -s ` + outside.Dir + ` dir; ln -s ` + outside.Path("file") + ` file`)
	r.undo(api.UndoOptions{})
	r.turn(`rm dir/a`)
	r.Sh(`rm -r dir; ln -s ` + outside.Dir + ` dir`)
	r.refused(api.UndoOptions{}, api.ErrConflict, "dir/a")
	outside.Expect(untouched)
}

func TestUndoMovesNoBranchAndSaysSo(t *testing.T) {
	r := inRepository(t, `echo a > a`)
	r.turn(`echo b > a; git commit -qam second`)
	head := r.Sh(`git rev-parse HEAD`)
	contains(t, r.undo(api.UndoOptions{}).Notes, "made commits")
	equal(t, r.Sh(`git rev-parse HEAD; git status --short; cat a`), head+"\n M a\na")
}

func TestUndoAndRedoStack(t *testing.T) {
	r := inRepository(t, ``)
	states := []scratch.Contents{r.Contents()}
	for _, script := range []string{`echo 1 > a`, `echo 2 > a; echo b > b`, `rm a`} {
		r.turn(script)
		states = append(states, r.Contents())
	}
	for _, i := range []int{2, 1, 0} {
		r.undo(api.UndoOptions{})
		r.Expect(states[i])
	}
	for _, i := range []int{1, 2, 3} {
		r.redo()
		r.Expect(states[i])
	}
	_, err := r.Undo(t.Context(), UndoRequest{Redo: true})
	contains(t, err, "no undo to take back")
}

func TestAnEarlierTurnOrSomePathsOrADryRun(t *testing.T) {
	r := inRepository(t, ``)
	r.turn(`mkdir d; echo a > d/a; echo b > b`)
	r.turn(`echo c > c`)
	all := r.Contents()
	equal(t, filesOf(r.undo(api.UndoOptions{Turn: "t1", DryRun: true}).Changes), "deleted b +0 -1; deleted d/a +0 -1")
	r.Expect(all)
	r.undo(api.UndoOptions{Turn: "1", Paths: []string{"d/"}})
	r.Expect(scratch.Contents{"b": "b\n", "c": "c\n"})
	r.undo(api.UndoOptions{Turn: "1"})
	r.Expect(scratch.Contents{"c": "c\n"})
	r.refused(api.UndoOptions{Turn: "1"}, api.ErrInvalidInput, "undone already")
	r.refused(api.UndoOptions{Paths: []string{"../x"}}, api.ErrInvalidInput, "is not in")
	r.refused(api.UndoOptions{To: "c99"}, api.ErrInvalidInput, "no checkpoint")
}

func TestGoingBackToTheMomentBeforeACall(t *testing.T) {
	r := inRepository(t, `echo a > a`)
	id := r.start()
	r.Sh(`echo work > a; echo new > new`)
	r.must(r.BeforeCall(t.Context(), id))
	r.Sh(`git reset -q --hard; git clean -qfd`)
	equal(t, r.end(id).Count, 0)
	r.Sh(`echo mine > mine`)
	contains(t, r.undo(api.UndoOptions{To: "c2"}).Notes, "were kept")
	r.Expect(scratch.Contents{"a": "work\n", "new": "new\n", "mine": "mine\n"})
	r.undo(api.UndoOptions{To: "c1", Force: true})
	r.Expect(scratch.Contents{"a": "a\n"})
	list, err := r.List(t.Context())
	r.must(err)
	var reasons []string
	for _, c := range list {
		reasons = append(reasons, string(c.Reason))
	}
	equal(t, strings.Join(reasons, " "), "turn-start before-call turn-end before-undo before-undo")
}

func TestAnOverlappingSessionNeedsForce(t *testing.T) {
	r := inRepository(t, `mkdir sub; echo s > sub/s`)
	other := newRig(t, scratch.At(t, r.Path("sub")), "other", r.crowd)
	r.turn(`echo 0 > alone`)
	theirs := other.start()
	r.refused(api.UndoOptions{}, api.ErrConflict, "session other is at work")
	r.turn(`echo a > a`)
	other.end(theirs)
	r.restart()
	r.refused(api.UndoOptions{}, api.ErrConflict, "session other worked in the same folder")
	r.refused(api.UndoOptions{To: "c1"}, api.ErrConflict, "also reverses your own edits")
	contains(t, r.diff(api.DiffOptions{}).Notes, "session other")
	r.undo(api.UndoOptions{Force: true})
	r.undo(api.UndoOptions{})
	r.Expect(scratch.Contents{"sub": "folder", "sub/s": "s\n"})
}

func TestTheAgentIsToldOnce(t *testing.T) {
	r := inRepository(t, ``)
	r.turn(`echo a > a`)
	r.undo(api.UndoOptions{})
	r.restart()
	unsent := r.start()
	r.must(r.DropTurn(t.Context(), unsent))
	r.turn(`true`)
	contains(t, r.told, `"a" (deleted)`)
	r.turn(`true`)
	equal(t, r.told, "")
}

func TestTheSameRequestAgainUndoesNoFurtherTurn(t *testing.T) {
	r := inRepository(t, ``)
	r.turn(`echo a > a`)
	r.turn(`echo b > b`)
	for range 2 {
		restored, err := r.Undo(t.Context(), UndoRequest{Key: "k"})
		r.must(err)
		equal(t, filesOf(restored.Changes), "deleted b +0 -1")
		r.restart()
	}
	r.Expect(scratch.Contents{"a": "a\n"})
}

func TestRewindingTheConversation(t *testing.T) {
	r := inRepository(t, ``)
	r.turn(`echo a > a`)
	r.turn(`echo b > b`)
	r.refused(api.UndoOptions{Turn: "1", Conversation: true}, api.ErrInvalidInput, "--to c1 --conversation")
	all, refusal := r.Contents(), errors.New("the agent cannot")
	request := UndoRequest{UndoOptions: api.UndoOptions{To: "c1", Conversation: true}, Rewind: func(string) error { return refusal }}
	if _, err := r.Undo(t.Context(), request); !errors.Is(err, refusal) {
		t.Fatal(err)
	}
	r.Expect(all)
	var forgotten string
	request.Rewind = func(turnID string) error { forgotten = turnID; return nil }
	_, err := r.Undo(t.Context(), request)
	r.must(err)
	equal(t, forgotten, "t1")
	r.Expect(nil)
	r.turn(`true`)
	equal(t, r.told, "")
}

// The undo is stopped after each of its files in turn, as a kill would stop it.
func TestAnUndoThatWasKilledIsFinishedByTheNextHub(t *testing.T) {
	steps := []string{`rm added`, `echo 1 > .supermux-restoring`, `mv .supermux-restoring changed`, `echo d > deleted`}
	for done := range len(steps) + 1 {
		t.Run("", func(t *testing.T) {
			r := inRepository(t, `echo 1 > changed; echo d > deleted`)
			start := r.Contents()
			r.turn(`echo 2 > changed; rm deleted; echo a > added`)
			r.must(r.with(t.Context(), func() error {
				turn := r.ledger.Entries[0]
				step := snapshot.Step{Before: turn.last().Snapshot, After: turn.first().Snapshot}
				return r.begin(&entry{Points: []point{turn.last()}, Undo: &undo{Step: step}})
			}))
			r.Sh(strings.Join(steps[:done], "\n"))
			r.restart()
			r.must(r.Recover(t.Context()))
			r.Expect(start)
		})
	}
}

func TestAnUndoThatCannotWriteAFilePutsTheOthersBack(t *testing.T) {
	if os.Getuid() == 0 {
		t.Skip("root can write to any folder")
	}
	r := inRepository(t, `mkdir z; echo 1 > a; echo 1 > z/locked`)
	r.turn(`echo 2 > a; echo 2 > z/locked; echo n > new`)
	r.Sh(`chmod 555 z`)
	defer r.Sh(`chmod 755 z`)
	end := r.Contents()
	_, err := r.tryUndo(api.UndoOptions{})
	contains(t, err, "nothing was changed")
	r.Expect(end)
}

func TestAWorkspaceThatIsMadeAfreshGetsItsWorkBack(t *testing.T) {
	r := inRepository(t, `echo a > a; echo b > b`)
	r.turn(`echo 2 > a; rm b; echo c > c`)
	work := r.Contents()
	r.turn(`echo d > d`)
	r.undo(api.UndoOptions{})
	r.Sh(`git reset -q --hard; git clean -qfd`)
	r.must(r.Revive(t.Context(), false))
	r.Expect(work)
	r.Sh(`echo later > a; git commit -qam later`)
	contains(t, r.Revive(t.Context(), false), "has moved")
	equal(t, r.Contents()["a"], "later\n")
}

func TestASubagentThatWorksOnBetweenTurns(t *testing.T) {
	r := inRepository(t, ``)
	r.turn(`echo a > a`)
	r.Sh(`echo b > b`)
	r.must(r.BeforeCall(t.Context(), ""))
	r.Sh(`rm b; echo c > c`)
	equal(t, filesOf(r.end("unprompted")), "added c +1 -0")
	equal(t, r.diff(api.DiffOptions{}).Count, 2)
	r.refused(api.UndoOptions{}, api.ErrConflict, "by itself")
	r.refused(api.UndoOptions{To: "c3"}, api.ErrConflict, "between turns")
	r.undo(api.UndoOptions{To: "c3", Force: true})
	r.Expect(scratch.Contents{"a": "a\n", "b": "b\n"})
}

func TestWorkThatGoesOnCountsToItsTurn(t *testing.T) {
	r := inRepository(t, ``)
	leaveWork := func(turnID, script string) int {
		r.Sh(script)
		changes, err := r.EndTurn(t.Context(), turnID, true)
		r.must(err)
		return changes.Count
	}
	leaveWork(r.start(), `touch own`)
	r.Sh(`touch discarded`)
	r.must(r.BeforeCall(t.Context(), ""))
	equal(t, leaveWork("follow-up", `rm discarded; touch followed`), 2)
	r.Sh(`touch late`)
	r.SetTurn("")
	r.must(r.EndWork(t.Context()))
	r.Sh(`touch mine`)
	equal(t, r.diff(api.DiffOptions{Turn: "follow-up"}).Count, 3)
	r.undo(api.UndoOptions{})
	r.Expect(scratch.Contents{"mine": ""})

	leaveWork(r.start(), `touch own`)
	r.Sh(`touch unseen`)
	r.restart()
	r.refused(api.UndoOptions{}, api.ErrConflict, "the hub stopped")
	r.undo(api.UndoOptions{Force: true})
	r.Expect(scratch.Contents{"mine": ""})
}
