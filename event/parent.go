package event

// Parent is the session that delegated work to another.
type Parent struct {
	SessionID string `json:"sessionId"`
	Agent     string `json:"agent"`
	// RootID is the session at the top of the chain, which has no parent itself.
	RootID string `json:"rootId"`
}

// Parent returns the parent that a request names, or nil.
func (e Event) Parent() *Parent {
	switch b := e.Body.(type) {
	case PermissionRequest:
		return b.Parent
	case UserQuestion:
		return b.Parent
	}
	return nil
}
