package permission

import "encoding/json"

// Category is what a call does, whatever the agent names its tool.
type Category string

// The categories. Think is for every call with no effect outside the agent.
const (
	Read    Category = "read"
	Search  Category = "search"
	Edit    Category = "edit"
	Delete  Category = "delete"
	Move    Category = "move"
	Execute Category = "execute"
	Fetch   Category = "fetch"
	MCP     Category = "mcp"
	Think   Category = "think"
	Other   Category = "other"
)

// Categories lists every category.
func Categories() []Category {
	return []Category{Read, Search, Edit, Delete, Move, Execute, Fetch, MCP, Think, Other}
}

// Call is one use of a tool, in the same terms for every agent.
type Call struct {
	// CallID is the same in every event about this call.
	CallID string `json:"callId"`
	// Tool is the agent's name for the tool. An MCP tool is mcp__SERVER__NAME.
	Tool     string   `json:"tool"`
	Category Category `json:"category"`
	Title    string   `json:"title,omitempty"`
	// Command is the whole shell line of an [Execute] call.
	Command string `json:"command,omitempty"`
	// Dir is the folder that the call works in, where the agent names one.
	// Otherwise it is the session's folder.
	Dir string `json:"dir,omitempty"`
	// Paths are the files and folders that the call names, absolute or relative
	// to Dir. A move has both ends.
	Paths []string `json:"paths,omitempty"`
	// Host is the host that a [Fetch] call contacts.
	Host string `json:"host,omitempty"`
	// Input is the tool's arguments, as the agent gave them.
	Input json.RawMessage `json:"input,omitempty"`
	// Diff is the change that an edit would make, as a unified diff.
	Diff string `json:"diff,omitempty"`
	// LeavesPlan marks a request to leave the agent's plan mode; Plan is its text.
	LeavesPlan bool   `json:"leavesPlan,omitempty"`
	Plan       string `json:"plan,omitempty"`
	// Unsandboxed marks a command that asks to run outside the agent's sandbox.
	Unsandboxed bool `json:"unsandboxed,omitempty"`
	// Incomplete marks a call whose arguments the agent did not show. No allow
	// rule or grant matches it.
	Incomplete bool `json:"incomplete,omitempty"`
}

// Rules add to a level. A rule is a command's first words ("npm test"),
// "@inspect", or read:GLOB, edit:GLOB, fetch:HOST, tool:NAME or
// unsandboxed:WORDS. A deny rule can also be protected:KIND.
type Rules struct {
	Allow []string `json:"allow,omitempty"`
	Ask   []string `json:"ask,omitempty"`
	Deny  []string `json:"deny,omitempty"`
}

// Protected extends the built-in lists of what asks even at level [Auto].
type Protected struct {
	// Commands are first words, as in a rule.
	Commands []string `json:"commands,omitempty"`
	// Paths are absolute or start with "~/". Touching anything below one asks.
	Paths []string `json:"paths,omitempty"`
	// Instructions are file names, or folder names that end in "/".
	Instructions []string `json:"instructions,omitempty"`
}
