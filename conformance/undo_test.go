package conformance

import (
	"os"
	"slices"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/testkit/scratch"
	"github.com/supermux-go/supermux/internal/verify/scripted"
	"github.com/supermux-go/supermux/permission"
)

// committed gives the workspace a first commit, and returns it.
func (r *rig) committed() scratch.Folder {
	work := scratch.At(r.T, r.Work)
	work.Sh(`echo kept > tracked; echo .env > .gitignore; git add -A; git commit -qm first`)
	return work
}

func undo(r *rig) {
	r.undoes(supermux.SessionOptions{Permissions: level(permission.Auto)})
	if r.claims(canRewind) {
		r.rewinds()
	}
}

func undoConfined(r *rig) {
	r.undoes(supermux.SessionOptions{Permissions: level(permission.Auto), Sandbox: true})
}

func (r *rig) undoes(o supermux.SessionOptions) {
	work := r.committed()
	work.Sh(`echo mine > notes; echo KEY=1 > .env; echo 'rm notes .env' > tidy.sh`)
	start := work.Contents()
	r.create(o)

	r.play(allow, scripted.Write(r.path("written"), "by a tool\n"), scripted.Run("echo unsaved >> tracked"),
		scripted.Run("git reset --hard"), scripted.Run("sh tidy.sh")).refusedBy()
	end := work.Contents()
	var paths []string
	for _, file := range must(r.session.Diff(r.ctx, api.DiffOptions{}))(r).Files {
		paths = append(paths, file.Path)
	}
	if !slices.Equal(paths, []string{".env", "notes", "written"}) {
		r.Errorf("the diff has %q", paths)
	}
	must(r.session.Undo(r.ctx, api.UndoOptions{}))(r)
	work.Expect(start)
	must(r.session.Redo(r.ctx, api.RedoOptions{}))(r)
	work.Expect(end)

	checkpoints := must(r.session.Checkpoints(r.ctx))(r)
	i := slices.IndexFunc(checkpoints, func(c api.Checkpoint) bool { return c.Reason == api.CheckpointBeforeCall })
	if i < 0 {
		r.Fatalf("no checkpoint was taken before the reset: %+v", checkpoints)
	}
	must(r.session.Undo(r.ctx, api.UndoOptions{To: checkpoints[i].ID}))(r)
	r.holds(r.path("tracked"), "kept\nunsaved\n")
	r.play(never)
	r.saw("The user undid")
}

// rewinds drops two turns of a closed session, which must stay dropped after a further resume.
func (r *rig) rewinds() {
	kept, first, second := word("kept"), word("first"), word("second")
	r.send(api.Message{Text: kept}).finish(never).ends(event.ReasonOK)
	r.send(api.Message{Text: first}, scripted.Run(tally("rewound"))).finish(allow).ends(event.ReasonOK)
	r.send(api.Message{Text: second}).finish(never).ends(event.ReasonOK)
	r.check(r.session.Close(r.ctx))
	must(r.session.Undo(r.ctx, api.UndoOptions{Conversation: true}))(r)
	r.ran("rewound", 0)
	r.check(r.session.Close(r.ctx))
	r.play(never)
	r.saw(kept)
	if r.model.Last().Contains(first) || r.model.Last().Contains(second) {
		r.Error("the model still gets the turns that were rewound")
	}
}

func worktree(r *rig) {
	checkout := r.committed()
	checkout.Write(".env", "KEY=1\n")
	before := checkout.Contents()
	r.options.Projects = []api.Project{{
		Dir: r.Work, Worktree: api.WorktreeSetup{Copy: []string{".env"}, Command: "cat .env > set-up"},
	}}
	r.create(supermux.SessionOptions{Permissions: level(permission.Auto), Worktree: true})
	r.Work = must(r.session.Info(r.ctx))(r).Dir
	said := word("said")
	r.send(api.Message{Text: said}, scripted.Write(r.path("written"), "by a tool\n"), scripted.Run(tally("count"))).finish(never).refusedBy()
	checkout.Expect(before)

	r.check(r.session.Close(r.ctx))
	r.check(os.RemoveAll(r.Work))
	r.play(never, scripted.Run(tally("count"))).refusedBy()
	r.saw(said)
	r.ran("count", 2)

	if r.claims(canFork) {
		parent, parentDir := r.session, r.Work
		r.session = must(parent.Fork(r.ctx, supermux.ForkOptions{}))(r)
		r.Work = must(r.session.Info(r.ctx))(r).Dir
		r.play(never, scripted.Run(tally("count"))).refusedBy()
		r.saw(said)
		r.ran("count", 3)
		r.session, r.Work = parent, parentDir
		r.ran("count", 2)
	}

	must(r.session.Apply(r.ctx, api.ApplyOptions{}))(r)
	before["written"], before["count"], before["set-up"] = "by a tool\n", "ran\nran\n", "KEY=1\n"
	checkout.Expect(before)
}

// undoesLateWork checks that what a subagent wrote after its turn had ended counts to that turn.
func (r *rig) undoesLateWork(turn *supermux.Turn) {
	if changes := must(turn.WaitAll(r.ctx))(r).Changes; changes == nil || changes.Count != 1 {
		r.Errorf("the work's changes are %+v", changes)
	}
	must(r.session.Undo(r.ctx, api.UndoOptions{}))(r)
	r.ran("late", 0)
	r.ran("yes", 1)
}
