package vendors

import "github.com/supermux-go/supermux/api"

// ServerReader is an adapter whose agent keeps MCP servers in its settings.
type ServerReader interface {
	// OwnServers reads the user's servers and the repository's. It changes nothing. Of two with one
	// name the agent takes the first. The error names a file that cannot be read.
	OwnServers(Launch) ([]Server, error)
}

// Server is one MCP server in an agent's own settings.
type Server struct {
	// MCPServer has its variables written as ${NAME}. It may hold secrets.
	api.MCPServer
	// Source is the file, and Repository says that the file is the repository's and not the user's.
	Source     string
	Repository bool
	// Local marks a server that the user's own file gives to this project alone.
	Local bool
	// Excluded are the tools that the agent keeps from the model.
	Excluded []string
	// Ignored are the further keys of its entry, such as a timeout, for which supermux has none.
	Ignored []string
	// Problem says why supermux cannot run it as the agent does.
	Problem string
}
