package api

import "cmp"

// Budgets are the bounds that apply to a session. In a change, a zero field stays as it is.
type Budgets struct {
	// Session covers the session's whole life.
	Session Budget `json:"budget,omitzero"`
	// Turn covers each turn, with the subagents and follow-up turns that it causes.
	Turn Budget `json:"turnBudget,omitzero"`
	// Run covers all the sessions of the run that are on this hub. It has no Time.
	Run Budget `json:"runBudget,omitzero"`
}

// Price is what a model costs, in dollars for a million tokens.
type Price struct {
	Input float64 `json:"input"`
	// Cached is for input that was read from the provider's cache. If it is nil, Input applies.
	Cached *float64 `json:"cached,omitempty"`
	Output float64  `json:"output"`
}

// AnyModel, as the name of a price, covers every model that has none of its own.
const AnyModel = "*"

// OnLimit is what a turn does when its agent is at a limit or overloaded, and no fallback is left.
type OnLimit string

// The ways to meet a limit.
const (
	// FailOnLimit ends the turn with the error. It is the default.
	FailOnLimit OnLimit = "fail"
	// WaitOnLimit keeps the turn open until the limit resets, and then has the agent go on.
	WaitOnLimit OnLimit = "wait"
)

// Or returns b, with the fields of other in place of those that are zero.
func (b Budget) Or(other Budget) Budget {
	return Budget{cmp.Or(b.Time, other.Time), cmp.Or(b.Tokens, other.Tokens), cmp.Or(b.CostUSD, other.CostUSD)}
}
