package claude

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"strconv"
	"time"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

// memory is what outlasts a turn, and so is the checkpoint.
type memory struct {
	InitializeID string `json:"initializeId,omitempty"`
	Conversation string `json:"conversation,omitempty"`
	Mode         string `json:"mode,omitempty"`
	// PlansDir is where the CLI keeps plan files, in its own home.
	PlansDir string  `json:"plansDir,omitempty"`
	Cost     float64 `json:"cost,omitempty"`
	Todos    []todo  `json:"todos,omitempty"`
	// FailedServers are the MCP servers whose failure has been reported in this launch.
	FailedServers []string `json:"failedServers,omitempty"`
	// AtLimit says that the subscription is used up. The CLI tells of that and of Limits only when they change.
	AtLimit bool          `json:"atLimit,omitempty"`
	Limits  common.Limits `json:"limits,omitzero"`
	// ReportsState says that the CLI tells when it goes idle. One that an earlier release launched does not.
	ReportsState bool `json:"reportsState,omitempty"`
	// Counted is usage that the hub has counted already, and that the next result will repeat.
	Counted event.Usage `json:"counted,omitzero"`
	// Saved says that the CLI has stored the conversation. Blank says that it has not,
	// although a turn is over. That happens when every prompt was interrupted while still queued.
	Saved bool `json:"saved,omitempty"`
	Blank bool `json:"blank,omitempty"`
}

// carried is what the launch before this one remembered.
func carried(c adapters.Config) (m memory) {
	_ = json.Unmarshal(c.Carry, &m) // there is none for a new conversation
	return m
}

type decoder struct {
	config adapters.Config
	memory
	turn  turn
	asks  map[string]openAsk
	calls map[string]*openCall
	tasks map[string]task
	// background is the work that turns have left going.
	background background
	// out collects the outputs of the entry being decoded.
	out []adapters.Output
	// now is that entry's time.
	now time.Time
}

func newDecoder(c adapters.Config, state json.RawMessage) *decoder {
	d := &decoder{config: c, asks: map[string]openAsk{}, calls: map[string]*openCall{}, tasks: map[string]task{}}
	if state != nil {
		_ = json.Unmarshal(state, &d.memory) // an empty memory works too
		return d
	}
	before := carried(c)
	d.memory = memory{
		Mode: c.Spec.PermissionMode, Cost: before.Cost, Todos: before.Todos,
		Saved: c.Resume != "" && !before.Blank, Blank: before.Blank,
	}
	return d
}

func (d *decoder) Checkpoint() (json.RawMessage, bool) {
	busy := d.turn.open || d.background.awaited || len(d.asks)+len(d.calls)+len(d.tasks) > 0
	return common.JSON(d.memory), !busy
}

func (d *decoder) Decode(e adapters.Entry, out []adapters.Output) []adapters.Output {
	var f frame
	if !parse(e.Line, &f) {
		return out
	}
	d.out, d.now = out, e.Time
	switch e.From {
	case adapters.FromAgent:
		d.fromAgent(e.Seq, &f)
	case adapters.FromHub:
		d.fromHub(&f)
	}
	out, d.out = d.out, nil
	return out
}

func (d *decoder) put(o adapters.Output) {
	if d.turn.open {
		d.turn.progress.Observe(o)
	}
	d.out = append(d.out, o)
}

func (d *decoder) warn(code, message string) { d.emit("", event.Warning{Code: code, Message: message}) }

func (d *decoder) emit(subagent string, body event.Body) {
	d.put(adapters.Emit{Body: body, SubagentID: subagent})
}

func (d *decoder) fromHub(f *frame) {
	switch {
	case f.Type == "user":
		d.turn.open, d.turn.prompted = true, true
		d.turn.prompts = append(d.turn.prompts, f.UUID)
	case f.Type == controlResponse && f.Response != nil:
		d.answered(f.Response)
	case f.Type == controlRequest && f.Request != nil && f.Request.Subtype == "initialize":
		d.InitializeID = string(f.RequestID)
	case f.Type == controlRequest && f.Request != nil && f.Request.Subtype == "interrupt":
		d.interrupted()
	}
}

func (d *decoder) fromAgent(seq uint64, f *frame) {
	switch f.Type {
	case "stream_event":
		d.streamed(f)
	case "assistant":
		d.assistant(f)
	case "user":
		d.toolResults(f)
	case "system":
		d.system(seq, f)
	case "result":
		d.result(f)
	case "command_lifecycle":
		d.lifecycle(f)
	case "rate_limit_event":
		d.limitsChanged(f.Limit)
	case "conversation_reset":
		d.warn("conversation_reset", "Claude Code began a new conversation, and has forgotten the earlier turns")
	case controlRequest:
		d.request(seq, f)
	case "control_cancel_request":
		d.withdrawn(f)
	case controlResponse:
		d.initialized(f.Response)
	}
}

func (d *decoder) initialized(r *response) {
	if r == nil || r.Subtype != "success" || d.InitializeID == "" || string(r.RequestID) != d.InitializeID {
		return
	}
	d.InitializeID = ""
	d.setConversation(cmp.Or(d.Conversation, conversationID(d.config)))
	d.setMode(r.Body.Mode)
	d.checkAccount(r.Body.Account)
	// The reply names the CLI's home only through this folder in it.
	if filepath.IsAbs(r.Body.StylesDir) {
		d.PlansDir = filepath.Join(filepath.Dir(r.Body.StylesDir), "plans")
	}
}

func (d *decoder) setConversation(id string) {
	if id != "" && id != d.Conversation {
		d.Conversation = id
		d.put(adapters.Conversation{ID: id})
	}
}

func (d *decoder) setMode(mode string) {
	if mode == "manual" {
		mode = modeDefault
	}
	if mode == "" || mode == d.Mode || portable(d.config.Spec) {
		return
	}
	d.Mode = mode
	spec := permission.Claude{PermissionMode: mode}.Spec()
	if spec.Validate() != nil {
		d.warn("unknown_mode", "Claude Code switched to the unknown mode "+strconv.Quote(mode))
		return
	}
	d.put(adapters.SpecChanged{Spec: spec})
}

func (d *decoder) system(seq uint64, f *frame) {
	switch f.Subtype {
	case "init":
		d.setConversation(f.SessionID)
		d.setMode(f.PermissionMode)
		d.began()
		d.checkServers(f.Servers)
	case "status":
		d.setMode(f.PermissionMode)
	case "session_state_changed":
		d.stateChanged(f.State)
	case "api_retry":
		d.retrying(seq, f)
	case "permission_denied":
		if call := d.calls[f.ToolUseID]; call != nil {
			call.denied = true
		}
	case "task_started":
		d.taskStarted(f)
	case "task_updated":
		d.taskUpdated(f)
	case "task_notification":
		d.taskEnded(f.TaskID, f.Status)
	default:
		d.notice(f)
	}
}

// subagent returns the id of the subagent that a frame comes from, or "" for the agent itself.
func (f *frame) subagent() string { return cmp.Or(f.AgentID, f.ParentID) }
