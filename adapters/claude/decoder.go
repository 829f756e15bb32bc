package claude

import (
	"cmp"
	"encoding/json"
	"maps"
	"path/filepath"
	"strconv"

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
	// Saved says that the CLI has stored the conversation. Blank says that it
	// has not although a turn is over, as each prompt was interrupted in its queue.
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
	// out collects the outputs of the entry being decoded.
	out []adapters.Output
}

// task is a subagent, or a command in the background.
type task struct {
	callID, title        string
	subagent, background bool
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
	return common.JSON(d.memory), !d.turn.open && len(d.asks)+len(d.calls)+len(d.tasks) == 0
}

func (d *decoder) Decode(e adapters.Entry, out []adapters.Output) []adapters.Output {
	var f frame
	if !parse(e.Line, &f) {
		return out
	}
	d.out = out
	switch e.From {
	case adapters.FromAgent:
		d.fromAgent(e.Seq, &f)
	case adapters.FromHub:
		d.fromHub(&f)
	}
	out, d.out = d.out, nil
	return out
}

func (d *decoder) put(o adapters.Output) { d.out = append(d.out, o) }

func (d *decoder) emit(subagent string, body event.Body) {
	d.put(adapters.Emit{Body: body, SubagentID: subagent})
}

func (d *decoder) fromHub(f *frame) {
	switch {
	case f.Type == "user":
		d.turn.open = true
		d.turn.prompts = append(d.turn.prompts, f.UUID)
	case f.Type == controlResponse && f.Response != nil:
		d.answered(f.Response)
	case f.Type == controlRequest && f.Request != nil && f.Request.Subtype == "initialize":
		d.InitializeID = string(f.RequestID)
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
		d.emit("", event.Warning{Code: "unknown_mode", Message: "Claude Code switched to the unknown mode " + strconv.Quote(mode)})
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
	case "status":
		d.setMode(f.PermissionMode)
	case "api_retry":
		d.retrying(seq, f)
	case "permission_denied":
		if call := d.calls[f.ToolUseID]; call != nil {
			call.denied = true
		}
	case "task_started":
		// A workflow is always in the background, and stands for the agents that it runs.
		workflow := f.TaskType == "local_workflow"
		t := task{f.ToolUseID, f.Description, workflow || f.TaskType == "local_agent", workflow || f.Backgrounded}
		d.tasks[f.TaskID] = t
		d.reportTask(f.TaskID, t, event.PhaseStarted)
	case "task_updated":
		if t, ok := d.tasks[f.TaskID]; ok && f.Patch.Backgrounded {
			t.background = true
			d.tasks[f.TaskID] = t
		}
		if status := f.Patch.Status; status == "completed" || status == "failed" || status == "killed" {
			d.taskEnded(f.TaskID, status)
		}
	case "task_notification":
		d.taskEnded(f.TaskID, f.Status)
	}
}

func (d *decoder) taskEnded(id, status string) {
	t, ok := d.tasks[id]
	if !ok {
		return
	}
	delete(d.tasks, id)
	d.forgetCalls(id)
	phase := event.PhaseFailed
	if status == "completed" {
		phase = event.PhaseCompleted
	}
	d.reportTask(id, t, phase)
}

func (d *decoder) reportTask(id string, t task, phase event.Phase) {
	if t.subagent {
		d.emit(id, event.Subagent{SubagentID: id, Phase: phase, CallID: t.callID, Title: t.title})
	}
}

// forgetCalls drops the calls that an agent left without a result.
func (d *decoder) forgetCalls(subagent string) {
	idle := !d.turn.open && len(d.tasks) == 0
	maps.DeleteFunc(d.calls, func(_ string, c *openCall) bool { return idle || c.subagent == subagent })
}

func (f *frame) subagent() string { return cmp.Or(f.AgentID, f.ParentID) }

func (d *decoder) streamed(f *frame) {
	// A subagent's text is taken from its whole messages.
	if f.subagent() != "" || !d.turn.open {
		return
	}
	t := &d.turn
	switch e := &f.Event; e.Type {
	case "message_start":
		t.message, t.textID, t.reasoningID = e.Message.ID, "", ""
		t.meter.count("", e.Message.ID, e.Message.Usage)
	case "message_delta":
		t.meter.count("", t.message, e.Usage)
		d.reportUsage()
	case "content_block_delta":
		id := t.message + "-" + strconv.Itoa(e.Index)
		if e.Delta.Text != "" {
			t.textID = id
			d.emit("", event.AssistantDelta{MessageID: id, Text: e.Delta.Text})
		} else if e.Delta.Thinking != "" {
			t.reasoningID = id
			d.emit("", event.ReasoningDelta{MessageID: id, Text: e.Delta.Thinking})
		}
	}
}

func (d *decoder) assistant(f *frame) {
	subagent := f.subagent()
	// The CLI words a failure as a message; the result repeats it as an error.
	if f.Error != "" && subagent == "" && d.turn.open {
		d.turn.errorKind = f.Error
		return
	}
	textID, reasoningID := f.UUID, f.UUID+"-reasoning"
	if f.Message.ID == d.turn.message {
		textID, reasoningID = cmp.Or(d.turn.textID, textID), cmp.Or(d.turn.reasoningID, reasoningID)
	}
	for _, b := range f.Message.Content {
		switch {
		case b.Type == "text" && b.Text != "":
			d.emit(subagent, event.AssistantMessage{MessageID: textID, Text: b.Text})
		case b.Type == "thinking" && b.Thinking != "":
			d.emit(subagent, event.Reasoning{MessageID: reasoningID, Text: b.Thinking})
		case b.Type == "tool_use":
			d.started(b, subagent)
		}
	}
	if subagent != "" && d.turn.open {
		d.turn.meter.count(subagent, f.Message.ID, f.Message.Usage)
		d.reportUsage()
	}
}
