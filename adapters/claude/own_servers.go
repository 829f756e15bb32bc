package claude

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/supermux-go/supermux/adapters/internal/settings"
	"github.com/supermux-go/supermux/internal/textfile"
	"github.com/supermux-go/supermux/internal/vendors"
)

var _ vendors.ServerReader = adapter{}

// serverLists are the keys about MCP servers, which the CLI spreads over its state file, its settings and .mcp.json.
type serverLists struct {
	Servers  settings.ServerTable `json:"mcpServers"`
	Off      []string             `json:"disabledMcpServers"`
	Rejected []string             `json:"disabledMcpjsonServers"`
}

// cliState is the file in which `claude mcp add` keeps the servers of its user and local scopes.
type cliState struct {
	serverLists
	Projects map[string]serverLists `json:"projects"`
	file     settings.File
}

func readState(l vendors.Launch) (cliState, error) {
	const maxBytes = 64 << 20 // The file grows with every project.
	state := cliState{file: settings.File{Path: filepath.Join(l.Folder("CLAUDE_CONFIG_DIR", ""), ".claude.json")}}
	text, err := textfile.ReadUpTo(state.file.Path, maxBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return state, nil
	}
	if err == nil && len(text) > 0 {
		err = json.Unmarshal(text, &state)
	}
	if err != nil {
		return state, fmt.Errorf("%s: %w", state.file.Path, err)
	}
	return state, nil
}

// OwnServers returns the servers of the local scope, the project's and the user's, which is the order in which they win.
func (adapter) OwnServers(l vendors.Launch) ([]vendors.Server, error) {
	state, err := readState(l)
	if err != nil {
		return nil, err
	}
	project := state.Projects[l.Project]
	local := project.Servers.Servers(state.file, nil)
	for i := range local {
		local[i].Local = true
	}
	files := append(settings.ClaudeProjectFiles(l), settings.File{Path: filepath.Join(configDir(l), "settings.json")})
	for _, folder := range slices.Backward(settings.ProjectFolders(l)) {
		files = append(files, settings.File{Path: filepath.Join(folder, ".mcp.json"), Repository: true})
	}
	var shared []vendors.Server
	for _, file := range files {
		var lists serverLists
		if err := settings.ReadJSON(file, &lists); err != nil {
			return nil, fmt.Errorf("%s: %w", file.Path, err)
		}
		project.Rejected = append(project.Rejected, lists.Rejected...)
		if filepath.Base(file.Path) == ".mcp.json" {
			shared = append(shared, lists.Servers.Servers(file, nil)...)
		}
	}
	settings.SwitchOff(shared, project.Rejected)
	servers := slices.Concat(local, shared, state.Servers.Servers(state.file, nil))
	settings.SwitchOff(servers, project.Off)
	return servers, nil
}
