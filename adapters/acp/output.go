package acp

import (
	"encoding/json"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/internal/typed"
)

// TakesSchema says how the agent is given a schema for its answer.
func (v *vendor) TakesSchema(schema json.RawMessage) adapters.SchemaUse {
	if v.takesSchema && typed.IsStrict(schema) {
		return adapters.SchemaPerPrompt
	}
	return adapters.SchemaInText
}

// promptMeta is where Grok takes the schema of a prompt's answer.
type promptMeta struct {
	OutputSchema json.RawMessage `json:"outputSchema,omitempty"`
}
