package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/cmd/supermux/internal/view"
	"github.com/supermux-go/supermux/event"
)

func (a *app) diffCommand() *cobra.Command {
	var o api.DiffOptions
	cmd := &cobra.Command{
		Use: "diff ID", Short: "Show what a session's turns changed, as a patch",
		Long: `Show what a session's turns changed, as a patch that git apply takes.
What was undone, and what you changed between turns, is left out.`,
		Example: "  supermux diff s4k --stat\n  supermux diff s4k --turn 2 > turn.patch",
		Args:    takes("ID"), ValidArgsFunction: completeSessions,
		RunE: a.onSession(func(ctx context.Context, s target, _ []string) error {
			o.Stat, o.Paths = o.Stat || a.json, fromHere(s.info.Dir, o.Paths)
			diff, err := s.Diff(ctx, o)
			if err != nil {
				return err
			}
			defer a.noteChanges(diff.Changes, diff.Notes)
			return a.printDiff(diff, o.Stat)
		}),
	}
	turnFlag(cmd, &o.Turn)
	pathFlag(cmd, &o.Paths)
	cmd.Flags().BoolVar(&o.Stat, "stat", false, "list the files, without the patch")
	return cmd
}

func (a *app) printDiff(diff api.Diff, stat bool) error {
	switch {
	case a.json:
		for _, file := range diff.Files {
			if err := a.printJSON(file); err != nil {
				return err
			}
		}
	case stat:
		a.style.Stat(a.screen.stdout(), diff.Changes)
	case diff.Count == 0:
		a.notef("No files changed.")
	case term.IsTerminal(int(os.Stdout.Fd())):
		a.style.Patch(a.screen.stdout(), diff.Patch)
	default:
		// Escaping would spoil it for git.
		_, err := io.WriteString(a.screen.stdout(), diff.Patch)
		return err
	}
	return nil
}

// noteChanges says what a list of changes leaves out.
func (a *app) noteChanges(changes event.Changes, notes []string) {
	if len(changes.NotCovered) > 0 {
		a.warn("not_covered", "not covered: "+strings.Join(changes.NotCovered, ", "))
	}
	for _, note := range notes {
		a.warn("note", note)
	}
}

// textFlag refuses an empty value. A script's unset variable must not mean the default, which may undo something else.
func textFlag(cmd *cobra.Command, into *string, name, usage string) {
	cmd.Flags().Var(&parsedFlag{kind: "string", parse: func(text string) error {
		if text == "" {
			return errors.New("it is empty; give a value, or leave the flag out")
		}
		*into = text
		return nil
	}}, name, usage)
}

func turnFlag(cmd *cobra.Command, into *string) {
	textFlag(cmd, into, "turn", "only this `TURN`, by its id or its number from 1")
}

func pathFlag(cmd *cobra.Command, into *[]string) {
	cmd.Flags().StringArrayVar(into, "path", nil, "only this file or folder, at `PATH`; repeatable")
}

// fromHere makes paths absolute if the working folder is in the workspace, as git
// would. From elsewhere, the hub reads them as it prints them.
func fromHere(workspace string, paths []string) []string {
	here, _ := os.Getwd()
	here, _ = filepath.EvalSymlinks(here)
	if below, err := filepath.Rel(workspace, here); err != nil || !filepath.IsLocal(below) {
		return paths
	}
	for i, path := range paths {
		if path != "" && !filepath.IsAbs(path) {
			paths[i] = filepath.Join(here, path)
		}
	}
	return paths
}

func (a *app) checkpointsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "checkpoints ID", Short: "List the saved states of a session's workspace",
		Example: "  supermux checkpoints s4k",
		Args:    takes("ID"), ValidArgsFunction: completeSessions,
		RunE: a.onSession(func(ctx context.Context, s target, _ []string) error {
			checkpoints, err := s.Checkpoints(ctx)
			if err != nil {
				return err
			}
			list := a.list("ID", "TURN", "TIME", "REASON")
			for _, c := range checkpoints {
				reason := string(c.Reason)
				if c.Error != "" {
					reason += " (failed: " + c.Error + ")"
				}
				list.add(c, c.ID, c.TurnID, view.Time(c.Time), reason)
			}
			return list.end("There are no checkpoints yet.")
		}),
	}
}

func (a *app) undoCommand() *cobra.Command {
	var o api.UndoOptions
	cmd := &cobra.Command{
		Use: "undo ID", Short: "Reverse what a session's last turn changed",
		Long: `Reverse the last turn that changed something, or the one named.

Only what that turn changed is touched, and later edits to the same files are
kept. On a conflict, nothing is changed. No branch is ever moved. The agent is
told with its next prompt, and supermux redo takes the undo back.`,
		Example: "  supermux undo s4k\n  supermux undo s4k --turn 2 --path src/main.go --dry-run\n  supermux undo s4k --to c3",
		Args:    takes("ID"), ValidArgsFunction: completeSessions,
		RunE: a.onSession(func(ctx context.Context, s target, _ []string) error {
			o.Paths = fromHere(s.info.Dir, o.Paths)
			restored, err := s.Undo(ctx, o)
			if err != nil {
				return err
			}
			return a.printRestored(restored, "Undone. To take it back: supermux redo "+s.ID())
		}),
	}
	turnFlag(cmd, &o.Turn)
	textFlag(cmd, &o.To, "to", "go back to this `CHECKPOINT`")
	exclusive(cmd, "turn", "to")
	pathFlag(cmd, &o.Paths)
	dryRunFlag(cmd, &o.DryRun)
	cmd.Flags().BoolVar(&o.Force, "force", false,
		"go on although another session worked in the folder; with --to, reverse everyone's changes")
	cmd.Flags().BoolVar(&o.Conversation, "conversation", false, "also make the agent forget the turn, if its CLI can")
	return cmd
}

func (a *app) redoCommand() *cobra.Command {
	var o api.RedoOptions
	cmd := &cobra.Command{
		Use: "redo ID", Short: "Take a session's last undo back",
		Example: "  supermux redo s4k",
		Args:    takes("ID"), ValidArgsFunction: completeSessions,
		RunE: a.onSession(func(ctx context.Context, s target, _ []string) error {
			restored, err := s.Redo(ctx, o)
			if err != nil {
				return err
			}
			return a.printRestored(restored, "The undo is taken back.")
		}),
	}
	dryRunFlag(cmd, &o.DryRun)
	cmd.Flags().BoolVar(&o.Force, "force", false, "go on although another session is at work in the folder")
	return cmd
}

func dryRunFlag(cmd *cobra.Command, into *bool) {
	cmd.Flags().BoolVar(into, "dry-run", false, "show what would change, and change nothing")
}

// printRestored lists the files that were written, and then says done.
func (a *app) printRestored(restored api.Restored, done string) error {
	if a.json {
		return a.printJSON(restored)
	}
	a.style.Stat(a.screen.stdout(), restored.Changes)
	a.noteChanges(restored.Changes, restored.Notes)
	switch {
	case restored.DryRun:
		done = "This was a dry run, so nothing was changed."
	case restored.Conversation:
		a.notef("The conversation is rewound too.")
	}
	a.notef("%s", done)
	return nil
}
