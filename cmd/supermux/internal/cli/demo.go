package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/cmd/supermux/internal/board"
	"github.com/supermux-go/supermux/cmd/supermux/internal/tour"
	"github.com/supermux-go/supermux/event"
)

const demoNext = `Next: supermux doctor finds your own agents, and supermux run -a AGENT "PROMPT" starts one.`

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use: "demo", Short: "Try it all on scripted agents, with no account",
		Long: `Try it all on scripted agents, with no account.

Four agents work in a scratch folder, under a hub of their own. Answer their
requests in the terminal, or in the web inbox by the link on top. Your own config
and sessions are not touched, and all of it is removed at the end. With no
terminal, or with --json, it answers the requests itself and exits.`,
		Example: `  supermux demo
  supermux demo | cat`,
		Args: takes(), Annotations: map[string]string{noConfig: "yes"},
		RunE: func(cmd *cobra.Command, _ []string) error { return a.demo(cmd.Context()) },
	}
}

func (a *app) demo(ctx context.Context) error {
	options, play := tour.Options{User: accountName(), Paced: true}, a.watchDemo
	if !a.interactive() {
		options, play = tour.Options{User: "autopilot"}, a.playDemo
	}
	t, err := tour.Start(ctx, options)
	if err != nil {
		return err
	}
	err = play(ctx, t)
	if failure := t.Close(a.life); failure != nil {
		return errors.Join(err, failure)
	}
	a.notef("The demo is over, and its scratch folder is gone.\n%s", demoNext)
	return err
}

func (a *app) watchDemo(ctx context.Context, t *tour.Tour) error {
	return a.watch(ctx, t.Hub, board.Options{Style: a.style, Banner: func(s board.Snapshot) []string {
		hint := "Scripted agents, in a scratch folder. Answer here or in the inbox:"
		if len(s.Sessions) > 0 && !slices.ContainsFunc(s.Sessions, func(s api.Session) bool { return s.TurnID != "" || s.Busy == 0 }) {
			hint = "All done. Look through the logs or the inbox; q quits."
		}
		return []string{a.style.Bold("supermux demo") + " " + a.style.Dim(hint), a.style.Cyan(t.Link)}
	}})
}

func (a *app) playDemo(ctx context.Context, t *tour.Tour) error {
	started := struct {
		Dir    string `json:"dir"`
		SignIn string `json:"signIn"`
	}{t.Dir, t.Link}
	err := a.print(started, `supermux demo: scripted agents, in the scratch folder %s
There is no terminal to ask on, so the demo answers each request itself, as "autopilot".
The inbox, for as long as the demo runs: %s
`, t.Dir, t.Link)
	if err != nil {
		return err
	}
	transcript := tour.NewTranscript(a.screen.stdout(), a.style)
	status := func() error {
		snapshot, err := board.Take(ctx, t.Hub)
		if err != nil {
			return err
		}
		if !a.json {
			fmt.Fprintln(a.screen.stdout())
			defer fmt.Fprintln(a.screen.stdout())
		}
		return a.printRuns(snapshot.Runs(time.Now()))
	}
	show := func(e event.Event) error {
		if a.json {
			return cmp.Or(a.printEvent(e), a.screen.flush())
		}
		transcript.Event(e)
		return a.screen.flush()
	}
	if err := t.PlayThrough(ctx, show, status); err != nil {
		return err
	}
	return status()
}
