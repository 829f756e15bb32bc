package server

import (
	"cmp"
	"encoding/json"
	"strconv"

	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/transcript"
)

// sentEvent is an event as a client asked for it.
type sentEvent struct {
	event.Event
	// withEdit adds what the event does to its session's transcript, so that the
	// page folds events with the same code as the terminal.
	withEdit bool
}

// MarshalJSON writes the event, with the edit as one more member of the envelope.
func (e sentEvent) MarshalJSON() ([]byte, error) {
	data, err := e.Event.MarshalJSON()
	if err != nil || !e.withEdit {
		return data, err
	}
	edit, shown := transcript.Of(e.Event)
	if !shown {
		return data, nil
	}
	member, err := json.Marshal(edit)
	unclosed := data[:len(data)-len("}")]
	return append(append(append(unclosed, `,"transcript":`...), member...), '}'), err
}

// flag reads a parameter that is true or false.
func (c *call) flag(name string, byDefault bool) (bool, error) {
	value, err := strconv.ParseBool(cmp.Or(c.query.Get(name), strconv.FormatBool(byDefault)))
	if err != nil {
		return false, invalid("%s is %.40q; give true or false", name, c.query.Get(name))
	}
	return value, nil
}
