// Package transcript folds a session's events into what a person reads: prompts,
// messages, calls with their verdicts, diffs, plans and notes. The terminal, the
// page and Slack all work from it, and differ only in how they draw the result.
//
// A transcript is a list of entries. Each event makes at most one [Edit] to it,
// and that edit depends on no earlier event, so a reader can start anywhere.
// Texts are as the agent wrote them: whoever shows one must escape it.
package transcript

import (
	"hash/crc32"
	"strconv"

	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

// Kind is the sort of an entry.
type Kind string

// The kinds of entry.
const (
	Prompt    Kind = "prompt"
	Message   Kind = "message"
	Reasoning Kind = "reasoning"
	Call      Kind = "call"
	Diff      Kind = "diff"
	Plan      Kind = "plan"
	Note      Kind = "note"
)

// Tone says how a note or a verdict should stand out.
type Tone string

// The tones.
const (
	Plain Tone = "plain"
	Good  Tone = "good"
	Warn  Tone = "warn"
	Bad   Tone = "bad"
)

// Edit adds an entry, or changes the one that has the same key. A field that is
// empty leaves the entry's as it was.
type Edit struct {
	Key  string `json:"key"`
	Kind Kind   `json:"kind"`
	// Text is a call's output, or else the entry's whole content. With Append it
	// goes after the entry's text, and otherwise takes its place.
	Text   string `json:"text,omitempty"`
	Append bool   `json:"append,omitempty"`
	Tone   Tone   `json:"tone,omitempty"`

	// Call is without its input, diff and plan, which only a card shows.
	Call     permission.Call `json:"call,omitzero"`
	Phase    event.Phase     `json:"phase,omitempty"`
	ExitCode *int            `json:"exitCode,omitempty"`
	// Verdict is set on a call, and on the note that ends a question.
	Verdict *Verdict `json:"verdict,omitempty"`

	// Path is the file of a diff.
	Path  string           `json:"path,omitempty"`
	Steps []event.PlanStep `json:"steps,omitzero"`
}

// Of returns the edit that an event makes, and whether it makes one.
func Of(e event.Event) (Edit, bool) {
	edit, name := fold(e)
	if edit.Kind == "" {
		return Edit{}, false
	}
	edit.Key = string(edit.Kind) + "/" + e.TurnID + "/" + name
	edit.Call.Input, edit.Call.Diff, edit.Call.Plan = nil, "", ""
	return edit, true
}

// fold also returns the name that tells the entry from others of its kind in the turn.
func fold(e event.Event) (edit Edit, name string) {
	switch b := e.Body.(type) {
	case event.AssistantDelta:
		return Edit{Kind: Message, Text: b.Text, Append: true}, e.SubagentID + "/" + b.MessageID
	case event.AssistantMessage:
		return Edit{Kind: Message, Text: b.Text}, e.SubagentID + "/" + b.MessageID
	case event.ReasoningDelta:
		return Edit{Kind: Reasoning, Text: b.Text, Append: true}, e.SubagentID + "/" + b.MessageID
	case event.Reasoning:
		return Edit{Kind: Reasoning, Text: b.Text}, e.SubagentID + "/" + b.MessageID
	case event.ToolCall:
		return Edit{Kind: Call, Call: b.ToolCall, Text: b.Output, Phase: b.Phase, ExitCode: b.ExitCode}, b.ToolCall.CallID
	case event.CommandOutput:
		return Edit{Kind: Call, Call: permission.Call{CallID: b.CallID}, Text: b.Text, Append: true}, b.CallID
	case event.PermissionRequest:
		return decided(b.ToolCall, Verdict{Word: Waiting, Text: "Waiting for an answer", Tone: Warn})
	case event.PermissionAuto:
		return decided(b.ToolCall, gateVerdict(b))
	case event.RequestResolved:
		if b.ToolCall.CallID != "" {
			return decided(b.ToolCall, VerdictOf(b))
		}
	case event.Error:
		if e.TurnID != "" {
			return standalone(b), failureName(b)
		}
	case event.TurnComplete:
		if b.Error != nil {
			return standalone(b), failureName(*b.Error)
		}
	case event.Plan:
		return Edit{Kind: Plan, Steps: append([]event.PlanStep{}, b.Steps...)}, ""
	}
	return standalone(e.Body), strconv.FormatUint(e.Seq, 10)
}

// failureName gives one entry to a failure, its retries and the end of the turn that it causes.
func failureName(e event.Error) string {
	return "failure/" + strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(e.Message))), 16)
}

func decided(call permission.Call, verdict Verdict) (edit Edit, name string) {
	return Edit{Kind: Call, Call: call, Verdict: &verdict}, call.CallID
}
