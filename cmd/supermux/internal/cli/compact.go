package cli

import (
	"context"

	"github.com/spf13/cobra"
)

func (a *app) compactCommand() *cobra.Command {
	return &cobra.Command{
		Use: "compact ID", Short: "Have the agent replace its conversation with a summary",
		Long: `Have the agent replace the conversation so far with a summary, to make room in the
model's context. It waits for a running turn, and a closed session is resumed.`,
		Example: "  supermux compact s4k",
		Args:    takes("ID"), ValidArgsFunction: completeSessions,
		RunE: a.onSession(func(ctx context.Context, s target, _ []string) error {
			turn, err := s.Compact(a.life)
			if err != nil {
				return err
			}
			events := startFeed(a.life, turn.AllEvents)
			defer events.stop()
			follower := a.newFollower(s.Session, events, nil)
			follower.past = s.info.Seq
			return a.showTurn(ctx, s.hub, follower, turn, false)
		}),
	}
}
