package event

import "encoding/json"

// Kind names a body's type, in JSON and in a subject on the bus.
type Kind string

// The kinds.
const (
	KindSessionState      Kind = "session-state"
	KindTurnStart         Kind = "turn-start"
	KindSteer             Kind = "steer"
	KindTurnComplete      Kind = "turn-complete"
	KindAssistantDelta    Kind = "assistant-delta"
	KindAssistantMessage  Kind = "assistant-message"
	KindReasoningDelta    Kind = "reasoning-delta"
	KindReasoning         Kind = "reasoning"
	KindToolCall          Kind = "tool-call"
	KindCommandOutput     Kind = "command-output"
	KindFileDiff          Kind = "file-diff"
	KindPlan              Kind = "plan"
	KindSubagent          Kind = "subagent"
	KindUsage             Kind = "usage"
	KindPermissionRequest Kind = "permission-request"
	KindPermissionAuto    Kind = "permission-auto"
	KindUserQuestion      Kind = "user-question"
	KindRequestResolved   Kind = "request-resolved"
	KindPermissionsUpdate Kind = "permissions-update"
	KindWarning           Kind = "warning"
	KindError             Kind = "error"
)

// table has one row for each kind. Decoding, blacking out, the HTTP filter and the
// OpenAPI document all work from it. CONTRIBUTING.md says how to add a kind.
var table = []row{
	rowOf[SessionState](),
	rowOf[TurnStart](),
	rowOf[Steer](),
	rowOf[TurnComplete](),
	rowOf[AssistantDelta](),
	rowOf[AssistantMessage](),
	rowOf[ReasoningDelta](),
	rowOf[Reasoning](),
	rowOf[ToolCall](),
	rowOf[CommandOutput](),
	rowOf[FileDiff](),
	rowOf[Plan](),
	rowOf[Subagent](),
	rowOf[Usage](),
	rowOf[PermissionRequest](),
	rowOf[PermissionAuto](),
	rowOf[UserQuestion](),
	rowOf[RequestResolved](),
	rowOf[PermissionsUpdate](),
	rowOf[Warning](),
	rowOf[Error](),
	rowOf[MessageAbandoned](),
	rowOf[WorkComplete](),
	rowOf[AccountLimits](),
	rowOf[Check](),
}

// Bodies returns the zero value of each kind that this version knows.
func Bodies() []Body {
	bodies := make([]Body, len(table))
	for i, r := range table {
		bodies[i] = r.zero
	}
	return bodies
}

// Body is what happened. Only this package's types are bodies.
type Body interface {
	Kind() Kind
	body()
}

// Unknown is a body of a kind that this version does not know.
type Unknown struct {
	Name Kind
	// JSON is the whole body, with its kind.
	JSON json.RawMessage
}

// MarshalJSON writes the body as it arrived.
func (u Unknown) MarshalJSON() ([]byte, error) { return json.Marshal(u.JSON) }

func (u Unknown) Kind() Kind         { return u.Name }
func (SessionState) Kind() Kind      { return KindSessionState }
func (TurnStart) Kind() Kind         { return KindTurnStart }
func (Steer) Kind() Kind             { return KindSteer }
func (TurnComplete) Kind() Kind      { return KindTurnComplete }
func (AssistantDelta) Kind() Kind    { return KindAssistantDelta }
func (AssistantMessage) Kind() Kind  { return KindAssistantMessage }
func (ReasoningDelta) Kind() Kind    { return KindReasoningDelta }
func (Reasoning) Kind() Kind         { return KindReasoning }
func (ToolCall) Kind() Kind          { return KindToolCall }
func (CommandOutput) Kind() Kind     { return KindCommandOutput }
func (FileDiff) Kind() Kind          { return KindFileDiff }
func (Plan) Kind() Kind              { return KindPlan }
func (Subagent) Kind() Kind          { return KindSubagent }
func (Usage) Kind() Kind             { return KindUsage }
func (PermissionRequest) Kind() Kind { return KindPermissionRequest }
func (PermissionAuto) Kind() Kind    { return KindPermissionAuto }
func (UserQuestion) Kind() Kind      { return KindUserQuestion }
func (RequestResolved) Kind() Kind   { return KindRequestResolved }
func (PermissionsUpdate) Kind() Kind { return KindPermissionsUpdate }
func (Warning) Kind() Kind           { return KindWarning }
func (Error) Kind() Kind             { return KindError }

func (Unknown) body()           {}
func (SessionState) body()      {}
func (TurnStart) body()         {}
func (Steer) body()             {}
func (TurnComplete) body()      {}
func (AssistantDelta) body()    {}
func (AssistantMessage) body()  {}
func (ReasoningDelta) body()    {}
func (Reasoning) body()         {}
func (ToolCall) body()          {}
func (CommandOutput) body()     {}
func (FileDiff) body()          {}
func (Plan) body()              {}
func (Subagent) body()          {}
func (Usage) body()             {}
func (PermissionRequest) body() {}
func (PermissionAuto) body()    {}
func (UserQuestion) body()      {}
func (RequestResolved) body()   {}
func (PermissionsUpdate) body() {}
func (Warning) body()           {}
func (Error) body()             {}
