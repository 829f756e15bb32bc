package view

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/display"
	"github.com/supermux-go/supermux/permission"
)

const (
	maxCommand   = 2000
	maxDiffLines = 40
)

// Log writes a session's events as they happen. The agent's messages go to
// Text and all else to Notes, so that redirecting stdout keeps the answer.
type Log struct {
	Text, Notes io.Writer
	// Style is that of Notes.
	Style Style
	// Whole adds prompts and closings, for a reader who was not there.
	Whole bool
	// Cards is set while requests are shown as cards, and so need no note.
	Cards bool
	// Typed is the turn whose prompt is on the screen already.
	Typed string

	// open is the writer whose last line is unfinished, and source what wrote it.
	open   io.Writer
	source string
	// streamed holds the messages whose deltas were shown.
	streamed map[string]bool
	calls    map[string]*call
	// current is the call that the latest note was about.
	current string
	began   time.Time
}

// Event writes one event, if a person would want to see it.
func (l *Log) Event(e event.Event) {
	s := l.Style
	switch b := e.Body.(type) {
	case event.AssistantDelta:
		l.stream(e, "message "+b.MessageID, b.Text, e.SubagentID != "", true)
	case event.AssistantMessage:
		l.stream(e, "message "+b.MessageID, b.Text, e.SubagentID != "", false)
	case event.ReasoningDelta:
		l.stream(e, "reasoning "+b.MessageID, b.Text, true, true)
	case event.Reasoning:
		l.stream(e, "reasoning "+b.MessageID, b.Text, true, false)
	case event.ToolCall:
		l.toolCall(e, b)
	case event.CommandOutput:
		l.output(e, b.CallID, b.Text)
	case event.FileDiff:
		l.diff(e, b)
	case event.PermissionAuto:
		l.decision(e, b)
	case event.RequestResolved:
		l.resolved(e, b)
	case event.Plan:
		l.plan(b)
	case event.Subagent:
		l.Note(s.Cyan("◆ ") + Brief("subagent "+cmp.Or(b.Title, b.SubagentID)) + s.Dim(" "+display.OneLine(string(b.Phase))))
	case event.Warning:
		current := l.current // a warning need not part a call from its verdict
		l.Note(s.Yellow("! " + trouble(event.Error(b))))
		l.current = current
	case event.UserQuestion:
		for _, q := range b.Questions {
			if !l.Cards {
				l.Note(s.Cyan("? ") + s.Bold(Brief(q.Prompt)))
			}
		}
	case event.Error:
		l.failure(b)
	default:
		l.lifecycle(e)
	}
}

func (l *Log) lifecycle(e event.Event) {
	s := l.Style
	switch b := e.Body.(type) {
	case event.TurnStart:
		l.began = e.Time
		if l.Whole && e.TurnID != l.Typed {
			l.Note(s.Cyan("› ") + s.Bold(Brief(cmp.Or(b.Prompt, "(the agent goes on by itself)"))))
		}
	case event.Steer:
		l.Note(s.Cyan("› ") + s.Bold(Brief(b.Prompt)))
	case event.TurnComplete:
		l.Note(l.summary(e, b))
		l.calls, l.streamed = nil, nil
	case event.PermissionsUpdate:
		text := fmt.Sprintf("permissions: %s (%s)", Spec(b.Spec), b.Applied)
		if b.Workspace != "" {
			text = "the workspace is now " + b.Workspace
		}
		l.Note(s.Dim("· " + display.OneLine(text)))
	case event.SessionState:
		if l.Whole && !b.State.Open() {
			l.Note(s.Dim("· session " + string(b.State)))
		}
	}
}

// Note writes escaped text on a line of its own.
func (l *Log) Note(line string) {
	l.EndLine()
	l.current = ""
	fmt.Fprintln(l.Notes, line)
}

// EndLine finishes a line that is being streamed.
func (l *Log) EndLine() {
	if l.open != nil {
		fmt.Fprintln(l.open)
		l.open = nil
	}
}

// stream writes a piece of a message, or the whole of one that came in no pieces.
func (l *Log) stream(e event.Event, source, text string, aside, piece bool) {
	source += " " + e.SubagentID
	if source != l.source {
		l.EndLine()
	}
	if text != "" && (piece || !l.streamed[source]) {
		shown := display.Visible(strings.ReplaceAll(text, "\r\n", "\n"))
		l.open, l.source, l.current = l.Text, source, ""
		if aside {
			l.open, shown = l.Notes, l.Style.Dim(shown)
		}
		fmt.Fprint(l.open, shown)
		if strings.HasSuffix(text, "\n") {
			l.open = nil
		}
	}
	if !piece {
		delete(l.streamed, source)
		l.EndLine()
	} else if l.streamed == nil {
		l.streamed = map[string]bool{source: true}
	} else {
		l.streamed[source] = true
	}
}

func (l *Log) plan(p event.Plan) {
	s := l.Style
	l.Note(s.Cyan("◆ ") + "Plan")
	for _, step := range p.Steps {
		switch text := Brief(step.Text); step.Status {
		case "completed":
			l.Note("  " + s.Green("✓ ") + s.Dim(text))
		case "in_progress":
			l.Note("  " + s.Cyan("▸ ") + text)
		default:
			l.Note("  " + s.Dim("○ "+text))
		}
	}
}

func (l *Log) failure(b event.Error) {
	if b.Attempt > 0 {
		l.Note(l.Style.Yellow("↻ " + trouble(b)))
	} else {
		l.Note(l.Style.Red("✗ " + trouble(b)))
	}
}

func trouble(b event.Error) string {
	text := display.Cut(b.Message, maxCommand) + " (" + b.Code
	if b.Attempt > 0 {
		text += fmt.Sprintf(", attempt %d", b.Attempt)
	}
	return strings.Join(linesOf(text+")"), "\n  ")
}

func (l *Log) summary(e event.Event, b event.TurnComplete) string {
	words := map[event.Reason]string{event.ReasonOK: "done", event.ReasonBudget: "over budget", event.ReasonError: "failed"}
	parts := []string{cmp.Or(words[b.Reason], string(b.Reason))}
	if !l.began.IsZero() {
		parts = append(parts, e.Time.Sub(l.began).Round(100*time.Millisecond).String())
	}
	if b.Usage.Tokens() > 0 {
		parts = append(parts, Count(int(b.Usage.Tokens()), "token"))
	}
	if b.Usage.CostUSD > 0 {
		parts = append(parts, fmt.Sprintf("$%.3f", b.Usage.CostUSD))
	}
	if len(b.Refusals) > 0 {
		parts = append(parts, fmt.Sprintf("%d refused", len(b.Refusals)))
	}
	return l.Style.Dim(display.OneLine("— " + strings.Join(append(parts, "session "+e.SessionID), " · ")))
}

func (l *Log) resolved(e event.Event, b event.RequestResolved) {
	s, by := l.Style, " by "+b.By
	if b.ToolCall.CallID != "" {
		l.announce(e, b.ToolCall)
		l.callOf(b.ToolCall.CallID).refused = !b.Answer.Kind.Allows()
	}
	switch {
	case b.Outcome == event.Expired:
		l.under(s.Red("✗ ") + s.Dim("expired: nobody answered in time"))
	case b.Outcome != event.Answered:
		l.under(s.Red("✗ ") + s.Dim(Brief(string(b.Outcome)+by)))
	case b.Answer.Decline:
		l.under(s.Red("✗ ") + s.Dim(Brief("declined"+by)))
	case b.Answer.Kind == "":
		var values []string
		for _, id := range slices.Sorted(maps.Keys(b.Answer.Answers)) {
			values = append(values, strings.Join(b.Answer.Answers[id], ", "))
		}
		l.under(s.Green("✓ ") + s.Dim(Brief(withReason("answered"+by, strings.Join(values, "; ")))))
	case b.Answer.Kind.Allows():
		l.under(s.Green("✓ ") + s.Dim(Brief("allowed"+lasting(b.Answer)+by)))
	default:
		l.under(s.Red("✗ ") + s.Dim(Brief(withReason("denied"+lasting(b.Answer)+by, b.Answer.Message))))
	}
}

func lasting(a permission.Answer) string {
	switch {
	case a.OptionID == permission.OptionAllowRun:
		return " for this run"
	case a.OptionID != permission.OptionMoveWorkspace && (a.Kind == permission.AllowAlways || a.Kind == permission.RejectAlways):
		return " always"
	}
	return ""
}

func withReason(text, reason string) string {
	if reason == "" {
		return text
	}
	return text + ": " + reason
}

// Refusal says what was refused, by what and why.
func Refusal(r event.Refusal) string {
	return Brief(display.Call(r.ToolCall)) + " (" + Brief(withReason(r.By, r.Reason)) + ")"
}

// Brief escapes text onto one line, and cuts it as logs do.
func Brief(text string) string { return display.OneLine(display.Cut(text, maxCommand)) }
