// Package hosttools serves Go functions to an agent as MCP tools, one JSON-RPC
// line at a time. It keeps nothing between lines, since a hub can restart in the
// middle of an agent's MCP connection.
package hosttools

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Tool is a Go function that an agent can call. Make one with [New].
type Tool struct {
	Name        string
	Description string
	// ReadOnly tells the agent that it changes nothing, and AlwaysAllowed has every level allow it.
	ReadOnly, AlwaysAllowed bool
	// Repeatable has a call that a hub died in run again by the next hub.
	Repeatable bool
	add        func(*mcp.Server, *mcp.Tool)
}

// Find returns the tool of that name, or the zero Tool.
func Find(tools []Tool, name string) Tool {
	for _, tool := range tools {
		if tool.Name == name {
			return tool
		}
	}
	return Tool{}
}

// New makes a tool of fn. The schema of its arguments comes from In, a struct or
// a map. A string result is given to the model as it is, and any other as JSON.
// [NewServer] reports what is wrong with the tool.
func New[In, Out any](name, description string, fn func(ctx context.Context, in In) (Out, error)) Tool {
	tool := Tool{Name: name, Description: description}
	if fn == nil {
		return tool
	}
	handler := func(ctx context.Context, _ *mcp.CallToolRequest, in In) (result *mcp.CallToolResult, _ any, _ error) {
		defer func() {
			if p := recover(); p != nil {
				result = failure(fmt.Sprintf("the tool %s panicked: %v", name, p))
			}
		}()
		// The SDK's context does not end with the caller's.
		out, err := fn(ctx.Value(callerKey{}).(context.Context), in)
		if err != nil {
			return failure(err.Error()), nil, nil
		}
		return success(out), nil, nil
	}
	tool.add = func(s *mcp.Server, t *mcp.Tool) { mcp.AddTool(s, t, handler) }
	return tool
}

// callerKey finds the context that [Server.Handle] was given.
type callerKey struct{}

func success[Out any](out Out) *mcp.CallToolResult {
	if text, ok := any(out).(string); ok {
		return textResult(text)
	}
	data, err := json.Marshal(out)
	if err != nil {
		return failure("the tool ran, but its result is not JSON: " + err.Error())
	}
	result := textResult(string(data))
	// Older protocol versions take only an object here.
	if data[0] == '{' {
		result.StructuredContent = json.RawMessage(data)
	}
	return result
}

func failure(message string) *mcp.CallToolResult {
	result := textResult(message)
	result.IsError = true
	return result
}

func textResult(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}
