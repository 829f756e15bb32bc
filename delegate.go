package supermux

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/hosttools"
	"github.com/supermux-go/supermux/internal/wire"
)

// delegator is the host tool delegate. It drives a child as any program would, through a handle on the hub.
type delegator struct {
	// hub is set before ready is closed. A hub that takes over a call runs it before it has a handle.
	hub   *Hub
	ready chan struct{}
}

type delegateArguments struct {
	Agent    string         `json:"agent" jsonschema:"the agent that is to do the task"`
	Prompt   string         `json:"prompt" jsonschema:"the whole task, as that agent sees nothing of this conversation"`
	Worktree bool           `json:"worktree,omitempty" jsonschema:"work on a git branch of its own, and not in this workspace"`
	Schema   map[string]any `json:"schema,omitempty" jsonschema:"a JSON Schema that its answer must fit"`
}

type delegateResult struct {
	SessionID string          `json:"sessionId"`
	Text      string          `json:"text"`
	Output    json.RawMessage `json:"output,omitempty"`
	Changes   *event.Changes  `json:"changes,omitempty"`
	Worktree  *api.Worktree   `json:"worktree,omitempty"`
	Refusals  []event.Refusal `json:"refusals,omitempty"`
}

func (d *delegator) tool(agents []string) hosttools.Tool {
	description := "Hand a task to another coding agent, and wait for its answer and the list of files that it changed. " +
		"The agents are: " + strings.Join(agents, ", ") + ". It has your permissions and spends your budget. " +
		"Several calls can run at once; give each a worktree if they change files."
	tool := hosttools.New(core.DelegateTool, description, d.run)
	// All that the child does meets the gate, and a repeat finds the child that is already at work.
	tool.AlwaysAllowed, tool.Repeatable = true, true
	// Claude Code runs an MCP server's tools one at a time unless they say that they only read.
	tool.ReadOnly = true
	return tool
}

func (d *delegator) run(ctx context.Context, in delegateArguments) (delegateResult, error) {
	// Life outlasts an interrupt, after which the child must still be stopped.
	id, life := core.ToolCall(ctx)
	select {
	case <-d.ready:
	case <-life.Done():
		return delegateResult{}, life.Err()
	}
	parent := d.hub.Session(ToolSession(ctx))
	info, err := askSession(life, parent, wire.StartChild, wire.ChildRequest{ID: id, Agent: in.Agent, Worktree: in.Worktree})
	if err != nil {
		return delegateResult{}, err
	}
	message := api.Message{Text: in.Prompt, Key: id}
	if in.Schema != nil {
		message.Schema, _ = json.Marshal(in.Schema) // it came from JSON
	}
	result, err := d.hub.handle(info, nil).Do(ctx, message)
	if life.Err() != nil {
		return delegateResult{}, life.Err() // the next hub goes on waiting
	}
	_, endErr := askSession(life, parent, wire.EndChild, wire.ChildEnd{ID: id, Refusals: result.Refusals})
	if err := errors.Join(err, endErr); err != nil {
		return delegateResult{}, fmt.Errorf("%s, in session %s, did not finish: %w", in.Agent, id, err)
	}
	return delegateResult{id, result.Text, result.Output, result.Changes, info.Worktree, result.Refusals}, nil
}
