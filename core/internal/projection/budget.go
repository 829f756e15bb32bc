package projection

import (
	"fmt"
	"time"

	"github.com/supermux-go/supermux/event"
)

// Used is the usage of all turns, the open one included.
func (f *Facts) Used() event.Usage {
	if f.Turn == nil {
		return f.Usage
	}
	return f.Usage.Add(f.Turn.Usage)
}

// TimeLeft is what remains of the time budget, if there is one.
func (p *Projection) TimeLeft(now time.Time) (left time.Duration, timed bool) {
	left = time.Duration(p.budget.Time) - p.Busy
	if p.Turn != nil {
		left -= now.Sub(p.Turn.StartedAt)
	}
	return left, p.budget.Time > 0
}

// Spent says which budget has nothing left, if one has.
func (p *Projection) Spent(now time.Time) *event.Error { return p.overBudget(now, 0) }

// overBudget is Spent with a margin. A margin of 1 lets a turn that used exactly
// its budget end well.
func (p *Projection) overBudget(now time.Time, margin int64) *event.Error {
	var what string
	used := p.Used()
	switch left, timed := p.TimeLeft(now); {
	case timed && left <= 0:
		what = time.Duration(p.budget.Time).String()
	case p.budget.Tokens > 0 && used.Tokens() >= p.budget.Tokens+margin:
		what = fmt.Sprintf("%d tokens", p.budget.Tokens)
	case p.budget.CostUSD > 0 && used.CostUSD >= p.budget.CostUSD+float64(margin)*1e-9:
		what = fmt.Sprintf("$%g", p.budget.CostUSD)
	default:
		return nil
	}
	return &event.Error{
		Code:    string(event.ReasonBudget),
		Message: "the session has used its budget of " + what + "; start another to go on",
	}
}
