package claude

import (
	"slices"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/replay"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

var (
	nativeConfig   = adapters.Config{Dir: "/workspace", FilesDir: "/files", Nonce: "nonce", Spec: permission.Claude{PermissionMode: "default"}.Spec()}
	portableConfig = adapters.Config{Dir: "/workspace", FilesDir: "/files", Nonce: "nonce", Spec: permission.Portable{Level: permission.Ask}.Spec()}
)

func TestTranscripts(t *testing.T) {
	replay.Run(t, New(), nativeConfig, "testdata/*.jsonl")
	replay.Run(t, New(), portableConfig, "testdata/portable/*.jsonl")
}

func FuzzDecoder(f *testing.F) { replay.Fuzz(f, New(), nativeConfig, "testdata/*.jsonl") }

func decode(c adapters.Config, entries []adapters.Entry) []adapters.Output {
	d, _ := New().Open(c, nil)
	return replay.Decode(d, entries)
}

func TestEachTurnEndsOnce(t *testing.T) {
	for name, want := range map[string][]event.Reason{
		"interrupt-and-steer":                  {event.ReasonInterrupted, event.ReasonInterrupted, event.ReasonOK},
		"late-steer":                           {event.ReasonOK},
		"interrupt-at-once":                    {event.ReasonInterrupted},
		"portable/interrupt-with-steer-queued": {event.ReasonInterrupted},
		"background-subagent":                  {event.ReasonOK, event.ReasonOK},
		"api-errors":                           {event.ReasonError, event.ReasonOK},
	} {
		var got []event.Reason
		for _, ended := range replay.Only[adapters.TurnEnded](decode(nativeConfig, replay.Load(t, "testdata/"+name+".jsonl"))) {
			got = append(got, ended.Reason)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestSignedOutSaysHowToSignIn(t *testing.T) {
	for _, name := range []string{"signed-out", "bad-key"} {
		ends := replay.Only[adapters.TurnEnded](decode(nativeConfig, replay.Load(t, "testdata/"+name+".jsonl")))
		if len(ends) != 1 || ends[0].Error == nil || !strings.Contains(ends[0].Error.Message, signIn) {
			t.Errorf("%s: %+v", name, ends)
		}
	}
}

func TestOwnTurnDoesNotEndTheHubs(t *testing.T) {
	entries := replay.Script(
		`<{"type":"system","subtype":"init"}`,
		`>{"type":"user","uuid":"p"}`,
		`<{"type":"result","origin":{"kind":"task-notification"}}`,
		`<{"type":"system","subtype":"init"}`,
		`<{"type":"result","user_message_uuids":["p"]}`)
	for n, want := range map[int]int{4: 0, 5: 1} {
		if got := len(replay.Only[adapters.TurnEnded](decode(nativeConfig, entries[:n]))); got != want {
			t.Errorf("%d turns ended after %d lines, want %d", got, n, want)
		}
	}
}

func TestWorkflowAsksOutliveTheTurn(t *testing.T) {
	out := decode(portableConfig, replay.Load(t, "testdata/portable/workflow.jsonl"))
	asks := replay.Only[adapters.Ask](out)
	if len(asks) != 4 || asks[1].Background || !asks[2].Background || !asks[3].Background || asks[2].SubagentID == "" {
		t.Errorf("got %+v", asks)
	}
}

func TestStrangeLines(t *testing.T) {
	out := decode(nativeConfig, replay.Script(`<a log line`, `<[1]`, `<{"type":"new"}`, `<{"type":"result"}`,
		`<{"type":"control_request","request_id":"r","request":{"subtype":"new"}}`))
	replies := replay.Only[adapters.Reply](out)
	if len(out) != 2 || len(replay.Only[event.Warning](out)) != 1 || !strings.Contains(string(replies[0].Frames[0].Line), `"subtype":"error","request_id":"r"`) {
		t.Errorf("got %+v", out)
	}
}

func TestReasoningIsNotRepeated(t *testing.T) {
	out := decode(nativeConfig, replay.Script(`>{"type":"user","uuid":"p"}`,
		`<{"type":"stream_event","event":{"type":"message_start","message":{"id":"m"}}}`,
		`<{"type":"stream_event","event":{"type":"content_block_delta","index":0,"delta":{"thinking":"Hm"}}}`,
		`<{"type":"assistant","uuid":"u","message":{"id":"m","content":[{"type":"thinking","thinking":"Hm"}]}}`))
	deltas, whole := replay.Only[event.ReasoningDelta](out), replay.Only[event.Reasoning](out)
	if len(deltas) != 1 || len(whole) != 1 || deltas[0].MessageID != whole[0].MessageID {
		t.Errorf("got %+v", out)
	}
}

func TestDescribe(t *testing.T) {
	d := newDecoder(portableConfig, []byte(`{"plansDir":"/h/.claude/plans"}`))
	for _, tc := range []struct {
		tool, input string
		category    permission.Category
		target      string
	}{
		{"Bash", `{"command":"rm x","Command":"ls"}`, permission.Execute, "rm x"},
		{"Bash", `{"command":["ls"]}`, permission.Execute, "incomplete"},
		{"Bash", `{"command":"ls","dangerouslyDisableSandbox":"true"}`, permission.Execute, "ls unsandboxed"},
		{"Monitor", `{"command":"tail -f x"}`, permission.Execute, "tail -f x"},
		{"Monitor", `{"ws":{}}`, permission.Other, ""},
		{"NotebookEdit", `{"notebook_path":"/n","file_path":"/other"}`, permission.Edit, "/n"},
		{"Write", `{"file_path":"/h/.claude/plans/a-b.md"}`, permission.Think, ""},
		{"Write", `{"file_path":"/h/.claude/plans/../a-b.md"}`, permission.Edit, "/h/.claude/plans/../a-b.md"},
		{"Write", `{"file_path":"/h/.claude/plans/CLAUDE.md"}`, permission.Edit, "/h/.claude/plans/CLAUDE.md"},
		{"Write", `{"file_path":"/workspace/.claude/plans/a-b.md"}`, permission.Edit, "/workspace/.claude/plans/a-b.md"},
		{"Glob", `{"pattern":"**/*.go"}`, permission.Search, "."},
		{"Glob", `{"pattern":"../*","path":"src"}`, permission.Search, "src src/../*"},
		{"Grep", `{"pattern":"..","glob":"/etc/*"}`, permission.Search, ". /etc/*"},
		{"WebFetch", `{"url":"https://Example.com/a"}`, permission.Fetch, "example.com"},
		{"Agent", `{"prompt":"p"}`, permission.Think, ""},
		{"Agent", `{"prompt":"p","isolation":"worktree"}`, permission.Other, ""},
		{"mcp__s__t", `{}`, permission.MCP, ""},
		{"Novel", `{}`, permission.Other, ""},
	} {
		c := d.describe("id", tc.tool, []byte(tc.input), "")
		target := c.Command + c.Host + strings.Join(c.Paths, " ")
		if c.Incomplete {
			target += "incomplete"
		}
		if c.Unsandboxed {
			target += " unsandboxed"
		}
		if c.Category != tc.category || target != tc.target {
			t.Errorf("%s %s: got %s %q, want %s %q", tc.tool, tc.input, c.Category, target, tc.category, tc.target)
		}
	}
}

func BenchmarkDelta(b *testing.B) {
	d, _ := New().Open(nativeConfig, nil)
	entries := replay.Script(`>{"type":"user","uuid":"p"}`,
		`<{"type":"stream_event","event":{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"word "}},"session_id":"690b329e-08e1-4503-bddd-6cac758943e0","parent_tool_use_id":null,"uuid":"07157299-3788-43e1-b034-fa96bf3290f7"}`)
	out := d.Decode(entries[0], nil)
	b.ReportAllocs()
	for b.Loop() {
		out = d.Decode(entries[1], out[:0])
	}
}
