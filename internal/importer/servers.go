package importer

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/config"
	"github.com/supermux-go/supermux/internal/mcpconfig"
	"github.com/supermux-go/supermux/internal/vendors"
)

func (p *Plan) addServers(servers []vendors.Server) {
	taken := map[[2]string]bool{}
	secrets := secrets{plan: p, values: map[string]string{}}
	for _, server := range servers {
		item := Item{Kind: kindServer, Found: server.Name, Source: server.Source, Status: Add}
		if server.Repository || server.Local {
			item.Project = p.launch.Project
		}
		item.server, item.Notes = secrets.takeOut(server.MCPServer)
		invalid := mcpconfig.Check([]api.MCPServer{item.server})
		key := [2]string{item.Project, server.Name}
		switch {
		case taken[key]:
			item.skip("another server of that name takes its place")
		case server.Problem != "":
			item.skip(server.Problem)
		case invalid != nil:
			item.skip(api.AsError(invalid, api.ErrInvalidInput).Message)
		default:
			p.placeServer(&item, server)
		}
		taken[key] = true
		p.Items = append(p.Items, item)
	}
}

// placeServer settles the status of a server that supermux can run.
func (p *Plan) placeServer(item *Item, server vendors.Server) {
	if command := item.server.Command; len(command) > 0 && isRelativePath(command[0]) {
		// The config would start the path at its own folder.
		if item.Project == "" {
			item.skip("its program's path is relative; make it absolute, and import again")
			return
		}
		command[0] = filepath.Join(p.launch.Dir, command[0])
	}
	item.Becomes = config.ServerKeys(item.server)
	if len(server.Ignored) > 0 {
		item.Notes = append(item.Notes, "supermux has no key for its "+strings.Join(server.Ignored, ", "))
	}
	if server.Repository {
		item.Status = Untrusted
	}
	tables := p.configured(item.Project)
	if item.Project != "" {
		tables = tables[1:] // A project's server takes the place of the hub's.
	}
	for _, table := range tables {
		i := slices.IndexFunc(table.MCPServers, func(listed api.MCPServer) bool { return listed.Name == server.Name })
		if i < 0 {
			continue
		}
		item.Status, item.Notes = Present, nil
		if !slices.Equal(config.ServerKeys(table.MCPServers[i]), item.Becomes) {
			item.Notes = []string{"the config defines it otherwise, and keeps its own"}
		}
	}
}

func isRelativePath(program string) bool {
	return strings.Contains(program, "/") && !strings.ContainsAny(program[:1], "/~$")
}
