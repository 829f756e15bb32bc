package event

// KindWorkComplete is the kind of [WorkComplete].
const KindWorkComplete Kind = "work-complete"

// WorkComplete ends all that a prompt caused, when that went on after the prompt's own turn:
// background subagents, and the turns that the agent then began by itself. It comes exactly once
// for each prompt whose [TurnComplete] has Continues set, and for no other.
type WorkComplete struct {
	// TurnID is that of the prompt's own turn.
	TurnID string `json:"turnId"`
	Reason Reason `json:"reason"`
	// Refusals and Usage cover the whole of the work, the prompt's own turn included.
	Refusals []Refusal `json:"refusals"`
	Usage    Usage     `json:"usage,omitzero"`
	Error    *Error    `json:"error,omitempty"`
	Model    string    `json:"model,omitempty"`
	// Changes is what the whole of the work did to the files, if a follow-up turn
	// ended it. Otherwise the diff of the prompt's turn has that.
	Changes *Changes `json:"changes,omitempty"`
}

func (WorkComplete) Kind() Kind { return KindWorkComplete }
func (WorkComplete) body()      {}

// Summary says what happened, for a person.
func (w WorkComplete) Summary() string {
	if w.Error != nil {
		return "the agent's background work ended: " + w.Error.Message
	}
	return "the agent's background work ended: " + string(w.Reason)
}

// Outcome returns the same ending as that of a turn.
func (w WorkComplete) Outcome() TurnComplete {
	return TurnComplete{Reason: w.Reason, Refusals: w.Refusals, Usage: w.Usage, Error: w.Error, Model: w.Model, Changes: w.Changes}
}
