package acp

import (
	"fmt"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/replay"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

func withDemoServer() adapters.Config {
	c := testConfig
	c.MCPServers = []api.MCPServer{{Name: "demo", Command: []string{"demo-mcp"}}}
	return c
}

func TestTranscripts(t *testing.T) {
	for name, a := range map[string]adapters.Adapter{"opencode": OpenCode(), "gemini": Gemini(), "grok": Grok()} {
		t.Run(name, func(t *testing.T) { replay.Run(t, a, withDemoServer(), "testdata/"+name+"/*.jsonl") })
	}
}

func FuzzGeneric(f *testing.F)  { replay.Fuzz(f, New(), testConfig, "testdata/*/02*.jsonl") }
func FuzzOpenCode(f *testing.F) { replay.Fuzz(f, OpenCode(), testConfig, "testdata/opencode/*.jsonl") }
func FuzzGemini(f *testing.F)   { replay.Fuzz(f, Gemini(), testConfig, "testdata/gemini/*.jsonl") }
func FuzzGrok(f *testing.F)     { replay.Fuzz(f, Grok(), testConfig, "testdata/grok/*.jsonl") }

func TestTurnEnds(t *testing.T) {
	for _, tc := range []struct {
		name, stop        string
		refuse, interrupt bool
		want              event.Reason
	}{
		{name: "done", stop: "end_turn", want: event.ReasonOK},
		{name: "a refusal ends it", stop: "cancelled", refuse: true, want: event.ReasonOK},
		{name: "the agent cancels", stop: "cancelled", want: event.ReasonInterrupted},
		{name: "interrupt", stop: "cancelled", refuse: true, interrupt: true, want: event.ReasonInterrupted},
		{name: "cut short", stop: "max_tokens", want: event.ReasonError},
	} {
		t.Run(tc.name, func(t *testing.T) {
			f := inTurn(t, New(), testConfig)
			if tc.interrupt {
				f.write(f.driver.Interrupt("i")...)
			}
			if tc.refuse {
				f.answer(f.ask(permissionLine(`"toolCallId":"c"`)), adapters.Verdict{Cancelled: tc.interrupt})
			}
			_, quiet := f.decoder.Checkpoint()
			equal(t, quiet, false)
			equal(t, replay.Only[adapters.TurnEnded](f.end(`{"stopReason":"` + tc.stop + `"}`))[0].Reason, tc.want)
			_, quiet = f.decoder.Checkpoint()
			equal(t, quiet, true)
		})
	}
}

func TestSteeredTurnEndsOnce(t *testing.T) {
	f := inTurn(t, Antigravity(), testConfig)
	frames, _ := f.driver.(adapters.Steerer).Steer(adapters.Prompt{ID: "p2", Text: "and this"})
	equal(t, len(f.write(frames...)), 0)
	equal(t, len(f.end(`{"stopReason":"end_turn"}`)), 0)
	f.prompt = steerPrefix + "p2"
	equal(t, len(replay.Only[adapters.TurnEnded](f.end(`{"stopReason":"end_turn"}`))), 1)
	// One that arrives too late is a turn of its own.
	equal(t, f.write(frames...), []adapters.Output{adapters.TurnBegan{}})
}

func TestUsageIsTheTurnsOwn(t *testing.T) {
	cost := func(amount string) string {
		return updateLine("usage_update", `"used":1,"size":2,"cost":{"amount":`+amount+`,"currency":"USD"}`)
	}
	f := inTurn(t, New(), testConfig)
	f.say(cost("0.5"))
	got := f.end(`{"stopReason":"end_turn","usage":{"inputTokens":10,"outputTokens":5,"cachedReadTokens":100,"thoughtTokens":7,"totalTokens":122}}`)
	equal(t, replay.Only[event.Usage](got), []event.Usage{{InputTokens: 110, OutputTokens: 12, CachedTokens: 100, ReasoningTokens: 7, CostUSD: 0.5}})

	c := testConfig
	c.Resume = "s"
	c.Carry, _ = f.decoder.Checkpoint()
	f = inTurn(t, New(), c)
	equal(t, replay.Only[event.Usage](f.say(cost("0.75"))), []event.Usage{{CostUSD: 0.25}})
	got = f.end(`{"stopReason":"end_turn","usage":{"inputTokens":110,"outputTokens":12,"cachedReadTokens":100,"thoughtTokens":7,"totalTokens":122}}`)
	equal(t, replay.Only[event.Usage](got)[0].Tokens(), 122)
}

func TestOddLinesEndNothing(t *testing.T) {
	f := inTurn(t, New(), testConfig)
	out := f.say("junk", "more junk", "", "[1]", "null", `{"id":99,"result":{}}`, `{"method":"x/y"}`, updateLine("novel", `"content":7`))
	equal(t, len(out), 1)
	equal(t, replay.Only[event.Warning](out)[0].Code, "unreadable_line")

	out = f.say(requestLine("terminal/create", `{}`))
	reply := replay.Only[adapters.Reply](out)[0].Frames[0]
	equal(t, reply.To, f.seq)
	equal(t, strings.Contains(string(reply.Line), "-32601"), true)
	equal(t, replay.Only[event.Warning](out)[0].Code, "unknown_request")
}

func TestNoRequestInABatchWaits(t *testing.T) {
	f := inTurn(t, New(), testConfig)
	out := f.say("[" + chunkLine("hi") + "," + permissionLine(`"toolCallId":"c"`) + "]")
	equal(t, replay.Only[event.Warning](out)[0].Code, "unreadable_batch")
	reply := replay.Only[adapters.Reply](out)[0].Frames[0]
	equal(t, reply.To, f.seq)
	equal(t, string(reply.Line), `[{"jsonrpc":"2.0","id":0,"error":{"code":-32600,"message":"Send one message in each line"}}]`)
}

func TestARequestThatCannotBeAllowedSaysSo(t *testing.T) {
	out := inTurn(t, New(), testConfig).say(requestLine(methodPermission, `{"sessionId":"s","toolCall":{"toolCallId":"c"},"options":[]}`))
	equal(t, replay.Only[event.Warning](out)[0].Code, "no_allow_option")
}

func TestAPromptsErrorOfAnyShapeEndsTheTurn(t *testing.T) {
	const unread = `{"id":null,"error":{"code":-32700,"message":"no"}}`
	for _, line := range []string{unread, `{"id":"p1","error":"no"}`} {
		ends := replay.Only[adapters.TurnEnded](inTurn(t, New(), testConfig).say(line))
		equal(t, ends, []adapters.TurnEnded{{Reason: event.ReasonError, Error: &event.Error{Code: "agent_failed", Message: "the agent failed: no"}}})
	}
	out := inTurn(t, New(), testConfig).say(chunkLine("at work"), unread)
	equal(t, len(replay.Only[adapters.TurnEnded](out)), 0)
	equal(t, replay.Only[event.Warning](out)[0].Code, "unread_line")
}

func TestWithdrawnRequest(t *testing.T) {
	f := inTurn(t, New(), testConfig)
	ask := f.ask(permissionLine(`"toolCallId":"c"`))
	out := f.say(`{"jsonrpc":"2.0","method":"$/cancel_request","params":{"requestId":0}}`)
	equal(t, replay.Only[adapters.Withdraw](out), []adapters.Withdraw{{Entry: ask.Entry}})
	equal(t, replay.Only[adapters.Reply](out)[0].Frames[1].To, ask.Entry)
}

func TestModeThatTheAgentChose(t *testing.T) {
	f := inTurn(t, Grok(), testConfig)
	for _, step := range [][2]string{{"plan", "plan"}, {"default", ""}} {
		out := f.say(updateLine("current_mode_update", `"currentModeId":"`+step[0]+`"`))
		equal(t, out, []adapters.Output{adapters.SpecChanged{Spec: permission.ACP{NativeMode: step[1]}.Spec()}})
	}
}

func TestCommandOutputIsNotRepeated(t *testing.T) {
	f := inTurn(t, New(), testConfig)
	progress := func(status, text string) string {
		return updateLine("tool_call_update", `"toolCallId":"c","status":"`+status+`","rawOutput":{"exit_code":3},`+
			`"content":[{"type":"content","content":{"type":"text","text":"`+text+`"}}]`)
	}
	out := f.say(updateLine("tool_call", `"toolCallId":"c","kind":"execute","rawInput":{"command":"make"}`),
		progress("in_progress", "a"), progress("in_progress", "a"), progress("in_progress", "ab"), progress("completed", "abc"))
	equal(t, replay.Only[event.CommandOutput](out), []event.CommandOutput{{CallID: "c", Text: "a"}, {CallID: "c", Text: "b"}, {CallID: "c", Text: "c"}})
	calls := replay.Only[event.ToolCall](out)
	equal(t, len(calls), 2)
	equal(t, *calls[1].ExitCode, 3)
}

func TestCallsThatNeverEndAreForgotten(t *testing.T) {
	f := inTurn(t, New(), testConfig)
	for i := range 3 * rememberedAnswers {
		f.answer(f.ask(permissionLine(fmt.Sprintf(`"toolCallId":"c%d"`, i))), adapters.Verdict{Allow: true})
	}
	equal(t, len(f.decoder.(*decoder).calls.byID), rememberedAnswers)
}

func TestGrokWakesByItself(t *testing.T) {
	f := inTurn(t, Grok(), testConfig)
	chunk := func(prompt string) string {
		return strings.TrimSuffix(chunkLine("hi"), "}}") + `,"_meta":{"promptId":"` + prompt + `"}}}`
	}
	f.end(`{"stopReason":"end_turn","_meta":{"promptId":"ours"}}`)
	equal(t, len(replay.Only[adapters.TurnBegan](f.say(chunk("ours")))), 0)
	equal(t, len(replay.Only[adapters.TurnBegan](f.say(chunk("task-1"), chunk("task-1")))), 1)
	equal(t, f.say(`{"method":"_x.ai/session_notification","params":{"sessionId":"s","update":`+
		`{"sessionUpdate":"turn_completed","prompt_id":"task-1","stop_reason":"end_turn"}}}`),
		[]adapters.Output{adapters.TurnEnded{Reason: event.ReasonOK}})
}

func TestGrokHookFailureIsReported(t *testing.T) {
	out := inTurn(t, Grok(), testConfig).say(`{"method":"_x.ai/session_notification","params":{"sessionId":"s","update":` +
		`{"sessionUpdate":"hook_execution","tool_name":"write","runs":[{"name":"plugin/supermux-ask/hooks","status":{"status":"failed"}}]}}}`)
	equal(t, replay.Only[event.Warning](out)[0].Code, "gate_bypassed")
}

func TestGeminiRefusesByItself(t *testing.T) {
	out := inTurn(t, Gemini(), testConfig).say(updateLine("tool_call_update", `"toolCallId":"invoke_agent__1","status":"failed","kind":"think",`+
		`"content":[{"type":"content","content":{"type":"text","text":"Tool execution for \"Generalist Agent\" denied by policy."}}]`))
	equal(t, replay.Only[adapters.Refused](out)[0].Call.Tool, "invoke_agent")
}
