package projection

import (
	"testing"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
)

func TestMeterPricesEachCallByItsModel(t *testing.T) {
	m := Meter{Pricing: Pricing{Prices: map[string]api.Price{
		"big": {Input: 10, Cached: new(1.0), Output: 100}, "small": {Input: 2, Output: 4},
	}}}
	for _, call := range []struct {
		model     string
		count     event.Usage
		cost      float64
		priced    bool
		estimated bool
	}{
		{"vendor/big-20260101[1m]", event.Usage{InputTokens: 2e6, CachedTokens: 1e6, OutputTokens: 1e6}, 111, true, true},
		{"small", event.Usage{InputTokens: 3e6, CachedTokens: 2e6, OutputTokens: 1e6}, 113, true, true},
		{"bigger", event.Usage{InputTokens: 4e6, CachedTokens: 2e6, OutputTokens: 1e6}, 113, false, true},
		{"big", event.Usage{InputTokens: 4e6, CachedTokens: 2e6, OutputTokens: 1e6, CostUSD: 90}, 90, true, false},
	} {
		priced := m.take(call.count, call.model)
		if got := m.count(); priced != call.priced || got.CostUSD != call.cost || got.Estimated != call.estimated {
			t.Errorf("after %+v: %+v, priced %t", call, got, priced)
		}
	}
}
