package wire

import (
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
)

// The operations behind the host tool delegate. Their subject names the parent.
var (
	StartChild = define[ChildRequest, api.Session]("sessions.*.child", Local)
	EndChild   = define[ChildEnd, None]("sessions.*.child-end", Local)
)

// ChildRequest starts a child. The same ID again gives the same child.
type ChildRequest struct {
	ID       string `json:"id"`
	Agent    string `json:"agent"`
	Worktree bool   `json:"worktree,omitempty"`
}

// ChildEnd closes a child, and lists its refusals with its parent's turn.
type ChildEnd struct {
	ID       string          `json:"id"`
	Refusals []event.Refusal `json:"refusals,omitempty"`
}
