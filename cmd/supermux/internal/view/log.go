package view

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/display"
	"github.com/supermux-go/supermux/internal/transcript"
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
	// followsUp says that the latest turn goes on with an earlier one's work.
	followsUp bool
	began     time.Time
}

// Event writes one event, if a person would want to see it.
func (l *Log) Event(e event.Event) {
	if l.inOwnWords(e) {
		return
	}
	switch edit, _ := transcript.Of(e); {
	case edit.Verdict != nil:
		l.verdict(e, edit.Call, *edit.Verdict)
	case edit.Kind == transcript.Message, edit.Kind == transcript.Reasoning:
		l.stream(edit, edit.Kind == transcript.Reasoning || e.SubagentID != "")
	case edit.Kind == transcript.Call && edit.Append:
		l.output(e, edit.Call.CallID, edit.Text)
	case edit.Kind == transcript.Call:
		l.toolCall(e, edit)
	case edit.Kind == transcript.Diff:
		l.diff(e, edit)
	case edit.Kind == transcript.Plan:
		l.plan(edit.Steps)
	case edit.Kind == transcript.Prompt:
		l.Note(l.Style.Cyan("› ") + l.Style.Bold(Brief(edit.Text)))
	case edit.Kind == transcript.Note:
		l.Note(l.Style.Dim("· " + display.OneLine(edit.Text)))
	}
}

// inOwnWords writes the events for which a terminal has other words or marks than
// the transcript's note, and reports whether e is one of them.
func (l *Log) inOwnWords(e event.Event) bool {
	s := l.Style
	switch b := e.Body.(type) {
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
	case event.TurnStart:
		l.followsUp = b.FollowsTurnID != ""
		if !l.followsUp {
			l.began = e.Time
		}
		if l.Whole && e.TurnID != l.Typed {
			l.Note(s.Cyan("› ") + s.Bold(Brief(cmp.Or(b.Prompt, "(the agent goes on by itself)"))))
		}
	case event.TurnComplete:
		if b.Continues {
			if !l.followsUp {
				l.Note(s.Dim("· the agent goes on in the background"))
			}
			break
		}
		l.Note(l.summary(e, b))
		l.calls, l.streamed = nil, nil
	case event.WorkComplete:
		l.Note(l.summary(e, b.Outcome()))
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
	default:
		return false
	}
	return true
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
// An aside goes with the notes, since it is not the agent's answer.
func (l *Log) stream(edit transcript.Edit, aside bool) {
	source, text, piece := edit.Key, edit.Text, edit.Append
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

func (l *Log) plan(steps []event.PlanStep) {
	s := l.Style
	l.Note(s.Cyan("◆ ") + "Plan")
	for _, step := range steps {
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
	if b.Cause != "" && b.Attempt == 0 {
		text += ", " + string(b.Cause)
	}
	if !b.RetryAt.IsZero() {
		text += ", until " + display.Moment(b.RetryAt)
	}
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
		parts = append(parts, display.Cost(b.Usage))
	}
	if b.Model != "" {
		parts = append(parts, b.Model)
	}
	if changes := display.Changes(b.Changes); changes != "" {
		parts = append(parts, changes)
	}
	if len(b.Refusals) > 0 {
		parts = append(parts, fmt.Sprintf("%d refused", len(b.Refusals)))
	}
	return l.Style.Dim(display.OneLine("— " + strings.Join(append(parts, "session "+e.SessionID), " · ")))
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
func Brief(text string) string { return unpadded(display.OneLine(display.Cut(text, maxCommand))) }
