package event

import "github.com/supermux-go/supermux/permission"

// AssistantDelta is the next piece of a message. Pieces that arrive together
// may be joined. The deltas of a message add up to its whole text.
type AssistantDelta struct {
	MessageID string `json:"messageId"`
	Text      string `json:"text"`
}

// AssistantMessage is a finished message, whose deltas came before it. Text is
// whole unless Truncated is set, which it is past 1 MiB.
type AssistantMessage struct {
	MessageID string `json:"messageId"`
	Text      string `json:"text"`
	Truncated bool   `json:"truncated,omitempty"`
}

// ReasoningDelta is the next piece of the model's reasoning.
type ReasoningDelta struct {
	MessageID string `json:"messageId"`
	Text      string `json:"text"`
}

// Reasoning is a finished piece of reasoning, cut like an [AssistantMessage].
type Reasoning struct {
	MessageID string `json:"messageId"`
	Text      string `json:"text"`
	Truncated bool   `json:"truncated,omitempty"`
}

// Phase is how far a tool call or a subagent has come.
type Phase string

// The phases.
const (
	PhaseStarted   Phase = "started"
	PhaseUpdated   Phase = "updated"
	PhaseCompleted Phase = "completed"
	// PhaseFailed covers a call that was refused or interrupted, too.
	PhaseFailed Phase = "failed"
)

// ToolCall reports a call's progress. Started does not mean approved.
type ToolCall struct {
	ToolCall permission.Call `json:"toolCall"`
	Phase    Phase           `json:"phase"`
	Output   string          `json:"output,omitempty"`
	// ExitCode is nil where the agent gives none.
	ExitCode *int `json:"exitCode,omitempty"`
}

// CommandOutput is the next piece of a running command's output.
type CommandOutput struct {
	CallID string `json:"callId"`
	Text   string `json:"text"`
}

// FileDiff is a change that was made to a file, as a unified diff.
type FileDiff struct {
	CallID string `json:"callId"`
	Path   string `json:"path"`
	Diff   string `json:"diff"`
}

// Plan is the agent's whole to-do list, and replaces the one before it.
type Plan struct {
	Steps []PlanStep `json:"steps"`
}

// PlanStep is one item of a [Plan].
type PlanStep struct {
	Text string `json:"text"`
	// Status is pending, in_progress or completed.
	Status string `json:"status"`
}

// Subagent reports that a subagent started or ended.
type Subagent struct {
	SubagentID string `json:"subagentId"`
	Phase      Phase  `json:"phase"`
	// CallID is the call that started it.
	CallID string `json:"callId,omitempty"`
	Title  string `json:"title,omitempty"`
}
