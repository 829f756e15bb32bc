package common

import (
	"fmt"
	"strings"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/event"
)

// This file words the mishaps that any agent can have, so that they read alike on all.

// Progress watches what an agent does in one turn. Several CLIs report success after a reply
// that was empty, malformed or blocked, and only the lack of output shows it.
type Progress struct {
	// acted is set by a tool call or a request, and answered by text since the last of those.
	acted, answered bool
}

// Observe takes each of the turn's outputs.
func (p *Progress) Observe(o adapters.Output) {
	switch o := o.(type) {
	case adapters.Ask:
		p.acted = true
	case adapters.Emit:
		if o.SubagentID == "" {
			p.observeBody(o.Body)
		}
	}
}

func (p *Progress) observeBody(body event.Body) {
	switch b := body.(type) {
	case event.AssistantDelta:
		p.answered = p.answered || strings.TrimSpace(b.Text) != ""
	case event.AssistantMessage:
		p.answered = p.answered || strings.TrimSpace(b.Text) != ""
	case event.MessageAbandoned:
		p.answered = false
	case event.Plan:
		p.acted = true
	case event.ToolCall:
		p.acted = true
		if b.Phase == event.PhaseStarted {
			p.answered = false
		}
	}
}

// Empty reports whether the agent has neither said nor done anything.
func (p Progress) Empty() bool { return !p.acted && !p.answered }

// Unanswered reports whether the agent used tools, and has said nothing since.
func (p Progress) Unanswered() bool { return p.acted && !p.answered }

// Failed returns the end of a turn that failed.
func Failed(failure event.Error) adapters.TurnEnded {
	return adapters.TurnEnded{Reason: event.ReasonError, Error: &failure}
}

// EmptyReply is the error for a turn that is [Progress.Empty].
func EmptyReply(agent string) event.Error {
	return event.Error{Code: "empty_reply", Message: agent + " ended the turn with no answer and no tool call. " +
		"The model's reply may have been empty, malformed or blocked; send the prompt again, or word it differently"}
}

// NoAnswer is the warning for a turn that is [Progress.Unanswered].
func NoAnswer(agent string) event.Warning {
	return event.Warning{Code: "empty_reply", Message: agent + " said nothing after its last tool call. " +
		"The model's reply may have been empty, malformed or blocked, so check that the work is done"}
}

// PromptBlocked is the error for a prompt that one of the user's own hooks kept from the model.
func PromptBlocked(agent, reason string) event.Error {
	return event.Error{Code: "prompt_blocked", Message: withReason("a hook of "+agent+"'s blocked the prompt", reason)}
}

// ServerFailed is the warning for an MCP server that the agent could not start. The reason may be empty.
func ServerFailed(name, reason string) event.Warning {
	what := fmt.Sprintf("the MCP server %q did not start, so the agent lacks its tools", name)
	return event.Warning{Code: "mcp_server_failed", Message: withReason(what, reason)}
}

// Compacted is the warning that the agent has shortened the conversation to make room.
func Compacted(agent string) event.Warning {
	return event.Warning{Code: "compacted", Message: agent + " replaced the earlier conversation with a summary"}
}

func withReason(text, reason string) string {
	if strings.TrimSpace(reason) == "" {
		return text
	}
	return text + ": " + strings.TrimSpace(reason)
}
