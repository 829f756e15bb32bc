package codex

import (
	"strings"
	"testing"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/replay"
	"github.com/supermux-go/supermux/event"
)

func TestTranscripts(t *testing.T) { replay.Run(t, New(), native, "testdata/native/*.jsonl") }

func TestTranscriptsWithTheHook(t *testing.T) {
	replay.Run(t, New(), portable, "testdata/hooked/*.jsonl")
}

func FuzzDecoder(f *testing.F) { replay.Fuzz(f, New(), portable, "testdata/*/*.jsonl") }

func BenchmarkTextDelta(b *testing.B) {
	decoder, _ := New().Open(native, nil)
	e := adapters.Entry{Line: []byte(`{"method":"item/agentMessage/delta","params":{"threadId":"01a2ac5f-6cc4-7133-b76e-489cb90d64d0",` +
		`"turnId":"01a2ac5f-6d1d-70a1-a073-cb46933229b1","itemId":"msg_3","delta":"a few words"},"emittedAtMs":1798188265263}`)}
	var out []adapters.Output
	for b.Loop() {
		out = decoder.Decode(e, out[:0])
	}
}

func TestStrangeLinesEndNothing(t *testing.T) {
	s := running(t, portable)
	for _, line := range []string{"a banner", `[]`, `{"method":"new/thing"}`, `{"method":"item/started","params":{"item":{"type":"new"}}}`} {
		if out := s.agent("%s", line); len(out) > 0 {
			t.Errorf("%s gave %+v", line, out)
		}
	}
	for _, out := range [][]adapters.Output{s.request("new/request", `"a":1`), s.request(methodCommandApproval, `"command":["ls"]`)} {
		one[event.Warning](t, out)
		if line := one[adapters.Reply](t, out).Frames[0].Line; !strings.Contains(string(line), `"error"`) {
			t.Errorf("replied %s", line)
		}
	}
	out := s.feed(adapters.Entry{From: adapters.FromHook, Line: []byte("{")})
	if line := one[adapters.Reply](t, out).Frames[0].Line; !strings.HasPrefix(string(line), refusedPrefix) {
		t.Errorf("told the hook %q", line)
	}
}

func TestSteerThatRacesTheEnd(t *testing.T) {
	const echo = `{"type":"userMessage","id":"m","clientId":"steer:s"}`
	t.Run("heard in time", func(t *testing.T) {
		s := running(t, native)
		s.steer("s")
		s.agent(`{"id":"steer:s","result":{"turn":{"id":"U"}}}`)
		s.item("started", echo)
		s.item("started", `{"type":"agentMessage","id":"a"}`)
		one[adapters.TurnEnded](t, s.turnCompleted("T", "U", "completed"))
	})
	t.Run("begins another turn of Codex's", func(t *testing.T) {
		s := running(t, native)
		s.steer("s")
		none[adapters.TurnEnded](t, s.turnCompleted("T", "U", "completed"))
		none[adapters.TurnEnded](t, s.agent(`{"id":"steer:s","result":{"turn":{"id":"V"}}}`))
		s.turnStarted("T", "V")
		s.item("started", echo)
		s.item("started", `{"type":"agentMessage","id":"a"}`)
		one[adapters.TurnEnded](t, s.turnCompleted("T", "V", "completed"))
	})
	t.Run("names another turn before this one ends", func(t *testing.T) {
		s := running(t, native)
		s.steer("s")
		s.agent(`{"id":"steer:s","result":{"turn":{"id":"V"}}}`)
		if out := s.turnCompleted("T", "U", "completed"); len(out) > 0 {
			t.Fatalf("got %+v", out)
		}
		s.turnStarted("T", "V")
		s.item("started", echo)
		s.item("started", `{"type":"agentMessage","id":"a"}`)
		one[adapters.TurnEnded](t, s.turnCompleted("T", "V", "completed"))
	})
	for name, c := range map[string]struct{ item, again string }{
		"recorded too late": {echo, `[]`},
		"dropped":           {`{"type":"agentMessage","id":"a"}`, `[{"type":"text","text":"also this"}]`},
	} {
		t.Run(name, func(t *testing.T) {
			s := running(t, native)
			s.steer("s")
			s.agent(`{"id":"steer:s","result":{"turn":{"id":"U"}}}`)
			s.item("started", c.item)
			none[adapters.TurnEnded](t, s.turnCompleted("T", "U", "completed"))
			wantJSON(t, s.last().Params, `{"threadId":"T","input":`+c.again+`}`)
			s.agent(`{"id":%s,"result":{"turn":{"id":"V"}}}`, s.last().ID)
			s.turnStarted("T", "V")
			one[adapters.TurnEnded](t, s.turnCompleted("T", "V", "completed"))
		})
	}
	t.Run("journaled after the end", func(t *testing.T) {
		s := running(t, native)
		one[adapters.TurnEnded](t, s.turnCompleted("T", "U", "completed"))
		one[adapters.TurnBegan](t, s.steer("s"))
	})
}

func TestRefusedPromptEndsTheTurn(t *testing.T) {
	s := begin(t, native)
	s.prompt("p")
	end := one[adapters.TurnEnded](t, s.agent(`{"id":"p","error":{"code":-32600,"message":"no such model"}}`))
	if end.Reason != event.ReasonError || end.Error.Message != "no such model" {
		t.Errorf("got %+v", end)
	}
}

func TestInterruptBeforeTheTurnHasAnID(t *testing.T) {
	s := begin(t, native)
	s.prompt("p")
	s.send(s.driver.Interrupt("i")...)
	s.agent(`{"id":"p","result":{"turn":{"id":"U"}}}`)
	s.turnStarted("T", "U")
	if s.last().Method != methodInterrupt {
		t.Fatalf("sent %s", s.last().Method)
	}
	wantJSON(t, s.last().Params, `{"threadId":"T","turnId":"U"}`)
	if end := one[adapters.TurnEnded](t, s.turnCompleted("T", "U", "interrupted")); end.Reason != event.ReasonInterrupted {
		t.Errorf("got %+v", end)
	}
	s.prompt("q")
	none[adapters.Reply](t, s.turnStarted("T", "V"))
}

func TestInterruptStopsSubagentsAndCommands(t *testing.T) {
	const sleep = `{"type":"commandExecution","id":"c","command":"sleep 9","processId":"1"}`
	s := running(t, native)
	s.item("started", sleep)
	s.turnStarted("S", "SU")
	frames := s.driver.Interrupt("i")
	s.turnStarted("Late", "LU")
	s.sent = nil
	s.send(frames...)
	s.agent(`{"id":"stop:i:T","result":{}}`)
	if call := one[event.ToolCall](t, s.turnCompleted("T", "U", "interrupted")); call.Phase != event.PhaseFailed {
		t.Errorf("got %+v", call)
	}
	s.turnCompleted("S", "SU", "interrupted")
	s.turnCompleted("Late", "LU", "interrupted")
	none[event.ToolCall](t, s.item("completed", sleep))
	var got []string
	for _, m := range s.sent {
		got = append(got, m.Method[strings.LastIndex(m.Method, "/")+1:]+" "+read[origin](m.Params).ThreadID)
	}
	if want := "interrupt S, interrupt T, interrupt Late, clean T, clean S, clean Late"; strings.Join(got, ", ") != want {
		t.Errorf("sent %q", got)
	}
	if _, quiet := s.decoder.Checkpoint(); !quiet {
		t.Error("something is still open")
	}
}

func TestUsageIsTheTurnsOwn(t *testing.T) {
	s := begin(t, native)
	s.prompt("p")
	none[event.Usage](t, s.usage("T", "before the resume", 900, 50))
	s.agent(`{"id":"p","result":{"turn":{"id":"U"}}}`)
	s.turnStarted("T", "U")
	s.usage("T", "U", 1000, 100)
	none[event.Usage](t, s.usage("T", "U", 1000, 100))
	s.turnStarted("S", "SU")
	if got := one[event.Usage](t, s.usage("S", "SU", 7, 7)); got.InputTokens != 107 {
		t.Errorf("got %+v", got)
	}
	s.turnCompleted("T", "U", "completed")
	none[event.Usage](t, s.usage("S", "SU", 10, 3))
	s.turnStarted("T", "V")
	if got := one[event.Usage](t, s.usage("T", "V", 1020, 20)); got.InputTokens != 23 {
		t.Errorf("got %+v, want the subagent's late 3 as well", got)
	}
}

func TestRetriesAreCounted(t *testing.T) {
	s := running(t, native)
	for want := 1; want <= 2; want++ {
		out := s.agent(`{"method":"error","params":{"threadId":"T","willRetry":true,"error":{"message":"Reconnecting"}}}`)
		if got := one[event.Error](t, out); got.Attempt != want {
			t.Errorf("got %+v", got)
		}
	}
}

func TestBrokenHookStopsTheTurn(t *testing.T) {
	for name, line := range map[string]string{
		"skipped": `{"method":"item/started","params":{"threadId":"T","item":{"type":"commandExecution","id":"c","command":"ls"}}}`,
		"failed":  `{"method":"hook/completed","params":{"run":{"eventName":"preToolUse","source":"sessionFlags","status":"failed"}}}`,
	} {
		t.Run(name, func(t *testing.T) {
			s := running(t, portable)
			one[adapters.Reply](t, s.agent("%s", line))
			end := one[adapters.TurnEnded](t, s.turnCompleted("T", "U", "interrupted"))
			if end.Reason != event.ReasonError || !strings.Contains(end.Error.Message, "unasked") {
				t.Errorf("got %+v", end)
			}
		})
	}
}
