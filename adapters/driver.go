package adapters

import (
	"context"
	"encoding/json"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/permission"
)

// Frame is a line to send, without its newline.
type Frame struct {
	// To is the Seq of the entry that the line answers, or 0. The keeper takes
	// one answer for each entry, and routes a hook's answer to that hook. An
	// empty line is a hook's empty output; for the agent it sends nothing.
	To   uint64
	Line []byte
}

// Settings are what a session is set to now, which may differ from its [Config].
type Settings struct {
	Spec   permission.Spec
	Model  string
	Effort string
}

// Prompt is a message to send.
type Prompt struct {
	// ID is a fresh UUID, unique across hubs, for the line's id on the wire.
	ID       string
	Text     string
	Images   []api.Image
	Settings Settings
	// Schema is set for a [SchemaTaker] that takes it [SchemaPerPrompt].
	Schema json.RawMessage
}

// Verdict is the hub's answer to an [Ask].
type Verdict struct {
	// ID is a fresh UUID, for a further line that needs an id.
	ID string
	// Allow lets the call run, once. For a question it means that Answers holds
	// valid replies: option ids, or free text.
	Allow   bool
	Answers map[string]permission.Values
	// Message goes with a refusal.
	Message string
	// Cancelled marks a refusal because the turn is being interrupted.
	Cancelled bool
}

// Driver writes to one launch of an agent. Its methods must not block or change
// what the decoder knows: they return frames, which the hub commits to the
// journal in one record with its own note.
type Driver interface {
	// Handshake readies a new process for its first prompt. It is not repeated
	// when another hub attaches.
	Handshake() Task
	// Prompt begins a turn. It is called only while none is open.
	Prompt(Prompt) ([]Frame, error)
	// Answer settles an ask. One of the frames must have its Entry as To.
	Answer(Ask, Verdict) []Frame
	// Interrupt stops the open turn and its subagents; id is a fresh UUID. The
	// hub then cancels each open ask. With no frames, it sends SIGINT instead.
	// If the turn does not end, it stops the agent, and resumes it when needed.
	Interrupt(id string) []Frame
}

// Task is an exchange that waits for replies. It runs on its own goroutine, so
// it must have copied what it needs from the decoder. Ctx ends at a deadline,
// or when the agent does.
type Task func(ctx context.Context, conn Conn) error

// Conn is a task's line to the agent. The decoder sees all of it too.
type Conn interface {
	// Send journals the line and sends it.
	Send(line []byte) error
	// Receive returns the agent's next line, from the start of the task on, or
	// for a handshake from the start of the process.
	Receive(ctx context.Context) ([]byte, error)
	// NewID returns a call id that no hub has used or will use.
	NewID() string
}

// Steerer is a [Driver] that can add a message to the open turn. The turn must
// then end only once, after the agent has dealt with both.
type Steerer interface {
	Steer(Prompt) ([]Frame, error)
}

// Explainer is a [Driver] for which it depends on the agent, or on the ask, whether a
// refusal's message reaches the model. For any other, its capabilities say. A message
// that cannot go with the refusal goes with the next prompt.
type Explainer interface {
	Explains(Ask) bool
}

// Changer is a [Driver] that can take new settings without a relaunch.
//
// The hub itself changes one portable level to another, and relaunches at the
// next turn between a portable spec and a native one. An ACP agent asks about
// everything under both, so its driver is given that change too.
type Changer interface {
	// Change is given a new native spec, model or effort.
	Change(from, to Settings) (Change, error)
}

// Change is how new settings take effect. The zero Change says that the next
// [Prompt] carries them.
type Change struct {
	// Now says that they hold at once, as soon as Task has succeeded.
	Now bool
	// Task tells the agent, if it must be told.
	Task Task
	// Relaunch says that they need a new process, before the next turn.
	Relaunch bool
}

// Rewinder is a [Driver] that can make its agent forget the end of the conversation.
type Rewinder interface {
	// Rewind is called between turns, with the [Prompt.ID] of each prompt to forget,
	// oldest first. There is at least one, and those that steered a turn are among them.
	Rewind(promptIDs []string) Task
}

// Sparer is a [Driver] whose agent starts programs of its own during a turn.
// After an interrupt the hub kills all else that the turn left running.
type Sparer interface {
	// Helpers returns a part of each such program's command line.
	Helpers() []string
}
