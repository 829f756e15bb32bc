package core

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/display"
	"github.com/supermux-go/supermux/keeper"
	"github.com/supermux-go/supermux/permission"
	"github.com/supermux-go/supermux/requests"
)

const (
	// maxJoined keeps joined text within one message, even if all of it is escaped.
	maxJoined = 128 << 10
	// A session stops reading its journal while this much waits to be stored.
	maxWaitingBytes   = 2 << 20
	maxWaitingRecords = 1024
	// burstGap is the least time between two batches that hold only decisions.
	// Storing each by itself would take the CPU from the next request.
	burstGap = 40 * time.Millisecond
	// callerGap takes its place while a caller waits for them.
	callerGap = time.Millisecond
)

// outbox numbers a session's events and holds them until they are stored. One
// batch is on its way at a time, and text that arrives meanwhile is joined.
type outbox struct {
	// seq is the last that was given out, and stored the last event that is safe.
	seq      uint64
	stored   bus.Mark
	storedAt time.Time
	// audited is the last decision in the audit, which is written ahead of events.
	audited bus.Position
	// checked says that those have been compared with the streams.
	checked bool

	waiting []bus.Record
	size    int
	// joining is the last event, while more text may be added to it.
	joining *projection.Produced
	text    []byte
	sending bool
	sentAt  time.Time
	// urgent is set when more than decisions waits.
	urgent bool
}

func (o *outbox) empty() bool { return !o.sending && len(o.waiting) == 0 && o.joining == nil }

func (o *outbox) full() bool { return o.size > maxWaitingBytes || len(o.waiting) > maxWaitingRecords }

// apply projects entries, and passes on what no earlier hub has stored.
func (s *session) apply(entries []keeper.Entry) {
	for _, e := range entries {
		if l := s.launch; l != nil {
			e = s.observe(l, e)
		}
		produced := s.view.Apply(e)
		for i := range produced {
			s.take(&produced[i])
		}
	}
}

func (s *session) take(p *projection.Produced) {
	if p.Position.After(s.outbox.stored.Position) {
		s.outbox.add(p)
	}
	switch b := p.Event.Body.(type) {
	case event.PermissionRequest, event.UserQuestion:
		s.hub.requests.Open(p.Event)
	case event.RequestResolved:
		s.hub.requests.Resolve(requests.Resolution{RequestResolved: b, Key: p.Key})
		if len(p.Grants) > 0 {
			if err := s.hub.grants.Add(p.Position.Launch, p.Grants); err != nil {
				s.hub.options.Log.Warn("cannot save the grants; the journal keeps them", "error", err)
			}
			s.hub.wakeAll()
		}
	}
}

func (o *outbox) add(p *projection.Produced) {
	id, text, isDelta := deltaOf(p.Event.Body)
	o.urgent = o.urgent || !canWait(p.Event.Body)
	if last := o.joining; last != nil && isDelta && len(o.text)+len(text) <= maxJoined {
		lastID, _, _ := deltaOf(last.Event.Body)
		if lastID == id && last.Event.Body.Kind() == p.Event.Body.Kind() && last.Event.SubagentID == p.Event.SubagentID && last.Event.TurnID == p.Event.TurnID {
			o.text, last.Position = append(o.text, text...), p.Position
			return
		}
	}
	o.seal()
	o.seq++
	p.Event.Seq = o.seq
	if isDelta && len(text) < maxJoined {
		o.joining, o.text = new(*p), append(o.text, text...)
	} else {
		o.encode(p)
	}
}

// canWait is true of a decision and of what comes with one.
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

// seal ends the joining.
func (o *outbox) seal() {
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

func (o *outbox) encode(p *projection.Produced) {
	e, mark := p.Event, bus.Mark{Seq: p.Event.Seq, Position: p.Position}
	if entry := p.Audit; entry != nil && p.Position.After(o.audited) {
		entry.Time, entry.SessionID, entry.Agent, entry.Seq = e.Time, e.SessionID, e.Agent, e.Seq
		data, _ := json.Marshal(entry) // it holds none of the agent's raw JSON
		o.waiting = append(o.waiting, bus.Record{Stream: bus.Audit, Session: e.SessionID, Leaf: cmp.Or(entry.RequestID, "auto"), Mark: mark, Data: data, Key: p.Key})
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

// shortened is what a subscriber sees of an event whose body is in the object
// store: enough to route it and to answer it, and no part of a command.
func shortened(e event.Event) []byte {
	if b, ok := e.Body.(event.PermissionRequest); ok {
		b.ToolCall = permission.Call{CallID: b.ToolCall.CallID, Tool: b.ToolCall.Tool, Category: b.ToolCall.Category, Incomplete: true}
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

// flush sends what is waiting, unless a batch is on its way.
func (s *session) flush(now time.Time) {
	o := &s.outbox
	gap := burstGap
	if len(s.ops) > 0 {
		gap = callerGap
	}
	if o.sending || len(o.waiting) > 0 && !o.urgent && !o.full() && !s.reached(o.sentAt.Add(gap), now) {
		return
	}
	o.seal()
	read := s.view.Entry
	if len(o.waiting) == 0 {
		o.text = nil
		s.acknowledge(read)
		return
	}
	batch, last, launch := o.waiting, o.waiting[len(o.waiting)-1].Mark, s.launch
	o.waiting, o.size, o.urgent, o.sending, o.sentAt = nil, 0, false, true, now
	s.hub.writer.Store(batch, func(streamSeq uint64) {
		last.StreamSeq = streamSeq
		s.post(func() {
			o.stored, o.storedAt, o.sending = last, time.Now(), false
			if s.launch == launch {
				s.acknowledge(read)
			}
		})
	})
}

func (s *session) acknowledge(entry uint64) {
	if s.live() && s.launch.link != nil {
		s.launch.link.Ack(entry)
	}
}

// checkStreams learns where an earlier hub stopped storing.
func (s *session) checkStreams() error {
	o, h := &s.outbox, s.hub
	if o.checked {
		return nil
	}
	last, err := h.shared.Last(h.life, bus.Events, h.about.ID, s.id, "")
	if err != nil {
		return err
	}
	audited, err := h.shared.Last(h.life, bus.Audit, h.about.ID, s.id, "")
	if err != nil {
		return err
	}
	// With no event left to go by, the record keeps seq from starting again.
	if last.Seq > 0 {
		o.stored, o.seq = last.Mark, last.Seq
	}
	o.audited, o.checked = audited.Position, true
	return nil
}
