package api

import (
	"time"

	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

// Hub describes a running hub.
type Hub struct {
	ID        string    `json:"id"`
	PID       int       `json:"pid"`
	Version   string    `json:"version"`
	Host      string    `json:"host"`
	StartedAt time.Time `json:"startedAt"`
	// Sessions counts the open sessions.
	Sessions int `json:"sessions"`
	// Listen is the address on which it takes NATS subscribers, if it does.
	Listen string `json:"listen,omitempty"`
	// ConfigFile is the config file that it follows, if it follows one.
	ConfigFile string `json:"configFile,omitempty"`
}

// Agent describes an agent that a hub can start.
type Agent struct {
	Name   string            `json:"name"`
	Family permission.Family `json:"family"`
	// Program is the name or path of its CLI.
	Program string `json:"program"`
	// Install and SignIn tell a person how to install the CLI and sign in to it.
	Install string `json:"install,omitempty"`
	SignIn  string `json:"signIn,omitempty"`
	// Verified is the version of the real CLI that conformance passes on. It is
	// empty for an agent that was not verified.
	Verified string `json:"verified,omitempty"`
	// AlsoVerified is the same for another major version of the CLI, if there is one.
	AlsoVerified string `json:"alsoVerified,omitempty"`
	// Retracts says that it can take back text that it has streamed, by [event.MessageAbandoned].
	Retracts bool `json:"retracts,omitempty"`
	// ForksInPlace says that its copy of a conversation stays in the original's folder. A fork that
	// gets a worktree is therefore handed the conversation as text.
	ForksInPlace bool `json:"forksInPlace,omitempty"`
	// LiveTokens and LiveCost say that it reports those after each model call, and not only when a turn ends.
	LiveTokens bool `json:"liveTokens,omitempty"`
	LiveCost   bool `json:"liveCost,omitempty"`
	// Scripted marks an agent that has no model behind it.
	Scripted bool `json:"scripted,omitempty"`
	// Preset marks an ACP agent of which only the command is known.
	Preset bool `json:"preset,omitempty"`
	// Default marks the hub's default agent, and Missing one whose program is not on the hub's PATH.
	Default      bool         `json:"default,omitempty"`
	Missing      bool         `json:"missing,omitempty"`
	Capabilities Capabilities `json:"capabilities"`
}

// Capabilities is what an agent can do. Asking for anything else fails with
// [ErrUnsupportedOperation], before any side effect.
type Capabilities struct {
	// Asks means that it can wait for an answer, which portable levels need.
	Asks bool `json:"asks"`
	// Veto means that deny rules and the before-tool hook can see every call
	// under a native spec.
	Veto bool `json:"veto"`
	// RefusalMessage means that a refusal's message reaches the model.
	RefusalMessage bool `json:"refusalMessage"`
	// GoesOn means that the turn goes on after a refusal.
	GoesOn       bool `json:"goesOn"`
	Questions    bool `json:"questions"`
	PlanApproval bool `json:"planApproval"`
	Subagents    bool `json:"subagents"`
	Resume       bool `json:"resume"`
	Fork         bool `json:"fork"`
	Steer        bool `json:"steer"`
	Model        bool `json:"model"`
	LiveModel    bool `json:"liveModel"`
	Effort       bool `json:"effort"`
	LiveEffort   bool `json:"liveEffort"`
	Images       bool `json:"images"`
	Instructions bool `json:"instructions"`
	// Compact means that it can be told to replace its conversation with a summary.
	Compact bool `json:"compact,omitempty"`
	// Rewind means that it can forget its latest turns, for an undo.
	Rewind bool `json:"rewind"`
	// MCP covers MCP servers and host tools.
	MCP    bool `json:"mcp"`
	Tokens bool `json:"tokens"`
	Cost   bool `json:"cost"`
	// Escapes lists, in plain sentences, what the gate cannot see on this agent.
	Escapes []string `json:"escapes,omitempty"`
}

// Role is how much a token may do.
type Role string

// The roles.
const (
	// Admin may do everything.
	Admin Role = "admin"
	// Approver may read, allow once, refuse, answer questions and interrupt.
	Approver Role = "approver"
	// Viewer may read.
	Viewer Role = "viewer"
)

// Token describes an access token. The hub keeps only a hash of its secret.
type Token struct {
	Name string `json:"name"`
	// Role defaults to [Admin], and User to the name.
	Role      Role      `json:"role"`
	User      string    `json:"user"`
	CreatedAt time.Time `json:"createdAt"`
	// ExpiresAt is zero for a token that lasts until it is revoked.
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
	// Secret is set only in the reply that creates the token.
	Secret string `json:"token,omitempty"`
}

// AuditEntry is one decision: about a call, a question or a session's permissions.
type AuditEntry struct {
	Time      time.Time `json:"ts"`
	SessionID string    `json:"sessionId"`
	Agent     string    `json:"agent"`
	// Seq is the number of the event that the entry records.
	Seq       uint64 `json:"seq"`
	RequestID string `json:"requestId,omitempty"`
	// What is the command, the paths or the tool, in one line.
	What     string          `json:"what"`
	ToolCall permission.Call `json:"toolCall,omitzero"`
	// Decision is empty where no call was allowed or denied.
	Decision permission.Decision `json:"decision,omitempty"`
	// Outcome is set where a request was raised.
	Outcome  event.Outcome `json:"outcome,omitempty"`
	OptionID string        `json:"optionId,omitempty"`
	// OptionKind is the kind of the chosen option. Scope is how far the answer was remembered.
	OptionKind permission.OptionKind `json:"optionKind,omitempty"`
	Scope      permission.Scope      `json:"scope,omitempty"`
	// By is a step of the gate, or a user.
	By     string `json:"by"`
	Reason string `json:"reason,omitempty"`
	// Asked is why the gate raised the request.
	Asked string `json:"asked,omitempty"`
	// MessageDeferred is as in [event.RequestResolved].
	MessageDeferred bool `json:"messageDeferred,omitempty"`
	// Replies are a form's questions, with their answers.
	Replies []AuditReply `json:"replies,omitempty"`
	// Grants are those that the answer made, that decided the call, or that were revoked.
	Grants []AuditGrant `json:"grants,omitempty"`
	// Revoked marks the end of a grant. The entry names the session that made the
	// grant but is no part of it, so a filter by session leaves it out.
	Revoked bool `json:"revoked,omitempty"`
	// Cursor is the entry's place in the audit, to read the older ones from.
	Cursor string `json:"cursor,omitempty"`
}

// AuditReply is one question, and the labels or the text that answered it.
type AuditReply struct {
	Prompt string   `json:"prompt"`
	Values []string `json:"values,omitempty"`
}

// AuditGrant is a remembered answer: its rule, and the user who gave it.
type AuditGrant struct {
	ID   string `json:"id"`
	Rule string `json:"rule"`
	By   string `json:"by"`
}

// Resolution is the end of the request that the entry records. Of the answer, an
// entry keeps only the chosen option.
func (e AuditEntry) Resolution() event.RequestResolved {
	return event.RequestResolved{
		RequestID: e.RequestID, Outcome: e.Outcome, By: e.By, ToolCall: e.ToolCall,
		Answer: permission.Answer{OptionID: e.OptionID, Kind: e.OptionKind},
	}
}

// Explanation is what the gate would do with a call.
type Explanation struct {
	Decision  permission.Decision `json:"decision"`
	Protected bool                `json:"protected"`
	By        string              `json:"by"`
	Reason    string              `json:"reason"`
	Card      permission.Card     `json:"card,omitempty"`
	Options   []permission.Option `json:"options,omitempty"`
	// Managed names the machine's managed policy and what it requires, if there is one.
	Managed string `json:"managed,omitempty"`
}
