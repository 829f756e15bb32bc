package acp

import (
	"strconv"

	"github.com/supermux-go/supermux/event"
)

// message is the one that chunks now add to. Its id is ours, since most agents
// give none and others use one for both the reasoning and the text.
type message struct {
	id string
	// session, agentID and thought tell when another message begins.
	session, agentID string
	thought          bool
}

func (d *decoder) update(session string, u *update) {
	switch own := session == d.Session; {
	case u.Type == "current_mode_update" && own:
		d.modeChanged(u.Mode)
	case u.Type == "config_option_update" && own:
		before := d.Controls.Mode.Current
		d.Controls.learn(sessionResult{Options: u.Options})
		after := d.Controls.Mode.Current
		d.Controls.Mode.Current = before
		d.modeChanged(after)
	case u.Type == "usage_update" && own:
		if u.Cost != nil && u.Cost.Currency == "USD" {
			d.reportCost(u.Cost.Amount)
		}
	case !d.Prompted: // history, replayed by a load
	case u.Type == "agent_message_chunk", u.Type == "agent_thought_chunk":
		for _, block := range u.Content {
			d.chunk(chunk{[]byte(session), []byte(u.MessageID), u.Type == "agent_thought_chunk", block.Text})
		}
	case u.Type == "tool_call", u.Type == "tool_call_update":
		d.callUpdate(d.subagent(session), u)
	case u.Type == "plan":
		d.emit(d.subagent(session), planOf(u.Entries))
	}
}

func (d *decoder) chunk(c chunk) {
	if c.text == "" {
		return
	}
	if d.vendor.text != nil && d.vendor.text(d, c.text) {
		return
	}
	m := &d.message
	if m.id == "" || m.thought != c.thought || m.agentID != string(c.messageID) || m.session != string(c.session) {
		d.Messages++
		id := "m" + strconv.Itoa(d.Messages) + "-" + shortNonce(d.config.Nonce)
		*m = message{id, string(c.session), string(c.messageID), c.thought}
		d.turn.tail = d.turn.tail[:0]
	}
	if c.thought {
		d.emit(d.subagent(m.session), event.ReasoningDelta{MessageID: m.id, Text: c.text})
		return
	}
	d.turn.keepTail(c.text)
	d.emit(d.subagent(m.session), event.AssistantDelta{MessageID: m.id, Text: c.text})
}

// abandonMessage takes the text that is streaming out of the answer.
func (d *decoder) abandonMessage() {
	if m := d.message; m.id != "" && !m.thought {
		d.emit(d.subagent(m.session), event.MessageAbandoned{MessageID: m.id})
	}
	d.message = message{}
}

func shortNonce(nonce string) string { return nonce[:min(len(nonce), 8)] }

func planOf(todos []todo) event.Plan {
	plan := event.Plan{Steps: []event.PlanStep{}}
	for _, t := range todos {
		switch t.Status {
		case "cancelled":
		case "in_progress", "completed":
			plan.Steps = append(plan.Steps, event.PlanStep{Text: t.Content, Status: t.Status})
		default:
			plan.Steps = append(plan.Steps, event.PlanStep{Text: t.Content, Status: "pending"})
		}
	}
	return plan
}
