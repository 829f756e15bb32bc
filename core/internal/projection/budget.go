package projection

import (
	"fmt"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
)

// Used is the usage of all turns, with the open one and the work that goes on between them.
func (f *Facts) Used() event.Usage { return f.Usage.Add(f.unfinishedUsage()) }

func (f *Facts) unfinishedUsage() event.Usage {
	if f.Turn == nil {
		return f.Meter.count()
	}
	return f.Turn.EarlierUsage.Add(f.Meter.count())
}

// Allowance is a budget, with what counts against it.
type Allowance struct {
	// Of is "session", "turn" or "run".
	Of     string
	Budget api.Budget
	Used   event.Usage
	Busy   time.Duration
	// Since is when a turn's began to count. The others count from the first.
	Since time.Time
}

// Allowances are the session's, which comes first, and that of the prompt which is being worked on.
type Allowances []Allowance

// Allowances returns those that the session itself keeps count of.
func (f *Facts) Allowances(now time.Time) Allowances {
	session := Allowance{Of: "session", Budget: f.Budgets.Session, Used: f.Used(), Busy: f.Busy}
	turn := Allowance{Of: "turn", Used: f.unfinishedUsage()}
	t := f.Turn
	if t != nil {
		session.Busy += now.Sub(t.StartedAt)
		turn.Budget, turn.Since, turn.Busy = f.TurnBudget(), t.StartedAt, now.Sub(t.StartedAt)
	} else if f.Work.Awaited {
		session.Busy += now.Sub(f.Work.Since)
	}
	if origin := f.Work.first(); origin != nil && !t.prompted() {
		turn.Budget, turn.Since, turn.Busy = f.TurnBudget(), origin.StartedAt, now.Sub(origin.StartedAt)
		turn.Used = turn.Used.Add(origin.Sum.Usage)
	}
	return Allowances{session, turn}
}

// TurnBudget is that of the prompt which is being worked on, or else that of any turn.
func (f *Facts) TurnBudget() api.Budget {
	var own api.Budget
	if origin := f.Work.first(); origin != nil && !f.Turn.prompted() {
		own = origin.Budget
	} else if f.Turn != nil {
		own = f.Turn.Budget
	}
	return own.Or(f.Budgets.Turn)
}

// TimeLeft is the least that remains of any budget of time, if there is one.
func (all Allowances) TimeLeft() (least time.Duration, timed bool) {
	for _, a := range all {
		left := time.Duration(a.Budget.Time) - a.Busy
		if a.Budget.Time > 0 && (!timed || left < least) {
			least, timed = left, true
		}
	}
	return least, timed
}

// Spent says which budget has nothing left, if one has.
func (all Allowances) Spent() *event.Error { return all.over(0) }

// over is Spent with a margin. A margin of 1 lets a turn that used exactly its budget end well.
func (all Allowances) over(margin int64) *event.Error {
	for _, a := range all {
		if what := a.Exhausted(margin); what != "" {
			return &event.Error{
				Code:    string(api.ErrBudget),
				Message: "the " + a.Of + " has used its budget of " + what + "; `supermux budget` raises it",
			}
		}
	}
	return nil
}

// Exhausted words the bound that has been passed by at least the margin, or is "".
func (a Allowance) Exhausted(margin int64) string {
	switch b := a.Budget; {
	case b.Time > 0 && a.Busy >= time.Duration(b.Time):
		return time.Duration(b.Time).String()
	case b.Tokens > 0 && a.Used.Tokens() >= b.Tokens+margin:
		return fmt.Sprintf("%d tokens", b.Tokens)
	case b.CostUSD > 0 && a.Used.CostUSD >= b.CostUSD+float64(margin)*1e-9:
		return fmt.Sprintf("$%g", b.CostUSD)
	}
	return ""
}

// Budgets are those in force. Their JSON is a stored format.
type Budgets struct {
	api.Budgets
	// RunGivenAt is when the run's budget was given, since the latest among its sessions counts.
	RunGivenAt time.Time `json:"runGivenAt,omitzero"`
}

func (b *Budgets) change(to api.Budgets, now time.Time) {
	b.Session, b.Turn = to.Session.Or(b.Session), to.Turn.Or(b.Turn)
	if to.Run != (api.Budget{}) {
		b.Run, b.RunGivenAt = to.Run, now
	}
}
