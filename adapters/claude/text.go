package claude

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/supermux-go/supermux/event"
)

// saidText is a block of text that the agent has given in this turn, and could still take back.
type saidText struct {
	// id is the one that its events have, and uuid that of the CLI's frame with the whole block.
	id, uuid string
	// message is the API's id for the model's reply, and index the block's place in it.
	message string
	index   int
}

// streamed reads a piece of the model's reply as it arrives.
func (d *decoder) streamed(f *frame) {
	// A subagent's text is taken from its whole messages.
	if f.subagent() != "" || !d.turn.open {
		return
	}
	t := &d.turn
	switch e := &f.Event; e.Type {
	case "message_start":
		t.message, t.textID, t.reasoningID = e.Message.ID, "", ""
		t.model = cmp.Or(e.Message.Model, t.model)
		t.meter.count("", e.Message.ID, e.Message.Usage)
		// The input is most of a call's cost, and is known before its tool call can ask.
		d.reportUsage(t.model)
	case "content_block_delta":
		d.delta(e)
	case "message_delta":
		if e.Delta.StopReason == "refusal" {
			d.abandon(func(s saidText) bool { return s.message == t.message })
		}
		t.meter.count("", t.message, e.Usage)
		d.reportUsage(t.model)
	case "message_stop":
		if lost := f.Abandoned; lost != nil {
			d.abandon(func(s saidText) bool { return s.message == lost.Message && s.index >= lost.From })
		}
	}
}

func (d *decoder) delta(e *streamEvent) {
	t := &d.turn
	id := t.message + "-" + strconv.Itoa(e.Index)
	switch {
	case e.Delta.Text != "":
		if id != t.textID {
			t.textID, t.said = id, append(t.said, saidText{id: id, message: t.message, index: e.Index})
		}
		d.emit("", event.AssistantDelta{MessageID: id, Text: e.Delta.Text})
	case e.Delta.Thinking != "":
		t.reasoningID = id
		d.emit("", event.ReasoningDelta{MessageID: id, Text: e.Delta.Thinking})
	}
}

// abandon takes the matching blocks out of the answer.
func (d *decoder) abandon(matches func(saidText) bool) {
	for _, s := range d.turn.said {
		if matches(s) {
			d.emit("", event.MessageAbandoned{MessageID: s.id})
		}
	}
	d.turn.said = slices.DeleteFunc(d.turn.said, matches)
}

// assistant reads a whole block of the model's reply.
func (d *decoder) assistant(f *frame) {
	subagent := f.subagent()
	inOwnTurn := subagent == "" && d.turn.open
	if inOwnTurn && len(f.Supersedes) > 0 {
		d.abandon(func(s saidText) bool { return slices.Contains(f.Supersedes, s.uuid) })
	}
	// The CLI words a failure as a message, and the result repeats it as an error.
	if inOwnTurn && f.Error != "" {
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
			if inOwnTurn {
				d.turn.finishText(textID, f)
			}
			d.emit(subagent, event.AssistantMessage{MessageID: textID, Text: b.Text})
		case b.Type == "thinking" && b.Thinking != "":
			d.emit(subagent, event.Reasoning{MessageID: reasoningID, Text: b.Thinking})
		case b.Type == "tool_use":
			d.started(b, subagent)
		}
	}
	// Counting between turns lets a budget stop a background subagent.
	counting := d.turn.open || d.background.awaited
	if subagent != "" && counting {
		d.turn.meter.count(subagent, f.Message.ID, f.Message.Usage)
		d.reportUsage(f.Message.Model)
	}
}

// finishText notes which frame holds the block, since a later frame takes it back by that name.
func (t *turn) finishText(id string, f *frame) {
	last := len(t.said) - 1
	if last >= 0 && t.said[last].id == id {
		t.said[last].uuid = f.UUID
		return
	}
	t.said = append(t.said, saidText{id: id, uuid: f.UUID, message: f.Message.ID})
}
