package claude

import (
	"encoding/json"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/typed"
)

// TakesSchema says how the agent is given a schema for its answer.
func (adapter) TakesSchema(schema json.RawMessage) adapters.SchemaUse {
	// The CLI makes a tool of the schema, and a tool takes only an object.
	if typed.IsObject(schema) {
		return adapters.SchemaPerLaunch
	}
	return adapters.SchemaInText
}

// reportStructured reports a result's answer under a schema as the turn's last message, if it has one.
func (d *decoder) reportStructured(result *frame) bool {
	if len(result.Structured) == 0 || string(result.Structured) == "null" {
		return false
	}
	d.emit("", event.AssistantMessage{MessageID: result.UUID, Text: string(result.Structured)})
	return true
}
