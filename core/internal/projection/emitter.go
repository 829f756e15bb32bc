package projection

import (
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"strings"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/blackout"
	"github.com/supermux-go/supermux/permission"
)

// Produced is an event, not yet numbered, with what goes along with it.
type Produced struct {
	Position bus.Position
	Event    event.Event
	// Audit is set for a decision. The fields that it shares with Event are left empty.
	Audit *api.AuditEntry
	// Key and Grants come with the resolution of a request.
	Key    string
	Grants []permission.Grant
}

// emitter makes the events of one journal entry. Every event passes through it,
// and so has its secrets blacked out.
type emitter struct {
	session, agent string
	launch         uint64
	filter         *blackout.Filter
	turnID         string
	// said is the agent's own latest message, as it was shown.
	said string

	// entry and now are the number and time of the entry that is being applied.
	entry    uint64
	now      time.Time
	produced []Produced
}

func (e *emitter) begin(entry uint64, now time.Time) {
	clear(e.produced)
	e.entry, e.now, e.produced = entry, now, e.produced[:0]
}

// emit adds an event. The result is valid until the next call.
func (e *emitter) emit(body event.Body, subagent string) *Produced {
	index := len(e.produced)
	e.produced = append(e.produced, Produced{
		Position: bus.Position{Launch: e.launch, Entry: e.entry, Index: uint64(index)},
		Event: event.Event{
			SessionID: e.session, Agent: e.agent, TurnID: e.turnID, Time: e.now.UTC(), SubagentID: subagent,
			Body: e.filter.Body(body),
		},
	})
	return &e.produced[index]
}

// show emits a body and returns it blacked out, for a caller that keeps part of it.
func show[B event.Body](e *emitter, body B, subagent string) B {
	return e.emit(body, subagent).Event.Body.(B)
}

// id names something by the entry that it came from, so that a replay gives it the same name.
func (e *emitter) id(prefix string, entry, revision uint64) string {
	name := fmt.Appendf(nil, "%s %d %d", e.session, e.launch, entry)
	if revision > 0 {
		name = fmt.Append(name, " ", revision)
	}
	sum := sha256.Sum256(name)
	return prefix + strings.ToLower(base32.StdEncoding.EncodeToString(sum[:10])[:12])
}
