package acp

import (
	"cmp"
	"strings"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/acpwire"
)

type promptResult struct {
	StopReason string `json:"stopReason"`
	Usage      *struct {
		tokenCounts
		Total int64 `json:"totalTokens"`
	} `json:"usage"`
	// Meta is where Grok and Gemini keep their counts.
	Meta struct {
		PromptID string `json:"promptId"`
		// Cancelled is why Grok cancelled the turn.
		Cancelled string       `json:"cancellationCategory"`
		Model     string       `json:"modelId"`
		Usage     *tokenCounts `json:"usage"`
		Quota     struct {
			Count *struct {
				Input  int64 `json:"input_tokens"`
				Output int64 `json:"output_tokens"`
			} `json:"token_count"`
			Models []struct {
				Model string `json:"model"`
			} `json:"model_usage"`
		} `json:"quota"`
	} `json:"_meta"`
}

type tokenCounts struct {
	Input      int64 `json:"inputTokens"`
	Output     int64 `json:"outputTokens"`
	Thought    int64 `json:"thoughtTokens"`
	Reasoning  int64 `json:"reasoningTokens"`
	CacheRead  int64 `json:"cachedReadTokens"`
	CacheWrite int64 `json:"cachedWriteTokens"`
}

func (c tokenCounts) usage() event.Usage {
	return event.Usage{
		InputTokens: c.Input, OutputTokens: c.Output,
		CachedTokens: c.CacheRead, ReasoningTokens: cmp.Or(c.Thought, c.Reasoning),
	}
}

func (r promptResult) tokens() (event.Usage, bool) {
	switch {
	case r.Usage != nil:
		u := r.Usage.usage()
		// Agents differ on whether input and output include the cache and the
		// reasoning. The total tells.
		apart := r.Usage.Total - u.Tokens()
		if cache := r.Usage.CacheRead + r.Usage.CacheWrite; apart >= cache {
			u.InputTokens += cache
			apart -= cache
		}
		if apart >= u.ReasoningTokens {
			u.OutputTokens += u.ReasoningTokens
		}
		return u, true
	case r.Meta.Usage != nil:
		return r.Meta.Usage.usage(), true
	case r.Meta.Quota.Count != nil:
		return event.Usage{InputTokens: r.Meta.Quota.Count.Input, OutputTokens: r.Meta.Quota.Count.Output}, true
	}
	return event.Usage{}, false
}

// reportTokens takes the turn's counts so far.
func (d *decoder) reportTokens(u event.Usage) {
	u.CostUSD = d.turn.usage.CostUSD
	if u != d.turn.usage && u.Tokens() >= d.turn.usage.Tokens() {
		d.turn.usage = u
		d.reportUsage()
	}
}

// turnsShare returns the turn's part of the counts that came with a prompt's result.
func (d *decoder) turnsShare(u event.Usage) event.Usage {
	if !d.Copilot {
		return u
	}
	before := d.Tokens
	d.Tokens = u
	if u.InputTokens < before.InputTokens || u.OutputTokens < before.OutputTokens {
		return u // It has begun to count afresh.
	}
	return event.Usage{
		InputTokens:     u.InputTokens - before.InputTokens,
		OutputTokens:    u.OutputTokens - before.OutputTokens,
		CachedTokens:    max(u.CachedTokens-before.CachedTokens, 0),
		ReasoningTokens: max(u.ReasoningTokens-before.ReasoningTokens, 0),
	}
}

// reportCost takes the conversation's running total.
func (d *decoder) reportCost(total float64) {
	more := total - d.Cost
	if more < 0 { // the agent counts afresh in each process
		more = total
	}
	d.Cost = total
	if more > 0 && d.turn.open() {
		d.turn.billed += more
		// The two sums differ by rounding.
		if d.turn.billed > d.turn.usage.CostUSD+1e-9 {
			d.turn.usage.CostUSD = d.turn.billed
			d.reportUsage()
		}
	}
}

// modelCalled takes the counts of one model call, so that a budget can stop the turn.
func (d *decoder) modelCalled(call acpwire.ModelCall) {
	if !d.turn.open() {
		return
	}
	t := &d.turn
	t.model, t.calls = cmp.Or(call.Model, t.model), t.calls.Add(call.Usage)
	t.usage = t.calls
	t.usage.CostUSD = max(t.billed, t.calls.CostUSD)
	d.reportUsage()
}

// modelInUse prefers the model that the agent has named in this turn to the one that it is set to.
func (d *decoder) modelInUse() string {
	if picksModel(d.Controls.Model.Current) {
		return d.turn.model
	}
	return cmp.Or(d.turn.model, d.Controls.Model.Current)
}

// picksModel reports whether the name is no model's, but that of a setting which lets the agent choose.
func picksModel(name string) bool { return name == "auto" || strings.HasPrefix(name, "auto-") }

func (d *decoder) reportUsage() { d.put(adapters.Emit{Body: d.turn.usage, Model: d.modelInUse()}) }

// model returns the model that the result names, if any.
func (r promptResult) model() string {
	name := r.Meta.Model
	for _, used := range r.Meta.Quota.Models {
		// Gemini lists some of its calls under the setting that chose their model.
		if !picksModel(used.Model) {
			name = used.Model
		}
	}
	return name
}
