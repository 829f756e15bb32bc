package api

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

// NewSession is the request that creates a session.
type NewSession struct {
	// Agent is empty for the hub's default agent.
	Agent string `json:"agent,omitempty"`
	// Dir is the workspace, as an absolute path on the hub's machine.
	Dir string `json:"dir"`
	// ID matches [A-Za-z0-9_-]{1,64}. The hub picks one if it is empty.
	ID string `json:"id,omitempty"`
	// Hub names the hub of a cluster that is to own the session, or is
	// [AnyHub]. Empty is the caller's own hub, if it has one.
	Hub string `json:"hub,omitempty"`
	// Title names the session in lists. The default is the start of its first prompt.
	Title  string            `json:"title,omitempty"`
	Labels map[string]string `json:"labels,omitempty"`
	// Adopt is the agent's own id for a conversation in Dir, which the session goes on with. Only a local caller may give it.
	Adopt string `json:"adopt,omitempty"`
	// Run groups sessions, for the status line and for grants.
	Run string `json:"run,omitempty"`
	// Owner is the one user whose tokens may answer the session's requests.
	Owner string `json:"owner,omitempty"`
	// Unattended says that nobody is present: whatever would ask is refused.
	Unattended  bool             `json:"unattended,omitempty"`
	Permissions permission.Spec  `json:"permissions,omitzero"`
	Rules       permission.Rules `json:"rules,omitzero"`
	// Wait is how long a request stays open. Zero is the hub's setting.
	Wait Duration `json:"wait,omitempty"`
	// LocalOnly keeps other devices from answering or changing permissions.
	LocalOnly bool   `json:"localOnly,omitempty"`
	Budget    Budget `json:"budget,omitzero"`
	// TurnBudget and RunBudget are as in [Budgets]. A run has the budget that was last given to any of its sessions.
	TurnBudget Budget `json:"turnBudget,omitzero"`
	RunBudget  Budget `json:"runBudget,omitzero"`
	// MaxSilence ends a turn whose agent has waited that long for its model, with no word.
	MaxSilence Duration `json:"maxSilence,omitempty"`
	// Fallback names the agents that carry a turn on, in order, if Agent is at a limit, overloaded or signed out.
	Fallback []string `json:"fallback,omitempty"`
	OnLimit  OnLimit  `json:"onLimit,omitempty"`
	Model    string   `json:"model,omitempty"`
	Effort   string   `json:"effort,omitempty"`
	// Instructions are added to the agent's own.
	Instructions string `json:"instructions,omitempty"`
	// MCPServers hold command lines, so only a local caller may give them.
	MCPServers []MCPServer `json:"mcpServers,omitempty"`
	// Skills are absolute folders on the hub's machine. Each is a skill, with a SKILL.md, or holds
	// such folders. A skill is trusted like the user's own, so only a local caller may give them.
	Skills []string `json:"skills,omitempty"`
	// Tools names the host tools to offer. If it is empty, an agent that takes
	// MCP servers is offered all of the hub's, unless NoTools is set.
	Tools   []string `json:"tools,omitempty"`
	NoTools bool     `json:"noTools,omitempty"`
	// Delegates are the agents to which this one may hand tasks, with the host tool delegate.
	Delegates []string `json:"delegates,omitempty"`
	// Sandbox confines the agent. If the hub's config turns that on, only
	// NoSandbox turns it off, and only from a local caller.
	Sandbox   bool `json:"sandbox,omitempty"`
	NoSandbox bool `json:"noSandbox,omitempty"`
	// Publish are the ports in the sandbox that can be reached on the hub's loopback.
	Publish []int `json:"publish,omitempty"`
	// Checkpoints turns them on or off. Nil is the hub's setting, or else on in a git workspace.
	Checkpoints *bool `json:"checkpoints,omitempty"`
	// Worktree gives the session a git worktree of Dir's repository, and it works there.
	// Its new branch is Branch, or supermux/ID, and starts at Base, or HEAD.
	Worktree bool   `json:"worktree,omitempty"`
	Branch   string `json:"branch,omitempty"`
	Base     string `json:"base,omitempty"`
}

// AnyHub, as the hub of a new session, is the running hub with the fewest sessions.
const AnyHub = "*"

// MCPServer is an MCP server: a Command that the agent starts and speaks to on
// stdio, or a URL that it reaches by streamable HTTP.
type MCPServer struct {
	Name    string            `json:"name"`
	Command []string          `json:"command"`
	Env     map[string]string `json:"env,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
}

// Budget bounds a session, a turn or a run. A zero field is no bound.
type Budget struct {
	// Time counts while a turn is open, or its work goes on.
	Time    Duration `json:"time,omitempty"`
	Tokens  int64    `json:"tokens,omitempty"`
	CostUSD float64  `json:"costUsd,omitempty"`
}

// Session describes a session as it is now.
type Session struct {
	ID          string          `json:"id"`
	Hub         string          `json:"hub"`
	Agent       string          `json:"agent"`
	State       event.State     `json:"state"`
	Dir         string          `json:"dir"`
	Run         string          `json:"run"`
	Permissions permission.Spec `json:"permissions"`
	KeeperPID   int             `json:"keeperPid"`
	AgentPID    int             `json:"agentPid"`
	// Workspace is the folder that the gate treats as the workspace, if an answer moved it away from Dir.
	Workspace  string    `json:"workspace,omitempty"`
	Owner      string    `json:"owner,omitempty"`
	Unattended bool      `json:"unattended,omitempty"`
	LocalOnly  bool      `json:"localOnly,omitempty"`
	Sandbox    bool      `json:"sandbox,omitempty"`
	Publish    []int     `json:"publish,omitempty"`
	Model      string    `json:"model,omitempty"`
	Effort     string    `json:"effort,omitempty"`
	Budget     Budget    `json:"budget,omitzero"`
	CreatedAt  time.Time `json:"createdAt"`
	// Worktree is set if the session has one. Dir is then inside it.
	Worktree *Worktree `json:"worktree,omitempty"`
	// Parent is the id of the session that delegated to this one, and Delegates are as in [NewSession].
	Parent    string   `json:"parent,omitempty"`
	Delegates []string `json:"delegates,omitempty"`
	// TurnBudget and RunBudget are as in [Budgets]. RunUsage is what counts against the latter, if there is one.
	TurnBudget Budget      `json:"turnBudget,omitzero"`
	RunBudget  Budget      `json:"runBudget,omitzero"`
	RunUsage   event.Usage `json:"runUsage,omitzero"`
	// UpdatedAt is when a turn last began or ended, or else CreatedAt.
	UpdatedAt time.Time         `json:"updatedAt,omitzero"`
	Title     string            `json:"title,omitempty"`
	Labels    map[string]string `json:"labels,omitempty"`
	// ActualModel is the model that last answered, where the agent says. Model is the one that was asked for.
	ActualModel string `json:"actualModel,omitempty"`
	// NativeID is the agent's own id for the conversation, once there is one. ResumeCommand is the
	// shell line that goes on with it in the agent's own CLI, on the hub's machine.
	NativeID      string `json:"nativeId,omitempty"`
	ResumeCommand string `json:"resumeCommand,omitempty"`
	// Seq is the number of the latest event.
	Seq uint64 `json:"seq"`
	// TurnID and TurnStartedAt are the open turn's.
	TurnID        string    `json:"turnId,omitempty"`
	TurnStartedAt time.Time `json:"turnStartedAt,omitzero"`
	// LastSent is the turn of the latest message. Turns that the agent began by itself may have followed it.
	LastSent string `json:"lastSent,omitempty"`
	// WorkingOn is a turn that has ended while its subagents or follow-up turns go on.
	WorkingOn string `json:"workingOn,omitempty"`
	// SilentSince is the agent's last word, while it waits for its model.
	SilentSince time.Time `json:"silentSince,omitzero"`
	// Activity is the open turn's current plan step, or else what it is doing.
	Activity string `json:"activity,omitempty"`
	// Error is the latest failure, until the agent makes progress again.
	Error *event.Error `json:"error,omitempty"`
	// Pending counts open requests, and Queued the messages that wait their turn.
	Pending int `json:"pending"`
	Queued  int `json:"queued"`
	// QueuedTurns are the ids of those messages' turns, in order.
	QueuedTurns []string `json:"queuedTurns,omitempty"`
	// Queue has the same messages with their texts. Interrupting one's turn withdraws it.
	Queue []QueuedMessage `json:"queue,omitempty"`
	// Usage is the sum over all turns, and Busy the time spent in the finished ones.
	Usage event.Usage `json:"usage"`
	Busy  Duration    `json:"busy,omitempty"`
}

// QueuedMessage is a message that waits for its turn.
type QueuedMessage struct {
	TurnID string `json:"turnId"`
	Text   string `json:"text"`
	// Cut says that Text is not all of it: it was long, held a secret or came with images.
	Cut bool `json:"cut,omitempty"`
}

// IfBusy is what becomes of a message that is sent during a turn.
type IfBusy string

// The ways to send during a turn.
const (
	// Queue makes it a later turn. It is the default, and survives a restart.
	Queue IfBusy = "queue"
	// Reject fails with [ErrSessionBusy].
	Reject IfBusy = "reject"
	// Steer adds it to the running turn.
	Steer IfBusy = "steer"
)

// Message is a prompt.
type Message struct {
	Text   string  `json:"text"`
	Images []Image `json:"images,omitempty"`
	IfBusy IfBusy  `json:"ifBusy,omitempty"`
	// Key makes sending idempotent: the same key again gives the first turn.
	Key string `json:"idempotencyKey,omitempty"`
	// Budget bounds this turn. Its fields replace those of the session's TurnBudget.
	Budget Budget `json:"budget,omitzero"`
	// Unattended, if set, replaces the session's setting for this turn.
	Unattended *bool `json:"unattended,omitempty"`
	// Schema is a JSON Schema that the answer must fit. The turn's result then has it as Output.
	Schema json.RawMessage `json:"schema,omitempty"`
	// Checks are command lines that must pass once the agent has finished. A failure
	// goes back to it, until it has had Attempts tries at the work: 3 by default.
	Checks   []string `json:"checks,omitempty"`
	Attempts int      `json:"attempts,omitempty"`
}

// Image is a picture in a message.
type Image struct {
	// MediaType is image/png, image/jpeg, image/gif or image/webp.
	MediaType string `json:"mediaType"`
	Data      []byte `json:"data"`
}

// Duration is a [time.Duration] that is text in JSON, such as "10m".
type Duration time.Duration

// WholeTurn, as a wait, never expires. In JSON it is "turn".
const WholeTurn Duration = -1

// MarshalText writes the duration as Go does.
func (d Duration) MarshalText() ([]byte, error) {
	if d == WholeTurn {
		return []byte("turn"), nil
	}
	return []byte(time.Duration(d).String()), nil
}

// UnmarshalText reads a duration as Go does, or "turn".
func (d *Duration) UnmarshalText(text []byte) error {
	if string(text) == "turn" {
		*d = WholeTurn
		return nil
	}
	parsed, err := time.ParseDuration(string(text))
	if err != nil || parsed < 0 {
		return fmt.Errorf(`%q is not a duration; write one like "90s" or "10m"`, text)
	}
	*d = Duration(parsed)
	return nil
}
