package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/snapshot"
)

// UndoRequest asks for an undo or a redo. The caller must keep the session from
// starting a turn meanwhile.
type UndoRequest struct {
	api.UndoOptions
	// Redo takes the last undo back, and heeds only DryRun and Force.
	Redo bool
	// Key is the same in every attempt at one operation.
	Key string
	// Rewind makes the agent forget a turn and all after it. It is needed with Conversation.
	Rewind func(turnID string) error
}

// Undo reverses changes to the workspace, all of them or none.
func (h *History) Undo(ctx context.Context, r UndoRequest) (result api.Restored, err error) {
	if err := h.checkAvailable(); err != nil {
		return result, err
	}
	err = h.withLatest(ctx, func() error {
		for _, e := range h.ledger.Entries {
			if e.Undo != nil && r.Key != "" && e.Undo.Key == r.Key {
				result, err = h.result(ctx, e.Undo)
				return err
			}
		}
		result, err = h.undo(ctx, r)
		return err
	})
	return result, err
}

func (h *History) undo(ctx context.Context, r UndoRequest) (api.Restored, error) {
	p, err := h.plan(ctx, r)
	if err != nil {
		return api.Restored{}, err
	}
	if !r.DryRun {
		leave := h.crowd.Visit(h.options.Session, h.options.Workspace)
		defer leave()
	}
	now, err := h.prepare(ctx, p, r)
	if err != nil {
		return api.Restored{}, err
	}
	if r.DryRun {
		p.Result.DryRun = true
		return h.result(ctx, &p.undo)
	}
	if p.forget != "" {
		if err := r.Rewind(p.forget); err != nil {
			return api.Restored{}, err
		}
	}
	before := h.newPoint(api.CheckpointBeforeUndo, "")
	before.Snapshot, before.Head = now, h.head(ctx)
	if n := len(p.Result.Turns); n > 0 {
		before.TurnID = p.Result.Turns[n-1]
	}
	p.Key, p.Result.Checkpoint = r.Key, before.ID
	if err := h.begin(&entry{Points: []point{before}, Undo: &p.undo}); err != nil {
		return api.Restored{}, err
	}
	if err := h.finishPending(ctx); err != nil {
		return api.Restored{}, err
	}
	return h.result(ctx, &p.undo)
}

func (h *History) plan(ctx context.Context, r UndoRequest) (p *plan, err error) {
	if r.Redo {
		p, err = h.planRedo()
	} else {
		p, err = h.planUndo(ctx, r.UndoOptions)
	}
	if err != nil {
		return nil, err
	}
	for _, e := range p.turns {
		p.Result.Turns = append(p.Result.Turns, e.Turn.ID)
	}
	p.Result.Notes = append(p.Result.Notes, p.commitNotes()...)
	p.Result.Conversation = p.forget != ""
	if r.Force {
		return p, nil
	}
	cure := "see what would change with --dry-run --force, and go ahead with --force"
	if p.goal != nil {
		cure += ", which with --to also reverses your own edits between and since the turns"
	}
	for _, e := range p.turns {
		if doubt := h.doubt(e); doubt != "" {
			return nil, api.Errorf(api.ErrConflict, "%s; %s", doubt, cure)
		}
	}
	if others := h.crowd.neighbours(h); len(others) > 0 {
		return nil, api.Errorf(api.ErrConflict, "session %s is at work in the same folder; wait for it, or %s",
			strings.Join(others, ", "), cure)
	}
	return p, nil
}

// prepare works out the plan's step from the files as they are now, which it returns.
func (h *History) prepare(ctx context.Context, p *plan, r UndoRequest) (now snapshot.Snapshot, err error) {
	if p.exact && !r.DryRun {
		if err := h.remakeWorkspace(); err != nil {
			return now, err
		}
	}
	if now, err = h.snapshot(ctx); err != nil {
		return now, fmt.Errorf("nothing was changed, as the files could not be saved first: %w", err)
	}
	if p.exact {
		p.steps = []snapshot.Step{{Before: p.goal.Snapshot, After: now}}
	}
	conflicts, err := h.reverse(ctx, p, now)
	if err != nil {
		return now, err
	}
	delta, err := h.store.Compare(ctx, p.Step)
	if err != nil {
		return now, err
	}
	if conflicts = append(conflicts, h.store.Obstacles(delta)...); len(conflicts) > 0 {
		slices.Sort(conflicts)
		return now, api.Errorf(api.ErrConflict, "nothing was changed, as later changes conflict in: %s; "+
			"take those back first, or pick other files with --path", snapshot.List(slices.Compact(conflicts)))
	}
	p.Notice = p.notice(delta)
	if p.goal != nil && !p.exact {
		return now, h.noteKept(ctx, p, now, delta)
	}
	return now, nil
}

// reverse merges each of the plan's steps backwards into the files.
func (h *History) reverse(ctx context.Context, p *plan, now snapshot.Snapshot) (conflicts []string, err error) {
	files, err := h.store.Files(ctx, now)
	if err != nil {
		return nil, err
	}
	draft := h.store.NewDraft(files)
	for _, step := range slices.Backward(p.steps) {
		delta, err := h.store.Compare(ctx, step)
		if err != nil {
			return nil, err
		}
		delta = delta.Reversed().Only(p.paths).Without(p.done)
		p.Result.NotCovered = append(p.Result.NotCovered, delta.NotCovered()...)
		if err := draft.Merge(ctx, delta); err != nil {
			return nil, err
		}
	}
	slices.Sort(p.Result.NotCovered)
	p.Result.NotCovered = snapshot.Shorten(slices.Compact(p.Result.NotCovered))
	p.Step, conflicts, err = draft.Step(ctx)
	return conflicts, err
}

// noteKept names the files that will still differ from the checkpoint.
func (h *History) noteKept(ctx context.Context, p *plan, now snapshot.Snapshot, planned snapshot.Delta) error {
	whole, err := h.store.Compare(ctx, snapshot.Step{Before: p.goal.Snapshot, After: now})
	if err != nil {
		return err
	}
	reached := map[string]snapshot.Change{}
	for _, c := range planned.Changes {
		reached[c.Path] = c
	}
	var kept []string
	for _, c := range whole.Reversed().Only(p.paths).Changes {
		if planned, isPlanned := reached[c.Path]; !isPlanned || planned.New != c.New {
			kept = append(kept, c.Path)
		}
	}
	if len(kept) > 0 {
		p.Result.Notes = append(p.Result.Notes,
			"changes made outside the session's turns were kept, and --force would reverse them too: "+snapshot.List(kept))
	}
	return nil
}

// notice tells the agent. One that forgets the turns needs no telling, unless it
// remembers an earlier undo's notice that is now wrong.
func (p *plan) notice(delta snapshot.Delta) string {
	if len(delta.Changes) == 0 || (p.forget != "" && len(p.Reverses) == 0) {
		return ""
	}
	var files []string
	for _, file := range delta.Summary().Files {
		files = append(files, fmt.Sprintf("%q (%s)", file.Path, file.Status))
	}
	what := "The user undid changes that you made earlier. Do not make them again unless you are asked to."
	if p.Redo {
		what = "The user took back an undo, so your earlier changes are in place again."
	}
	return what + " That changed these files, so read them again before you rely on them: " + snapshot.List(files) + "."
}

// pendingMarker lets a starting hub find a half-written undo without reading every ledger.
func (h *History) pendingMarker() string { return filepath.Join(h.options.Dir, "undoing") }

// begin records an undo before its first file is touched.
func (h *History) begin(e *entry) error {
	if err := os.WriteFile(h.pendingMarker(), nil, 0o600); err != nil {
		return err
	}
	h.ledger.Pending = e
	err := h.save()
	if err != nil {
		h.ledger.Pending = nil
	}
	return err
}

// finishPending writes the pending undo's files. It stays pending only if they
// could be neither written nor put back.
func (h *History) finishPending(ctx context.Context) error {
	l, e := h.ledger, h.ledger.Pending
	left, err := h.store.Write(ctx, e.Undo.Step)
	if errors.Is(err, snapshot.ErrHalfWritten) {
		return fmt.Errorf("%w; mend that, and the undo is finished when the checkpoints are next used", err)
	}
	l.Pending = nil
	if err == nil {
		if len(left) > 0 {
			e.Undo.Result.Notes = append(e.Undo.Result.Notes, "changed meanwhile, and so left alone: "+snapshot.List(left))
		}
		if e.Undo.Notice != "" {
			l.Notices = append(l.Notices, e.Undo.Notice)
		}
		l.Entries = append(l.Entries, e)
	}
	if saveErr := h.save(); saveErr != nil {
		return errors.Join(err, saveErr)
	}
	_ = os.Remove(h.pendingMarker()) // one that stays costs the next hub a look
	return err
}

func (h *History) result(ctx context.Context, u *undo) (api.Restored, error) {
	delta, err := h.store.Compare(ctx, u.Step)
	result := u.Result
	result.Changes = delta.Summary()
	result.NotCovered = u.Result.NotCovered
	return result, err
}
