package codex

import (
	"context"

	"github.com/supermux-go/supermux/adapters/internal/settings"
	"github.com/supermux-go/supermux/internal/slash"
	"github.com/supermux-go/supermux/internal/vendors"
)

var _ vendors.Customizer = adapter{}

// Commands are the custom prompts, which only Codex's own terminal program expands.
func (adapter) Commands(l vendors.Launch) []slash.Source {
	return []slash.Source{{Pattern: codexHome(l) + "/prompts/*.md", Prefix: "prompts:"}}
}

func (adapter) LeftOut(l vendors.Launch) []string {
	if !l.Isolated() {
		return nil
	}
	return settings.InRepository(l, ".codex/config.toml", ".codex/hooks.json", ".codex/agents")
}

func (adapter) LoadsSkills() bool { return true }

// addSkills holds for the whole process, and so comes before the thread is opened.
func (h handshake) addSkills(ctx context.Context) error {
	if len(h.config.Skills) == 0 {
		return nil
	}
	type params struct {
		Roots []string `json:"extraRoots"`
	}
	_, err := call[struct{}](ctx, h.client, "skills/extraRoots/set", params{h.config.Skills})
	return err
}
