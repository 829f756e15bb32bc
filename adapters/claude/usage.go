package claude

import (
	"maps"
	"slices"

	"github.com/supermux-go/supermux/event"
)

// tokens is the API's count, in which input leaves out the cache.
type tokens struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
}

func (t tokens) usage() event.Usage {
	input := t.Input + t.CacheRead + t.CacheWrite
	return event.Usage{InputTokens: input, OutputTokens: t.Output, CachedTokens: t.CacheRead}
}

type modelUsage struct {
	Input      int64   `json:"inputTokens"`
	Output     int64   `json:"outputTokens"`
	CacheRead  int64   `json:"cacheReadInputTokens"`
	CacheWrite int64   `json:"cacheCreationInputTokens"`
	Thinking   int64   `json:"thinkingTokens"`
	Cost       float64 `json:"costUSD"`
}

// meter counts a turn's tokens call by call, so that a budget can stop the turn,
// until a result gives the CLI's own figures and the cost.
type meter struct {
	settled, live, reported event.Usage
	// latest is each agent's current model call, whose counts only grow.
	latest map[string]modelCall
}

type modelCall struct {
	id string
	tokens
}

func (m *meter) count(subagent, id string, t tokens) {
	if m.latest == nil {
		m.latest = map[string]modelCall{}
	}
	var before tokens
	if call := m.latest[subagent]; call.id == id {
		before = call.tokens
	}
	t = tokens{
		max(t.Input, before.Input), max(t.Output, before.Output),
		max(t.CacheRead, before.CacheRead), max(t.CacheWrite, before.CacheWrite),
	}
	m.latest[subagent] = modelCall{id, t}
	more := tokens{
		t.Input - before.Input, t.Output - before.Output,
		t.CacheRead - before.CacheRead, t.CacheWrite - before.CacheWrite,
	}
	m.live = m.live.Add(more.usage())
}

// discount takes off the tokens that were reported before this turn began.
func (m *meter) discount(counted event.Usage) {
	s := &m.settled
	s.InputTokens = max(s.InputTokens-counted.InputTokens, 0)
	s.OutputTokens = max(s.OutputTokens-counted.OutputTokens, 0)
	s.CachedTokens = max(s.CachedTokens-counted.CachedTokens, 0)
}

// settle replaces the running count with a result's figures. It prefers the figures by model, which
// include subagents. A result without them costs totalRise, the rise in the conversation's whole cost.
func (m *meter) settle(result *frame, totalRise float64) {
	m.live = event.Usage{}
	if result.ModelUsage == nil {
		m.settled = m.settled.Add(result.Usage.usage()).Add(event.Usage{CostUSD: totalRise})
	}
	// In order, since a sum of floats must come out the same on replay.
	for _, model := range slices.Sorted(maps.Keys(result.ModelUsage)) {
		u := result.ModelUsage[model]
		m.settled = m.settled.Add(tokens{u.Input, u.Output, u.CacheRead, u.CacheWrite}.usage()).
			Add(event.Usage{ReasoningTokens: u.Thinking, CostUSD: u.Cost})
	}
}
