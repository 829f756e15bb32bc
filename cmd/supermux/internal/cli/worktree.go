package cli

import (
	"context"
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
)

// workspaceFlags adds the flags for a new session's checkpoints and worktree.
func workspaceFlags(cmd *cobra.Command, o *supermux.SessionOptions) {
	flags := cmd.Flags()
	flags.BoolFunc("checkpoints", "take checkpoints, for diff and undo (default: in a git workspace)", func(text string) error {
		on, err := strconv.ParseBool(text)
		if err != nil {
			return errors.New("it takes true or false")
		}
		o.Checkpoints = &on
		return nil
	})
	flags.BoolVar(&o.Worktree, "worktree", false, "work in a git worktree and branch of the session's own")
	textFlag(cmd, &o.Branch, "branch", "the `NAME` of the worktree's new branch (default: supermux/ID)")
	textFlag(cmd, &o.Base, "base", "the `REF` that the worktree starts from (default: HEAD)")
}

// noteWorktree says where a new session works, if that is not where it was started.
func (a *app) noteWorktree(s *supermux.Session, o supermux.SessionOptions) {
	if !o.Worktree {
		return
	}
	// If the hub has gone, the message that follows says so.
	if info, err := s.Info(a.life); err == nil && info.Worktree != nil {
		a.notef("Working in %s, on the branch %s.", info.Dir, info.Worktree.Branch)
	}
}

func (a *app) commitCommand() *cobra.Command {
	var o api.CommitOptions
	cmd := &cobra.Command{
		Use: "commit ID -m TEXT", Short: "Commit the work in a session's worktree on its branch",
		Example: `  supermux commit s4k -m "Fix the failing test"`,
		Args:    takes("ID"), ValidArgsFunction: completeSessions,
		RunE: a.onSession(func(ctx context.Context, s target, _ []string) error {
			commit, err := s.Commit(ctx, o)
			if err != nil {
				return err
			}
			if !a.json {
				defer a.noteChanges(commit.Changes, commit.Notes)
			}
			if commit.Count == 0 {
				return a.print(commit, "nothing to commit; %s is at %.10s", commit.Branch, commit.ID)
			}
			return a.print(commit, "committed %.10s on %s: %s", commit.ID, commit.Branch, commit.Changes)
		}),
	}
	cmd.Flags().StringVarP(&o.Message, "message", "m", "", "the commit's message, as `TEXT`")
	exactlyOne(cmd, "message")
	return cmd
}

func (a *app) applyCommand() *cobra.Command {
	var o api.ApplyOptions
	cmd := &cobra.Command{
		Use: "apply ID", Short: "Bring the work in a session's worktree into your checkout",
		Long: `Bring the work in a session's worktree, committed or not, into the checkout that
it was made from. It arrives as uncommitted edits, merged with your own. On a
conflict, the files are named and nothing is changed.`,
		Example: "  supermux apply s4k --dry-run\n  supermux apply s4k",
		Args:    takes("ID"), ValidArgsFunction: completeSessions,
		RunE: a.onSession(func(ctx context.Context, s target, _ []string) error {
			applied, err := s.Apply(ctx, o)
			if err != nil {
				return err
			}
			return a.printRestored(applied, "Applied to "+s.info.Worktree.Checkout+".")
		}),
	}
	dryRunFlag(cmd, &o.DryRun)
	return cmd
}
