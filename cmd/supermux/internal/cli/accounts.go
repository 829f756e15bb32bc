package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/cmd/supermux/internal/view"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/project"
)

func (a *app) loginCommand() *cobra.Command {
	return &cobra.Command{
		Use: "login AGENT [-- ARGUMENT...]", Short: "Sign in to an agent, with its own command",
		Long: `Run an agent's own sign-in, with the variables that the config gives that agent.
So a second account, with a folder of its own, gets its login there. Arguments after
-- go to the agent's command, and the exit code is that command's.`,
		Example: "  supermux login claude\n  supermux login codex -- --device-auth",
		Args:    takes("AGENT", "ARGUMENT..."), ValidArgsFunction: completeAgents,
		RunE: func(_ *cobra.Command, args []string) error {
			login, err := a.config.SDK.LoginCommand(args[0])
			if err != nil {
				return err
			}
			if len(login.Args) == 1 {
				a.notef("%s asks you to sign in as it starts; /auth changes the account. Quit it when you are done.", args[0])
			}
			_ = a.screen.flush() // only a note
			// The CLI takes this process over, so that the terminal and its signals are wholly its own.
			return syscall.Exec(login.Path, append(login.Args, args[1:]...), login.Environ())
		},
	}
}

// limitRow is one period of an account's subscription, as its agent last reported it.
type limitRow struct {
	Kind  string `json:"kind"`
	Agent string `json:"agent"`
	event.LimitWindow
	SeenAt time.Time `json:"seenAt"`
}

// spendingRow is the sum of the turns that share an agent, a project or a day, as By says.
type spendingRow struct {
	Kind  string      `json:"kind"`
	By    string      `json:"by"`
	Name  string      `json:"name"`
	Turns int         `json:"turns"`
	Usage event.Usage `json:"usage"`
}

// ledger sums up stored events.
type ledger struct {
	limits   map[[2]string]limitRow
	spending map[[2]string]spendingRow
}

func (a *app) usageCommand() *cobra.Command {
	var days int
	cmd := &cobra.Command{
		Use: "usage", Short: "Show each account's limits, and the spending by agent, project and day",
		Long: `Show each account's limits and resets, as its agent last reported them, and what
the stored turns used, by agent, project and day. A removed session no longer counts.
A cost with ~ is worked out from the config's prices.`,
		Example: "  supermux usage\n  supermux usage --days 1 --json", Args: takes(),
		RunE: a.onHub(func(ctx context.Context, hub *supermux.Hub, _ []string) error {
			if days < 1 || days > 36500 {
				return usagef("--days must be from 1 to 36500")
			}
			now := time.Now()
			l, err := a.readLedger(ctx, hub, time.Date(now.Year(), now.Month(), now.Day()-days+1, 0, 0, 0, 0, time.Local))
			if err != nil {
				return err
			}
			if err := a.showLimits(l); err != nil {
				return err
			}
			return a.showSpending(l)
		}),
	}
	cmd.Flags().IntVar(&days, "days", 30, "count the spending of the last `N` days, with today")
	return cmd
}

func (a *app) readLedger(ctx context.Context, hub *supermux.Hub, since time.Time) (ledger, error) {
	l := ledger{map[[2]string]limitRow{}, map[[2]string]spendingRow{}}
	sessions, err := hub.Sessions(ctx)
	if err != nil {
		return l, err
	}
	projects := map[string]string{}
	for _, s := range sessions {
		projects[s.ID] = homeOf(s)
		if a.server == "" { // a server's repositories are not on this disk
			projects[s.ID] = project.Of(homeOf(s))
		}
	}
	for e, err := range hub.History(ctx, supermux.Filter{Kinds: []event.Kind{event.KindTurnComplete, event.KindAccountLimits}}) {
		if err != nil {
			return l, err
		}
		switch b := e.Body.(type) {
		case event.AccountLimits:
			l.noteLimits(e, b)
		case event.TurnComplete:
			if !e.Time.Before(since) {
				l.spend("agent", e.Agent, b.Usage)
				l.spend("project", projects[e.SessionID], b.Usage)
				l.spend("day", e.Time.Local().Format(time.DateOnly), b.Usage)
			}
		}
	}
	return l, nil
}

func (l ledger) noteLimits(e event.Event, b event.AccountLimits) {
	for _, window := range b.Windows {
		if key := [2]string{e.Agent, window.Name}; !e.Time.Before(l.limits[key].SeenAt) {
			l.limits[key] = limitRow{"limit", e.Agent, window, e.Time}
		}
	}
}

func (l ledger) spend(by, name string, used event.Usage) {
	row := l.spending[[2]string{by, name}]
	l.spending[[2]string{by, name}] = spendingRow{"spending", by, name, row.Turns + 1, row.Usage.Add(used)}
}

func (a *app) showLimits(l ledger) error {
	list := a.list("ACCOUNT", "LIMIT", "USED", "RESETS", "SEEN")
	inOrder := func(a, b limitRow) int { return cmp.Or(cmp.Compare(a.Agent, b.Agent), cmp.Compare(a.Name, b.Name)) }
	for _, row := range slices.SortedFunc(maps.Values(l.limits), inOrder) {
		used := fmt.Sprintf("%.0f%%", row.UsedPercent)
		if !row.ResetsAt.IsZero() && row.ResetsAt.Before(time.Now()) {
			used = "reset since"
		}
		list.add(row, row.Agent, row.Name, used, view.Time(row.ResetsAt), view.Ago(row.SeenAt))
	}
	return list.end("No agent has reported limits. Claude Code and Codex do, on a subscription.")
}

func (a *app) showSpending(l ledger) error {
	if len(l.spending) == 0 {
		a.notef("No turn has ended in that time.")
		return nil
	}
	rows := slices.SortedFunc(maps.Values(l.spending), func(a, b spendingRow) int { return cmp.Compare(a.Name, b.Name) })
	for _, by := range [][2]string{{"agent", "AGENT"}, {"project", "PROJECT"}, {"day", "DAY"}} {
		if !a.json {
			fmt.Fprintln(a.screen.stdout())
		}
		list := a.list(by[1], "TURNS", "TOKENS", "COST")
		for _, row := range rows {
			if row.By == by[0] {
				list.add(row, row.Name, strconv.Itoa(row.Turns), strconv.FormatInt(row.Usage.Tokens(), 10), view.Cost(row.Usage))
			}
		}
		if err := list.end(""); err != nil {
			return err
		}
	}
	return nil
}
