package codex

import (
	"github.com/supermux-go/supermux/adapters/internal/settings"
	"github.com/supermux-go/supermux/internal/vendors"
)

var _ vendors.ServerReader = adapter{}

func (adapter) OwnServers(l vendors.Launch) ([]vendors.Server, error) {
	return settings.TOMLServers(settings.InnermostFirst(l, ".codex/config.toml", codexHome(l)+"/config.toml"))
}
