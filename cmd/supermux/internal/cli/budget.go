package cli

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/config"
	"github.com/supermux-go/supermux/internal/display"
)

// budgetFlags adds --timeout, --max-tokens and --max-cost after a prefix. Whose is like "the session's".
func budgetFlags(cmd *cobra.Command, into *api.Budget, prefix, whose string) {
	if prefix != "run-" {
		durationFlag(cmd, (*config.Duration)(&into.Time), prefix+"timeout", whose+" budget of time in turns")
	}
	cmd.Flags().Int64Var(&into.Tokens, prefix+"max-tokens", 0, whose+" budget, in `TOKENS`")
	cmd.Flags().Float64Var(&into.CostUSD, prefix+"max-cost", 0, whose+" budget, in `DOLLARS`")
}

func allBudgetFlags(cmd *cobra.Command, session, turn, run *api.Budget) {
	budgetFlags(cmd, session, "", "the session's")
	budgetFlags(cmd, turn, "turn-", "each turn's")
	budgetFlags(cmd, run, "run-", "the whole run's")
}

// checkBudgetFlags refuses a 0, which would stand for no bound.
func checkBudgetFlags(cmd *cobra.Command) error {
	for _, prefix := range []string{"", "turn-", "run-"} {
		for _, name := range []string{prefix + "max-tokens", prefix + "max-cost"} {
			if !cmd.Flags().Changed(name) {
				continue
			}
			amount, _ := strconv.ParseFloat(cmd.Flag(name).Value.String(), 64) // it was parsed as a number
			if valid := amount > 0 && !math.IsInf(amount, 0); !valid {
				return usagef("--%s must be more than 0", name)
			}
		}
	}
	return nil
}

func (a *app) budgetCommand() *cobra.Command {
	var wanted api.Budgets
	cmd := &cobra.Command{
		Use: "budget [flags] ID", Short: "Show a session's budgets, or raise or lower them",
		Long: `Show a session's budgets and what it has used. A flag sets a new total, which
applies at once, to a running turn too.`,
		Example: `  supermux budget s4k
  supermux budget s4k --max-cost 5 && supermux send s4k "go on"`,
		Args: takes("ID"), ValidArgsFunction: completeSessions,
		PreRunE: func(cmd *cobra.Command, _ []string) error { return checkBudgetFlags(cmd) },
		RunE: a.onSession(func(ctx context.Context, s target, _ []string) (err error) {
			var info api.Session
			if wanted == (api.Budgets{}) {
				info, err = s.current(ctx)
			} else {
				info, err = s.SetBudgets(ctx, wanted)
			}
			if err != nil {
				return err
			}
			return a.print(info, "%s", describeBudgets(info, time.Now()))
		}),
	}
	cmd.Flags().SortFlags = false
	allBudgetFlags(cmd, &wanted.Session, &wanted.Turn, &wanted.Run)
	return cmd
}

func describeBudgets(s api.Session, now time.Time) string {
	lines := []string{
		"session    " + describeUse(s.Usage, s.Budget) + ", " + of(display.Worked(s, now).Round(time.Second).String(), timeOf(s.Budget)),
	}
	if b := s.TurnBudget; b != (api.Budget{}) {
		bounds := strings.Join(strings.Fields(costOf(b)+" "+timeOf(b)), ", ")
		if b.Tokens > 0 {
			bounds = strings.TrimSuffix(tokensOf(b)+" tokens, "+bounds, ", ")
		}
		lines = append(lines, "each turn  at most "+bounds)
	}
	if s.RunBudget != (api.Budget{}) {
		lines = append(lines, "run        "+describeUse(s.RunUsage, s.RunBudget))
	}
	return strings.Join(lines, "\n")
}

func describeUse(used event.Usage, b api.Budget) string {
	return of(strconv.FormatInt(used.Tokens(), 10), tokensOf(b)) + " tokens, " + of(display.Cost(used), costOf(b))
}

func of(used, bound string) string {
	if bound == "" {
		return used
	}
	return used + " of " + bound
}

func tokensOf(b api.Budget) string { return unlessZero("%d", b.Tokens) }
func costOf(b api.Budget) string   { return unlessZero("$%g", b.CostUSD) }
func timeOf(b api.Budget) string   { return unlessZero("%s", time.Duration(b.Time)) }

func unlessZero[T int64 | float64 | time.Duration](format string, bound T) string {
	if bound == 0 {
		return ""
	}
	return fmt.Sprintf(format, bound)
}
