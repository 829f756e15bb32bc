package event

import "time"

// KindAccountLimits is the kind of [AccountLimits].
const KindAccountLimits Kind = "account-limits"

// AccountLimits says how much of its subscription the agent's account has used, in all its
// sessions and outside supermux too. It comes when the figures change, on agents that report them.
type AccountLimits struct {
	Windows []LimitWindow `json:"windows"`
}

// LimitWindow is one period over which a provider counts use.
type LimitWindow struct {
	// Name is the period, such as "5h" or "7d", and then what it covers if that is not all: "7d opus".
	Name        string    `json:"name"`
	UsedPercent float64   `json:"usedPercent"`
	ResetsAt    time.Time `json:"resetsAt,omitzero"`
}

func (AccountLimits) Kind() Kind { return KindAccountLimits }
func (AccountLimits) body()      {}
