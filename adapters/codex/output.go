package codex

import (
	"encoding/json"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/internal/typed"
)

// TakesSchema says how the agent is given a schema for its answer.
func (adapter) TakesSchema(schema json.RawMessage) adapters.SchemaUse {
	// Codex sends it to the provider in strict mode.
	if typed.IsStrict(schema) {
		return adapters.SchemaPerPrompt
	}
	return adapters.SchemaInText
}
