package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/mcpconfig"
)

// mcpServer is an [mcp.NAME] table.
type mcpServer struct {
	Command command                `toml:"command"`
	Args    []word                 `toml:"args"`
	Env     map[string]serverValue `toml:"env"`
	URL     Secret                 `toml:"url"`
	Headers map[string]serverValue `toml:"headers"`
}

// serverValue is a [Secret] that the hub looks up at each launch, or else a [word].
type serverValue string

func (v *serverValue) read(text, dir string) error {
	// A database's URL is no file to read.
	if strings.HasPrefix(text, "file://") {
		*v = serverValue(text)
		return nil
	}
	if err := (*word)(v).read(text, dir); err != nil {
		return err
	}
	return (*Secret)(v).read(string(*v), dir)
}

func (c *Config) convertMCP() (err error) {
	c.SDK.MCPServers, err = c.servers("mcp", c.File.MCP)
	return err
}

// servers converts the tables below a key, in the order of their names.
func (c *Config) servers(table string, all map[string]mcpServer) (servers []api.MCPServer, err error) {
	for _, name := range slices.Sorted(maps.Keys(all)) {
		key, written := table+"."+name, all[name]
		server := api.MCPServer{Name: name, Env: plainValues(written.Env), URL: string(written.URL), Headers: plainValues(written.Headers)}
		server.Command, err = c.serverCommand(key, written)
		if err != nil {
			return nil, err
		}
		if err := mcpconfig.Check([]api.MCPServer{server}); err != nil {
			return nil, c.Errorf(key, "%s", message(err))
		}
		servers = append(servers, server)
	}
	return servers, nil
}

func (c *Config) serverCommand(key string, s mcpServer) ([]string, error) {
	switch {
	case len(s.Command) == 0 && len(s.Args) > 0:
		return nil, c.Errorf(key+".args", `they go with a command; add one, like command = "npx"`)
	case len(s.Command) > 0 && strings.HasPrefix(string(s.Command[0]), "${"):
		return plain(append(s.Command, s.Args...)), nil // The hub fills the variable in.
	}
	argv, err := c.argv(key+".command", s.Command)
	return append(argv, plain(s.Args)...), err
}

func plainValues(values map[string]serverValue) map[string]string {
	if len(values) == 0 {
		return nil
	}
	texts := make(map[string]string, len(values))
	for name, value := range values {
		texts[name] = string(value)
	}
	return texts
}
