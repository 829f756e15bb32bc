package core

import (
	"context"
	"slices"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/jobs"
	"github.com/supermux-go/supermux/core/internal/steps"
	"github.com/supermux-go/supermux/internal/hosttools"
)

// steps lists what runs around the work of every session. Those of one point run in this order.
func (h *Hub) steps() []steps.Step {
	return nil
}

// toolsFor returns the host tools that a session is offered.
func (h *Hub) toolsFor(o api.NewSession) []hosttools.Tool {
	return slices.DeleteFunc(slices.Clone(h.options.Tools), func(t hosttools.Tool) bool {
		notChosen := len(o.Tools) > 0 && !slices.Contains(o.Tools, t.Name)
		return o.NoTools || notChosen
	})
}

// ToolSession returns the session on whose behalf a host tool runs.
func ToolSession(ctx context.Context) string { return jobs.Session(ctx) }
