package server

import (
	"github.com/supermux-go/supermux/api"
)

// changeRoutes are those for what a session did to its files.
func changeRoutes() []route {
	diffParameters := []parameter{
		{"query", "turn", "string", "A turn's id, or its number from 1. The default is all turns together."},
		{"query", "path", "string", "Keeps only this file or folder."},
		{"query", "stat", "boolean", "With true, the patch is left out."},
	}
	const session = "/v1/sessions/{id}"
	return []route{
		{"GET " + session + "/diff", "getDiff", "Give what a session changed", api.Viewer, typed(getDiff), diffParameters},
		{"GET " + session + "/checkpoints", "listCheckpoints", "List a session's checkpoints", api.Viewer, typed(listCheckpoints), nil},
		{"POST " + session + "/undo", "undo", "Reverse what a turn changed", api.Admin, typed(undo), nil},
		{"POST " + session + "/redo", "redo", "Take the last undo back", api.Admin, typed(redo), nil},
		{"POST " + session + "/commit", "commit", "Commit a worktree's work on its branch", api.Admin, typed(commit), nil},
		{"POST " + session + "/apply", "apply", "Bring a worktree's work into its checkout", api.Admin, typed(apply), nil},
	}
}

func getDiff(c *call, _ none) (api.Diff, error) {
	stat, err := c.flag("stat", false)
	if err != nil {
		return api.Diff{}, err
	}
	return c.session().Diff(c.ctx, api.DiffOptions{Turn: c.query.Get("turn"), Paths: c.query["path"], Stat: stat})
}

func listCheckpoints(c *call, _ none) ([]api.Checkpoint, error) {
	return c.session().Checkpoints(c.ctx)
}

func undo(c *call, o api.UndoOptions) (api.Restored, error) { return c.session().Undo(c.ctx, o) }

func redo(c *call, o api.RedoOptions) (api.Restored, error) { return c.session().Redo(c.ctx, o) }

func commit(c *call, o api.CommitOptions) (api.Commit, error) { return c.session().Commit(c.ctx, o) }

func apply(c *call, o api.ApplyOptions) (api.Restored, error) { return c.session().Apply(c.ctx, o) }
