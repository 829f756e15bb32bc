package core

import (
	"context"
	"time"
)

// recoveryPatience is how long a start waits for its sessions to catch up.
const recoveryPatience = 3 * time.Second

// recoverSessions attaches to every keeper, and gives them a moment to catch up,
// so that the first caller finds the pending requests.
func (h *Hub) recoverSessions(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, recoveryPatience)
	defer cancel()
	var work []func()
	for _, s := range h.sessions.all() {
		if await := s.Recover(); await != nil {
			h.replaying.Add(1)
			work = append(work, func() {
				await()
				h.replaying.Add(-1)
			})
		}
	}
	select {
	case <-h.host.Workers.All(work):
	case <-ctx.Done():
	}
	return nil
}
