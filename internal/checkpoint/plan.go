package checkpoint

import (
	"context"
	"fmt"
	"slices"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/snapshot"
)

// plan is what an undo or a redo is to reverse.
type plan struct {
	undo
	// steps are in the order in which they happened, and turns are the entries of those that are turns.
	steps []snapshot.Step
	turns []*entry
	// paths is the caller's choice of files, and done the paths that were undone earlier.
	paths, done []string
	// goal is the checkpoint to go back to, if one was named.
	goal *point
	// exact goes to the goal, whoever made the changes since.
	exact bool
	// forget is the first turn for the agent to forget.
	forget string
}

func invalid(format string, args ...any) error {
	return api.Errorf(api.ErrInvalidInput, format, args...)
}

func (h *History) planUndo(ctx context.Context, o api.UndoOptions) (*plan, error) {
	switch {
	case o.Turn != "" && o.To != "":
		return nil, invalid("give either a turn or a checkpoint to go back to, not both")
	case o.Conversation && len(o.Paths) > 0:
		return nil, invalid("a conversation cannot be rewound for some files only; leave out --path or --conversation")
	}
	paths, err := h.relative(o.Paths)
	if err != nil {
		return nil, err
	}
	p := &plan{paths: paths, undo: undo{Paths: paths}}
	if len(paths) == 0 {
		p.Paths = []string{""}
	}
	if o.To != "" {
		return p, h.planReturn(p, o)
	}
	i, err := h.chooseTurn(ctx, o, paths)
	if err != nil {
		return nil, err
	}
	e := h.ledger.Entries[i]
	p.steps, p.turns = []snapshot.Step{{Before: e.first().Snapshot, After: e.last().Snapshot}}, []*entry{e}
	p.Turns, p.done = []string{e.Turn.ID}, h.ledger.undonePaths(e.Turn.ID)
	if o.Conversation {
		p.forget = e.Turn.ID
		return p, h.checkNothingFollows(ctx, i)
	}
	return p, nil
}

// remaining returns what a turn changed, among the paths, and has not had undone.
func (h *History) remaining(ctx context.Context, e *entry, paths []string) (snapshot.Delta, error) {
	done := h.ledger.undonePaths(e.Turn.ID)
	if slices.Contains(done, "") {
		return snapshot.Delta{}, nil
	}
	step, err := e.step()
	if err != nil {
		return snapshot.Delta{}, err
	}
	delta, err := h.store.Compare(ctx, step)
	return delta.Only(paths).Without(done), err
}

// chooseTurn stops at a turn whose changes are not known, and never passes over
// one as if it had changed nothing.
func (h *History) chooseTurn(ctx context.Context, o api.UndoOptions, paths []string) (int, error) {
	l := h.ledger
	scope := ""
	if len(paths) > 0 {
		scope = " in " + snapshot.List(o.Paths)
	}
	if o.Turn != "" {
		i := l.turn(o.Turn)
		if i < 0 {
			return 0, l.noSuchTurn(o.Turn)
		}
		delta, err := h.remaining(ctx, l.Entries[i], paths)
		if err == nil && len(delta.Changes) == 0 && !o.Conversation {
			err = invalid("turn %s has nothing%s to undo: it changed nothing, or is undone already", o.Turn, scope)
		}
		return i, err
	}
	for i, e := range slices.Backward(l.Entries) {
		if e.Turn == nil {
			continue
		}
		delta, err := h.remaining(ctx, e, paths)
		if err != nil {
			failure := api.AsError(err, api.ErrInternal)
			return 0, api.Errorf(failure.Code,
				"%s; name another with --turn, or go back with --to CHECKPOINT --force", failure.Message)
		}
		if len(delta.Changes) > 0 {
			return i, nil
		}
		if lost := delta.NotCovered(); len(lost) > 0 && len(l.undonePaths(e.Turn.ID)) == 0 {
			return i, nil // say what cannot be undone, before going on to an earlier turn
		}
	}
	return 0, invalid("there is nothing%s to undo in session %s", scope, h.options.Session)
}

// checkNothingFollows keeps the agent from forgetting turns whose files would stay.
func (h *History) checkNothingFollows(ctx context.Context, i int) error {
	for _, later := range h.ledger.Entries[i+1:] {
		if later.Turn == nil {
			continue
		}
		if delta, err := h.remaining(ctx, later, nil); err != nil || len(delta.Changes) > 0 {
			return invalid("rewinding the conversation would also drop turn %s, whose changes would stay; "+
				"undo both with --to %s --conversation", later.Turn.ID, h.ledger.Entries[i].first().ID)
		}
	}
	return nil
}

// planReturn reverses all that the session did after a checkpoint.
func (h *History) planReturn(p *plan, o api.UndoOptions) error {
	p.exact = o.Force
	for _, e := range h.ledger.Entries {
		from := e.first()
		if i := slices.IndexFunc(e.Points, func(p point) bool { return p.ID == o.To }); i >= 0 {
			from, p.goal = e.Points[i], &e.Points[i]
		}
		if e.alone() && from.ID == o.To && !p.exact {
			return api.Errorf(api.ErrConflict,
				"checkpoint %s was taken between turns; add --force to reverse all changes since, whoever made them", o.To)
		}
		if p.goal == nil || e.alone() || from.Reason == api.CheckpointTurnEnd {
			continue
		}
		step, err := e.stepFrom(from)
		if err != nil && !p.exact && p.goal.Error == "" {
			return api.Errorf(api.ErrConflict, "%s; add --force to reverse all changes since %s, whoever made them",
				api.AsError(err, "").Message, o.To)
		}
		p.steps = append(p.steps, step)
		if e.Undo != nil {
			if len(p.paths) == 0 {
				p.Reverses = append(p.Reverses, from.ID)
			}
			continue
		}
		p.turns = append(p.turns, e)
		if from.Reason == api.CheckpointTurnStart {
			p.Turns = append(p.Turns, e.Turn.ID)
		}
	}
	switch {
	case p.goal == nil:
		return invalid("there is no checkpoint %.80q; list them with `supermux checkpoints %s`", o.To, h.options.Session)
	case p.goal.Error != "":
		return invalid("checkpoint %s holds nothing, as it failed: %s", o.To, p.goal.Error)
	case o.Conversation && (p.goal.Reason == api.CheckpointBeforeCall || len(p.Turns) == 0):
		return invalid("a conversation is rewound by whole turns; name a checkpoint from before a turn's start")
	case o.Conversation:
		p.forget = p.Turns[0]
	}
	return nil
}

func (h *History) planRedo() (*plan, error) {
	for _, e := range h.ledger.inForce() {
		if e.Undo.Redo {
			continue
		}
		p := &plan{undo: undo{Redo: true, Reverses: []string{e.first().ID}}, steps: []snapshot.Step{e.Undo.Step}}
		p.Result.Turns = e.Undo.Result.Turns
		if e.Undo.Result.Conversation {
			p.Result.Notes = []string{"the conversation stays rewound; the agent is told of the files"}
		}
		return p, nil
	}
	return nil, invalid("there is no undo to take back in session %s", h.options.Session)
}

// commitNotes says which of the turns moved the workspace's HEAD.
func (p *plan) commitNotes() (notes []string) {
	short := func(commit string) string {
		if commit == "" {
			return "no commit"
		}
		return commit[:min(len(commit), 10)]
	}
	for _, e := range p.turns {
		if before, after := e.first().Head, e.last().Head; before != after && after != "" {
			notes = append(notes, fmt.Sprintf("turn %s made commits or switched branches (%s to %s); "+
				"no branch was moved, so git shows the undo as uncommitted changes", e.Turn.ID, short(before), short(after)))
		}
	}
	return notes
}
