package test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/testkit/scratch"
	"github.com/supermux-go/supermux/permission"
)

var bypass = supermux.SessionOptions{Permissions: level(permission.Bypass)}

func inWorktree(id string) supermux.SessionOptions {
	return supermux.SessionOptions{ID: id, Permissions: level(permission.Bypass), Worktree: true}
}

// repository makes the rig's folder a git repository, with what a script makes as its first commit.
func (r *rig) repository(script string) scratch.Folder {
	f := scratch.Repository(r.T, script)
	r.dir = f.Dir
	return f
}

func (r *rig) run(s *supermux.Session, command string) supermux.Result {
	r.Helper()
	return r.wait(r.script(s, "run "+command), event.ReasonOK)
}

func (r *rig) reasons(s *supermux.Session) string {
	var reasons []string
	for _, c := range must(s.Checkpoints(r.ctx)) {
		reasons = append(reasons, string(c.Reason))
	}
	return strings.Join(reasons, " ")
}

func TestATurnIsShownUndoneAndTheAgentTold(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	f := r.repository(`echo a > a`)
	s := r.create(bypass)
	changes := r.run(s, `printf 'caf\351\n' >> a; echo n > new`).Changes
	equal(r, "the changes", changes.String(), "2 files changed, +2 -0")
	equal(r, "the patch's bytes", strings.Contains(must(s.Diff(r.ctx, api.DiffOptions{})).Patch, "+caf\xe9\n"), true)

	open := r.script(s, "run echo x > x", "wait")
	r.eventually("the diff has the open turn", func() bool { return must(s.Diff(r.ctx, api.DiffOptions{})).Count == 3 })
	_, err := s.Undo(r.ctx, api.UndoOptions{})
	r.fails(err, api.ErrSessionBusy, "in a turn")
	r.ok(s.Close(r.ctx))
	equal(r, "an interrupted turn's changes", r.wait(open, event.ReasonInterrupted).Changes.Count, 1)

	r.restart()
	s = r.hub.Session(s.ID())
	must(s.Undo(r.ctx, api.UndoOptions{To: "c1"}))
	f.Expect(scratch.Contents{"a": "a\n"})
	r.wait(must(s.Send(r.ctx, "go on")), event.ReasonOK)
	recalled := r.wait(r.script(s, "recall"), event.ReasonOK).Text
	equal(r, "how often the agent was told", strings.Count(recalled, "The user undid"), 1)
	must(s.Redo(r.ctx, api.RedoOptions{}))
	f.Expect(scratch.Contents{"a": "a\ncaf\xe9\n", "new": "n\n", "x": "x\n"})

	r.ok(s.Remove(r.ctx))
	scratch.At(t, filepath.Join(r.options.StateDir, "workspaces")).Expect(nil)
}

func TestWorkThatACallDiscardsIsSavedFirstAndOutlivesTheHub(t *testing.T) {
	t.Parallel()
	k := newKillable(t, api.Limits{}, 2*time.Minute)
	f := k.repository(`echo a > a`)
	s := k.create(supermux.SessionOptions{Agent: "demo", Permissions: level(permission.Auto)})
	turn := k.script(s, "run echo work > a", "run git reset --hard")
	request := k.request(turn)
	k.kill()
	k.start()
	k.ok(s.Respond(k.ctx, request.RequestID, allow))
	equal(k.rig, "the count of changes", k.wait(turn, event.ReasonOK).Changes.Count, 0)
	equal(k.rig, "the checkpoints", k.reasons(s), "turn-start before-call turn-end")
	must(s.Undo(k.ctx, api.UndoOptions{To: "c2"}))
	f.Expect(scratch.Contents{"a": "work\n"})
}

func TestASessionWithNoCheckpointsStillCountsAsOverlapping(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	r.repository(``)
	s, other := r.create(bypass), r.create(supermux.SessionOptions{Checkpoints: new(false)})
	theirs := r.script(other, "wait")
	r.run(s, "touch mine")
	r.ok(theirs.Interrupt(r.ctx))
	equal(r, "its changes", r.wait(theirs, event.ReasonInterrupted).Changes, nil)
	_, err := s.Undo(r.ctx, api.UndoOptions{})
	r.fails(err, api.ErrConflict, other.ID())
	must(s.Undo(r.ctx, api.UndoOptions{Force: true}))
	r.onDisk(".git")
}

func TestADeclinedWorkspaceGetsOneWarningAndItsTurnsGoOn(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{Config: supermux.Config{Checkpoints: api.Checkpoints{Enabled: new(true), MaxFiles: 1}}})
	scratch.At(t, r.dir).Sh(`touch a b`)
	s := r.create(bypass)
	for range 2 {
		equal(r, "the changes", r.run(s, "touch c").Changes, nil)
	}
	warnings := fmt.Sprint(bodies[event.Warning](r.history(s)))
	equal(r, "the count of warnings", strings.Count(warnings, "no_checkpoint"), 1)
}

func TestAWorktreeKeepsItsProjectsRulesAndComesBack(t *testing.T) {
	t.Parallel()
	f := scratch.Repository(t, `mkdir app; echo a > app/a; echo '*.env' > .gitignore`)
	f.Write("app/local.env", "KEY=1\n")
	r := newRig(t, supermux.Options{Config: supermux.Config{Projects: []api.Project{{
		Dir: f.Path("app"), Rules: permission.Rules{Deny: []string{"touch forbidden"}},
		Worktree: api.WorktreeSetup{Copy: []string{"local.env"}, Command: "cp local.env made.env"},
	}}}})
	r.dir = f.Path("app")
	checkout := f.Contents()
	s := r.create(inWorktree("s"))
	info := r.info(s)
	equal(r, "the folder", info.Dir, filepath.Join(info.Worktree.Path, "app"))
	equal(r, "the branch", info.Worktree.Branch, "supermux/s")
	r.run(s, "echo b > b")
	work := scratch.Contents{"a": "a\n", "b": "b\n", "local.env": "KEY=1\n", "made.env": "KEY=1\n"}
	dir := scratch.At(t, info.Dir)
	dir.Expect(work)
	f.Expect(checkout)
	r.fails(s.Remove(r.ctx), api.ErrConflict, "app/b")
	equal(r, "the state after a refused removal", r.info(s).State, event.Idle)

	r.ok(s.Close(r.ctx))
	r.ok(os.RemoveAll(info.Worktree.Path))
	r.restart()
	s = r.hub.Session("s")
	equal(r, "the refusals", len(r.run(s, "touch forbidden").Refusals), 1)
	dir.Expect(work)

	must(s.Apply(r.ctx, api.ApplyOptions{}))
	equal(r, "the checkout's status", f.Sh(`git status --short`), "?? app/b")
	must(s.Commit(r.ctx, api.CommitOptions{Message: "Add b"}))
	r.fails(s.Remove(r.ctx), api.ErrConflict, "not merged")
	f.Sh(`rm app/b; git merge -q supermux/s`)
	r.ok(s.Remove(r.ctx))
	equal(r, "the branches and worktrees", f.Sh(`git branch; git worktree list | grep -c .`), "* main\n1")
}

func TestAGrantCountsInAWorktree(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	r.repository(``)
	first := r.create(supermux.SessionOptions{Permissions: level(permission.Ask), Worktree: true})
	turn := r.script(first, "run touch granted")
	r.ok(first.Respond(r.ctx, r.request(turn).RequestID, permission.Answer{Kind: permission.AllowAlways}))
	r.wait(turn, event.ReasonOK)
	second := r.create(supermux.SessionOptions{Permissions: level(permission.Ask), Worktree: true, Unattended: true})
	r.run(second, "touch granted")
	scratch.At(t, r.info(second).Dir).Expect(scratch.Contents{"granted": ""})
}

func TestAWorktreeThatCannotBeSetUpLeavesNothing(t *testing.T) {
	t.Parallel()
	f := scratch.Repository(t, ``)
	r := newRig(t, supermux.Options{
		Env: []string{"NPM_TOKEN=hunter2hunter2"},
		Config: supermux.Config{Projects: []api.Project{{
			Dir: f.Dir, Worktree: api.WorktreeSetup{Command: `touch half; echo "bad token $NPM_TOKEN"; exit 3`},
		}}},
	})
	o := inWorktree("s")
	o.Dir, o.Env = f.Dir, r.options.Env
	_, err := r.hub.Create(r.ctx, o)
	r.fails(err, api.ErrAgentFailed, "bad token")
	equal(r, "whether the secret shows", strings.Contains(err.Error(), "hunter2"), false)
	equal(r, "the branches", f.Sh(`git branch`), "* main")
	scratch.At(t, r.options.StateDir+"-worktrees").Expect(nil)
	_, err = r.hub.Create(r.ctx, supermux.SessionOptions{Dir: f.Dir, Branch: "b"})
	r.fails(err, api.ErrInvalidInput, "add --worktree")
}

func TestARepeatedCreateThatFailsKeepsTheSessionsWork(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{Config: supermux.Config{Limits: api.Limits{MaxSessions: 1}}})
	r.repository(``)
	o := inWorktree("s")
	o.Dir = r.dir
	s := must(r.hub.CreateOnce(r.ctx, "key", o))
	r.run(s, "touch work")
	r.ok(s.Close(r.ctx))
	r.create(bypass)
	_, err := r.hub.CreateOnce(r.ctx, "key", o)
	r.fails(err, api.ErrLimitExceeded, "max_sessions")
	scratch.At(t, r.info(s).Dir).Expect(scratch.Contents{"work": ""})
}

func TestWhatAKilledHubLeftIsClearedUnlessItHoldsWork(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	f := r.repository(``)
	r.create(inWorktree("empty"))
	r.run(r.create(inWorktree("used")), "touch work")
	r.ok(r.hub.Close(r.ctx))
	// A removal takes the events, then the record, and the workspace last.
	scratch.At(t, r.options.StateDir).Sh(`rm -r bus sessions/*`)
	r.open()
	equal(r, "the branches", f.Sh(`git branch --format='%(refname:short)'`), "main\nsupermux/used")
}
