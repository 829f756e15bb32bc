package outbox

import (
	"cmp"
	"encoding/json"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/display"
	"github.com/supermux-go/supermux/permission"
)

// canWait is true of a decision and of the events that come with one.
func canWait(body event.Body) bool {
	switch b := body.(type) {
	case event.PermissionAuto, event.RequestResolved:
		return true
	case event.ToolCall:
		return b.Phase == event.PhaseStarted
	case event.SessionState:
		return b.State == event.Running
	}
	return false
}

func deltaOf(body event.Body) (id, text string, ok bool) {
	switch b := body.(type) {
	case event.AssistantDelta:
		return b.MessageID, b.Text, true
	case event.ReasoningDelta:
		return b.MessageID, b.Text, true
	case event.CommandOutput:
		return b.CallID, b.Text, true
	}
	return "", "", false
}

// seal encodes the event whose text was being joined.
func (o *Outbox) seal() {
	p := o.joining
	if p == nil {
		return
	}
	switch b := p.Event.Body.(type) {
	case event.AssistantDelta:
		p.Event.Body = event.AssistantDelta{MessageID: b.MessageID, Text: string(o.text)}
	case event.ReasoningDelta:
		p.Event.Body = event.ReasoningDelta{MessageID: b.MessageID, Text: string(o.text)}
	case event.CommandOutput:
		p.Event.Body = event.CommandOutput{CallID: b.CallID, Text: string(o.text)}
	}
	o.joining, o.text = nil, o.text[:0]
	o.encode(p)
}

func (o *Outbox) encode(p *projection.Produced) {
	e, mark := p.Event, bus.Mark{Seq: p.Event.Seq, Position: p.Position}
	if entry := p.Audit; entry != nil && p.Position.After(o.audited) {
		entry.Time, entry.SessionID, entry.Agent, entry.Seq = e.Time, e.SessionID, e.Agent, e.Seq
		data, _ := json.Marshal(entry) // it holds none of the agent's raw JSON
		o.waiting = append(o.waiting, bus.Record{
			Stream: bus.Audit, Session: e.SessionID, Leaf: cmp.Or(entry.RequestID, "auto"),
			Mark: mark, Data: data, Key: p.Key, Short: func() []byte { return shortenedEntry(*entry) },
		})
	}
	data, err := e.MarshalJSON()
	if err != nil {
		// A custom adapter's bad JSON must not leave a gap in seq.
		e.Body = event.Warning{Code: "bad_frame", Message: "an event could not be encoded: " + err.Error()}
		data, _ = e.MarshalJSON()
	}
	o.size += len(data)
	o.waiting = append(o.waiting, bus.Record{
		Stream: bus.Events, Session: e.SessionID, Leaf: string(e.Body.Kind()), Mark: mark, Data: data,
		Short: func() []byte { return shortened(e) },
	})
}

// shortenedEntry is what stays of a large audit entry once its body is past the events' retention.
func shortenedEntry(entry api.AuditEntry) []byte {
	call := entry.ToolCall
	entry.ToolCall = permission.Call{CallID: call.CallID, Tool: call.Tool, Category: call.Category, Incomplete: true}
	entry.What, entry.Reason = display.Cut(entry.What, 2000), display.Cut(entry.Reason, 2000)
	data, _ := json.Marshal(entry) // it encoded whole a moment ago
	return data
}

// shortened is what a subscriber sees of an event whose body is in the object
// store: enough to route it and to answer it, and no part of a command.
func shortened(e event.Event) []byte {
	if b, ok := e.Body.(event.PermissionRequest); ok {
		b.ToolCall = permission.Call{
			CallID: b.ToolCall.CallID, Tool: b.ToolCall.Tool, Category: b.ToolCall.Category, Incomplete: true,
		}
		b.Reason, b.Sentence, b.Destinations = display.Cut(b.Reason, 2000), "", nil
		e.Body = b
	} else {
		body, _ := json.Marshal(struct { // only strings
			Kind      event.Kind `json:"kind"`
			RequestID string     `json:"requestId,omitempty"`
		}{e.Body.Kind(), e.RequestID()})
		e.Body = event.Unknown{JSON: body}
	}
	data, _ := e.MarshalJSON() // it encoded whole a moment ago
	return data
}
