package transcript

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/display"
	"github.com/supermux-go/supermux/permission"
)

// maxNote is how many characters of an agent's text a note quotes.
const maxNote = 2000

// summarizer is a body that says for itself what its note is. With that method a
// new kind of event is shown everywhere, with no case here. "" means no note.
type summarizer interface{ Summary() string }

// standalone returns the entry of an event that no later one changes, or the zero Edit.
func standalone(body event.Body) Edit {
	switch b := body.(type) {
	case event.TurnStart:
		return withText(Prompt, b.Prompt, "")
	case event.Steer:
		return withText(Prompt, b.Prompt, "")
	case event.FileDiff:
		return Edit{Kind: Diff, Call: permission.Call{CallID: b.CallID}, Path: b.Path, Text: b.Diff}
	case event.Subagent:
		return withText(Note, joined("Subagent "+string(b.Phase), ": ", b.Title), "")
	case event.Warning:
		return withText(Note, problem(event.Error(b)), Warn)
	case event.Error:
		return withText(Note, problem(b), Bad)
	case event.TurnComplete:
		end := turnEnd(b)
		end.Text = joined(end.Text, " · ", display.Changes(b.Changes))
		return end
	case event.SessionState:
		if !b.State.Open() {
			return withText(Note, "Session "+string(b.State), "")
		}
	case event.UserQuestion:
		prompts := make([]string, len(b.Questions))
		for i, question := range b.Questions {
			prompts[i] = question.Prompt
		}
		return withText(Note, "Asked: "+display.Cut(strings.Join(prompts, " "), maxNote), Warn)
	case event.RequestResolved:
		verdict := VerdictOf(b)
		return Edit{Kind: Note, Text: verdict.Text, Tone: verdict.Tone, Verdict: &verdict}
	case event.PermissionsUpdate:
		change := "Permissions set to " + cmp.Or(display.Spec(b.Spec), "the agent's default")
		if b.Workspace != "" {
			change = "Workspace moved to " + b.Workspace
		}
		return withText(Note, joined(change, " by ", b.By), "")
	case summarizer:
		return withText(Note, display.Cut(b.Summary(), maxNote), "")
	}
	return Edit{}
}

// withText makes no entry of an empty text.
func withText(kind Kind, text string, tone Tone) Edit {
	if text == "" {
		return Edit{}
	}
	return Edit{Kind: kind, Text: text, Tone: tone}
}

func turnEnd(b event.TurnComplete) Edit {
	switch {
	case b.Error != nil:
		return withText(Note, "Turn ended: "+problem(*b.Error), Bad)
	case b.Unsent:
		return withText(Note, "Withdrawn; the agent never got this message", "")
	case b.Continues:
		return withText(Note, "Turn finished; the agent goes on in the background", "")
	case b.Reason == event.ReasonOK:
		return withText(Note, "Turn finished", "")
	}
	return withText(Note, capitalised(string(b.Reason)), "")
}

func problem(e event.Error) string {
	text := display.Cut(cmp.Or(e.Message, e.Code), maxNote)
	if !e.RetryAt.IsZero() {
		text += " (until " + display.Moment(e.RetryAt) + ")"
	}
	if e.Attempt > 0 {
		text += fmt.Sprintf(" (attempt %d)", e.Attempt)
	}
	return text
}

// joined leaves out the separator if there is no detail.
func joined(text, separator, detail string) string {
	if detail == "" {
		return text
	}
	return text + separator + detail
}

// capitalised is for the hub's own words, which are ASCII.
func capitalised(word string) string {
	first := min(1, len(word))
	return strings.ToUpper(word[:first]) + word[first:]
}
