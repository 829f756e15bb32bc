package codex

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/replay"
	"github.com/supermux-go/supermux/adapters/internal/rpc"
	"github.com/supermux-go/supermux/permission"
)

var (
	native   = adapters.Config{Dir: "/workspace", Spec: permission.Spec{Kind: permission.FamilyCodex}.WithDefaults()}
	portable = adapters.Config{
		Dir: "/workspace", Spec: permission.Spec{Kind: permission.FamilyPortable, Level: permission.Ask}, HookCommand: []string{"/bin/hook"},
	}
)

// session plays the hub: it journals each line, and sends what a Reply asks for.
type session struct {
	t       *testing.T
	config  adapters.Config
	decoder adapters.Decoder
	driver  *driver
	entries []adapters.Entry
	sent    []rpc.Message
}

// begin returns a session on the thread T, with no turn yet.
func begin(t *testing.T, c adapters.Config) *session {
	decoder, drv := New().Open(c, nil)
	s := &session{t: t, config: c, decoder: decoder, driver: drv.(*driver)}
	p := policyFor(c, c.Spec)
	s.send(adapters.Frame{Line: []byte(`{"id":"h","method":"thread/start","params":{}}`)})
	s.agent(`{"id":"h","result":{"thread":{"id":"T"},"approvalPolicy":%q,"sandbox":{"type":%q}}}`, p.Approval, sandboxTypes[p.Sandbox])
	t.Cleanup(func() { replay.Checkpoints(t, New(), c, s.entries) })
	return s
}

// running returns a session in the turn U.
func running(t *testing.T, c adapters.Config) *session {
	s := begin(t, c)
	s.prompt("p")
	s.agent(`{"id":"p","result":{"turn":{"id":"U"}}}`)
	s.turnStarted("T", "U")
	return s
}

func (s *session) feed(e adapters.Entry) []adapters.Output {
	e.Seq = uint64(len(s.entries) + 1)
	s.entries = append(s.entries, e)
	out := s.decoder.Decode(e, nil)
	for _, reply := range replay.Only[adapters.Reply](out) {
		out = append(out, s.send(reply.Frames...)...)
	}
	return out
}

func (s *session) agent(format string, args ...any) []adapters.Output {
	return s.feed(adapters.Entry{Line: fmt.Appendf(nil, format, args...)})
}

func (s *session) send(frames ...adapters.Frame) (out []adapters.Output) {
	for _, f := range frames {
		if m, ok := rpc.Parse(f.Line); ok {
			s.sent = append(s.sent, m)
		}
		out = append(out, s.feed(adapters.Entry{From: adapters.FromHub, Line: f.Line, To: f.To})...)
	}
	return out
}

func (s *session) must(frames []adapters.Frame, err error) []adapters.Output {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
	return s.send(frames...)
}

func (s *session) prompt(id string) []adapters.Output {
	return s.must(s.driver.Prompt(adapters.Prompt{ID: id, Text: "go", Settings: adapters.Settings{Spec: s.config.Spec}}))
}

func (s *session) steer(id string) []adapters.Output {
	return s.must(s.driver.Steer(adapters.Prompt{ID: id, Text: "also this"}))
}

func (s *session) answer(ask adapters.Ask, v adapters.Verdict) []adapters.Output {
	v.ID = "v"
	return s.send(s.driver.Answer(ask, v)...)
}

func (s *session) last() rpc.Message { return s.sent[len(s.sent)-1] }

func (s *session) turnStarted(thread, id string) []adapters.Output {
	return s.agent(`{"method":"turn/started","params":{"threadId":%q,"turn":{"id":%q}}}`, thread, id)
}

func (s *session) turnCompleted(thread, id, status string) []adapters.Output {
	return s.agent(`{"method":"turn/completed","params":{"threadId":%q,"turn":{"id":%q,"status":%q}}}`, thread, id, status)
}

func (s *session) item(phase, item string) []adapters.Output {
	return s.agent(`{"method":"item/%s","params":{"threadId":"T","turnId":"U","item":%s}}`, phase, item)
}

func (s *session) raw(item string) {
	s.agent(`{"method":"rawResponseItem/completed","params":{"threadId":"T","item":%s}}`, item)
}

func (s *session) usage(thread, turn string, total, last int) []adapters.Output {
	return s.agent(`{"method":"thread/tokenUsage/updated","params":{"threadId":%q,"turnId":%q,`+
		`"tokenUsage":{"total":{"inputTokens":%d},"last":{"inputTokens":%d}}}}`, thread, turn, total, last)
}

func (s *session) hook(id, tool, input string) []adapters.Output {
	line := fmt.Appendf(nil, `{"cwd":"/workspace","tool_use_id":%q,"tool_name":%q,"tool_input":%s}`, id, tool, input)
	return s.feed(adapters.Entry{From: adapters.FromHook, Line: line})
}

// request sends a request of the turn U, with further params.
func (s *session) request(method, params string) []adapters.Output {
	return s.agent(`{"id":%d,"method":%q,"params":{"threadId":"T","turnId":"U",%s}}`, len(s.entries), method, params)
}

func one[T any](t *testing.T, out []adapters.Output) T {
	t.Helper()
	found := replay.Only[T](out)
	if len(found) != 1 {
		t.Fatalf("got %d of %T in %+v", len(found), *new(T), out)
	}
	return found[0]
}

func none[T any](t *testing.T, out []adapters.Output) {
	t.Helper()
	if found := replay.Only[T](out); len(found) > 0 {
		t.Fatalf("got %+v", found)
	}
}

func wantJSON(t *testing.T, got json.RawMessage, want string) {
	t.Helper()
	if !json.Valid([]byte(want)) || !sameJSON(got, json.RawMessage(want)) {
		t.Errorf("got %s, want %s", got, want)
	}
}

func quote(text string) string { return string(rpc.Marshal(text)) }
