package acp

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/replay"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

const endTurn = `{"stopReason":"end_turn"}`

// grokRetry is Grok's notice, at the time 20, that a model call failed.
const grokRetry = `{"method":"_x.ai/session_notification","params":{"sessionId":"s",` +
	`"update":{"sessionUpdate":"retry_state","type":"retrying"},"_meta":{"agentTimestampMs":20}}}`

// grokChunk is text from the model call that began at that time.
func grokChunk(text string, began int) string {
	return strings.TrimSuffix(chunkLine(text), "}}") + fmt.Sprintf(`,"_meta":{"streamStartMs":%d}}}`, began)
}

// These two have no recordings, so they start from those of the others.
func FuzzCursor(f *testing.F) { replay.Fuzz(f, Cursor(), withDemoServer(), "testdata/*/02*.jsonl") }
func FuzzAntigravity(f *testing.F) {
	replay.Fuzz(f, Antigravity(), withDemoServer(), "testdata/*/02*.jsonl")
}

func TestFailuresThatEndNormally(t *testing.T) {
	const abandons, failed = "abandons:m1-0123abcd", "abandons:m1-0123abcd error:agent_failed"
	call := updateLine("tool_call", `"toolCallId":"c","kind":"think","title":"Think","status":"in_progress"`)
	for name, tc := range map[string]struct {
		agent adapters.Adapter
		lines []string
		want  string
	}{
		"an empty reply":    {Gemini(), nil, "error:empty_reply"},
		"only spaces":       {OpenCode(), []string{chunkLine(` \n`)}, "error:empty_reply"},
		"a plain agent":     {New(), nil, "empty_reply ok"},
		"none after a call": {Gemini(), []string{chunkLine("I will."), call}, "empty_reply ok"},

		"Cursor's error":        {Cursor(), []string{chunkLine(`\n\nError: RetriableError: [canceled] stream closed`)}, failed},
		"in pieces":             {Cursor(), []string{chunkLine(strings.Repeat("a", 9000)), chunkLine(`\n\nError: NonRetr`), chunkLine(`iableError: no\n`)}, failed},
		"from a plain agent":    {New(), []string{chunkLine(`Upgrade your plan to continue`)}, failed},
		"Antigravity's quota":   {Antigravity(), []string{chunkLine(`Usage Limit Reached\n\nYou have reached your current quota.`)}, failed},
		"an error is discussed": {Cursor(), []string{chunkLine(`Error: RetriableError: means this.\nRetry it.`)}, "ok"},
		"an error is quoted":    {Cursor(), []string{chunkLine(`The log says Error: RetriableError: x`)}, "ok"},
		"another error":         {Cursor(), []string{chunkLine(`Error: TypeError: x is undefined`)}, "ok"},
		"a verified agent":      {Gemini(), []string{chunkLine(`Error: RetriableError: x`)}, "ok"},

		"OpenCode retries": {OpenCode(), []string{chunkLine("Dead"), `{"method":"_supermux/retry","params":{"sessionId":"s"}}`, chunkLine("Real")}, abandons + " ok"},
		"Grok retries":     {Grok(), []string{grokChunk("x", 10), grokRetry, grokChunk("x", 10), grokChunk("x", 30), grokChunk("x", 30)}, abandons + " ok"},
	} {
		t.Run(name, func(t *testing.T) {
			f := inTurn(t, tc.agent, testConfig)
			equal(t, replay.Outline(append(f.say(tc.lines...), f.end(endTurn)...)), tc.want)
		})
	}
}

func TestGroksLateTextBelongsToTheFailedCall(t *testing.T) {
	out := inTurn(t, Grok(), testConfig).say(grokChunk("Dead ", 20), grokRetry, grokChunk("attempt.", 20), grokChunk("Real.", 30))
	deltas := replay.Only[event.AssistantDelta](out)
	equal(t, replay.Only[event.MessageAbandoned](out), []event.MessageAbandoned{{MessageID: deltas[1].MessageID}})
}

func TestACallThatEndsLateIsNoRecoveryFromALimit(t *testing.T) {
	started := updateLine("tool_call", `"toolCallId":"c","kind":"think","title":"Think","status":"in_progress"`)
	ended := updateLine("tool_call_update", `"toolCallId":"c","status":"completed"`)
	waiting := func(session string) string {
		return `{"method":"_supermux/waiting","params":{"sessionId":"` + session + `","attempt":1,"message":"The usage limit has been reached"}}`
	}
	for name, tc := range map[string]struct {
		before []string
		errors int
	}{
		"the agent still waits": {[]string{started, waiting("s")}, 1},
		"a subagent waited":     {[]string{started, waiting("child")}, 0},
		"it has tried again":    {[]string{started, waiting("s"), `{"method":"_supermux/retry","params":{"sessionId":"s"}}`}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			f := inTurn(t, OpenCode(), testConfig)
			f.say(tc.before...)
			equal(t, len(replay.Only[event.Error](f.say(ended))), tc.errors)
		})
	}
}

func TestASlashCommandMaySayNothing(t *testing.T) {
	f := newFake(t, OpenCode(), testConfig)
	f.mustShake()
	f.begin(adapters.Prompt{ID: "p", Text: "/compact"})
	equal(t, replay.Outline(f.end(endTurn)), "ok")
}

func TestCopilotsCountsAndServers(t *testing.T) {
	f := newFake(t, New(), withDemoServer())
	f.results[methodInitialize] = `{"protocolVersion":1,"agentInfo":{"name":"Copilot"}}`
	f.mustShake()
	for total := 100; total <= 300; total += 100 {
		f.begin(adapters.Prompt{ID: fmt.Sprint("p", total), Text: "go"})
		f.say(chunkLine("Done."))
		f.end(fmt.Sprintf(`{"stopReason":"end_turn","usage":{"inputTokens":%d,"totalTokens":%[1]d}}`, total))
	}
	equal(t, replay.Outline(f.outputs), "mcp_server_failed 100 ok 100 ok 100 ok")
}

func TestAWatchedServerReportsItsEnd(t *testing.T) {
	heard := filepath.Join(t.TempDir(), "it's heard")
	server := api.MCPServer{Name: "demo", Command: []string{"/bin/sh", "-c", `cat; echo "$0"; exit 7`, "a $b"}}
	command := watched(server, []string{"tee", heard})
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Stdin = strings.NewReader("in ")
	output, _ := cmd.Output()
	equal(t, string(output), "in a $b\n")
	equal(t, cmd.ProcessState.ExitCode(), 7)

	line, _ := os.ReadFile(heard)
	f := inTurn(t, Gemini(), withDemoServer())
	out := f.decode(adapters.FromHook, line, 0)
	equal(t, len(replay.Only[adapters.Reply](out)), 1)
	equal(t, replay.Only[event.Warning](out)[0].Message,
		`the MCP server "demo" did not start, so the agent lacks its tools: its command ended with exit status 7`)
	equal(t, replay.Outline(f.decode(adapters.FromHook, line, 0)), "")
}

func TestCursorsRefusedCallAndNewFile(t *testing.T) {
	f := inTurn(t, Cursor(), testConfig)
	f.answer(f.ask(updateLine("tool_call", `"toolCallId":"c","kind":"execute","rawInput":{"command":"whoami"}`),
		permissionLine(`"toolCallId":"c"`)), adapters.Verdict{})
	out := f.say(updateLine("tool_call_update", `"toolCallId":"c","status":"completed"`))
	equal(t, replay.Only[event.ToolCall](out)[0].Phase, event.PhaseFailed)

	out = f.say(updateLine("tool_call", `"toolCallId":"e","kind":"edit","title":"Edit File","rawInput":{}`),
		updateLine("tool_call_update", `"toolCallId":"e","status":"completed","content":[`+
			`{"type":"diff","path":"/workspace/a","oldText":"-- /dev/null","newText":"++ b//workspace/a\nprobe\n"}]`))
	equal(t, replay.Only[event.FileDiff](out)[0].Diff, "--- /workspace/a\n+++ /workspace/a\n@@ -0,0 +1 @@\n+probe\n")
}

func TestCursorIsInAskModeAtReadOnly(t *testing.T) {
	f := newFake(t, Cursor(), testConfig)
	f.results[methodNew] = `{"sessionId":"s","modes":{"currentModeId":"agent"}}`
	f.mustShake()
	promptAt := func(id string, level permission.Level, modeReply string) string {
		f.sent = nil
		f.begin(adapters.Prompt{ID: id, Text: "go", Settings: adapters.Settings{Spec: permission.Portable{Level: level}.Spec()}})
		out := f.say(`{"id":"mode-`+id+`",`+modeReply+`}`, chunkLine("Done."))
		for _, reply := range replay.Only[adapters.Reply](out) {
			f.decode(adapters.FromHub, reply.Frames[0].Line, reply.Frames[0].To)
		}
		return stringMember([]byte(f.paramsOf(methodSetMode)), "modeId") + " " + replay.Outline(f.end(endTurn))
	}
	equal(t, promptAt("a", permission.ReadOnly, `"result":{}`), "ask ok")
	equal(t, f.calls(), methodSetMode+" "+methodPrompt)
	equal(t, promptAt("b", permission.ReadOnly, `"result":{}`), " ok")
	equal(t, promptAt("c", permission.Auto, `"result":{}`), "agent ok")
	equal(t, promptAt("d", permission.ReadOnly, `"error":{"code":1,"message":"no"}`), "ask error:agent_failed")
}

func TestSeveralAnswersAreAQuestion(t *testing.T) {
	request := func(call string) string {
		return requestLine(methodPermission, `{"sessionId":"s","toolCall":{`+call+`},"options":[`+
			`{"optionId":"r","name":"Red","kind":"allow_once"},{"optionId":"b","name":"Blue","kind":"allow_once"}]}`)
	}
	for _, id := range []string{"interaction_1", "c"} {
		f := inTurn(t, New(), testConfig)
		ask := f.ask(request(`"toolCallId":"` + id + `","title":"Colour?","rawInput":{}`))
		equal(t, ask.Questions[0].Options, []event.QuestionOption{{ID: "r", Label: "Red"}, {ID: "b", Label: "Blue"}})
		answers := map[string]permission.Values{ask.Questions[0].ID: {"b"}}
		equal(t, f.answer(ask, adapters.Verdict{Allow: true, Answers: answers}), `{"outcome":{"outcome":"selected","optionId":"b"}}`)
	}
	command := inTurn(t, New(), testConfig).ask(request(`"toolCallId":"interaction_1","kind":"execute","rawInput":{"command":"ls"}`))
	equal(t, command.Call.Command, "ls")
}

func TestAntigravitysMCPCallHasAName(t *testing.T) {
	call := inTurn(t, Antigravity(), testConfig).ask(permissionLine(`"toolCallId":"c","kind":"execute","name":"call_mcp_tool",` +
		`"rawInput":{"ServerName":"db","ToolName":"drop","Arguments":{"id":1}}`)).Call
	equal(t, call, permission.Call{CallID: "c", Tool: "mcp__db__drop", Category: permission.MCP, Input: []byte(`{"id":1}`)})
}
