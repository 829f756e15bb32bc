package view

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

func logOf(bodies ...event.Body) (text, notes string) {
	var out, err strings.Builder
	log := Log{Text: &out, Notes: &err, Whole: true}
	for _, body := range bodies {
		log.Event(event.Event{SessionID: "s1", TurnID: "t1", Body: body})
	}
	return out.String(), err.String()
}

func TestAnAgentsTextCannotDisguiseAnything(t *testing.T) {
	const x = "a\x1b[2K\rb\u202ec\x07\u009bd"
	input, _ := json.Marshal(map[string]string{"to": x})
	option := permission.Option{ID: x, Kind: "other", Label: x, Rules: []string{x}, Scope: x}
	var shown []string
	for _, call := range []permission.Call{
		{CallID: "c", Category: permission.Execute, Command: x, Dir: x, Paths: []string{x}, Host: x},
		{CallID: "c", Category: x, Paths: []string{x}, Diff: "+" + x},
		{CallID: "c", Category: permission.MCP, Tool: x, Title: x, Input: input},
		{CallID: "c", Plan: x},
	} {
		request := event.PermissionRequest{
			RequestID: x, Reason: x, ToolCall: call, Sentence: x, Destinations: []string{x},
			Options: []permission.Option{option, {Workspace: x}},
		}
		question := event.UserQuestion{Questions: []event.Question{{ID: x, Prompt: x, Options: []event.QuestionOption{{ID: x, Label: x, Description: x}}}}}
		text, notes := logOf(
			event.TurnStart{Prompt: x}, event.Steer{Prompt: x}, event.AssistantDelta{Text: x}, event.Reasoning{Text: x},
			event.ToolCall{ToolCall: call}, event.CommandOutput{CallID: "c", Text: x + "\n"}, event.FileDiff{Path: x, Diff: x},
			event.ToolCall{ToolCall: call, Phase: event.PhaseFailed, Output: x}, question,
			event.PermissionAuto{ToolCall: call, By: x, Reason: x}, event.Plan{Steps: []event.PlanStep{{Text: x}}},
			event.RequestResolved{ToolCall: call, By: x, Outcome: event.Answered, Answer: permission.Answer{Kind: permission.RejectOnce, Message: x}},
			event.Subagent{Title: x, Phase: x}, event.Warning{Code: x, Message: x}, event.Error{Code: x, Message: x},
			event.PermissionsUpdate{Spec: permission.ACP{NativeMode: x}.Spec()}, event.TurnComplete{Reason: x})
		var table strings.Builder
		rows := NewTable(&table, "A")
		rows.Row(x)
		_ = rows.Flush()
		shown = append(shown, text, notes, table.String(), Refusal(event.Refusal{ToolCall: call, By: x, Reason: x}),
			Style{}.Inbox(event.Event{Agent: x, SessionID: x, Body: request}), Style{}.Keys(Choices(request.Options)),
			Style{}.Inbox(event.Event{Body: question}))
	}
	for _, text := range shown {
		if strings.ContainsAny(text, "\x1b\r\u202e\x07\u009b") || !strings.Contains(text, `a\x1b[2K\rb\u202ec`) {
			t.Errorf("not escaped, or not shown: %q", text)
		}
	}
}

func TestACardShowsTheWholeCommandBehindItsEdge(t *testing.T) {
	command := "rm -rf x" + strings.Repeat("\n", 50) + "echo " + strings.Repeat("y", 5000)
	card := Style{}.Card(event.Event{Body: event.PermissionRequest{ToolCall: permission.Call{Command: command}}})
	for _, want := range []string{"│   rm -rf x\n", strings.Repeat("y", 5000), "The command is long (51 lines"} {
		if !strings.Contains(card, want) {
			t.Errorf("the card lacks %.40q", want)
		}
	}
	for _, line := range strings.Split(strings.TrimSpace(card), "\n")[1:] {
		if !strings.HasPrefix(line, "│") {
			t.Fatalf("%q is outside the card", line)
		}
	}
}

func TestLog(t *testing.T) {
	call := permission.Call{CallID: "c1", Category: permission.Execute, Command: "make"}
	text, notes := logOf(
		event.AssistantDelta{MessageID: "m1", Text: "Hel"}, event.AssistantDelta{MessageID: "m1", Text: "lo"},
		event.AssistantMessage{MessageID: "m1", Text: "Hello"},
		event.Error{Code: "overloaded", Message: "busy", Attempt: 2},
		event.ToolCall{ToolCall: permission.Call{CallID: "c1", Tool: "Bash"}, Phase: event.PhaseStarted},
		event.PermissionAuto{ToolCall: call, Decision: permission.Allow, By: "rule", Reason: "make is listed"},
		event.CommandOutput{CallID: "c1", Text: "\x1b[32mo"}, event.CommandOutput{CallID: "c1", Text: "k\x1b[0m\r\n" + strings.Repeat("x\n", 20) + "end"},
		event.ToolCall{ToolCall: call, Phase: event.PhaseCompleted, Output: "said already", ExitCode: new(2)},
		event.AssistantMessage{MessageID: "m2", Text: "It came whole."},
		event.TurnComplete{Reason: event.ReasonOK, Usage: event.Usage{InputTokens: 3, CostUSD: 0.012}})
	wantNotes := "↻ busy (overloaded, attempt 2)\n● make\n  ✓ allowed by rule: make is listed\n    ok\n" + strings.Repeat("    x\n", 7) +
		"  … 10 more lines\n    x\n    x\n    x\n    end\n  exit code 2\n— done · 3 tokens · $0.012 · session s1\n"
	if text != "Hello\nIt came whole.\n" || notes != wantNotes {
		t.Errorf("text:\n%s\nnotes:\n%s", text, notes)
	}
}

func TestPaddingIsVisibleOnEveryKindOfCard(t *testing.T) {
	padded := "start" + strings.Repeat("\t ", 350) + "middle" + strings.Repeat("\n \t", 100) + "end"
	for name, body := range map[string]event.Body{
		"command":  event.PermissionRequest{ToolCall: permission.Call{Command: padded}},
		"diff":     event.PermissionRequest{ToolCall: permission.Call{Diff: "+" + padded}},
		"plan":     event.PermissionRequest{ToolCall: permission.Call{Plan: padded}},
		"path":     event.PermissionRequest{ToolCall: permission.Call{Paths: []string{padded}}},
		"question": event.UserQuestion{Questions: []event.Question{{Prompt: padded}}},
	} {
		card := Style{Color: true}.Inbox(event.Event{Body: body})
		if !strings.Contains(card, "start ⟨700 spaces and tabs⟩ middle") || !strings.Contains(card, "⟨99 blank lines⟩") {
			t.Errorf("%s:\n%s", name, card)
		}
	}
}

func TestACommandToPasteQuotesTheAgentsIDs(t *testing.T) {
	card := Style{}.Inbox(event.Event{Body: event.UserQuestion{Questions: []event.Question{{ID: "a; reboot"}}}})
	if !strings.Contains(card, "'a; reboot'=VALUE") {
		t.Error(card)
	}
}
