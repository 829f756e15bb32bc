package adapters

import (
	"encoding/json"
	"time"

	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

// Source is who wrote a line.
type Source int

// The sources.
const (
	// FromAgent is a line of the agent's stdout. It need not be JSON.
	FromAgent Source = iota
	// FromHub is a line that was sent to the agent or to its hook: by this hub,
	// by an earlier one, or by the keeper as a refusal.
	FromHub
	// FromHook is a line from [Config.HookCommand].
	FromHook
	// HookGone has no line: the hook of the entry To went away unanswered.
	HookGone
)

// Entry is one line of the journal.
type Entry struct {
	// Seq numbers the journal's records. Lines sent together share one.
	Seq  uint64
	From Source
	// Line is the decoder's to keep, but not to change.
	Line []byte
	// To is the Seq of the entry that a line [FromHub] answers, or 0.
	To uint64
	// Time is when the keeper recorded a line [FromAgent].
	Time time.Time
}

// Decoder reads one launch's journal. It is pure, with no clock, randomness or
// I/O: after a crash a new hub replays the journal and must get the same
// outputs. So it learns of a turn from the hub's own line, never from the driver.
type Decoder interface {
	// Decode appends the entry's outputs to out. No line is an error: one that
	// makes no sense is passed over, with a warning at most.
	Decode(e Entry, out []Output) []Output
	// Checkpoint returns all that a new decoder needs to go on from here. Quiet
	// is false while a turn, request or background task is open; the state is
	// then used only as the next launch's [Config.Carry].
	Checkpoint() (state json.RawMessage, quiet bool)
}

// Output is one thing that an entry means.
type Output interface{ output() }

// Emit reports the agent's work: text, reasoning, tool calls, output, diffs,
// plans, subagents, usage, warnings and errors. The hub makes the other kinds.
//
// Report text as deltas. The hub closes a message when text with another id,
// a tool call or the turn's end follows, and makes the whole message itself. An
// [event.AssistantMessage] or [event.Reasoning] only closes it sooner; its text
// counts just when no delta came with that id. An [event.MessageAbandoned] closes
// a message too, and takes it out of the answer.
type Emit struct {
	Body       event.Body
	SubagentID string
	// Model goes with an [event.Usage]. It made the latest call, so its price applies to the new tokens.
	Model string
}

// Ask is a request that waits for [Driver.Answer].
type Ask struct {
	// Entry is the Seq of the entry that asked, and identifies the ask. A later
	// Ask with the same Entry completes one whose call was Incomplete; the hub
	// waits briefly for that.
	Entry uint64
	// Call is set for a permission request, and Questions for a question.
	Call      permission.Call
	Questions []event.Question
	// Options are the agent's own, where it has ids for them.
	Options []permission.Option
	// VetoOnly marks a call shown for [Config.Veto]. Allowing it means "no
	// objection", and leaves the decision to the agent.
	VetoOnly bool
	// Background marks an ask that stays open when the turn ends.
	Background bool
	SubagentID string
	// Data is the adapter's own, such as the request's id on the wire.
	Data json.RawMessage
}

// Withdraw says that the agent no longer waits for the ask from that entry.
type Withdraw struct{ Entry uint64 }

// Reply has the hub send frames that need no decision, such as the error for an
// unknown request. The first frame's To must be the entry being decoded, which
// is how they are sent once even across a crash.
type Reply struct{ Frames []Frame }

// TurnBegan says that the agent began a turn by itself. It is ignored while a
// turn is open.
type TurnBegan struct{}

// TurnEnded ends the open turn. Error goes with [event.ReasonError], and the hub
// reports it as an event too.
type TurnEnded struct {
	Reason event.Reason
	Error  *event.Error
	// Model is the one that answered last, leaving subagents aside.
	Model string
	// Continues says that the turn began work which goes on with no prompt, such
	// as a background subagent. A [WorkEnded] must follow. A command that was left
	// running does not count, since it may be a server that never ends.
	Continues bool
}

// WorkEnded says that nothing is left of the work that turns left going: no
// subagent runs, and no follow-up turn will come. Error is set if a part of that
// work failed and the agent will not deal with it.
//
// Until then, [event.Usage] may be reported between turns. The next turn's usage
// starts from that count, unless WorkEnded comes first.
type WorkEnded struct{ Error *event.Error }

// Refused is a call that the agent refused by itself, and reported.
type Refused struct {
	Call       permission.Call
	Reason     string
	SubagentID string
}

// Conversation gives the id to resume by. It must come during the handshake,
// and again whenever the id changes.
type Conversation struct{ ID string }

// SpecChanged gives the native spec that the agent now reports. The hub ignores
// it under a portable spec, and when nothing changed.
type SpecChanged struct{ Spec permission.Spec }

func (Emit) output()         {}
func (Ask) output()          {}
func (Withdraw) output()     {}
func (Reply) output()        {}
func (TurnBegan) output()    {}
func (TurnEnded) output()    {}
func (WorkEnded) output()    {}
func (Refused) output()      {}
func (Conversation) output() {}
func (SpecChanged) output()  {}
