// Package record keeps a session's file in the state folder. The file holds what
// the session was created with and its last quiet point. All that came later is
// in the keeper's journal.
package record

import (
	"encoding/json"
	"time"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/vendors"
)

// Record is a session on disk. Its JSON is a stored format.
type Record struct {
	Options   api.NewSession `json:"options"`
	CreatedAt time.Time      `json:"createdAt"`
	SavedAt   time.Time      `json:"savedAt"`
	// Key is that of the operation that created it.
	Key string `json:"key,omitempty"`
	// EnvChosen says that it was given an environment, and must not be resumed with another.
	EnvChosen bool `json:"envChosen,omitempty"`
	// Parent is set for a session that was delegated to.
	Parent *Parent `json:"parent,omitempty"`
	// LeftOutOf is the agent of whose left-out settings the session has warned.
	LeftOutOf string `json:"leftOutOf,omitempty"`
	// Worktree is set if the session has one. Its options then name a folder in there.
	Worktree *api.Worktree `json:"worktree,omitempty"`
	// Inherited are the own rules of the agents whose work the session does.
	Inherited []vendors.Rule `json:"inherited,omitempty"`
	// ForkOf is the conversation to copy, until the session has its own.
	ForkOf string           `json:"forkOf,omitempty"`
	Facts  projection.Facts `json:"facts"`
	// Decoder is the decoder's state at the quiet point, or at the last exit.
	Decoder json.RawMessage `json:"decoder,omitempty"`
	// Stored is the last event as of the quiet point.
	Stored bus.Mark `json:"stored"`
	// Latest is a later event. It keeps seq from going back if a turn stays open for
	// so long that retention takes all the session's events.
	Latest bus.Mark `json:"latest,omitzero"`
	Launch *Launch  `json:"launch,omitempty"`
	// Offline are the notes since the quiet point of a session with no launch.
	Offline []OfflineNote `json:"offline,omitempty"`
}

// Parent is the session that delegated, and its turn that did.
type Parent struct {
	event.Parent
	// Key is that of the parent's record, which tells it from a later session with its id.
	Key    string `json:"key"`
	TurnID string `json:"turnId,omitempty"`
	// Depth is 1 for a child of a session that has no parent.
	Depth int `json:"depth"`
}

// Launch names a keeper that may be alive.
type Launch struct {
	Number uint64          `json:"number"`
	Config adapters.Config `json:"config"`
	// Entry is the quiet point, or 0 for the start of the journal.
	Entry uint64 `json:"entry"`
}

// OfflineNote is a note about a session that has no journal. The record holds it
// until its events are stored. Launch is a number of its own, for their positions.
type OfflineNote struct {
	Launch uint64          `json:"launch"`
	Time   time.Time       `json:"time"`
	Note   json.RawMessage `json:"note"`
}

// LastNumber is the highest number of a launch that the record names.
func (r *Record) LastNumber() uint64 {
	last := r.Stored.Position.Launch
	for _, note := range r.Offline {
		last = max(last, note.Launch)
	}
	if r.Launch != nil {
		last = max(last, r.Launch.Number)
	}
	return last
}
