// Package event is what a session reports. The JSON is the same on the bus,
// over HTTP and from the command, whichever agent is behind it.
//
// Switch on an event's Body, which is always a value and never a pointer. A
// kind from a newer version arrives as [Unknown].
package event

import (
	"encoding/json"
	"strconv"
	"time"
)

// Event is one thing that happened in a session.
type Event struct {
	SessionID string
	Agent     string
	// Seq counts from 1 with no gaps, for the session's whole life.
	Seq  uint64
	Time time.Time
	// TurnID is empty between turns.
	TurnID string
	// SubagentID names the subagent that did this, if it was not the agent itself.
	SubagentID string
	// Cursor is an opaque place in the events of all sessions, to resume after.
	Cursor string
	Body   Body
}

const envelopeType = "session.event"

// MarshalJSON writes the envelope, with the body under "event".
func (e Event) MarshalJSON() ([]byte, error) {
	if delta, ok := e.Body.(AssistantDelta); ok {
		room := len(delta.Text) + len(delta.Text)/16 + 128 // for the usual share of escapes
		return append(appendDelta(e.envelope(room), delta), '}'), nil
	}
	body, err := json.Marshal(e.Body)
	if err != nil {
		return nil, err
	}
	b := e.envelope(len(body))
	if _, whole := e.Body.(Unknown); whole || e.Body == nil {
		return append(append(b, body...), '}'), nil
	}
	b = append(append(append(b, `{"kind":"`...), e.Body.Kind()...), '"')
	if len(body) > len("{}") {
		b = append(b, ',')
	}
	return append(append(b, body[1:]...), '}'), nil
}

// envelope writes all that comes before the body, and leaves room for that.
func (e Event) envelope(room int) []byte {
	b := make([]byte, 0, room+256)
	b = append(b, `{"type":"`+envelopeType+`"`...)
	b = appendField(b, "sessionId", e.SessionID)
	b = appendField(b, "agent", e.Agent)
	b = strconv.AppendUint(append(b, `,"seq":`...), e.Seq, 10)
	b = append(e.Time.UTC().AppendFormat(append(b, `,"ts":"`...), time.RFC3339Nano), '"')
	b = appendField(b, "turnId", e.TurnID)
	b = appendField(b, "subagentId", e.SubagentID)
	b = appendField(b, "cursor", e.Cursor)
	return append(b, `,"event":`...)
}

func appendField(b []byte, name, value string) []byte {
	if value == "" {
		return b
	}
	b = append(append(append(b, `,"`...), name...), `":`...)
	for i := range len(value) {
		if needsEscape(value[i]) {
			quoted, _ := json.Marshal(value) // a string always encodes
			return append(b, quoted...)
		}
	}
	return append(append(append(b, '"'), value...), '"')
}

// UnmarshalJSON reads an event, and passes over fields that it does not know.
func (e *Event) UnmarshalJSON(data []byte) error {
	if quick, ok := readAsWritten(data); ok {
		*e = quick
		return nil
	}
	return e.readAnyOrder(data)
}

func (e *Event) readAnyOrder(data []byte) error {
	var wire struct {
		SessionID  string          `json:"sessionId"`
		Agent      string          `json:"agent"`
		Seq        uint64          `json:"seq"`
		Time       time.Time       `json:"ts"`
		TurnID     string          `json:"turnId"`
		SubagentID string          `json:"subagentId"`
		Cursor     string          `json:"cursor"`
		Body       json.RawMessage `json:"event"`
	}
	if err := json.Unmarshal(data, &wire); err != nil {
		return err
	}
	body, err := decodeBody(wire.Body)
	if err != nil {
		return err
	}
	*e = Event{wire.SessionID, wire.Agent, wire.Seq, wire.Time, wire.TurnID, wire.SubagentID, wire.Cursor, body}
	return nil
}
