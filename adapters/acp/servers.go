package acp

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/adapters/internal/rpc"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/acpwire"
	"github.com/supermux-go/supermux/internal/lazy"
)

// hostTools is the name of the MCP server that bridges to the hub's own tools.
const hostTools = "supermux"

// servers returns the session's MCP servers as the agent is to start them.
func (t *task) servers() ([]json.RawMessage, error) {
	type remote struct {
		Type    string             `json:"type"`
		Name    string             `json:"name"`
		URL     string             `json:"url"`
		Headers []acpwire.Variable `json:"headers"`
	}
	servers := []json.RawMessage{}
	if t.vendor.serversAtLaunch {
		return servers, nil
	}
	for _, s := range t.config.MCPServers {
		if s.URL != "" {
			// The decoder warns of one that the agent cannot take.
			if t.agent.Capabilities.MCP.HTTP {
				servers = append(servers, rpc.Marshal(remote{"http", s.Name, s.URL, pairs(s.Headers)}))
			}
			continue
		}
		if len(s.Command) == 0 {
			return nil, api.Errorf(api.ErrInvalidInput, "the MCP server %q needs a command", s.Name)
		}
		command := s.Command
		if t.vendor.hidesServerFailures {
			command = watched(s, t.config.HookCommand)
		}
		servers = append(servers, rpc.Marshal(acpwire.MCPServer{Name: s.Name, Command: command[0], Args: command[1:], Env: pairs(s.Env)}))
	}
	return servers, nil
}

func pairs(values map[string]string) []acpwire.Variable {
	list := []acpwire.Variable{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		list = append(list, acpwire.Variable{Name: name, Value: values[name]})
	}
	return list
}

// warnOfURLs reports the servers that an agent which speaks only to commands goes without.
func (d *decoder) warnOfURLs(agent initializeResult) {
	for _, server := range d.config.MCPServers {
		if server.URL != "" && !agent.Capabilities.MCP.HTTP {
			d.serverFailed(server.Name, d.vendor.title+" takes only servers that are commands")
		}
	}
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
	if !d.Copilot || d.vendor.serversAtLaunch {
		return
	}
	for _, server := range d.config.MCPServers {
		d.serverFailed(server.Name, "Copilot CLI is known to ignore the servers that its client gives it")
	}
}
