package wire

import "github.com/supermux-go/supermux/api"

// The operations on what a session did to its files.
var (
	Diff        = Op[api.DiffOptions, api.Diff]{"sessions.*.diff", api.Viewer}
	Checkpoints = Op[None, []api.Checkpoint]{"sessions.*.checkpoints", api.Viewer}
	Undo        = Op[api.UndoOptions, api.Restored]{"sessions.*.undo", api.Admin}
	Redo        = Op[api.RedoOptions, api.Restored]{"sessions.*.redo", api.Admin}
	Commit      = Op[api.CommitOptions, api.Commit]{"sessions.*.commit", api.Admin}
	Apply       = Op[api.ApplyOptions, api.Restored]{"sessions.*.apply", api.Admin}
	ForceRemove = Op[None, None]{"sessions.*.force-remove", api.Admin}
)
