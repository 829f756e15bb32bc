package permission

import (
	"encoding/json"
	"errors"
	"time"
)

// OptionKind is what choosing an option means. Match options by kind: ids
// differ between agents.
type OptionKind string

// The kinds of option.
const (
	AllowOnce    OptionKind = "allow_once"
	AllowAlways  OptionKind = "allow_always"
	RejectOnce   OptionKind = "reject_once"
	RejectAlways OptionKind = "reject_always"
)

// Allows reports whether the kind lets the call run.
func (k OptionKind) Allows() bool { return k == AllowOnce || k == AllowAlways }

// The ids of two [AllowAlways] options that a bare kind never chooses.
const (
	OptionAllowRun      = "allow_run"
	OptionMoveWorkspace = "move_workspace"
)

// Scope is how far a lasting answer reaches.
type Scope string

// The scopes.
const (
	// ScopeProject is the git repository with its worktrees, or else the folder.
	ScopeProject Scope = "project"
	// ScopeRun is the sessions of one run, until the last of them is closed.
	ScopeRun Scope = "run"
)

// Option is one way to answer a permission request.
type Option struct {
	ID    string     `json:"id"`
	Kind  OptionKind `json:"kind"`
	Label string     `json:"label"`
	// Scope and Rules are what the hub remembers if this option is chosen.
	Scope Scope    `json:"scope,omitempty"`
	Rules []string `json:"rules,omitempty"`
	// Workspace is the folder that [OptionMoveWorkspace] moves to.
	Workspace string `json:"workspace,omitempty"`
	// Confirm marks an option that is taken only with [Answer.Confirm].
	Confirm bool `json:"confirm,omitempty"`
}

// Card is the sort of a permission request, which fixes its options.
type Card string

// The cards.
const (
	CardCommand      Card = "command"
	CardTool         Card = "tool"
	CardProtected    Card = "protected"
	CardInstructions Card = "instructions"
	CardFolder       Card = "folder"
	CardHost         Card = "host"
	CardOutsideWrite Card = "outside-write"
	CardUnsandboxed  Card = "unsandboxed"
	CardPlan         Card = "plan"
)

// Answer settles a request. A permission request takes OptionID or Kind; a
// question takes Answers or Decline.
type Answer struct {
	OptionID string     `json:"optionId,omitempty"`
	Kind     OptionKind `json:"kind,omitempty"`
	// Message goes with a refusal, and reaches the model where the agent has a way.
	Message string `json:"message,omitempty"`
	// Confirm is the second step of an option that needs one.
	Confirm bool `json:"confirm,omitempty"`
	// Answers holds the reply to each question, by the question's id.
	Answers map[string]Values `json:"answers,omitempty"`
	Decline bool              `json:"decline,omitempty"`
}

// Values is the reply to one question: option ids, or free text. In JSON it is
// a list, and a single value may stand alone.
type Values []string

// MarshalJSON writes a single value alone.
func (v Values) MarshalJSON() ([]byte, error) {
	if len(v) == 1 {
		return json.Marshal(v[0])
	}
	return json.Marshal([]string(v))
}

// UnmarshalJSON reads a string or a list of strings.
func (v *Values) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*[]string)(v)) == nil {
		return nil
	}
	*v = Values{""}
	if json.Unmarshal(data, &(*v)[0]) != nil {
		return errors.New("the answer to a question is a string or a list of strings")
	}
	return nil
}

// Grant is a remembered answer: one rule, for a project or a run.
type Grant struct {
	ID       string   `json:"id"`
	Decision Decision `json:"decision"`
	Rule     string   `json:"rule"`
	Scope    Scope    `json:"scope"`
	// Project or Run is set, as Scope says.
	Project   string    `json:"project,omitempty"`
	Run       string    `json:"run,omitempty"`
	SessionID string    `json:"sessionId"`
	By        string    `json:"by"`
	CreatedAt time.Time `json:"createdAt"`
	// Remote marks one made from another device. It allows nothing in a session
	// that is local only, or that another user owns.
	Remote bool `json:"remote,omitempty"`
}
