package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

func (a *app) eventsCommand() *cobra.Command {
	var after uint64
	var follow bool
	cmd := &cobra.Command{
		Use: "events ID", Short: "Show a session's stored events",
		Example: "  supermux events s4k\n  supermux events s4k --json --after 120 --follow",
		Args:    takes("ID"), ValidArgsFunction: completeSessions,
		RunE: a.onSession(func(ctx context.Context, s target, _ []string) error {
			past, err := s.historyAfter(ctx, after)
			if err != nil {
				return err
			}
			read := s.History
			if follow {
				read, ctx = s.Events, untilUnread(ctx)
			}
			events := startFeed(ctx, func(ctx context.Context) eventSeq { return read(ctx, after) })
			defer events.stop()
			f := a.newFollower(s.Session, events, nil)
			f.log.Notes, f.log.Style = f.log.Text, a.style
			f.showPast(past)
			return f.follow(ctx, func(event.Event) bool { return false })
		}),
	}
	cmd.Flags().Uint64Var(&after, "after", 0, "start after the event with this `SEQ`")
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on with new events, until interrupted")
	return cmd
}

type applied struct {
	Applied permission.Applied `json:"applied"`
}

func (a *app) modelCommand() *cobra.Command {
	var effort string
	cmd := &cobra.Command{
		Use: "model ID [MODEL]", Short: "Change a session's model or effort",
		Long:    "Change a session's model or effort, and print when that applies: now or next-turn.\nWith neither, show them.",
		Example: "  supermux model s4k opus\n  supermux model s4k --effort high",
		Args:    cobra.MatchAll(takes("ID", "MODEL..."), cobra.MaximumNArgs(2)), ValidArgsFunction: completeSessions,
		RunE: a.onSession(func(ctx context.Context, s target, args []string) error {
			model := append(args, "")[0]
			if model+effort == "" {
				list := a.list("MODEL", "EFFORT")
				list.add(struct {
					Model  string `json:"model"`
					Effort string `json:"effort"`
				}{s.info.Model, s.info.Effort}, s.info.Model, s.info.Effort)
				return list.end("")
			}
			when, err := s.SetModel(ctx, supermux.ModelOptions{Model: model, Effort: effort})
			if err != nil {
				return err
			}
			return a.printJSON(applied{when})
		}),
	}
	cmd.Flags().StringVar(&effort, "effort", "", "the reasoning `EFFORT`, by the agent's name for it")
	return cmd
}

func (a *app) forkCommand() *cobra.Command {
	var id, agent string
	cmd := &cobra.Command{
		Use: "fork ID", Short: "Copy a conversation into a new session, and print its id",
		Example: `  supermux send "$(supermux fork s4k)" "try it without the cache"`,
		Args:    takes("ID"), ValidArgsFunction: completeSessions,
		RunE: a.onSession(func(ctx context.Context, s target, _ []string) error {
			fork, err := s.Fork(ctx, supermux.ForkOptions{ID: id, Agent: agent})
			if err != nil {
				return err
			}
			info, err := fork.Info(ctx)
			if err != nil {
				return err
			}
			return a.print(info, "%s", info.ID)
		}),
	}
	cmd.Flags().StringVar(&id, "id", "", "the new session's `ID` (default: a random one)")
	cmd.Flags().StringVarP(&agent, "agent", "a", "", "another `AGENT`, to hand the conversation over to")
	completeFlag(cmd, "agent", completeAgents)
	return cmd
}

func (a *app) interruptCommand() *cobra.Command {
	return a.sessionAction("interrupt", "Stop a session's turn, and cancel its requests", "interrupted", (*supermux.Session).Interrupt)
}

func (a *app) closeCommand() *cobra.Command {
	return a.sessionAction("close", "Stop a session's agent; send resumes it", "closed", (*supermux.Session).Close)
}

func (a *app) rmCommand() *cobra.Command {
	var force bool
	remove := func(s *supermux.Session, ctx context.Context) error {
		if force {
			return s.ForceRemove(ctx)
		}
		return s.Remove(ctx)
	}
	cmd := a.sessionAction("rm", "Close a session, and forget it, its events and its worktree", "removed", remove)
	cmd.Flags().BoolVar(&force, "force", false, "remove a worktree even if it holds uncommitted or unmerged work")
	return cmd
}

// sessionAction is a command that does one thing to each session that it names,
// once it has found them all.
func (a *app) sessionAction(name, short, done string, act func(*supermux.Session, context.Context) error) *cobra.Command {
	return &cobra.Command{
		Use: name + " ID...", Short: short, Example: "  supermux " + name + " s4k",
		Args: takes("ID", "ID..."), ValidArgsFunction: completeMoreSessions,
		RunE: a.onHub(func(ctx context.Context, hub *supermux.Hub, args []string) error {
			var sessions []target
			for _, start := range args {
				s, err := findSession(ctx, hub, start)
				if err != nil {
					return err
				}
				if !slices.ContainsFunc(sessions, func(named target) bool { return named.ID() == s.ID() }) {
					sessions = append(sessions, s)
				}
			}
			for _, s := range sessions {
				if err := act(s.Session, ctx); err != nil {
					return err
				}
				if err := a.printDone(s.ID(), done); err != nil {
					return err
				}
			}
			return nil
		}),
	}
}

// printDone confirms an action that has no result of its own.
func (a *app) printDone(id, result string) error {
	return a.print(struct {
		ID     string `json:"id"`
		Result string `json:"result"`
	}{id, result}, "%s %s", result, id)
}
