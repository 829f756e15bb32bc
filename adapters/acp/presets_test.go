package acp

import (
	"strings"
	"testing"

	"github.com/supermux-go/supermux/adapters"
)

func TestAConfiguredCommandReplacesAPresetsWholeLine(t *testing.T) {
	goose := Presets()["goose"]()
	equal(t, goose.Describe().Verified, "")
	for given, want := range map[string]string{"": "goose acp", "/opt/goose acp -v": "/opt/goose acp -v"} {
		plan, err := goose.Plan(adapters.Config{Command: strings.Fields(given)})
		equal(t, err, nil)
		equal(t, strings.Join(plan.Command, " "), want)
	}
}
