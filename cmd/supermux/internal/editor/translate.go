package editor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/acpwire"
	"github.com/supermux-go/supermux/internal/display"
	"github.com/supermux-go/supermux/permission"
)

// maxOutput is how much of a call's output the editor is sent, from its end. ACP
// replaces a call's content with every update.
const maxOutput = 16 << 10

const (
	userChunk    = "user_message_chunk"
	agentChunk   = "agent_message_chunk"
	thoughtChunk = "agent_thought_chunk"
)

// translator turns one session's events into updates.
type translator struct {
	folder string
	emit   func(acpwire.Update)
	// streamed holds the messages whose deltas were sent, and last is the latest one's key.
	streamed map[string]bool
	last     string
	calls    map[string]*shownCall
}

// shownCall is the content that the editor has of a call.
type shownCall struct {
	verdict string
	diffs   []acpwire.ToolContent
	output  string
}

func newTranslator(folder string, emit func(acpwire.Update)) translator {
	return translator{folder: folder, emit: emit, streamed: map[string]bool{}, calls: map[string]*shownCall{}}
}

func (t *translator) translate(e event.Event) {
	said := agentChunk
	if e.SubagentID != "" {
		said = thoughtChunk
	}
	switch b := e.Body.(type) {
	case event.TurnStart:
		t.stream(userChunk, e.TurnID, b.Prompt, false)
	case event.Steer:
		t.stream(userChunk, fmt.Sprint(e.Seq), b.Prompt, false)
	case event.AssistantDelta:
		t.stream(said, e.SubagentID+" "+b.MessageID, b.Text, true)
	case event.AssistantMessage:
		t.stream(said, e.SubagentID+" "+b.MessageID, b.Text, false)
	case event.ReasoningDelta:
		t.stream(thoughtChunk, e.SubagentID+" thinks "+b.MessageID, b.Text, true)
	case event.Reasoning:
		t.stream(thoughtChunk, e.SubagentID+" thinks "+b.MessageID, b.Text, false)
	case event.Plan:
		t.emit(planOf(b))
	case event.Warning:
		t.trouble(event.Error(b))
	case event.Error:
		t.trouble(b)
	case event.MessageAbandoned:
		t.emit(note("The agent abandoned the text above. It is not part of its answer."))
	case event.WorkComplete:
		if b.Error != nil {
			t.trouble(*b.Error)
		}
	case event.PermissionsUpdate:
		if b.Applied == permission.NextTurn {
			t.emit(note("The new mode takes effect with the next message."))
		}
	case event.TurnComplete:
		if b.Reason == event.ReasonBudget && b.Error != nil {
			t.trouble(*b.Error)
		}
		*t = newTranslator(t.folder, t.emit)
	default:
		t.translateCall(e)
	}
}

// stream sends a piece of a message, or the whole of one that came in no pieces.
func (t *translator) stream(kind, id, words string, piece bool) {
	key := kind + " " + id
	isNew := piece || !t.streamed[key]
	if words != "" && isNew {
		if t.last != key && strings.HasPrefix(t.last, kind) {
			words = "\n\n" + words // an editor joins chunks of one kind
		}
		t.last = key
		t.emit(acpwire.TextChunk(kind, words))
	}
	t.streamed[key] = true
	if !piece {
		delete(t.streamed, key)
	}
}

func (t *translator) trouble(b event.Error) {
	if b.Attempt > 0 {
		b.Message += fmt.Sprintf(" (attempt %d)", b.Attempt)
	}
	t.last = ""
	t.emit(note(display.Visible(b.Message)))
}

// note is a word from supermux itself. It may quote the agent, so it is not Markdown.
func note(escaped string) acpwire.Update {
	return acpwire.TextChunk(agentChunk, "\n\n"+fenced("", "supermux: "+escaped)+"\n\n")
}

func planOf(p event.Plan) acpwire.Plan {
	entries := []acpwire.PlanEntry{}
	for _, step := range p.Steps {
		if step.Status != "in_progress" && step.Status != "completed" {
			step.Status = "pending"
		}
		entries = append(entries, acpwire.PlanEntry{Content: step.Text, Priority: "medium", Status: step.Status})
	}
	return acpwire.Plan{Update: "plan", Entries: entries}
}

func (t *translator) translateCall(e event.Event) {
	switch b := e.Body.(type) {
	case event.ToolCall:
		t.progress(b)
	case event.CommandOutput:
		shown := t.announce(permission.Call{CallID: b.CallID})
		shown.output = tail(shown.output + b.Text)
		t.refresh(acpwire.ToolCall{ID: b.CallID, Status: "in_progress"})
	case event.FileDiff:
		shown := t.announce(permission.Call{CallID: b.CallID, Category: permission.Edit, Paths: []string{b.Path}})
		shown.diffs = append(shown.diffs, diffContent(absolute(t.folder, b.Path), b.Diff)...)
		t.refresh(acpwire.ToolCall{ID: b.CallID})
	case event.PermissionAuto:
		if b.ToolCall.Category != permission.Think || b.Decision != permission.Allow {
			t.decided(b.ToolCall, b.Decision == permission.Allow, "by "+b.By, b.Reason)
		}
	case event.RequestResolved:
		switch {
		case b.ToolCall.CallID == "":
		case b.Outcome == event.Answered:
			t.decided(b.ToolCall, b.Answer.Kind.Allows(), "by "+b.By, b.Answer.Message)
		default:
			t.decided(b.ToolCall, false, "as the request was "+string(b.Outcome), "")
		}
	}
}

// announce makes sure that the editor knows the call.
func (t *translator) announce(c permission.Call) *shownCall {
	if t.calls[c.CallID] == nil {
		t.calls[c.CallID], t.last = &shownCall{}, ""
		first := describe(t.folder, c)
		first.Update, first.Status = "tool_call", "pending"
		t.emit(first)
	}
	return t.calls[c.CallID]
}

func (t *translator) progress(b event.ToolCall) {
	c := b.ToolCall
	known, shown := t.calls[c.CallID] != nil, t.announce(c)
	next := acpwire.ToolCall{ID: c.CallID}
	if c.Command+c.Host+c.Title != "" || len(c.Paths) > 0 {
		next = describe(t.folder, c)
	}
	if b.Phase != event.PhaseCompleted && b.Phase != event.PhaseFailed {
		next.Update = "tool_call_update"
		if known {
			t.emit(next) // with no content, which would replace a card
		}
		return
	}
	next.Status, shown.output = string(b.Phase), cmp.Or(tail(b.Output), shown.output)
	if b.ExitCode != nil && *b.ExitCode != 0 {
		next.Status = "failed"
		shown.output = strings.TrimLeft(fmt.Sprintf("%s\nexit code %d", strings.TrimSuffix(shown.output, "\n"), *b.ExitCode), "\n")
	}
	t.refresh(next)
	*shown = shownCall{}
}

// decided also moves the call on from pending, which is what closes its prompt in most editors.
func (t *translator) decided(c permission.Call, allowed bool, by, reason string) {
	verdict, status := "Refused ", "failed"
	if allowed {
		verdict, status = "Allowed ", "in_progress"
	}
	verdict += by
	if reason != "" {
		verdict += ": " + reason
	}
	t.announce(c).verdict = verdict
	t.refresh(acpwire.ToolCall{ID: c.CallID, Status: status})
}

func (t *translator) refresh(next acpwire.ToolCall) {
	shown := t.calls[next.ID]
	next.Update, next.Content = "tool_call_update", slices.Clone(shown.diffs)
	for _, words := range []string{shown.verdict, shown.output} {
		if words != "" {
			next.Content = append(next.Content, literal("", display.Visible(strings.ReplaceAll(words, "\r\n", "\n"))))
		}
	}
	t.emit(next)
}

func tail(output string) string {
	if len(output) <= maxOutput {
		return output
	}
	return "…" + strings.ToValidUTF8(output[len(output)-maxOutput:], "")
}
