package projection

import (
	"slices"
	"time"

	"github.com/supermux-go/supermux/event"
)

// Silence follows how long the agent has waited for its model.
type Silence struct {
	heardAt time.Time
	// running are the ids of the calls that have started and not ended.
	running []string
	// Told is the longest silence that a warning has told of, since the agent was last heard.
	Told time.Duration
}

func (s *Silence) heard(now time.Time) { s.heardAt, s.Told = now, 0 }

func (s *Silence) follow(call event.ToolCall) {
	s.running = slices.DeleteFunc(s.running, func(id string) bool { return id == call.ToolCall.CallID })
	if call.Phase == event.PhaseStarted || call.Phase == event.PhaseUpdated {
		s.running = keepLatest(s.running, call.ToolCall.CallID, keptAllowed)
	}
}

// SilentSince is the agent's last word, or zero unless it is waiting for its model.
func (p *Projection) SilentSince() time.Time {
	agentAtWork := p.Turn != nil && p.Turn.Held == nil
	if !agentAtWork || len(p.Asks)+len(p.Jobs)+len(p.Silence.running) > 0 {
		return time.Time{}
	}
	return p.Silence.heardAt
}
