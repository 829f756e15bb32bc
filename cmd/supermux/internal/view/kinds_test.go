package view

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/testkit/sample"
	"github.com/supermux-go/supermux/internal/transcript"
)

// These kinds and fields are not shown, on purpose. An id needs no entry here.
var (
	notInTerminal = []string{
		"usage",                              // the end of the turn has the totals
		"account-limits", "LimitWindow.Name", // a warning says when one nears
		"PlanStep.Status",                                     // it is drawn as a mark
		"Question.Format",                                     // the form says so if a reply is no number
		"PermissionRequest.AnswerOn", "UserQuestion.AnswerOn", // the hub says where to answer when it refuses an answer
		"Spec.ReadableRoots", "PermissionsUpdate.By",
		"TurnComplete.Output", // it repeats the last message
	}
	notOnPage = []string{
		"usage",                              // the status line has the totals
		"account-limits", "LimitWindow.Name", // a warning says when one nears
		"TurnComplete.Model", "WorkComplete.Model",
		"Refusal.By", "Refusal.Reason", // each refusal has been shown beside its call
		"Spec.ReadableRoots",
		"TurnComplete.Output", // it repeats the last message
	}
)

// settings give values by type or by field. Between them, they reach every way in which an event is written.
var settings = []map[string]string{
	{"Outcome": "answered", "OptionKind": "reject_once", "Phase": "failed", "State": "failed", "Category": "execute"},
	{"Outcome": "answered", "Phase": "completed", "Category": "mcp", "Family": "codex", "FileDiff.Diff": "+"},
}

const marker = "MARKER"

// variants are events of one kind in which one field, and no other text, holds the marker.
func variants(zero event.Body, marked sample.Field) (events []event.Event) {
	for _, setting := range settings {
		body := sample.Filled(zero, func(f sample.Field) string {
			text := setting[f.Type.Name()] + setting[f.Name()]
			if slices.Equal(f.Path, marked.Path) {
				text = marker
			}
			if f.IsJSON() {
				return `{"a":"` + text + `"}`
			}
			if f.Name() == "CommandOutput.Text" {
				return text + "\n" // output is shown in whole lines
			}
			return text
		})
		// A flag or a path can hide a text, as Decline hides an answer's message, so one variant has neither.
		e, bare := event.Event{Body: body}, event.Event{}
		data, _ := json.Marshal(e)
		_ = json.Unmarshal([]byte(strings.NewReplacer(":true", ":false", `"paths":[""]`, `"paths":[]`).Replace(string(data))), &bare)
		events = append(events, e, bare)
	}
	return events
}

func inTerminal(e event.Event) string {
	text, notes := logOf(e.Body)
	switch b := e.Body.(type) {
	case event.PermissionRequest, event.UserQuestion:
		notes += Style{}.Inbox(e)
	case event.TurnComplete:
		for _, refusal := range b.Refusals {
			notes += Refusal(refusal)
		}
	}
	return text + notes
}

// onPage is what the page is given to draw. The browser tests show that it draws that.
func onPage(e event.Event) string {
	edit, shown := transcript.Of(e)
	if !shown {
		return ""
	}
	data, _ := json.Marshal(edit)
	return string(data)
}

// onCard reports whether the page's cards, which it draws from the events themselves, read a field.
func onCard(t *testing.T, body event.Body, f sample.Field) bool {
	if body.Kind() != event.KindPermissionRequest && body.Kind() != event.KindUserQuestion {
		return false
	}
	_, name, _ := strings.Cut(f.Name(), ".")
	scripts, _ := filepath.Glob("../../../../server/internal/web/page/js/cards/*.js")
	scripts = append(scripts, "../../../../server/internal/web/page/js/live/access.js")
	return slices.ContainsFunc(scripts, func(path string) bool {
		source, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return regexp.MustCompile(`(?i)[.{,] ?` + name + `\b`).Match(source)
	})
}

// A field that stands in several kinds, as a call's do, must be shown for one of them.
func TestEveryKindAndTextIsShown(t *testing.T) {
	terminal, page := map[string]bool{}, map[string]bool{}
	for _, zero := range event.Bodies() {
		var texts []sample.Field
		whole := event.Event{Body: sample.Filled(zero, func(f sample.Field) string {
			if f.IsText() && !strings.HasSuffix(f.Name(), "ID") {
				texts = append(texts, f)
			}
			switch {
			case f.IsJSON():
				return "{}"
			case f.IsText():
				return "a line\n"
			}
			return "failed"
		})}
		terminal[string(zero.Kind())], page[string(zero.Kind())] = inTerminal(whole) != "", onPage(whole) != ""
		for _, f := range texts {
			for _, e := range variants(zero, f) {
				terminal[f.Name()] = terminal[f.Name()] || strings.Contains(inTerminal(e), marker)
				page[f.Name()] = page[f.Name()] || strings.Contains(onPage(e), marker) || onCard(t, zero, f)
			}
		}
	}
	for name := range terminal {
		if !terminal[name] && !slices.Contains(notInTerminal, name) {
			t.Errorf("the terminal does not show %s; CONTRIBUTING.md says how to, or list it in notInTerminal", name)
		}
		if !page[name] && !slices.Contains(notOnPage, name) {
			t.Errorf("the page does not show %s; CONTRIBUTING.md says how to, or list it in notOnPage", name)
		}
	}
}
