package supermux

import (
	"context"

	"github.com/supermux-go/supermux/core"
	"github.com/supermux-go/supermux/internal/hosttools"
)

// Tool is a Go function that agents can call. They see it as the MCP tool
// mcp__supermux__NAME, and it passes the gate like any other.
type Tool struct{ tool hosttools.Tool }

// NewTool makes a tool whose arguments are the JSON fields of In; a jsonschema
// tag describes a field to the model. Out is a string or a struct.
//
// Fn may run concurrently. It runs at most once for each call: if the hub dies
// meanwhile, the agent is told that the outcome is unknown. Its context ends
// when the turn is interrupted.
func NewTool[In, Out any](name, description string, fn func(ctx context.Context, in In) (Out, error)) Tool {
	return Tool{hosttools.New(name, description, fn)}
}

// ReadOnly returns the tool declared as one that changes nothing. Every level then allows
// it unasked, read-only included. Deny and ask rules still apply.
func (t Tool) ReadOnly() Tool {
	t.tool.ReadOnly, t.tool.AlwaysAllowed = true, true
	return t
}

// ToolSession returns the id of the session that called a tool, from its context.
func ToolSession(ctx context.Context) string { return core.ToolSession(ctx) }
