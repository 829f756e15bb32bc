package core

import (
	"context"
	"slices"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/expect"
	"github.com/supermux-go/supermux/core/internal/jobs"
	"github.com/supermux-go/supermux/core/internal/steps"
	"github.com/supermux-go/supermux/internal/hosttools"
)

// steps lists what runs around the work of every session. Those of one point run in this order.
func (h *Hub) steps() []steps.Step {
	work := []steps.Step{
		h.sessions.workspaces.MakeWorktree(),
		expect.Checks(h.host.Launcher),
		expect.Output(),
	}
	return append(work, h.sessions.workspaces.Checkpoints()...)
}

// toolsFor returns the host tools that a session is offered.
func (h *Hub) toolsFor(o api.NewSession) []hosttools.Tool {
	tools := slices.DeleteFunc(slices.Clone(h.options.Tools), func(t hosttools.Tool) bool {
		notChosen := len(o.Tools) > 0 && !slices.Contains(o.Tools, t.Name)
		replaced := t.Name == DelegateTool && len(o.Delegates) > 0
		return o.NoTools || notChosen || replaced
	})
	if len(o.Delegates) > 0 {
		tools = append(tools, h.options.Delegate(o.Delegates))
	}
	return tools
}

// ToolSession returns the session on whose behalf a host tool runs.
func ToolSession(ctx context.Context) string { return jobs.CallOf(ctx).Session }

// ToolCall returns an id of a host tool's call that every hub gives it alike, and a context that lasts as long as the hub.
func ToolCall(ctx context.Context) (id string, life context.Context) {
	call := jobs.CallOf(ctx)
	return call.ID, call.Life
}

// DelegateTool is the name of the host tool that hands a task to another agent.
const DelegateTool = "delegate"
