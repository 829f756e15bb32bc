package cli

import (
	"os"
	"slices"

	"golang.org/x/term"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
)

// draft keeps an agent's text from stdout for as long as the agent could take it back, since
// what has gone to a file or a pipe is taken for the answer. A nil draft holds nothing.
type draft struct {
	// retracts looks up whether the agent ever takes text back. It is asked once, and is then nil.
	retracts func(agent string) bool
	needed   bool
	held     []event.Event
}

// newDraft returns nil for a terminal, whose reader wants text as it comes and sees the note that takes it back.
func (a *app) newDraft(hub *supermux.Hub) *draft {
	if term.IsTerminal(int(os.Stdout.Fd())) {
		return nil
	}
	return &draft{retracts: func(name string) bool {
		agents, _ := hub.Agents(a.life) // If the agent cannot be looked up, holding back is the safe choice.
		return !slices.ContainsFunc(agents, func(about api.Agent) bool { return about.Name == name && !about.Retracts })
	}}
}

// holds reports whether the draft has kept the event for later.
func (d *draft) holds(e event.Event) bool {
	if d == nil || e.SubagentID != "" {
		return false
	}
	if abandoned, ok := e.Body.(event.MessageAbandoned); ok {
		d.held = slices.DeleteFunc(d.held, func(text event.Event) bool { return messageOf(text) == abandoned.MessageID })
		return false
	}
	if messageOf(e) == "" {
		return false
	}
	if d.retracts != nil {
		d.needed, d.retracts = d.retracts(e.Agent), nil
	}
	if d.needed {
		d.held = append(d.held, e)
	}
	return d.needed
}

// release returns what is held, and forgets it.
func (d *draft) release() []event.Event {
	if d == nil {
		return nil
	}
	held := d.held
	d.held = nil
	return held
}

// messageOf returns the id of the message whose text the event holds, or "".
func messageOf(e event.Event) string {
	switch b := e.Body.(type) {
	case event.AssistantDelta:
		return b.MessageID
	case event.AssistantMessage:
		return b.MessageID
	}
	return ""
}

// settlesText reports whether the event shows that the model call behind the text before it went through.
func settlesText(e event.Event) bool {
	switch e.Body.(type) {
	case event.ToolCall, event.PermissionRequest, event.UserQuestion:
		return e.SubagentID == ""
	case event.TurnComplete:
		return true
	}
	return false
}
