package supermux

import (
	"context"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/wire"
)

// Diff returns what the session's turns changed in its workspace, by any means.
// It includes what an open turn has changed so far. A session that takes no
// checkpoints fails with [api.ErrUnsupportedOperation].
func (s *Session) Diff(ctx context.Context, o api.DiffOptions) (api.Diff, error) {
	diff, err := askSession(ctx, s, wire.Diff, o)
	if diff.PatchBase64 != nil {
		diff.Patch = string(diff.PatchBase64)
	}
	return diff, err
}

// changes returns what the turn and its subagents changed, or nil if that is not known.
func (t *Turn) changes(ctx context.Context) *event.Changes {
	diff, err := t.session.Diff(ctx, api.DiffOptions{Turn: t.id, Stat: true})
	if err != nil {
		return nil
	}
	return &diff.Changes
}

// Checkpoints lists the session's checkpoints, the oldest first.
func (s *Session) Checkpoints(ctx context.Context) ([]api.Checkpoint, error) {
	return askSession(ctx, s, wire.Checkpoints, wire.None{})
}

// Undo reverses what a turn changed, and keeps later edits to the same files. It
// changes every file or none. It fails with [api.ErrConflict] if that would lose
// other work, and with [api.ErrSessionBusy] during a turn.
func (s *Session) Undo(ctx context.Context, o api.UndoOptions) (api.Restored, error) {
	env, err := s.environment(ctx)
	if err != nil {
		return api.Restored{}, err
	}
	return askSession(ctx, s, wire.Undo, wire.UndoRequest{UndoOptions: o, Environment: env})
}

// Redo takes the last undo back, with the same care.
func (s *Session) Redo(ctx context.Context, o api.RedoOptions) (api.Restored, error) {
	return askSession(ctx, s, wire.Redo, o)
}

// Commit commits all the work in the session's worktree on its branch, between
// turns. It runs no hook. If there is nothing to commit, the result's Count is 0.
func (s *Session) Commit(ctx context.Context, o api.CommitOptions) (api.Commit, error) {
	return askSession(ctx, s, wire.Commit, o)
}

// Apply brings the work in the session's worktree, committed or not, into the
// checkout as uncommitted edits, merged with those that are there. If any clash,
// it fails with [api.ErrConflict] and changes nothing.
func (s *Session) Apply(ctx context.Context, o api.ApplyOptions) (api.Restored, error) {
	return askSession(ctx, s, wire.Apply, o)
}

// ForceRemove is [Session.Remove], but also removes a worktree and branch that
// hold uncommitted or unmerged work. That work is lost.
func (s *Session) ForceRemove(ctx context.Context) error {
	_, err := askSession(ctx, s, wire.ForceRemove, wire.None{})
	return err
}
