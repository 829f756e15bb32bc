package checkpoint

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/snapshot"
)

// DiffRequest asks what changed.
type DiffRequest struct {
	api.DiffOptions
	// Running is the open turn, whose changes so far are included.
	Running string
	// HadTurns says that the session has done work, of which there should be checkpoints.
	HadTurns bool
	// Hide, if set, blacks out secrets, and leaves out the contents of ignored files.
	Hide func(string) string
}

// Diff returns what one turn changed, or else all of them.
func (h *History) Diff(ctx context.Context, r DiffRequest) (diff api.Diff, err error) {
	if err := h.checkAvailable(); err != nil {
		return diff, err
	}
	err = h.withLatest(ctx, func() error {
		paths, err := h.relative(r.Paths)
		if err != nil {
			return err
		}
		d := differ{History: h, request: r, paths: paths}
		diff, err = d.diff(ctx)
		return err
	})
	return diff, err
}

// relative turns a caller's paths into those of a snapshot, in which "" is the root.
func (h *History) relative(paths []string) (below []string, err error) {
	for _, given := range paths {
		name := filepath.Clean(given)
		if filepath.IsAbs(name) {
			name, _ = filepath.Rel(h.ledger.Root, name) // both are absolute
		}
		if given == "" || !filepath.IsLocal(name) {
			return nil, api.Errorf(api.ErrInvalidInput,
				"the path %.200q is not in %s; give it as `supermux diff --stat` prints it", given, h.ledger.Root)
		}
		if name == "." {
			name = ""
		}
		below = append(below, name)
	}
	return below, nil
}

// differ answers one [DiffRequest].
type differ struct {
	*History
	request           DiffRequest
	paths             []string
	notes, notCovered []string
}

func (d *differ) diff(ctx context.Context) (api.Diff, error) {
	find := d.allTurns
	if d.request.Turn != "" {
		find = d.oneTurn
	}
	delta, err := find(ctx)
	if err != nil {
		return api.Diff{}, err
	}
	diff := api.Diff{Changes: delta.Summary()}
	slices.Sort(d.notCovered)
	diff.NotCovered = snapshot.Shorten(slices.Compact(d.notCovered))
	if !d.request.Stat {
		diff.Patch, err = d.patch(ctx, delta)
	}
	diff.Notes = snapshot.Shorten(d.notes)
	return diff, err
}

func (d *differ) patch(ctx context.Context, delta snapshot.Delta) (string, error) {
	if d.request.Hide != nil {
		censored, withheld, err := d.store.Censor(ctx, delta, d.request.Hide)
		if err != nil {
			return "", err
		}
		if len(withheld) > 0 {
			d.notes = append(d.notes, "the contents of ignored files are shown only on the hub's machine: "+snapshot.List(withheld))
		}
		delta = censored
	}
	patch, err := d.store.Patch(ctx, delta)
	return string(patch), err
}

func (d *differ) oneTurn(ctx context.Context) (snapshot.Delta, error) {
	i := d.ledger.turn(d.request.Turn)
	if i < 0 {
		return snapshot.Delta{}, d.ledger.noSuchTurn(d.request.Turn)
	}
	step, err := d.stepSoFar(ctx, d.ledger.Entries[i])
	if err != nil {
		return snapshot.Delta{}, err
	}
	return d.compare(ctx, d.ledger.Entries[i], step)
}

// allTurns adds the turns up, so that what the user did between them is left out.
func (d *differ) allTurns(ctx context.Context) (snapshot.Delta, error) {
	if d.request.HadTurns && d.ledger.Turns == 0 {
		return snapshot.Delta{}, api.Errorf(api.ErrUnsupportedOperation,
			"what session %s changed is not known: its turns took no checkpoints, or %s was deleted; ask git instead", d.options.Session, d.options.Dir)
	}
	if d.ledger.Dropped > 0 {
		d.notes = append(d.notes, "the earliest turns are left out, as their checkpoints have passed retention")
	}
	total := d.store.NewDraft(snapshot.Files{})
	var unknown error
	known := 0
	for _, e := range d.ledger.Entries {
		if e.alone() {
			continue
		}
		step, err := d.stepSoFar(ctx, e)
		if err != nil {
			unknown = err
			d.notes = append(d.notes, api.AsError(err, "").Message)
			continue
		}
		known++
		delta, err := d.compare(ctx, e, step)
		if err != nil {
			return delta, err
		}
		if err := total.Follow(ctx, delta, e.Undo != nil); err != nil {
			return delta, err
		}
	}
	if known == 0 && unknown != nil {
		return snapshot.Delta{}, unknown
	}
	step, _, err := total.Step(ctx)
	if err != nil {
		return snapshot.Delta{}, err
	}
	return d.store.Compare(ctx, step)
}

// stepSoFar is an entry's step, which for the running turn ends now.
func (d *differ) stepSoFar(ctx context.Context, e *entry) (snapshot.Step, error) {
	running := e.open() && e.Turn.ID == d.request.Running
	if !running || e.first().Error != "" {
		return e.step()
	}
	now, err := d.snapshot(ctx)
	return snapshot.Step{Before: e.first().Snapshot, After: now}, err
}

func (d *differ) compare(ctx context.Context, e *entry, step snapshot.Step) (snapshot.Delta, error) {
	delta, err := d.store.Compare(ctx, step)
	if err != nil {
		return delta, err
	}
	delta = delta.Only(d.paths)
	d.notCovered = append(d.notCovered, delta.NotCovered()...)
	if doubt := d.doubt(e); doubt != "" && len(delta.Changes) > 0 {
		d.notes = append(d.notes, doubt)
	}
	return delta, nil
}

// doubt says why a turn's changes may not all be its own, or is "".
func (h *History) doubt(e *entry) string {
	if e.Turn == nil {
		return ""
	}
	if others := h.overlaps(e.Turn); len(others) > 0 {
		return fmt.Sprintf("session %s worked in the same folder during turn %s, so some of the changes may be theirs",
			strings.Join(others, ", "), e.Turn.ID)
	}
	if e.Turn.EndedUnseen {
		return fmt.Sprintf("the hub stopped while the subagents of turn %s were at work, so later changes count as theirs", e.Turn.ID)
	}
	if e.Turn.Unprompted {
		return fmt.Sprintf("the agent began turn %s by itself, so its changes are all those since the turn before",
			e.Turn.ID)
	}
	return ""
}
