package antigravity

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/replay"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

var config = adapters.Config{Dir: "/workspace", Spec: permission.Antigravity{Mode: "default"}.Spec()}

// The transcripts are composed from the documented frames, not recorded.
func TestTranscripts(t *testing.T) { replay.Run(t, New(), config, "testdata/*.jsonl") }

func FuzzDecoder(f *testing.F) { replay.Fuzz(f, New(), config, "testdata/*.jsonl") }

func TestPlan(t *testing.T) {
	for mode, flags := range map[string]string{
		"default": "", "acceptEdits": " --mode accept-edits", "plan": " --mode plan", "bypass": " --dangerously-skip-permissions",
	} {
		p, err := New().Plan(adapters.Config{Spec: permission.Antigravity{Mode: mode}.Spec(), Resume: "c", Model: "m"})
		want := "agy --input-format stream-json --output-format stream-json" + flags + " --conversation c --model m"
		if got := strings.Join(p.Command, " "); err != nil || got != want || !slices.Contains(p.Env, noUpdate+"=true") {
			t.Errorf("%s: got %+v, %v", mode, p, err)
		}
	}
	for _, tc := range []struct {
		config adapters.Config
		want   error
	}{
		{adapters.Config{Spec: permission.Portable{Level: permission.Auto}.Spec()}, api.ErrUnsupportedOperation},
		{adapters.Config{Veto: true}, api.ErrUnsupportedOperation},
		{adapters.Config{Model: "--dangerously-skip-permissions"}, api.ErrInvalidInput},
	} {
		if _, err := New().Plan(tc.config); !errors.Is(err, tc.want) {
			t.Errorf("%+v: got %v, want %v", tc.config, err, tc.want)
		}
	}
}

type oneLine struct {
	adapters.Conn
	line string
}

func (c oneLine) Receive(context.Context) ([]byte, error) { return []byte(c.line), nil }

func TestResumeNeverBeginsAnotherConversation(t *testing.T) {
	c := config
	c.Resume = "old"
	for line, want := range map[string]error{
		`{"event":"init","conversation_id":"old"}`:                       nil,
		`{"event":"init","conversation_id":"new"}`:                       api.ErrAgentFailed,
		`{"event":"result","result":{"error":"there is no such model"}}`: api.ErrAgentFailed,
	} {
		decoder, driver := New().Open(c, nil)
		if err := driver.Handshake()(t.Context(), oneLine{line: line}); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", line, err, want)
		}
		if out := replay.Decode(decoder, replay.Script("<"+line)); (len(out) == 1) != (want == nil) {
			t.Errorf("%s: decoded as %+v", line, out)
		}
	}
}

func TestOverriddenModeWarns(t *testing.T) {
	decoder, _ := New().Open(config, nil)
	out := replay.Decode(decoder, replay.Script(`<{"event":"init","conversation_id":"c","init":{"permission_mode":"always-proceed"}}`))
	if len(replay.Only[event.Warning](out)) != 1 {
		t.Errorf("got %+v", out)
	}
}

func TestOldErrorAfterAGoodReply(t *testing.T) {
	c := config
	c.Resume, c.Carry = "c", []byte(`{"lastError":"quota"}`)
	const reply = `<{"event":"step_update","step_update":{"state":"DONE","step_type":"agent_response","text_delta":"Hi"}}`
	for _, tc := range []struct {
		step, failure string
		want          event.Reason
	}{{reply, "quota", event.ReasonOK}, {reply, "another", event.ReasonError}, {"", "quota", event.ReasonError}} {
		decoder, _ := New().Open(c, nil)
		out := replay.Decode(decoder, replay.Script(`>{"event":"user"}`, tc.step, `<{"event":"result","result":{"status":"ERROR","error":"`+tc.failure+`"}}`))
		if ends := replay.Only[adapters.TurnEnded](out); len(ends) != 1 || ends[0].Reason != tc.want {
			t.Errorf("%+v: got %+v", tc, ends)
		}
	}
}
