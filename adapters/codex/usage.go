package codex

import (
	"cmp"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/event"
)

type tokens struct {
	Input     int64 `json:"inputTokens"`
	Cached    int64 `json:"cachedInputTokens"`
	Output    int64 `json:"outputTokens"`
	Reasoning int64 `json:"reasoningOutputTokens"`
}

func (t tokens) since(earlier tokens) event.Usage {
	return event.Usage{
		InputTokens: t.Input - earlier.Input, CachedTokens: t.Cached - earlier.Cached,
		OutputTokens: t.Output - earlier.Output, ReasoningTokens: t.Reasoning - earlier.Reasoning,
	}
}

type usageEvent struct {
	origin
	Usage struct {
		Total tokens `json:"total"`
		Last  tokens `json:"last"`
	} `json:"tokenUsage"`
}

// modelCallEnded reads the count that follows a model call and its tools.
// Codex also repeats an old count when a thread is resumed or forked.
func (d *decoder) modelCallEnded(e usageEvent) {
	if e.ThreadID == d.Thread {
		d.Total = e.Usage.Total
	}
	t := d.turns[e.ThreadID]
	if t == nil || t.id != e.TurnID {
		return
	}
	d.closeSilentCalls(e.ThreadID)
	t.forgetFinishedIntents()
	used := e.Usage.Total.since(t.total)
	if t.total == (tokens{}) || used.InputTokens < 0 || used.OutputTokens < 0 {
		// The total may hold what an earlier launch used.
		used = e.Usage.Last.since(tokens{})
	}
	t.total, t.attempts = e.Usage.Total, 0
	if used.Tokens() == 0 {
		return
	}
	d.Usage = d.Usage.Add(used)
	// Reporting between turns lets a budget stop a background subagent.
	if d.open || d.background.awaited {
		d.out = append(d.out, adapters.Emit{Body: d.Usage, Model: d.modelInUse()})
	}
}

// modelInUse stands for the subagents' models too, as they have their parent's unless the model picks another.
func (d *decoder) modelInUse() string { return cmp.Or(d.rerouted, d.Model) }
