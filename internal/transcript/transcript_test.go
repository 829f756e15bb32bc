package transcript

import (
	"encoding/json"
	"testing"

	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

// selfDescribed stands for a kind of event that this package has no case for.
type selfDescribed struct {
	event.Unknown
	summary string
}

func (s selfDescribed) Summary() string { return s.summary }

func TestEdits(t *testing.T) {
	call := permission.Call{CallID: "c", Tool: "Bash", Category: permission.Execute, Input: json.RawMessage("{}"), Diff: "+"}
	const callJSON = `"call":{"callId":"c","tool":"Bash","category":"execute"}`
	for _, c := range []struct {
		body event.Body
		want string
	}{
		{event.AssistantDelta{MessageID: "m", Text: "a"}, `{"key":"message/t//m","kind":"message","text":"a","append":true}`},
		{event.AssistantMessage{MessageID: "m", Text: "ab"}, `{"key":"message/t//m","kind":"message","text":"ab"}`},
		{event.ToolCall{ToolCall: call, Phase: event.PhaseStarted}, `{"key":"call/t/c","kind":"call",` + callJSON + `,"phase":"started"}`},
		{event.PermissionRequest{ToolCall: call}, `{"key":"call/t/c","kind":"call",` + callJSON +
			`,"verdict":{"text":"Waiting for an answer","tone":"warn","word":"waiting"}}`},
		{event.Plan{}, `{"key":"plan/t/","kind":"plan","steps":[]}`},
		{event.Error{Code: "overloaded", Attempt: 2}, `{"key":"note/t/failure/0","kind":"note","text":"overloaded (attempt 2)","tone":"bad"}`},
		{selfDescribed{summary: "It rained"}, `{"key":"note/t/7","kind":"note","text":"It rained"}`},
		{selfDescribed{}, ""},
		{event.TurnStart{}, ""},
		{event.SessionState{State: event.Idle}, ""},
		{event.Unknown{Name: "hologram"}, ""},
	} {
		var got []byte
		if edit, ok := Of(event.Event{Seq: 7, TurnID: "t", Body: c.body}); ok {
			got, _ = json.Marshal(edit)
		}
		if string(got) != c.want {
			t.Errorf("%#v gave %s, want %s", c.body, got, c.want)
		}
	}
}

func TestVerdicts(t *testing.T) {
	type answer = permission.Answer
	for _, c := range []struct {
		outcome        event.Outcome
		answer         answer
		text, sentence string
	}{
		{event.Expired, answer{}, "Expired with no answer", "expired: nobody answered in time"},
		{event.Cancelled, answer{}, "Cancelled by ada", "cancelled by ada"},
		{event.Answered, answer{Decline: true}, "Declined by ada", "declined by ada"},
		{event.Answered, answer{Answers: map[string]permission.Values{"q2": {"b", "c"}, "q1": {"a"}}}, "Answered by ada", "answered by ada: a; b, c"},
		{event.Answered, answer{Kind: permission.AllowAlways, OptionID: permission.OptionAllowRun}, "Allowed by ada", "allowed for this run by ada"},
		{event.Answered, answer{Kind: permission.AllowAlways, OptionID: permission.OptionMoveWorkspace}, "Allowed by ada", "allowed by ada"},
		{event.Answered, answer{Kind: permission.RejectAlways, Message: "no"}, "Denied by ada", "denied always by ada: no"},
	} {
		v := VerdictOf(event.RequestResolved{Outcome: c.outcome, Answer: c.answer, By: "ada"})
		if v.Text != c.text || v.Sentence() != c.sentence {
			t.Errorf("got %q and %q, want %q and %q", v.Text, v.Sentence(), c.text, c.sentence)
		}
	}
}
