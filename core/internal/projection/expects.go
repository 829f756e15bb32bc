package projection

import (
	"encoding/json"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
)

// Expects is what a message asks of its turn, beyond the prompt. See [api.Message].
type Expects struct {
	Schema   json.RawMessage `json:"schema,omitempty"`
	Checks   []string        `json:"checks,omitempty"`
	Attempts int             `json:"attempts,omitempty"`
}

// ExpectsOf returns what a message asks of its turn.
func ExpectsOf(m api.Message) Expects {
	return Expects{Schema: m.Schema, Checks: m.Checks, Attempts: m.Attempts}
}

// Any reports whether the turn is to be judged once the agent has ended it.
func (e Expects) Any() bool { return e.Schema != nil || len(e.Checks) > 0 }

// NextSchema is the schema that goes with the agent's next prompt, if one does.
func (f *Facts) NextSchema() json.RawMessage {
	switch {
	case f.Turn != nil:
		return f.Turn.Expects.Schema
	case len(f.Queue) > 0:
		return f.Queue[0].Schema
	}
	return nil
}

// addFindings gives a turn's end the checks that ran, and the answer if the turn ended well.
func (t *Turn) addFindings(complete *event.TurnComplete) {
	for _, result := range t.Steps {
		complete.Checks = append(complete.Checks, result.Checks...)
		if result.Changes != nil {
			complete.Changes = result.Changes
		}
		isLatest := result.Continued == t.Continued
		if result.Output != nil && isLatest && complete.Reason == event.ReasonOK {
			complete.Output = result.Output
		}
	}
}
