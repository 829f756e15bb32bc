package supermux

import (
	"cmp"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/event"
)

// workFilter picks one turn's events out of its session's, and with all set, those of the work that the turn left going.
type workFilter struct {
	turn string
	all  bool
	// over is set by the last event.
	over bool

	// origin is the turn that names the work. It is an earlier one if this turn is itself a follow-up.
	origin string
	// continues says that the turn has ended and its work has not.
	continues bool
	followUp  string
	subagents map[string]bool
}

func (w *workFilter) takes(e event.Event) bool {
	if !w.belongs(e) {
		return false
	}
	switch b := e.Body.(type) {
	case event.TurnStart:
		w.origin, w.followUp = cmp.Or(w.origin, b.FollowsTurnID, w.turn), e.TurnID
	case event.TurnComplete:
		if e.TurnID == w.turn {
			w.continues = w.all && b.Continues
			w.over = !w.continues
		}
	case event.WorkComplete:
		w.over = true
	case event.Subagent:
		if w.subagents == nil {
			w.subagents = map[string]bool{}
		}
		w.subagents[b.SubagentID] = true
	}
	return true
}

func (w *workFilter) belongs(e event.Event) bool {
	if done, ok := e.Body.(event.WorkComplete); ok {
		return w.continues && done.TurnID == cmp.Or(w.origin, w.turn)
	}
	if !w.continues {
		return e.TurnID == w.turn
	}
	switch b := e.Body.(type) {
	case event.TurnStart:
		return b.FollowsTurnID != ""
	case event.Subagent:
		if w.subagents[b.SubagentID] {
			return true
		}
	}
	// Our subagents go on while the agent takes another message, and their events then carry that turn's id.
	return e.TurnID == "" || e.TurnID == w.followUp || w.subagents[e.SubagentID]
}

// answer collects an agent's messages. It builds each from its deltas, since the whole may be cut short.
type answer struct {
	deltas   strings.Builder
	messages []event.AssistantMessage
}

func (a *answer) take(body event.Body) {
	switch b := body.(type) {
	case event.AssistantDelta:
		a.deltas.WriteString(b.Text)
	case event.AssistantMessage:
		a.messages = append(a.messages, event.AssistantMessage{MessageID: b.MessageID, Text: a.deltas.String()})
		a.deltas.Reset()
	case event.MessageAbandoned:
		a.messages = slices.DeleteFunc(a.messages, func(m event.AssistantMessage) bool { return m.MessageID == b.MessageID })
	}
}

func (a *answer) last() string {
	if len(a.messages) == 0 {
		return ""
	}
	return a.messages[len(a.messages)-1].Text
}
