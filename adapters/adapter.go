// Package adapters is the contract between the hub and one family of agents.
// Implement [Adapter] to add an agent from Go.
//
// An adapter holds no policy. Its [Decoder] turns the lines of the keeper's
// journal into events and asks, and its [Driver] turns prompts and verdicts
// into lines. Further abilities are optional interfaces of the driver.
package adapters

import (
	"encoding/json"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/permission"
)

// Adapter is one kind of agent. All sessions share it, so it must be safe for
// concurrent use.
type Adapter interface {
	// Describe says what the agent is and can do. The hub fills in the name.
	Describe() api.Agent
	// Plan says how to start the agent. It has no side effect, and so is also
	// how the hub checks a session's settings: return an [*api.Error].
	Plan(Config) (Plan, error)
	// Open returns the two halves for one launch. State is nil at the start of
	// the journal, or else what [Decoder.Checkpoint] returned. The halves may
	// share memory, as the hub calls them from one goroutine, except in a [Task].
	Open(c Config, state json.RawMessage) (Decoder, Driver)
}

// Config is what one launch is made from. The hub stores it, all but Env, so
// [Adapter.Open] gets the same one after a restart.
type Config struct {
	// Command replaces the default program. The adapter adds its own arguments.
	Command []string `json:"command,omitempty"`
	// Env is the environment that the agent will start from.
	Env []string `json:"-"`
	// Dir is the workspace, and the agent's working folder.
	Dir string `json:"dir"`
	// FilesDir is the launch's private folder, where [Plan.Files] go.
	FilesDir string `json:"filesDir"`
	// Nonce is a random UUID for this launch, for names that must be fresh.
	Nonce string `json:"nonce"`
	// Spec is portable or of the agent's family, with its defaults filled in.
	// Under a portable spec every call must reach the gate, and the launch must
	// not depend on the level.
	Spec permission.Spec `json:"spec"`
	// Veto, under a native spec, asks that the gate be shown every call.
	Veto bool `json:"veto,omitempty"`
	// TrustWorkspace lets the repository's own agent settings take effect.
	TrustWorkspace bool `json:"trustWorkspace,omitempty"`
	// Sandbox is the agent's own sandbox under a portable spec, or empty for the default.
	Sandbox string `json:"sandbox,omitempty"`
	// Confined says that the agent runs in supermux's sandbox, inside which one of its own cannot start.
	Confined bool `json:"confined,omitempty"`
	// Resume is the conversation to go on with, or with Fork the one to copy.
	// The handshake must fail rather than begin another.
	Resume string `json:"resume,omitempty"`
	Fork   bool   `json:"fork,omitempty"`
	// Carry is the last checkpoint of the launch that Resume comes from, for
	// totals that the agent keeps counting. It is nil for a new conversation.
	Carry        json.RawMessage `json:"carry,omitempty"`
	Model        string          `json:"model,omitempty"`
	Effort       string          `json:"effort,omitempty"`
	Instructions string          `json:"instructions,omitempty"`
	// Schema is set for a [SchemaTaker] that takes it [SchemaPerLaunch].
	Schema json.RawMessage `json:"schema,omitempty"`
	// MCPServers includes the bridge to the host tools, if there are any. One with a URL has no command.
	MCPServers []api.MCPServer `json:"mcpServers,omitempty"`
	// OptionalServers names those of them that come from the hub's config. The agent should start even if they fail.
	OptionalServers []string `json:"optionalServers,omitempty"`
	// Skills are folders that each hold a SKILL.md. An adapter of your own may ignore
	// them, as the hub lists them in the instructions or the first prompt.
	Skills []string `json:"skills,omitempty"`
	// HookCommand is a program for the agent's own hook. What it reads on stdin
	// arrives as an entry [FromHook], and it prints the frame that answers that
	// entry and exits 0. If it cannot reach the keeper it exits 2, with a reason
	// on stderr.
	HookCommand []string `json:"hookCommand"`
}

// Plan is how to start an agent.
type Plan struct {
	// Command is the program and its arguments. The hub looks for it on Env's PATH.
	Command []string
	// Env is the whole environment.
	Env []string
	// Files are written first, by their paths below [Config.FilesDir].
	Files map[string][]byte
	// Links are symlinks to make there too, with where each leads.
	Links map[string]string
	// Requests lets the keeper refuse what waits too long while no hub runs.
	Requests []RequestPattern
	// SlowStart is added to the time that the handshake may take.
	SlowStart time.Duration
}

// RequestPattern tells the keeper how to spot a request and how to refuse it.
// The first pattern that matches a line is used.
type RequestPattern struct {
	// Hook selects lines from [Config.HookCommand] rather than from stdout.
	Hook bool
	// Match maps dotted JSON paths to the strings that they must hold. An empty
	// string asks only that the path be there. A step KEY=TEXT picks an array's
	// first object that has that text there.
	Match map[string]string
	// ID is the dotted path of the request's id.
	ID string
	// Refusal is the line to send, in which {{id}} stands for the id's JSON,
	// and {{PATH}} for that of a path in Match.
	Refusal string
}
