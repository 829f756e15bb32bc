package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/cmd/supermux/internal/board"
	"github.com/supermux-go/supermux/cmd/supermux/internal/console"
	"github.com/supermux-go/supermux/cmd/supermux/internal/view"
	"github.com/supermux-go/supermux/event"
)

func (a *app) statusCommand() *cobra.Command {
	var watch, closed bool
	cmd := &cobra.Command{
		Use: "status", Short: "Show one line for each run, or watch and answer its agents",
		Long: `Show one line for each run, and below it its errors and waiting requests.

--watch opens it: the agents, their live logs, and their requests with keys to
answer them. With no terminal, or with --json, it prints again at each change.`,
		Example: `  supermux status
  supermux status --watch
  supermux status --json`,
		Args: takes(),
		RunE: a.onHub(func(ctx context.Context, hub *supermux.Hub, _ []string) error {
			switch {
			case !watch && !closed:
				return a.printStatus(ctx, hub)
			case a.interactive():
				return a.watch(ctx, hub, board.Options{Style: a.style, Closed: closed})
			}
			return a.followStatus(ctx, hub)
		}),
	}
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "keep it up to date, and open it")
	cmd.Flags().BoolVar(&closed, "closed", false, "watch, but start with only the lines")
	return cmd
}

// interactive reports whether the command can take over a terminal.
func (a *app) interactive() bool { return !a.json && a.style.Erases && console.Usable(os.Stdin) }

func (a *app) watch(ctx context.Context, hub *supermux.Hub, o board.Options) error {
	a.warner.mute(true)
	defer a.warner.mute(false)
	err := board.Watch(ctx, hub, o)
	if errors.Is(err, board.ErrInterrupted) {
		return &exitError{code: exitInterrupted}
	}
	return err
}

func (a *app) printStatus(ctx context.Context, hub *supermux.Hub) error {
	snapshot, err := board.Take(ctx, hub)
	if err != nil {
		return err
	}
	return a.printRuns(snapshot.Runs(time.Now()))
}

func (a *app) printRuns(runs []board.Run) (err error) {
	if len(runs) == 0 {
		a.notef("%s", board.Nothing)
	}
	for _, run := range runs {
		if a.json {
			err = cmp.Or(err, a.printJSON(run))
			continue
		}
		for _, line := range run.Lines(a.style) {
			fmt.Fprintln(a.screen.stdout(), line)
		}
	}
	return err
}

// followStatus prints the runs whenever more than their clocks has changed.
func (a *app) followStatus(ctx context.Context, hub *supermux.Hub) (failure error) {
	var shown string
	board.Follow(ctx, hub, func(snapshot board.Snapshot, err error) bool {
		state := "runs:"
		for _, run := range snapshot.Runs(time.Time{}) {
			state += fmt.Sprint(run.Lines(view.Style{}))
		}
		if err == nil && state != shown {
			shown, failure = state, cmp.Or(a.printRuns(snapshot.Runs(time.Now())), a.screen.flush())
		}
		return failure == nil
	}, func(event.Event) {})
	return cmp.Or(failure, context.Cause(ctx))
}
