package claude

import (
	"context"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
)

// Rewind names the prompts by the uuids that they were sent with. Unless it is also
// given the last, Claude Code drops only the latest one.
func (driver) Rewind(promptIDs []string) adapters.Task {
	return func(ctx context.Context, conn adapters.Conn) error {
		request := control{Subtype: "rewind_conversation", Target: promptIDs[0], LastSeen: promptIDs[len(promptIDs)-1]}
		r, err := request.call(ctx, conn)
		if err != nil {
			return err
		}
		if r.Subtype != "success" || !r.Body.Rewound {
			return api.Errorf(api.ErrAgentFailed, "Claude Code did not rewind the conversation: %s", r.Error+r.Body.Error)
		}
		return nil
	}
}
