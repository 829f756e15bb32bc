package api

import (
	"time"

	"github.com/supermux-go/supermux/event"
)

// ErrConflict means that going on would lose somebody's work, so nothing was
// changed. The message names the files, or says what to force.
const ErrConflict Code = "conflict"

// CheckpointReason is why a checkpoint was taken.
type CheckpointReason string

// The reasons.
const (
	CheckpointTurnStart  CheckpointReason = "turn-start"
	CheckpointTurnEnd    CheckpointReason = "turn-end"
	CheckpointBeforeCall CheckpointReason = "before-call"
	CheckpointBeforeUndo CheckpointReason = "before-undo"
)

// Checkpoint is a saved state of a session's workspace.
type Checkpoint struct {
	ID     string           `json:"id"`
	TurnID string           `json:"turnId"`
	Time   time.Time        `json:"time"`
	Reason CheckpointReason `json:"reason"`
	// Error says why it could not be taken. Such a checkpoint holds nothing.
	Error string `json:"error,omitempty"`
}

// Checkpoints is how a hub takes checkpoints. A zero field is its default.
type Checkpoints struct {
	// Enabled is for sessions that do not choose. Nil means on in a git workspace.
	Enabled *bool
	// Keep is how many of a session's latest turns and undos are kept: 100.
	Keep int
	// MaxSize is the bytes that one session's checkpoints may take: 2 GiB.
	MaxSize int64
	// MaxFileSize is the bytes of the largest file that is covered: 100 MiB.
	MaxFileSize int64
	// MaxFiles is the files and folders of the largest workspace: 250,000.
	MaxFiles int
}

// DiffOptions picks a part of what a session changed.
type DiffOptions struct {
	// Turn is one turn's id, or its number from 1. Empty is all turns together,
	// less what has been undone.
	Turn string `json:"turn,omitempty"`
	// Paths keeps only these files and folders. Each is absolute, or as in [event.FileChange].
	Paths []string `json:"paths,omitempty"`
	// Stat leaves the patch out.
	Stat bool `json:"stat,omitempty"`
}

// Diff is what a session changed.
type Diff struct {
	event.Changes
	// Patch is in the form that `git apply` takes. For a remote caller, secrets are
	// blacked out and the contents of ignored files are left out.
	Patch string `json:"patch,omitempty"`
	// PatchBase64 is set if the patch is not UTF-8, since JSON text cannot hold such
	// bytes. In Go, Patch is always exact.
	PatchBase64 []byte `json:"patchBase64,omitempty"`
	// Notes say what is missing from it, and why.
	Notes []string `json:"notes,omitempty"`
}

// UndoOptions says what to undo. The zero value is the last turn that changed something.
type UndoOptions struct {
	// Turn is one turn's id, or its number from 1.
	Turn string `json:"turn,omitempty"`
	// To is a checkpoint. All that the session changed after it is reversed.
	To string `json:"to,omitempty"`
	// Paths keeps the undo to these files and folders, as in [DiffOptions].
	Paths []string `json:"paths,omitempty"`
	// DryRun reports what would change, and changes nothing.
	DryRun bool `json:"dryRun,omitempty"`
	// Force goes on although another session worked in the same folder meanwhile.
	// With To, it also reverses what others changed since. It never settles a conflict.
	Force bool `json:"force,omitempty"`
	// Conversation also makes the agent forget the turn, and those after it.
	Conversation bool `json:"conversation,omitempty"`
}

// RedoOptions are as in [UndoOptions].
type RedoOptions struct {
	DryRun bool `json:"dryRun,omitempty"`
	Force  bool `json:"force,omitempty"`
}

// Restored is what an undo, a redo or an apply did to the files.
type Restored struct {
	event.Changes
	// Turns are the ids of those that were undone or redone.
	Turns []string `json:"turns,omitempty"`
	// Checkpoint is the one that was taken first.
	Checkpoint string `json:"checkpoint,omitempty"`
	DryRun     bool   `json:"dryRun,omitempty"`
	// Conversation says that the conversation was rewound too.
	Conversation bool `json:"conversation,omitempty"`
	// Notes say what was left as it is, such as a turn's commits.
	Notes []string `json:"notes,omitempty"`
}
