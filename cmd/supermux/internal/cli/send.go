package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/cmd/supermux/internal/console"
)

func (a *app) sendCommand() *cobra.Command {
	var f turnFlags
	var ifBusy api.IfBusy
	var budget api.Budget
	var key string
	cmd := &cobra.Command{
		Use:   "send [flags] ID PROMPT",
		Short: "Show a session's next turn, and leave it open",
		Long: `Send a session its next prompt, show that turn as run does, and leave the session
open. A closed session is resumed. A PROMPT of - is read from stdin.`,
		Example: `  supermux send s4k "now add a test"
  supermux send s4k --if-busy steer "use the staging database"
  supermux send s4k -d --key deploy-42 "deploy it"`,
		Args: takes("ID", "PROMPT"), ValidArgsFunction: completeSessions,
	}
	send := func(cmd *cobra.Command, args []string) error {
		message, err := a.turnMessage(cmd, &f, args[1])
		if err != nil {
			return err
		}
		terminal, err := f.settleAsking(args[1])
		if err != nil {
			return err
		}
		if err := checkBudgetFlags(cmd); err != nil {
			return err
		}
		message.Budget = budget
		message.IfBusy, message.Key = ifBusy, key
		return a.onHub(func(ctx context.Context, hub *supermux.Hub, _ []string) error {
			s, err := findSession(ctx, hub, args[0])
			if err != nil {
				return err
			}
			a.noteUnreadInput(&f, args[1])
			return a.sendTo(ctx, s, &f, message, terminal, false)
		})(cmd, args)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.reporting(&f.report, func() error { return send(cmd, args) })
	}
	f.register(cmd)
	budgetFlags(cmd, &budget, "turn-", "this turn's")
	choiceFlag(cmd, &ifBusy, "if-busy", "`WHAT` to do during a turn: queue (the default), reject or steer",
		api.Queue, api.Reject, api.Steer)
	cmd.Flags().StringVar(&key, "key", "", "an idempotency `KEY`: the same one again gives the first turn")
	return cmd
}

// sendTo shows the next turn of a session that was there before, and then closes the session if it is to.
func (a *app) sendTo(ctx context.Context, s target, f *turnFlags, message api.Message, terminal *console.Console, closing bool) error {
	message.Unattended = new(f.ask == askNobody)
	turn, err := s.SendMessage(a.life, message)
	if err != nil {
		return err
	} else if f.detach {
		return a.printAccepted(s.Session, turn)
	}
	if s.info.TurnID != "" && s.info.TurnID != turn.ID() {
		a.notef("Queued behind the running turn, which supermux attach %s shows.", s.ID())
	}
	events := startFeed(a.life, turn.AllEvents)
	defer events.stop()
	follower := a.newFollower(s.Session, events, terminal)
	follower.past, follower.unattended = s.info.Seq, f.ask == askNobody && s.info.TurnID != turn.ID()
	follower.draft = a.newDraft(s.hub)
	follower.keepStdoutFor(&f.report)
	defer follower.followChildren(s.hub, s.info.Delegates)()
	return a.collect(&f.report, s.Session, turn, a.showTurn(ctx, s.hub, follower, turn, closing))
}
