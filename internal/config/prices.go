package config

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/supermux-go/supermux/api"
)

type price struct {
	Input  dollars `toml:"input"`
	Cached dollars `toml:"cached"`
	Output dollars `toml:"output"`
}

// dollars tells a price of 0 from one that was left out.
type dollars struct{ amount *float64 }

func (d *dollars) UnmarshalText(text []byte) error {
	amount, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(string(text)), "$"), 64)
	if sane := amount >= 0 && amount <= math.MaxFloat32; err != nil || !sane {
		return fmt.Errorf("%.80q is not a price; write dollars for a million tokens, like 1.25", text)
	}
	d.amount = &amount
	return nil
}

func (c *Config) convertPrices() error {
	for _, model := range slices.Sorted(maps.Keys(c.File.Prices)) {
		p := c.File.Prices[model]
		if p.Input.amount == nil || p.Output.amount == nil {
			return c.Errorf("prices."+model, "give both input and output, in dollars for a million tokens")
		}
		if c.SDK.Prices == nil {
			c.SDK.Prices = map[string]api.Price{}
		}
		c.SDK.Prices[model] = api.Price{Input: *p.Input.amount, Cached: p.Cached.amount, Output: *p.Output.amount}
	}
	return nil
}
