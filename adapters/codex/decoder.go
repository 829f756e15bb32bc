package codex

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/adapters/internal/rpc"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

// state is what outlasts a quiet point.
type state struct {
	// Thread is the conversation. Any other thread is a subagent.
	Thread string `json:"thread"`
	// Policy is that of the thread's next turn.
	Policy policy      `json:"policy"`
	Write  writeConfig `json:"write,omitzero"`
	// Total is Codex's count of tokens for the whole thread. Usage is the count for the
	// hub's turn, and includes what subagents have used since the previous turn ended.
	Total tokens      `json:"total,omitzero"`
	Usage event.Usage `json:"usage,omitzero"`
	// Model is the one that the thread runs on.
	Model  string        `json:"model,omitempty"`
	Limits common.Limits `json:"limits,omitzero"`
	// Servers are the MCP servers' names.
	Servers []string `json:"servers,omitempty"`
	// Spawned holds the subagents that are announced but have not begun.
	Spawned map[string]event.Subagent `json:"spawned,omitempty"`
	// GoalActive says that the conversation has a goal that is neither met nor given up.
	GoalActive bool `json:"goalActive,omitempty"`
	// Killed are the commands that an interrupt stopped. Codex reports their end later, which is then ignored.
	Killed   []string `json:"killed,omitempty"`
	HookSeen bool     `json:"hookSeen,omitempty"`
	// Yielded says that a script went on in the background, and may still.
	Yielded bool `json:"yielded,omitempty"`
	// Stopping holds from an interrupt until the next message.
	Stopping bool         `json:"stopping,omitempty"`
	Fault    *event.Error `json:"fault,omitempty"`
}

type decoder struct {
	state
	hubTurn
	hooked, vetoOnly bool
	background       background

	// turns are Codex's running turns, by thread.
	turns map[string]*turn
	calls map[string]*toolCall
	asks  map[uint64]openAsk
	// awaited maps the ids of the hub's calls whose responses matter to their methods.
	awaited map[string]string

	// These belong to the entry being decoded.
	seq     uint64
	out     []adapters.Output
	replyAt int
}

func newDecoder(c adapters.Config, checkpoint json.RawMessage) *decoder {
	d := &decoder{
		state:    state{Policy: policyFor(c, c.Spec)},
		hooked:   hooked(c),
		vetoOnly: c.Spec.Kind != permission.FamilyPortable,
		turns:    map[string]*turn{},
		calls:    map[string]*toolCall{},
		asks:     map[uint64]openAsk{},
		awaited:  map[string]string{},
	}
	for _, server := range c.MCPServers {
		d.Servers = append(d.Servers, server.Name)
	}
	if checkpoint != nil {
		d.state = read[state](checkpoint)
	}
	return d
}

func (d *decoder) Checkpoint() (json.RawMessage, bool) {
	busy := d.open || d.background.awaited || len(d.turns)+len(d.calls)+len(d.asks)+len(d.awaited) > 0
	return rpc.Marshal(d.state), !busy
}

func (d *decoder) Decode(e adapters.Entry, out []adapters.Output) []adapters.Output {
	d.seq, d.out, d.replyAt = e.Seq, out, -1
	switch e.From {
	case adapters.FromAgent:
		d.fromAgent(e.Line)
	case adapters.FromHub:
		d.fromHub(e)
	case adapters.FromHook:
		d.fromHook(e.Line)
	case adapters.HookGone:
		d.withdraw(e.To)
	}
	out, d.out = d.out, nil
	return out
}

type delta struct {
	ThreadID string `json:"threadId"`
	ItemID   string `json:"itemId"`
	Delta    string `json:"delta"`
}

// textPrefix marks the commonest line, which is worth parsing only once.
var textPrefix = []byte(`{"method":"item/agentMessage/delta",`)

func (d *decoder) fromAgent(line []byte) {
	if bytes.HasPrefix(line, textPrefix) {
		d.text(read[struct {
			Params delta `json:"params"`
		}](line).Params)
		return
	}
	switch m, ok := rpc.Parse(line); {
	case !ok:
	case m.IsRequest():
		d.request(m)
	case m.IsResponse():
		d.response(m)
	default:
		d.notification(m.Method, m.Params)
	}
}

func (d *decoder) notification(method string, params json.RawMessage) {
	switch method {
	case "item/agentMessage/delta":
		d.text(read[delta](params))
	case "item/reasoning/summaryTextDelta", "item/reasoning/textDelta":
		p := read[delta](params)
		d.emit(p.ThreadID, event.ReasoningDelta{MessageID: p.ItemID, Text: p.Delta})
	case "item/reasoning/summaryPartAdded":
		d.reasoningPart(params)
	case "item/commandExecution/outputDelta":
		d.commandOutput(read[delta](params))
	case "item/started":
		d.itemStarted(read[itemEvent](params))
	case "item/completed":
		d.itemCompleted(read[itemEvent](params))
	case "rawResponseItem/completed":
		d.rawItem(read[rawEvent](params))
	case "turn/started":
		d.turnStarted(read[turnEvent](params))
	case "turn/completed":
		d.turnCompleted(read[turnEvent](params))
	case "turn/plan/updated":
		d.planUpdated(params)
	case "thread/goal/updated", "thread/goal/cleared":
		d.goalUpdated(params)
	case "thread/tokenUsage/updated":
		d.modelCallEnded(read[usageEvent](params))
	case "account/rateLimits/updated":
		d.limitsChanged(params)
	case "serverRequest/resolved":
		d.resolved(params)
	case "hook/completed":
		d.hookCompleted(params)
		d.promptHookCompleted(params)
	case "error":
		d.modelError(params)
	case "mcpServer/startupStatus/updated":
		d.serverStatus(params)
	case "warning", "guardianWarning", "configWarning", "model/rerouted":
		d.agentWarning(read[notice](params))
	}
}

func (d *decoder) fromHub(e adapters.Entry) {
	d.answered(e)
	m, ok := rpc.Parse(e.Line)
	if !ok || !m.IsRequest() {
		return
	}
	if strings.HasPrefix(m.StringID(), idStop) {
		d.Stopping, d.background.pursuing = true, false
		if !d.open {
			d.endWork()
		}
	}
	switch m.Method {
	case methodConfig, methodStart, methodResume, methodFork:
		d.awaited[string(m.ID)] = m.Method
	case methodTurn:
		d.awaited[string(m.ID)] = m.Method
		d.messageSent(m.StringID(), read[turnParams](m.Params))
	case methodCompact:
		// Codex runs it as a turn, in which the model owes no answer.
		d.awaited[string(m.ID)] = methodTurn
		d.messageSent(m.StringID(), turnParams{})
		d.prompted = false
	case methodInterrupt:
		p := read[origin](m.Params)
		if t := d.turns[p.ThreadID]; t != nil && t.id == p.TurnID {
			t.interrupted = true
		}
	}
}

func (d *decoder) response(m rpc.Message) {
	method := d.awaited[string(m.ID)]
	delete(d.awaited, string(m.ID))
	switch {
	case method == methodTurn:
		d.messageTaken(m)
	case method == "" || m.Error != nil:
	case method == methodConfig:
		d.Write = read[configResult](m.Result).Config.Write
	default:
		d.threadOpened(read[threadResult](m.Result))
	}
	// A turn may have begun between the driver's look and its interrupt.
	d.stopTurns()
}

func (d *decoder) threadOpened(r threadResult) {
	if r.Thread.ID == "" {
		return
	}
	d.Policy, d.Model = r.policy(), r.Model
	if r.Thread.ID != d.Thread {
		d.Thread, d.Total = r.Thread.ID, tokens{}
		d.out = append(d.out, adapters.Conversation{ID: d.Thread})
	}
}

func (d *decoder) serverStatus(params json.RawMessage) {
	server := read[struct {
		Name   string `json:"name"`
		Status string `json:"status"`
		Error  string `json:"error"`
	}](params)
	if !slices.Contains(d.Servers, server.Name) {
		d.Servers = append(d.Servers, server.Name)
	}
	if server.Status == "failed" {
		d.emit(d.Thread, common.ServerFailed(server.Name, server.Error))
	}
}

type notice struct {
	Message   string `json:"message"`
	Summary   string `json:"summary"`
	FromModel string `json:"fromModel"`
	ToModel   string `json:"toModel"`
}

func (d *decoder) agentWarning(n notice) {
	text := n.Message + n.Summary
	if n.ToModel != "" {
		text = "Codex is using " + n.ToModel + " instead of " + n.FromModel + "."
		d.rerouted = n.ToModel
	}
	// Codex warns at each start on a machine without bubblewrap, although the copy that it ships works.
	if text != "" && !strings.Contains(text, "use the bundled bubblewrap") {
		d.warn("agent_warning", text)
	}
}

// subagent returns the thread's id if it is a subagent's, or else "".
func (d *decoder) subagent(threadID string) string {
	if threadID == d.Thread {
		return ""
	}
	return threadID
}

func (d *decoder) emit(threadID string, body event.Body) {
	o := adapters.Emit{Body: body, SubagentID: d.subagent(threadID)}
	if d.open {
		d.progress.Observe(o)
	}
	d.out = append(d.out, o)
}

func (d *decoder) warn(code, message string) {
	d.emit(d.Thread, event.Warning{Code: code, Message: message})
}

// send adds a line to the entry's one Reply.
func (d *decoder) send(line []byte) {
	if d.replyAt < 0 {
		d.replyAt = len(d.out)
		d.out = append(d.out, adapters.Reply{Frames: []adapters.Frame{{To: d.seq, Line: line}}})
		return
	}
	reply, _ := d.out[d.replyAt].(adapters.Reply)
	d.out[d.replyAt] = adapters.Reply{Frames: append(reply.Frames, adapters.Frame{Line: line})}
}

// newID returns an id that is the same on every replay.
func (d *decoder) newID(purpose string) string { return purpose + strconv.FormatUint(d.seq, 10) }
