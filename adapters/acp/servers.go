package acp

import (
	"maps"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/acpwire"
	"github.com/supermux-go/supermux/internal/lazy"
)

// hostTools is the name of the MCP server that bridges to the hub's own tools.
const hostTools = "supermux"

// servers returns the session's MCP servers as the agent is to start them.
func (t *task) servers() ([]acpwire.MCPServer, error) {
	servers := []acpwire.MCPServer{}
	for _, s := range t.config.MCPServers {
		if len(s.Command) == 0 {
			return nil, api.Errorf(api.ErrInvalidInput, "the MCP server %q needs a command", s.Name)
		}
		command := s.Command
		if t.vendor.hidesServerFailures {
			command = watched(s, t.config.HookCommand)
		}
		server := acpwire.MCPServer{Name: s.Name, Command: command[0], Args: command[1:], Env: []acpwire.Variable{}}
		for _, name := range slices.Sorted(maps.Keys(s.Env)) {
			server.Env = append(server.Env, acpwire.Variable{Name: name, Value: s.Env[name]})
		}
		servers = append(servers, server)
	}
	return servers, nil
}

var shellVariable = lazy.Regexp(`^[A-Za-z_]\w*$`)

// watched returns a command that runs the server, and then writes its exit status and its name to
// the hook. The agent sees the server's output close only after that, so the news comes first.
func watched(server api.MCPServer, hook []string) []string {
	if len(hook) == 0 || server.Name == hostTools {
		return server.Command
	}
	for name := range server.Env {
		if !shellVariable().MatchString(name) {
			return server.Command // A shell would drop this variable.
		}
	}
	script := `"$@"; status=$?; echo "$status $0" | ` + common.ShellLine(hook) + ` >/dev/null 2>&1; exit $status`
	return slices.Concat([]string{"/bin/sh", "-c", script, server.Name}, server.Command)
}

// serverEnded reads the line that a [watched] command writes.
func (d *decoder) serverEnded(line []byte) {
	d.reply(nil)
	status, name, _ := strings.Cut(strings.TrimSpace(string(line)), " ")
	known := slices.ContainsFunc(d.config.MCPServers, func(s api.MCPServer) bool { return s.Name == name })
	// Between turns and after a cancel, the agent may just be closing its servers as it exits.
	needed := d.turn.open() && !d.turn.cancelled
	if known && (needed || !d.Prompted) {
		d.serverFailed(name, "its command ended with exit status "+clip(status))
	}
}

// serverFailed warns once for each server. Before the first prompt the warning waits, so that it is part of a turn.
func (d *decoder) serverFailed(name, reason string) {
	if d.Warned["mcp "+name] {
		return
	}
	d.Warned["mcp "+name] = true
	if d.Prompted {
		d.emit("", common.ServerFailed(name, reason))
	} else {
		d.Deferred = append(d.Deferred, common.ServerFailed(name, reason))
	}
}

// recognise takes the name that the agent gives itself, for the quirks of one that runs as a plain ACP agent.
func (d *decoder) recognise(name string) {
	d.Copilot = strings.EqualFold(name, "copilot")
	if !d.Copilot {
		return
	}
	for _, server := range d.config.MCPServers {
		d.serverFailed(server.Name, "Copilot CLI is known to ignore the servers that its client gives it")
	}
}
