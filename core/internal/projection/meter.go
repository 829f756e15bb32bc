package projection

import (
	"cmp"
	"strings"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/lazy"
)

// Pricing is what the hub knew of costs when it last sent a prompt. It is journaled, so that a
// replay makes the same estimates whatever the config has become. Its JSON is a stored format.
type Pricing struct {
	Prices map[string]api.Price `json:"prices,omitempty"`
	// Capped says that a budget of cost applies.
	Capped bool `json:"capped,omitempty"`
}

// Meter follows the decoder's count of usage, which starts from zero after each turn,
// and adds an estimate of what the agent has not priced yet.
type Meter struct {
	Pricing Pricing `json:"pricing,omitzero"`
	// Warned says that the user has been told that the budget of cost may not hold.
	Warned bool `json:"warned,omitempty"`

	reported event.Usage
	estimate float64
	// costComesApart marks an agent that gave a cost with no tokens. Its tokens come later, and are paid for.
	costComesApart bool
}

// variantSuffix is the date or the size of context that agents add to a model's name.
var variantSuffix = lazy.Regexp(`(-\d{8}|-\d{4}-\d\d-\d\d)?(\[\w+\])?$`)

// priceOf finds a model's price, by its whole name, without its provider, or without a date as well.
func priceOf(prices map[string]api.Price, model string) (api.Price, bool) {
	if len(prices) == 0 {
		return api.Price{}, false
	}
	bare := model[strings.LastIndexByte(model, '/')+1:]
	for _, name := range []string{model, bare, variantSuffix().ReplaceAllString(bare, ""), api.AnyModel} {
		if price, ok := prices[name]; ok {
			return price, true
		}
	}
	return api.Price{}, false
}

// take reads the decoder's count, whose new tokens are the model's. It reports whether their cost is known.
func (m *Meter) take(count event.Usage, model string) (priced bool) {
	before := m.reported
	m.reported = count
	if count.CostUSD > before.CostUSD || m.costComesApart {
		m.estimate, m.costComesApart = 0, m.costComesApart || count.Tokens() == 0
		return true
	}
	price, priced := priceOf(m.Pricing.Prices, model)
	cached := max(0, count.CachedTokens-before.CachedTokens)
	input := max(0, count.InputTokens-before.InputTokens-cached)
	output := max(0, count.OutputTokens-before.OutputTokens)
	cachedPrice := *cmp.Or(price.Cached, &price.Input)
	m.estimate += (float64(input)*price.Input + float64(cached)*cachedPrice + float64(output)*price.Output) / 1e6
	return priced || count.Tokens() <= before.Tokens()
}

func (m *Meter) count() event.Usage {
	return m.reported.Add(event.Usage{CostUSD: m.estimate, Estimated: m.estimate > 0})
}

// restart returns the count, and begins the next.
func (m *Meter) restart() event.Usage {
	count := m.count()
	*m = Meter{Pricing: m.Pricing, Warned: m.Warned}
	return count
}

// warn says, once for each agent, that a budget of cost cannot stop a turn.
func (m *Meter) warn(out *emitter, why string) {
	if m.Pricing.Capped && !m.Warned {
		m.Warned = true
		out.emit(event.Warning{Code: "cost_unknown", Message: "the budget of cost cannot stop a turn midway: " + why}, "")
	}
}

func (p *Projection) reportUsage(count event.Usage, subagent, model string) {
	if p.Turn == nil && !p.Work.Awaited {
		return
	}
	m := &p.Meter
	if priced := m.take(count, model); !priced {
		m.warn(p.out, `add [prices."`+cmp.Or(model, api.AnyModel)+`"] to the config`)
	}
	used := m.count()
	if t := p.Turn; t != nil {
		used = t.EarlierUsage.Add(used)
		t.Usage = used
	}
	p.out.emit(used, subagent)
}
