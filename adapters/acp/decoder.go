package acp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/event"
)

// state is what a decoder knows between turns.
type state struct {
	Session string `json:"session,omitempty"`
	// Dir is where the session works, which a fork of it may need to know.
	Dir string `json:"dir,omitempty"`
	// Prompted is set by the launch's first prompt. Whatever the agent says
	// before it is a replay of history.
	Prompted bool `json:"prompted,omitempty"`
	// NewModel is set from a change of model until the next prompt.
	NewModel bool `json:"newModel,omitempty"`
	// Images and RefusalMessage come from the handshake.
	Images         bool `json:"images,omitempty"`
	RefusalMessage bool `json:"refusalMessage,omitempty"`

	Controls controls `json:"controls,omitzero"`
	// Sent holds the hub's calls that wait for a result, prompts aside, by id.
	Sent map[string]sentCall `json:"sent,omitempty"`
	// Messages counts the messages begun.
	Messages int `json:"messages,omitempty"`
	// Cost is the conversation's total so far, in dollars.
	Cost float64 `json:"cost,omitempty"`
	// LastPrompt is the agent's own id for the latest finished turn, if it has one.
	LastPrompt string `json:"lastPrompt,omitempty"`
	// Todos is the list of an agent that sends only its changes.
	Todos []todo `json:"todos,omitempty"`
	// PlanText is what the agent last wrote to its plan file.
	PlanText string `json:"planText,omitempty"`
	// Copilot marks GitHub's CLI, whose counts of tokens are the session's. Tokens is the latest such count.
	Copilot bool          `json:"copilot,omitempty"`
	Tokens  event.Usage   `json:"tokens,omitzero"`
	Limits  common.Limits `json:"limits,omitzero"`
	// Deferred are warnings from the launch, which wait for the first prompt.
	Deferred []event.Warning `json:"deferred,omitempty"`
	// Warned marks the troubles that were reported once already.
	Warned map[string]bool `json:"warned,omitempty"`
}

type decoder struct {
	vendor *vendor
	config adapters.Config
	state

	turn    turn
	message message
	calls   callTable
	// asks holds the requests that wait for the hub, by their ids on the wire.
	asks map[string]*openAsk

	// These belong to the entry that is being decoded.
	now time.Time
	seq uint64
	out []adapters.Output
}

func newDecoder(v *vendor, c adapters.Config, checkpoint json.RawMessage) *decoder {
	d := &decoder{vendor: v, config: c, state: parse[state](checkpoint), asks: map[string]*openAsk{}}
	if checkpoint == nil && c.Resume != "" {
		before := parse[state](c.Carry)
		d.Cost, d.Controls.Mode.First = before.Cost, before.Controls.Mode.First
	}
	d.Dir = c.Dir
	if d.Sent == nil {
		d.Sent = map[string]sentCall{}
	}
	if d.Warned == nil {
		d.Warned = map[string]bool{}
	}
	return d
}

func (d *decoder) Checkpoint() (json.RawMessage, bool) {
	quiet := !d.turn.open() && len(d.asks) == 0 && len(d.calls.byID) == 0 && d.message.id == ""
	return common.JSON(d.state), quiet
}

func (d *decoder) Decode(e adapters.Entry, out []adapters.Output) []adapters.Output {
	d.seq, d.now, d.out = e.Seq, e.Time, out
	switch e.From {
	case adapters.FromAgent:
		// The quick reader drops the times that tell a retry's text from that of the call before it.
		if c, ok := scanChunk(e.Line); ok && d.turn.open() && d.turn.retriedAt == 0 {
			d.chunk(c)
		} else {
			d.fromAgent(e.Line)
		}
		d.turn.heard = d.turn.open()
	case adapters.FromHub:
		if !d.hookEnded(e) {
			d.fromHub(e.Line)
		}
	case adapters.FromHook:
		if d.vendor.hooked {
			d.askByHook(e.Line)
		} else {
			d.serverEnded(e.Line)
		}
	case adapters.HookGone:
		d.hookEnded(e)
	}
	out, d.out = d.out, nil
	return out
}

func (d *decoder) fromAgent(line []byte) {
	f := frame{line: line}
	switch {
	case !decodeLeniently(line, &f):
		if len(bytes.TrimSpace(line)) > 0 {
			d.warnOnce("unreadable_line", "%s wrote a line that is not JSON; such lines are passed over", d.vendor.title)
		}
	case skipSpace(line)[0] == '[':
		d.refuseBatch(line)
	case f.Method == "" && string(f.ID) == "null" && f.Error != nil:
		d.unread(&f)
	case f.Method == "":
		d.response(&f)
	case d.vendor.observe != nil && d.vendor.observe(d, &f):
	case f.hasID() && d.isChoice(&f):
		f.Method = methodChoice
		d.request(&f)
	case f.hasID():
		d.request(&f)
	case f.Method == methodUpdate:
		d.update(f.Params.SessionID, &f.Params.Update)
	case f.Method == methodWithdraw:
		d.withdraw(f.Params.RequestID)
	case f.Params.SessionID == d.Session:
		d.extension(&f)
	}
}

func (d *decoder) put(o adapters.Output) {
	if d.turn.open() {
		d.turn.progress.Observe(o)
	}
	d.out = append(d.out, o)
}

func (d *decoder) emit(subagent string, body event.Body) {
	d.put(adapters.Emit{Body: body, SubagentID: subagent})
}

func (d *decoder) warn(code, format string, args ...any) {
	d.emit("", event.Warning{Code: code, Message: fmt.Sprintf(format, args...)})
}

func (d *decoder) warnOnce(code, format string, args ...any) {
	if !d.Warned[code] {
		d.Warned[code] = true
		d.warn(code, format, args...)
	}
}

// subagent returns the id for work that is reported under another session.
func (d *decoder) subagent(session string) string {
	if session == d.Session {
		return ""
	}
	return session
}

// clip shortens text of the agent's that goes into a message of ours.
func clip(text string) string {
	const limit = 2000
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "..."
}
