package checkpoint

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/testkit/scratch"
)

// rig is one session in a workspace. Shell scripts play the agent and the user.
type rig struct {
	scratch.Folder
	*History
	t      testing.TB
	limits api.Checkpoints
	turns  int
	// told is what went with the last turn's prompt.
	told string
}

func inRepository(t *testing.T, script string) *rig {
	t.Parallel()
	return newRig(t, scratch.Repository(t, script), "s", new(Crowd))
}

func newRig(t testing.TB, workspace scratch.Folder, id string, crowd *Crowd) *rig {
	r := &rig{Folder: workspace, t: t}
	home := scratch.New(t)
	r.History = New(Options{
		Session: id, Dir: home.Path("checkpoints"), Workspace: workspace.Dir, Enabled: new(true), Share: func() bool { return true },
		Env: []string{"HOME=" + home.Dir, "GIT_CONFIG_NOSYSTEM=1"}, Limits: func() api.Checkpoints { return r.limits },
	}, crowd)
	return r
}

// restart forgets all that is not on disk.
func (r *rig) restart() { r.History = New(r.options, new(Crowd)) }

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) start() (turnID string) {
	r.t.Helper()
	r.turns++
	turnID = fmt.Sprint("t", r.turns)
	r.SetTurn(turnID)
	var err error
	r.told, err = r.StartTurn(r.t.Context(), turnID)
	r.must(err)
	return turnID
}

func (r *rig) end(turnID string) event.Changes {
	r.t.Helper()
	changes, err := r.EndTurn(r.t.Context(), turnID, false)
	r.must(err)
	r.SetTurn("")
	return *changes
}

func (r *rig) turn(script string) event.Changes {
	r.t.Helper()
	id := r.start()
	r.Sh(script)
	return r.end(id)
}

func (r *rig) tryUndo(o api.UndoOptions) (api.Restored, error) {
	return r.Undo(r.t.Context(), UndoRequest{UndoOptions: o})
}

func (r *rig) undo(o api.UndoOptions) api.Restored {
	r.t.Helper()
	restored, err := r.tryUndo(o)
	r.must(err)
	return restored
}

func (r *rig) redo() {
	r.t.Helper()
	_, err := r.Undo(r.t.Context(), UndoRequest{Redo: true})
	r.must(err)
}

// refused checks that an undo fails with the code and the words, and changes nothing.
func (r *rig) refused(o api.UndoOptions, code api.Code, words string) {
	r.t.Helper()
	before := r.Contents()
	if _, err := r.tryUndo(o); !errors.Is(err, code) || !strings.Contains(err.Error(), words) {
		r.t.Fatalf("got %v, want %s with %q", err, code, words)
	}
	r.Expect(before)
}

func (r *rig) diff(o api.DiffOptions) api.Diff {
	r.t.Helper()
	diff, err := r.Diff(r.t.Context(), DiffRequest{DiffOptions: o})
	r.must(err)
	return diff
}

// roundTrip runs a turn, and checks that undo gives the start and redo the end.
func (r *rig) roundTrip(script string) event.Changes {
	r.t.Helper()
	start := r.Contents()
	changes := r.turn(script)
	end := r.Contents()
	r.undo(api.UndoOptions{})
	r.Expect(start)
	r.redo()
	r.Expect(end)
	return changes
}

func (r *rig) storeDir() string { return filepath.Join(r.options.Dir, "git") }

func filesOf(changes event.Changes) string {
	var files []string
	for _, f := range changes.Files {
		files = append(files, fmt.Sprintf("%s %s +%d -%d", f.Status, f.Path, f.Added, f.Removed))
	}
	return strings.Join(files, "; ")
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got  %#v\nwant %#v", got, want)
	}
}

func contains(t testing.TB, got any, words string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), words) {
		t.Fatalf("%q is not in: %v", words, got)
	}
}
