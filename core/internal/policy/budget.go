package policy

import (
	"cmp"
	"fmt"
	"math"

	"github.com/supermux-go/supermux/api"
)

// isAmount is false for NaN and infinity too.
func isAmount(dollars float64) bool { return dollars >= 0 && dollars <= math.MaxFloat32 }

func checkPrices(prices map[string]api.Price) error {
	for model, p := range prices {
		if !isAmount(p.Input) || !isAmount(p.Output) || !isAmount(*cmp.Or(p.Cached, &p.Input)) {
			return fmt.Errorf("the price of %.80q is not an amount; give dollars for a million tokens", model)
		}
	}
	return nil
}

// BudgetsOf returns those that a session is created with.
func BudgetsOf(o api.NewSession) api.Budgets {
	return api.Budgets{Session: o.Budget, Turn: o.TurnBudget, Run: o.RunBudget}
}

// CheckBudgets checks that an agent can be held to the budgets.
func (s *Settings) CheckBudgets(budgets api.Budgets, about api.Agent) error {
	if budgets.Run.Time != 0 {
		return invalid("a run has no budget of time; give one to each of its sessions")
	}
	for _, b := range []api.Budget{budgets.Session, budgets.Turn, budgets.Run} {
		if b.Time < 0 || b.Tokens < 0 || !isAmount(b.CostUSD) {
			return invalid("a budget is negative or too large; leave it out for no bound")
		}
		can := about.Capabilities
		if b.CostUSD > 0 && !can.Cost && can.Tokens && len(s.Prices) == 0 {
			return api.Errorf(api.ErrUnsupportedOperation, "%s reports no cost, so a cost budget needs its model's price; "+
				`add [prices."MODEL"] or [prices."*"] to the config, with input and output`, about.Name)
		}
		err := meets(about,
			need{b.Tokens > 0, can.Tokens, "a token budget, as it reports no usage"},
			need{b.CostUSD > 0, can.Cost || can.Tokens, "a cost budget, as it reports no cost"},
		)
		if err != nil {
			return err
		}
	}
	return nil
}

// CostUnknown says why a budget of cost cannot stop the agent in the middle of a turn, or returns "".
func (s *Settings) CostUnknown(about api.Agent) string {
	switch {
	case about.LiveCost:
	case !about.LiveTokens:
		return about.Name + " reports what it has used only when a turn ends; a budget of time can stop it"
	case len(s.Prices) == 0:
		return about.Name + ` reports no cost before a turn ends; add [prices."MODEL"] or [prices."*"] to the config`
	}
	return ""
}
