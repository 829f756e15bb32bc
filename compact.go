package supermux

import (
	"context"
	"slices"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/slash"
	"github.com/supermux-go/supermux/internal/wire"
)

// Compact has the agent replace the conversation so far with a summary, to make room in the
// model's context. That is a turn like any other. The session's events stay as they are.
func (s *Session) Compact(ctx context.Context) (*Turn, error) {
	info, err := s.Info(ctx)
	if err != nil {
		return nil, err
	}
	agents, err := call(ctx, s.hub, wire.Agents, info.Hub, "", wire.None{})
	if err != nil {
		return nil, err
	}
	compacts := func(a api.Agent) bool { return a.Name == info.Agent && a.Capabilities.Compact }
	if !slices.ContainsFunc(agents, compacts) {
		return nil, api.Errorf(api.ErrUnsupportedOperation,
			"%s cannot be told to compact; leave that to the agent, or start a new session", info.Agent)
	}
	return s.Send(ctx, slash.Compact)
}
