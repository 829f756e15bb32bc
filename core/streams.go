package core

import (
	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/event"
)

// streams is the hub's events and audit on the bus, as its sessions use them.
type streams struct{ hub *Hub }

func (s streams) Store(records []bus.Record, done func(streamSeq uint64)) {
	s.hub.writer.Store(records, done)
}

func (s streams) Last(stream bus.Stream, session, leaf string) (bus.Stored, error) {
	return s.hub.writer.Last(s.hub.host.Workers.Life, stream, session, leaf)
}

func (s streams) Crowded() bool { return s.hub.writer.Crowded() }

func (s streams) Failure() error { return s.hub.writer.Failure() }

func (s streams) Since(session string, after uint64, kinds []event.Kind) (events []event.Event) {
	host := s.hub.host
	query := bus.Query{Stream: bus.Events, Hub: host.About.ID, Session: session, After: after}
	for _, kind := range kinds {
		query.Leaves = append(query.Leaves, string(kind))
	}
	for stored, err := range s.hub.shared.Read(host.Workers.Life, query) {
		var e event.Event
		if err == nil && e.UnmarshalJSON(stored.Data) == nil {
			events = append(events, e)
		}
	}
	return events
}

func (s streams) Forget(session string) error {
	return s.hub.writer.Forget(s.hub.host.Workers.Life, session)
}
