package wire

import "github.com/supermux-go/supermux/api"

// The operations on what a session did to its files.
var (
	Diff        = define[api.DiffOptions, api.Diff]("sessions.*.diff", api.Viewer)
	Checkpoints = define[None, []api.Checkpoint]("sessions.*.checkpoints", api.Viewer)
	Undo        = define[UndoRequest, api.Restored]("sessions.*.undo", api.Admin)
	Redo        = define[api.RedoOptions, api.Restored]("sessions.*.redo", api.Admin)
	Commit      = define[api.CommitOptions, api.Commit]("sessions.*.commit", api.Admin)
	Apply       = define[api.ApplyOptions, api.Restored]("sessions.*.apply", api.Admin)
	ForceRemove = define[None, None]("sessions.*.force-remove", api.Admin)
)

// UndoRequest reverses a turn. The environment is for a resume, which rewinding a conversation may take.
type UndoRequest struct {
	api.UndoOptions
	Environment
}
