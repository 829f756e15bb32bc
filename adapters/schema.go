package adapters

import "encoding/json"

// SchemaUse is how an agent can be given a JSON Schema for its answer.
type SchemaUse int

// The ways to give a schema. The hub checks the answer itself in all of them.
const (
	// SchemaInText has the hub ask for it in the prompt's text.
	SchemaInText SchemaUse = iota
	// SchemaPerPrompt gives it in [Prompt.Schema].
	SchemaPerPrompt
	// SchemaPerLaunch gives it in [Config.Schema], so that a change of schema starts the agent again.
	SchemaPerLaunch
)

// SchemaTaker is an [Adapter] whose agent has its own support for schemas. Its
// decoder reports the answer as the turn's last message.
type SchemaTaker interface {
	TakesSchema(schema json.RawMessage) SchemaUse
}

// SchemaFor returns the schema if the adapter takes it in that way, and otherwise nil.
func SchemaFor(adapter Adapter, use SchemaUse, schema json.RawMessage) json.RawMessage {
	taken := SchemaInText
	if taker, ok := adapter.(SchemaTaker); ok && schema != nil {
		taken = taker.TakesSchema(schema)
	}
	if taken != use {
		return nil
	}
	return schema
}
