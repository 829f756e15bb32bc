package bus

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
)

// The codes of the warnings that a reader gives in place of what the store no longer has.
const (
	codeBodyGone   = "body_gone"
	codeEventsLost = string(api.EventsLost)
)

// envelopeOf returns what a message says of its event without the large body.
func envelopeOf(msg jetstream.Msg, seq uint64) (e event.Event) {
	_ = e.UnmarshalJSON(msg.Data()) // there may be nothing inline
	e.SessionID, _ = sessionAndLeaf(msg.Subject())
	e.Seq = seq
	if e.Time.IsZero() {
		e.Time = storedAt(msg)
	}
	return e
}

func storedAt(msg jetstream.Msg) time.Time {
	if meta, err := msg.Metadata(); err == nil {
		return meta.Timestamp.UTC()
	}
	return time.Time{}
}

// withoutBody stands in for a message whose large body is no longer stored.
func withoutBody(stream Stream, msg jetstream.Msg, seq uint64) []byte {
	session, leaf := sessionAndLeaf(msg.Subject())
	if stream == Audit {
		entry := api.AuditEntry{Time: storedAt(msg), SessionID: session, Seq: seq}
		_ = json.Unmarshal(msg.Data(), &entry) // there may be nothing inline
		entry.What += " (the whole call was too large to keep this long)"
		entry.ToolCall.Incomplete = true
		data, _ := json.Marshal(entry) // it was just decoded
		return data
	}
	e := envelopeOf(msg, seq)
	message := fmt.Sprintf("the large body of this %s event is past retention", leaf)
	e.Body = event.Warning{Code: codeBodyGone, Message: message}
	if leaf == string(event.KindTurnComplete) { // whoever waits for the turn must still see it end
		e.Body = event.TurnComplete{Reason: event.ReasonError, Error: &event.Error{Code: codeBodyGone, Message: message}}
	}
	data, _ := e.MarshalJSON() // only strings
	return data
}

// lostBefore stands in for a session's events between the seq after and the message next.
func lostBefore(next jetstream.Msg, mark Mark, after uint64) Stored {
	e := envelopeOf(next, mark.Seq-1)
	e.TurnID, e.SubagentID = "", ""
	e.Body = event.Warning{
		Code: codeEventsLost, Message: fmt.Sprintf("events %d to %d are lost, as the store was damaged or replaced", after+1, e.Seq),
	}
	data, _ := e.MarshalJSON() // only strings
	return Stored{Mark: Mark{Seq: e.Seq, StreamSeq: mark.StreamSeq - 1}, Data: data}
}

// decisionsLostBefore stands in for the audit's entries between the stream sequence after and the message next.
func decisionsLostBefore(next jetstream.Msg, mark Mark, after uint64) Stored {
	what := fmt.Sprintf("(%d decisions are lost here, as the store was damaged)", mark.StreamSeq-after-1)
	data, _ := json.Marshal(api.AuditEntry{Time: storedAt(next), What: what, By: codeEventsLost}) // only strings
	return Stored{Mark: Mark{StreamSeq: mark.StreamSeq - 1}, Data: data}
}
