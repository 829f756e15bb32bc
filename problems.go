package supermux

import (
	"context"
	"slices"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/internal/wire"
)

// Problems lists what is wrong around the handle's own hub: a store that fails, a silent
// hub on its cluster, a session that it cannot take over. Lists leave out what they cannot
// reach, and subscriptions wait, so this is how to tell "nothing" from "unknown".
func (h *Hub) Problems(ctx context.Context) ([]api.Problem, error) {
	reply, err := askHome(ctx, h, wire.HubInfo, "", wire.None{})
	if err != nil {
		return nil, err
	}
	problems := append([]api.Problem{}, reply.Problems...)
	if !h.clustered || hasProblem(problems, api.EventsNotStored) {
		return problems, nil
	}
	// This handle may have met a fault that its hub has yet to notice.
	if at := h.cutOffAt.Load(); at != nil && time.Since(*at) < 2*clusterPatience {
		message := "NATS at bus.url does not answer, so the sessions and requests of other hubs are unknown"
		return append(problems, api.Problem{Code: api.HubSilent, Message: message}), nil
	}
	if shared, onBus := h.shared.(*bus.Conn); onBus {
		for _, silent := range shared.SilentHubs() {
			if !slices.Contains(problems, silent) {
				problems = append(problems, silent)
			}
		}
	}
	return problems, nil
}

func hasProblem(problems []api.Problem, code api.ProblemCode) bool {
	return slices.ContainsFunc(problems, func(p api.Problem) bool { return p.Code == code })
}
