package event

import (
	"encoding/json"
	"time"

	"github.com/supermux-go/supermux/permission"
)

// State is where a session stands.
type State string

// The states. A closed or failed session has no agent; a message resumes it.
const (
	Starting State = "starting"
	Idle     State = "idle"
	Running  State = "running"
	// Waiting means that a request is pending.
	Waiting State = "waiting"
	Closed  State = "closed"
	Failed  State = "failed"
)

// Open reports whether a session in this state has an agent.
func (s State) Open() bool { return s != Closed && s != Failed }

// SessionState reports a new state.
type SessionState struct {
	State State `json:"state"`
}

// TurnStart opens a turn. Prompt is empty for a turn that the agent began by
// itself, as it may when a background subagent ends.
type TurnStart struct {
	Prompt string `json:"prompt"`
	// FollowsTurnID is the earlier turn whose work the agent goes on with, if it is known.
	FollowsTurnID string `json:"followsTurnId,omitempty"`
}

// Steer is a further message that joined the open turn.
type Steer struct {
	Prompt string `json:"prompt"`
}

// Reason is why a turn ended.
type Reason string

// The reasons.
const (
	ReasonOK          Reason = "ok"
	ReasonInterrupted Reason = "interrupted"
	ReasonBudget      Reason = "budget"
	ReasonError       Reason = "error"
)

// TurnComplete ends a turn. Every turn has exactly one.
type TurnComplete struct {
	Reason   Reason    `json:"reason"`
	Refusals []Refusal `json:"refusals"`
	Usage    Usage     `json:"usage,omitzero"`
	// Error says what went wrong, with [ReasonError] and [ReasonBudget].
	Error *Error `json:"error,omitempty"`
	// Model is the model that really answered last, by the agent's name for it, if the agent says.
	Model string `json:"model,omitempty"`
	// Output is the answer that fits the message's schema, and Checks has each run of its checks.
	Output json.RawMessage `json:"output,omitempty"`
	Checks []Check         `json:"checks,omitempty"`
	// Continues says that the agent's work is not over, and that a [WorkComplete] will end it.
	Continues bool `json:"continues,omitempty"`
	// Unsent says that the message never left the queue, so the agent did not get it.
	Unsent bool `json:"unsent,omitempty"`
	// Changes is what the turn did to the workspace's files. It is nil if that is
	// not known, as in a session that takes no checkpoints.
	Changes *Changes `json:"changes,omitempty"`
}

// Refusal is a call that did not run.
type Refusal struct {
	ToolCall permission.Call `json:"toolCall"`
	// By is a step of the gate, or the user who answered.
	By string `json:"by"`
	// Person is set when a client answered the request, and not the gate, the
	// clock or the agent.
	Person bool   `json:"person,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Usage is what the turn has used so far. A later one in the same turn
// replaces an earlier one.
type Usage struct {
	// InputTokens includes CachedTokens, and OutputTokens includes ReasoningTokens.
	InputTokens     int64 `json:"inputTokens"`
	OutputTokens    int64 `json:"outputTokens"`
	CachedTokens    int64 `json:"cachedTokens,omitempty"`
	ReasoningTokens int64 `json:"reasoningTokens,omitempty"`
	// CostUSD is zero where the agent gives no cost and the config no price.
	CostUSD float64 `json:"costUsd,omitempty"`
	// Estimated says that some of CostUSD was worked out from the config's prices.
	Estimated bool `json:"estimated,omitempty"`
}

// Tokens is the sum of input and output.
func (u Usage) Tokens() int64 { return u.InputTokens + u.OutputTokens }

// Add returns the sum of u and v.
func (u Usage) Add(v Usage) Usage {
	return Usage{
		InputTokens:     u.InputTokens + v.InputTokens,
		OutputTokens:    u.OutputTokens + v.OutputTokens,
		CachedTokens:    u.CachedTokens + v.CachedTokens,
		ReasoningTokens: u.ReasoningTokens + v.ReasoningTokens,
		CostUSD:         u.CostUSD + v.CostUSD,
		Estimated:       u.Estimated || v.Estimated,
	}
}

// PermissionsUpdate reports a new spec, also one that the agent chose itself.
type PermissionsUpdate struct {
	Spec    permission.Spec    `json:"spec"`
	Applied permission.Applied `json:"applied"`
	// Workspace is set when the change is that the workspace moved.
	Workspace string `json:"workspace,omitempty"`
	By        string `json:"by,omitempty"`
}

// Warning is something amiss that does not stop the turn.
type Warning struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Attempt int    `json:"attempt,omitempty"`
	// Cause and RetryAt are those of the failure that it warns of, if any.
	Cause   Cause     `json:"cause,omitempty"`
	RetryAt time.Time `json:"retryAt,omitzero"`
}

// Error is a failure. While the agent retries, Attempt counts from 1.
type Error struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Attempt int    `json:"attempt,omitempty"`
	// Cause is set if the kind of trouble is known, and RetryAt if so is the time when it should be over.
	Cause   Cause     `json:"cause,omitempty"`
	RetryAt time.Time `json:"retryAt,omitzero"`
}
