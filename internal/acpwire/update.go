package acpwire

import "encoding/json"

// Notification is the parameters of session/update.
type Notification struct {
	SessionID string `json:"sessionId"`
	Update    Update `json:"update"`
}

// Update is the closed set of what a [Notification] carries. Each names its kind in Update.
type Update interface{ isUpdate() }

func (Chunk) isUpdate()       {}
func (ToolCall) isUpdate()    {}
func (Plan) isUpdate()        {}
func (ModeUpdate) isUpdate()  {}
func (UsageUpdate) isUpdate() {}

// Text is a block of words.
type Text struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// Chunk is a piece of a message.
type Chunk struct {
	Update    string `json:"sessionUpdate"`
	MessageID string `json:"messageId,omitempty"`
	Content   Text   `json:"content"`
}

// TextChunk returns words as a chunk of that kind.
func TextChunk(kind, words string) Chunk { return Chunk{Update: kind, Content: Text{"text", words}} }

// ToolCall is a call, an update to one, or the subject of a [PermissionRequest].
type ToolCall struct {
	Update string `json:"sessionUpdate,omitempty"`
	ID     string `json:"toolCallId"`
	Name   string `json:"name,omitempty"`
	Title  string `json:"title,omitempty"`
	Kind   string `json:"kind,omitempty"`
	Status string `json:"status,omitempty"`
	// Content replaces what the call had, unless it is nil.
	Content   []ToolContent   `json:"content,omitzero"`
	Locations []Location      `json:"locations,omitempty"`
	RawInput  json.RawMessage `json:"rawInput,omitempty"`
	RawOutput *ExitStatus     `json:"rawOutput,omitempty"`
}

// ToolContent is text, or else a diff.
type ToolContent struct {
	Type    string  `json:"type"`
	Content *Text   `json:"content,omitempty"`
	Path    string  `json:"path,omitempty"`
	OldText *string `json:"oldText,omitempty"`
	NewText *string `json:"newText,omitempty"`
}

// TextContent returns words as a call's content.
func TextContent(words string) ToolContent {
	return ToolContent{Type: "content", Content: &Text{"text", words}}
}

// Location is a file that a call touches.
type Location struct {
	Path string `json:"path"`
}

// ExitStatus is how a command ended.
type ExitStatus struct {
	ExitCode int `json:"exitCode"`
}

// Plan is the whole to-do list.
type Plan struct {
	Update  string      `json:"sessionUpdate"`
	Entries []PlanEntry `json:"entries"`
}

// PlanEntry is one step of a [Plan].
type PlanEntry struct {
	Content  string `json:"content"`
	Priority string `json:"priority"`
	Status   string `json:"status"`
}

// ModeUpdate gives the session's new mode.
type ModeUpdate struct {
	Update  string `json:"sessionUpdate"`
	Current string `json:"currentModeId"`
}

// UsageUpdate gives the context's size and use, and the cost so far.
type UsageUpdate struct {
	Update string `json:"sessionUpdate"`
	Used   int64  `json:"used"`
	Size   int64  `json:"size"`
	Cost   Cost   `json:"cost,omitzero"`
}

// Cost is an amount of money.
type Cost struct {
	Amount   float64 `json:"amount"`
	Currency string  `json:"currency"`
}
