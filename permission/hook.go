package permission

import "context"

// Decision is what the gate, a hook or the judge makes of a call.
type Decision string

// The decisions. From a hook or the judge, Undecided passes the call on to the
// next step, and so does the zero Decision.
const (
	Allow     Decision = "allow"
	Deny      Decision = "deny"
	Undecided Decision = "ask"
)

// The steps of the gate, in order, as an event's By names them.
const (
	ByBeforeTool     = "before-tool"
	ByDenyRule       = "deny-rule"
	ByProtected      = "protected"
	ByGrant          = "grant"
	ByRule           = "rule"
	ByLevel          = "level"
	ByJudge          = "judge"
	ByBeforeApproval = "before-approval"
	ByEditor         = "editor"
	ByUnattended     = "unattended"
)

// What else can refuse a call without a person.
const (
	// ByAgent is the agent's own permission system.
	ByAgent = "agent"
	// ByExpiry is a request that waited too long, and the rest of its turn.
	ByExpiry = "expiry"
	// ByLimit is a request past the limit on pending ones.
	ByLimit = "limit"
	// BySandbox is supermux's sandbox, which no level widens.
	BySandbox = "sandbox"
)

// Review is what a hook or the judge is shown.
type Review struct {
	SessionID string `json:"sessionId"`
	Agent     string `json:"agent"`
	Workspace string `json:"workspace"`
	// Prompt is the message that began the turn.
	Prompt    string `json:"prompt,omitempty"`
	ToolCall  Call   `json:"toolCall"`
	Protected bool   `json:"protected"`
	// Reason says why the call would otherwise ask.
	Reason string `json:"reason,omitempty"`
}

// Ruling is a hook's or the judge's reply. A refusal's Reason reaches the model.
type Ruling struct {
	Decision Decision `json:"decision,omitempty"`
	Reason   string   `json:"reason,omitempty"`
}

// Hook reviews a call. Each review runs on its own goroutine and delays only
// its own call; ctx ends at the hook timeout, or when the call is withdrawn.
type Hook func(ctx context.Context, r Review) (Ruling, error)
