package checkpoint

import (
	"slices"
	"strconv"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/snapshot"
)

// ledger lists a session's checkpoints. Its JSON is a stored format.
type ledger struct {
	// Root is the top of the repository, or else the workspace, and Folder the
	// workspace's path from there. They stay as they are if the repository goes.
	Root   string `json:"root"`
	Folder string `json:"folder,omitempty"`
	// Entries are the turns and the undos, oldest first.
	Entries []*entry `json:"entries"`
	// Pending is an undo that is being written. Whoever finds one finishes it.
	Pending *entry `json:"pending,omitempty"`
	// Notices are for the agent's next prompt.
	Notices []string `json:"notices,omitempty"`
	// Points and Turns count all that there have been.
	Points int `json:"points"`
	Turns  int `json:"turns"`
	// Dropped counts the entries that retention took, and Unpruned those of them
	// whose files are still stored.
	Dropped  int `json:"dropped,omitempty"`
	Unpruned int `json:"unpruned,omitempty"`
	// Size is about how many bytes are stored, and errs on the high side.
	Size int64 `json:"size"`
}

// entry is a turn, an undo or a redo, or else a checkpoint alone between turns.
type entry struct {
	// Points are a turn's from its start to its end, or the one before an undo.
	Points []point `json:"points"`
	Turn   *turn   `json:"turn,omitempty"`
	Undo   *undo   `json:"undo,omitempty"`
}

// point is a checkpoint. One that failed has no snapshot.
type point struct {
	api.Checkpoint
	Snapshot snapshot.Snapshot `json:"snapshot,omitzero"`
	// Head is the commit that the workspace's repository was at.
	Head string `json:"head,omitempty"`
}

type turn struct {
	ID     string `json:"id"`
	Number int    `json:"number"`
	// Unprompted marks one that the agent began by itself. It starts from the
	// checkpoint before it, and so takes in whatever anyone did since then.
	Unprompted bool `json:"unprompted,omitempty"`
	// GoesOn says that its subagents were still at work at its last checkpoint, which
	// will therefore be taken again. FollowUps are the turns that the agent began
	// meanwhile, which count as part of it.
	GoesOn    bool     `json:"goesOn,omitempty"`
	FollowUps []string `json:"followUps,omitempty"`
	// EndedUnseen says that the hub which saw that work begin did not see it end.
	EndedUnseen bool `json:"endedUnseen,omitempty"`
	// Notices went with its prompt.
	Notices []string `json:"notices,omitempty"`
}

func (t *turn) ids() []string { return append([]string{t.ID}, t.FollowUps...) }

type undo struct {
	Redo bool `json:"redo,omitempty"`
	// Step is what it did to the files.
	Step snapshot.Step `json:"step"`
	// Turns are those that it reversed, and Paths how much of them, with "" for all.
	Turns []string `json:"turns,omitempty"`
	Paths []string `json:"paths,omitempty"`
	// Reverses has the checkpoints of the earlier undos that it took back.
	Reverses []string `json:"reverses,omitempty"`
	// Key is that of the operation, so that asking again does not undo another turn.
	Key string `json:"key,omitempty"`
	// Result is its reply, without the files, which the step gives.
	Result api.Restored `json:"result"`
	Notice string       `json:"notice,omitempty"`
}

func (e *entry) first() point { return e.Points[0] }
func (e *entry) last() point  { return e.Points[len(e.Points)-1] }

func (e *entry) alone() bool { return e.Turn == nil && e.Undo == nil }

// open reports whether it is a turn that has not ended.
func (e *entry) open() bool { return e.Turn != nil && e.last().Reason != api.CheckpointTurnEnd }

// step returns what the entry did to the files, or why that is not known.
func (e *entry) step() (snapshot.Step, error) { return e.stepFrom(e.first()) }

func (e *entry) stepFrom(from point) (snapshot.Step, error) {
	if e.Undo != nil {
		return e.Undo.Step, nil
	}
	unknown := func(why string) error {
		return api.Errorf(api.ErrUnsupportedOperation, "what turn %s changed is not known: %s", e.Turn.ID, why)
	}
	for _, p := range []point{from, e.last()} {
		if p.Error != "" {
			return snapshot.Step{}, unknown("its " + string(p.Reason) + " checkpoint failed: " + p.Error)
		}
	}
	if e.open() {
		return snapshot.Step{}, unknown("it has no checkpoint of its end")
	}
	return snapshot.Step{Before: from.Snapshot, After: e.last().Snapshot}, nil
}

// turn returns the place of a turn, by its id or its number, or -1.
func (l *ledger) turn(name string) int {
	return slices.IndexFunc(l.Entries, func(e *entry) bool {
		return e.Turn != nil && (slices.Contains(e.Turn.ids(), name) || strconv.Itoa(e.Turn.Number) == name)
	})
}

// goingOn returns the last entry if that is a turn whose work goes on, and otherwise nil.
func (l *ledger) goingOn() *entry {
	if n := len(l.Entries); n > 0 && l.Entries[n-1].Turn != nil && l.Entries[n-1].Turn.GoesOn {
		return l.Entries[n-1]
	}
	return nil
}

func (l *ledger) noSuchTurn(name string) error {
	return api.Errorf(api.ErrInvalidInput,
		"there is no turn %.80q among the session's checkpoints; list them with `supermux checkpoints`", name)
}

// inForce returns the undos and redos that no later one has taken back, latest first.
func (l *ledger) inForce() (undos []*entry) {
	reversed := map[string]bool{}
	for _, e := range slices.Backward(l.Entries) {
		if e.Undo == nil || reversed[e.first().ID] {
			continue
		}
		undos = append(undos, e)
		for _, id := range e.Undo.Reverses {
			reversed[id] = true
		}
	}
	return undos
}

// undonePaths returns how much of a turn is undone. All of it is "".
func (l *ledger) undonePaths(turnID string) (paths []string) {
	for _, e := range l.inForce() {
		if slices.Contains(e.Undo.Turns, turnID) {
			paths = append(paths, e.Undo.Paths...)
		}
	}
	return paths
}

// lastTaken returns the latest checkpoint that did not fail.
func (l *ledger) lastTaken() (point, bool) {
	for _, e := range slices.Backward(l.Entries) {
		for _, p := range slices.Backward(e.Points) {
			if p.Error == "" {
				return p, true
			}
		}
	}
	return point{}, false
}

// snapshots lists all that must stay in the store.
func (l *ledger) snapshots() (all []snapshot.Snapshot) {
	for _, e := range l.Entries {
		for _, p := range e.Points {
			if p.Error == "" {
				all = append(all, p.Snapshot)
			}
		}
		if e.Undo != nil {
			all = append(all, e.Undo.Step.Before, e.Undo.Step.After)
		}
	}
	return all
}
