package claude

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/replay"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/permission"
)

type fakeConn struct {
	replies []string
	sent    string
}

func (c *fakeConn) NewID() string { return "id" }

func (c *fakeConn) Send(line []byte) error {
	c.sent += string(line) + "\n"
	return nil
}

func (c *fakeConn) Receive(context.Context) ([]byte, error) {
	if len(c.replies) == 0 {
		return nil, io.EOF
	}
	line := c.replies[0]
	c.replies = c.replies[1:]
	return []byte(line), nil
}

func success(body string) string {
	return `{"type":"control_response","response":{"subtype":"success","request_id":"id","response":` + body + `}}`
}

func TestHandshake(t *testing.T) {
	veto := with(nativeConfig, func(c *adapters.Config) { c.Veto = true })
	for name, tc := range map[string]struct {
		config adapters.Config
		reply  string
		want   error
	}{
		"native":               {nativeConfig, success(`{}`), nil},
		"veto":                 {veto, success(`{"hooks_applied":true,"hook_on_failure_supported":true}`), nil},
		"veto that fails open": {veto, success(`{"hooks_applied":true}`), api.ErrUnsupportedOperation},
		"lost conversation":    {nativeConfig, `{"type":"result","is_error":true,"errors":["No conversation found"]}`, api.ErrAgentFailed},
	} {
		conn := &fakeConn{replies: []string{"a log line", tc.reply}}
		if err := (driver{tc.config}).Handshake()(t.Context(), conn); !errors.Is(err, tc.want) {
			t.Errorf("%s: got %v, want %v", name, err, tc.want)
		}
		if strings.Contains(conn.sent, `"onFailure":"block"`) != tc.config.Veto {
			t.Errorf("%s: sent %s", name, conn.sent)
		}
	}
}

func TestChangeStopsBeforeTheModeWhenRefused(t *testing.T) {
	to := adapters.Settings{Spec: permission.Claude{PermissionMode: "acceptEdits"}.Spec(), Model: "m", Effort: "low"}
	change, err := driver{}.Change(adapters.Settings{Spec: nativeConfig.Spec}, to)
	if err != nil || !change.Now {
		t.Fatal(change, err)
	}
	conn := &fakeConn{replies: []string{success("{}"), success("{}"), success("{}")}}
	err = change.Task(t.Context(), conn)
	for _, want := range []string{`"model":"m"`, `"effortLevel":"low"`, `"mode":"acceptEdits"`} {
		if err != nil || !strings.Contains(conn.sent, want) {
			t.Errorf("want %s in %s (error: %v)", want, conn.sent, err)
		}
	}
	conn = &fakeConn{replies: []string{`{"type":"control_response","response":{"subtype":"error","request_id":"id","error":"no"}}`}}
	if err := change.Task(t.Context(), conn); !errors.Is(err, api.ErrInvalidInput) || strings.Contains(conn.sent, "acceptEdits") {
		t.Errorf("sent %s (error: %v)", conn.sent, err)
	}
}

func TestPrompt(t *testing.T) {
	frames, err := driver{portableConfig}.Prompt(adapters.Prompt{ID: "p", Text: "@/a\nb", Images: []api.Image{{MediaType: "image/png", Data: []byte("x")}}})
	want := `{"type":"user","uuid":"p","message":{"role":"user","content":[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"eA=="}},` +
		`{"type":"text","text":"@/a\nb"}]},"client_composed":true}`
	if err != nil || string(frames[0].Line) != want {
		t.Errorf("got %+v, %v", frames, err)
	}
	if _, err := (driver{}).Prompt(adapters.Prompt{Text: " "}); !errors.Is(err, api.ErrInvalidInput) {
		t.Errorf("an empty prompt: %v", err)
	}
}

func TestAnswer(t *testing.T) {
	answers := map[string]permission.Values{"q1": {"red", "blue"}}
	for _, tc := range []struct {
		transcript string
		ask        int
		verdict    adapters.Verdict
		want       string
	}{
		{"allow-once", 0, adapters.Verdict{Allow: true}, `"response":{"behavior":"allow"}`},
		{"allow-once", 0, adapters.Verdict{}, `{"behavior":"deny","message":"The user refused this."}`},
		{"hook-veto-in-bypass", 0, adapters.Verdict{Allow: true}, `"response":{}`},
		{"hook-veto-in-bypass", 0, adapters.Verdict{Message: "why"}, `"permissionDecision":"deny","permissionDecisionReason":"why"`},
		{"questions", 1, adapters.Verdict{Allow: true, Answers: answers}, `"updatedInput":{"answers":{"Colour?":"red, blue"},"questions":[`},
		{"mcp-and-elicitation", 2, adapters.Verdict{Allow: true, Answers: answers}, `{"action":"accept","content":{"name":"red"}}`},
		{"mcp-and-elicitation", 2, adapters.Verdict{}, `{"action":"decline"}`},
		{"mcp-and-elicitation", 2, adapters.Verdict{Cancelled: true}, `{"action":"cancel"}`},
	} {
		ask := replay.Only[adapters.Ask](decode(nativeConfig, replay.Load(t, "testdata/"+tc.transcript+".jsonl")))[tc.ask]
		if got := (driver{}).Answer(ask, tc.verdict)[0]; got.To != ask.Entry || !strings.Contains(string(got.Line), tc.want) {
			t.Errorf("%s: got %s, want %s", tc.transcript, got.Line, tc.want)
		}
	}
}
