package event

import (
	"time"

	"github.com/supermux-go/supermux/permission"
)

// PermissionRequest is a call that waits for an answer. Exactly one
// [RequestResolved] ends it.
type PermissionRequest struct {
	RequestID string          `json:"requestId"`
	Card      permission.Card `json:"card"`
	Protected bool            `json:"protected"`
	// Reason says which part of the call made it ask.
	Reason   string              `json:"reason"`
	ToolCall permission.Call     `json:"toolCall"`
	Options  []permission.Option `json:"options"`
	// ExpiresAt is zero for a request that waits as long as its turn.
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
	// Sentence puts an MCP call in plain words, and Destinations names the
	// arguments that say where data goes.
	Sentence     string   `json:"sentence,omitempty"`
	Destinations []string `json:"destinations,omitempty"`
	// AnswerOn names the one machine that can answer, under local_only.
	AnswerOn string `json:"answerOn,omitempty"`
	// Parent is set if the session was delegated to.
	Parent *Parent `json:"parent,omitempty"`
}

// PermissionAuto is a call that was decided without asking anyone.
type PermissionAuto struct {
	ToolCall permission.Call     `json:"toolCall"`
	Decision permission.Decision `json:"decision"`
	// By is the step that decided.
	By        string `json:"by"`
	Reason    string `json:"reason"`
	Protected bool   `json:"protected,omitempty"`
}

// UserQuestion is a form that waits for an answer. Exactly one
// [RequestResolved] ends it.
type UserQuestion struct {
	RequestID string     `json:"requestId"`
	Questions []Question `json:"questions"`
	// ExpiresAt, AnswerOn and Parent are as in a [PermissionRequest].
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
	AnswerOn  string    `json:"answerOn,omitempty"`
	Parent    *Parent   `json:"parent,omitempty"`
}

// Question is one field of a [UserQuestion].
type Question struct {
	ID            string           `json:"id"`
	Prompt        string           `json:"prompt"`
	MultiSelect   bool             `json:"multiSelect"`
	AllowFreeText bool             `json:"allowFreeText"`
	Options       []QuestionOption `json:"options"`
	// Optional marks a question that may be left out of the answer.
	Optional bool `json:"optional,omitempty"`
	// Format is "number" or "integer" where free text must be one.
	Format string `json:"format,omitempty"`
	// Minimum and Maximum, where they are set, bound such a number.
	Minimum *float64 `json:"minimum,omitempty"`
	Maximum *float64 `json:"maximum,omitempty"`
	// Default is the answer that the asker suggests. A form starts with it filled in.
	Default permission.Values `json:"default,omitempty"`
}

// QuestionOption is one choice of a [Question].
type QuestionOption struct {
	ID          string `json:"id"`
	Label       string `json:"label"`
	Description string `json:"description,omitempty"`
}

// Outcome is how a request ended.
type Outcome string

// The outcomes. Only an answered request can let a call run.
const (
	Answered  Outcome = "answered"
	Cancelled Outcome = "cancelled"
	Expired   Outcome = "expired"
)

// RequestResolved ends a request.
type RequestResolved struct {
	RequestID string  `json:"requestId"`
	Outcome   Outcome `json:"outcome"`
	// Answer is set when the outcome is [Answered]. For a permission request it
	// has both the option's id and its kind.
	Answer permission.Answer `json:"answer,omitzero"`
	// By is the user who answered, the step of the gate that later did, or what
	// cancelled the request.
	By string `json:"by"`
	// MessageDeferred says that the agent cannot take a message with a refusal, and
	// so gets the answer's with its next prompt.
	MessageDeferred bool `json:"messageDeferred,omitempty"`
	// ToolCall is the call that asked, without its input and diff.
	ToolCall permission.Call `json:"toolCall,omitzero"`
}

// RequestID returns the id of the request that e opens or ends, or "".
func (e Event) RequestID() string {
	switch b := e.Body.(type) {
	case PermissionRequest:
		return b.RequestID
	case UserQuestion:
		return b.RequestID
	case RequestResolved:
		return b.RequestID
	}
	return ""
}
