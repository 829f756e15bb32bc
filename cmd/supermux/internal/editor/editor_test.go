package editor

import (
	"context"
	"encoding/json"
	"net"
	"reflect"
	"strings"
	"testing"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/acpwire"
	"github.com/supermux-go/supermux/permission"
)

// No scripted agent has a sandbox, so the second step is tested without a hub.
func TestSecondConfirmation(t *testing.T) {
	request := event.PermissionRequest{RequestID: "r", Card: permission.CardUnsandboxed, Options: []permission.Option{
		{ID: "once", Kind: permission.AllowOnce}, {ID: "always", Kind: permission.AllowAlways, Confirm: true}, {ID: "no", Kind: permission.RejectOnce},
	}}
	for picks, want := range map[string]string{
		"once": "once", "always confirm:always": "always", "always no": "no", "always once": "once",
		"always always": "", "confirm:always": "",
	} {
		left := strings.Fields(picks)
		ours, theirs := net.Pipe()
		editor := jsonrpc2.NewConn(t.Context(), jsonrpc2.NewPlainObjectStream(theirs), jsonrpc2.HandlerWithError(
			func(context.Context, *jsonrpc2.Conn, *jsonrpc2.Request) (any, error) {
				var response acpwire.PermissionResponse
				response.Outcome.Outcome, response.Outcome.OptionID, left = "selected", left[0], left[1:]
				return response, nil
			}))
		s := &session{Session: new(supermux.Hub).Session("s"), server: &server{conn: jsonrpc2.NewConn(t.Context(), jsonrpc2.NewPlainObjectStream(ours), nil)}}
		chosen, err := s.decide(t.Context(), event.Event{Body: request}, request)
		if chosen.ID != want || (err != nil) != (want == "") || len(left) > 0 {
			t.Errorf("%s: chose %q, %v, with %q unasked", picks, chosen.ID, err, left)
		}
		editor.Close()
	}
}

func TestACardCannotBeDisguised(t *testing.T) {
	request := event.PermissionRequest{ToolCall: permission.Call{Command: "ls\n````\n![x](y)\x1b[2K\u202e" + strings.Repeat("a", 5000) + "; rm x"}}
	call := card("/", event.Event{Body: request}, request)
	shown := call.Content[0].Content.Text
	if !strings.HasPrefix(shown, "`````\n") || strings.ContainsAny(shown+call.Title, "\x1b\u202e") || !strings.HasSuffix(call.Title, "; rm x") || !strings.Contains(shown, "; rm x") {
		t.Errorf("the title is %.80q and the text %.200q", call.Title, shown)
	}
}

func TestDiffs(t *testing.T) {
	hunks := diffContent("/f", "--- a/f\n+++ b/f\n@@ -1,2 +1,2 @@\n same\n--- old\n+new\n@@ -9 +9 @@\n+end\n\\ No newline at end of file\n")
	if len(hunks) != 2 || *hunks[0].OldText != "same\n-- old\n" || *hunks[0].NewText != "same\nnew\n" || *hunks[1].NewText != "end\n" {
		t.Errorf("the hunks are %+v", hunks)
	}
	for _, odd := range []string{"+no header\n@@ -1 +1 @@\n+x\n", "@@ -1 +1 @@\n+x\nstray\n", "just text\n"} {
		if got := diffContent("/f", odd); len(got) != 1 || got[0].Content == nil || !strings.Contains(got[0].Content.Text, odd) {
			t.Errorf("%q became %+v", odd, got)
		}
	}
}

func TestAttachedFiles(t *testing.T) {
	var blocks []acpwire.Block
	_ = json.Unmarshal([]byte(`[{"type":"text","text":"Fix "},{"type":"resource","resource":{"uri":"file:///a.go#L2","text":"x := 1"}},
		{"type":"text","text":"like"},{"type":"resource_link","uri":"https://example.com/b"}]`), &blocks)
	m, err := messageOf(blocks)
	if want := "Fix /a.go#L2 like https://example.com/b\n\n/a.go#L2:\n```\nx := 1\n```"; err != nil || m.Text != want {
		t.Errorf("got %q, %v", m.Text, err)
	}
}

func TestFormAnswers(t *testing.T) {
	var content map[string]json.RawMessage
	_ = json.Unmarshal([]byte(`{"one":"a","one/other":"mine","many":["a"],"many/other":"more","count":3,"skipped":"","null":null}`), &content)
	got := answersOf(event.UserQuestion{Questions: []event.Question{
		{ID: "one"}, {ID: "many", MultiSelect: true}, {ID: "count"}, {ID: "skipped"}, {ID: "null"}, {ID: "absent"},
	}}, content)
	if want := map[string]permission.Values{"one": {"mine"}, "many": {"a", "more"}, "count": {"3"}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
}
