package acp

import (
	"fmt"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/adapters/internal/settings"
	"github.com/supermux-go/supermux/internal/lazy"
	"github.com/supermux-go/supermux/internal/vendors"
)

var _ vendors.ServerReader = (*vendor)(nil)

func (v *vendor) OwnServers(l vendors.Launch) ([]vendors.Server, error) {
	if v.own.servers == nil {
		return nil, nil
	}
	return v.own.servers(l)
}

func grokServers(l vendors.Launch) ([]vendors.Server, error) {
	return settings.TOMLServers(settings.InnermostFirst(l, ".grok/config.toml", grokHome(l)+"/config.toml"))
}

var geminiVariable = lazy.Regexp(`\$([A-Z_][A-Z0-9_]*)\b`)

func geminiServers(l vendors.Launch) (servers []vendors.Server, err error) {
	braced := func(text string) string { return geminiVariable().ReplaceAllString(text, "$${$1}") }
	var off, only []string
	for _, file := range settings.InnermostFirst(l, ".gemini/settings.json", geminiHome(l)+"/settings.json") {
		var content struct {
			Servers settings.ServerTable                 `json:"mcpServers"`
			MCP     struct{ Allowed, Excluded []string } `json:"mcp"`
		}
		if err := settings.ReadJSON(file, &content); err != nil {
			return nil, fmt.Errorf("%s: %w", file.Path, err)
		}
		servers = append(servers, content.Servers.Servers(file, braced)...)
		off, only = append(off, content.MCP.Excluded...), append(only, content.MCP.Allowed...)
	}
	// `gemini mcp disable` writes this file, with the names in lower case.
	switches, file := map[string]struct{ Enabled bool }{}, settings.File{Path: geminiHome(l) + "/mcp-server-enablement.json"}
	if err := settings.ReadJSON(file, &switches); err != nil {
		return nil, fmt.Errorf("%s: %w", file.Path, err)
	}
	for _, server := range servers {
		state, listed := switches[strings.ToLower(server.Name)]
		leftOut := only != nil && !slices.Contains(only, server.Name)
		if leftOut || (listed && !state.Enabled) {
			off = append(off, server.Name)
		}
	}
	settings.SwitchOff(servers, off)
	return servers, nil
}

var (
	openCodeVariable = lazy.Regexp(`\{env:(\w+)\}`)
	openCodeFile     = lazy.Regexp(`\{file:[^}]*\}`)
)

func openCodeServers(l vendors.Launch) (servers []vendors.Server, err error) {
	braced := func(text string) string { return openCodeVariable().ReplaceAllString(text, "$${$1}") }
	for _, file := range slices.Backward(openCodeFiles(l)) {
		var config struct {
			Servers settings.ServerTable `json:"mcp"`
		}
		if err := settings.ReadJSON(file, &config); err != nil {
			return nil, fmt.Errorf("%s: %w", file.Path, err)
		}
		servers = append(servers, config.Servers.Servers(file, braced)...)
	}
	for i, server := range servers {
		if openCodeFile().MatchString(fmt.Sprint(server.MCPServer)) {
			servers[i].Problem = `it reads a {file:...}; add it by hand, with "file:PATH" as a whole value`
		}
	}
	return servers, nil
}
