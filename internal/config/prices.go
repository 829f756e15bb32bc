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

// dollars is a checked number, kept as text so that a price of 0 differs from one that was left out.
type dollars string

func (d dollars) amount() float64 {
	amount, _ := strconv.ParseFloat(string(d), 64) // it was checked as it was read
	return amount
}

func (d *dollars) UnmarshalText(text []byte) error {
	*d = dollars(strings.TrimPrefix(strings.TrimSpace(string(text)), "$"))
	amount, err := strconv.ParseFloat(string(*d), 64)
	if sane := amount >= 0 && amount <= math.MaxFloat32; err != nil || !sane {
		return fmt.Errorf("%.80q is not a price; write dollars for a million tokens, like 1.25", text)
	}
	return nil
}

func (c *Config) convertPrices() error {
	for _, model := range slices.Sorted(maps.Keys(c.File.Prices)) {
		p := c.File.Prices[model]
		if p.Input == "" || p.Output == "" {
			return c.Errorf("prices."+model, "give both input and output, in dollars for a million tokens")
		}
		if c.SDK.Prices == nil {
			c.SDK.Prices = map[string]api.Price{}
		}
		converted := api.Price{Input: p.Input.amount(), Output: p.Output.amount()}
		if p.Cached != "" {
			converted.Cached = new(p.Cached.amount())
		}
		c.SDK.Prices[model] = converted
	}
	return nil
}
