package claude

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/replay"
	"github.com/supermux-go/supermux/event"
)

const (
	promptLine   = `>{"type":"user","uuid":"p"}`
	initLine     = `<{"type":"system","subtype":"init"}`
	runningLine  = `<{"type":"system","subtype":"session_state_changed","state":"running"}`
	idleLine     = `<{"type":"system","subtype":"session_state_changed","state":"idle"}`
	resultLine   = `<{"type":"result","num_turns":1,"result":"Done.","user_message_uuids":["p"]}`
	followUpLine = `<{"type":"result","num_turns":1,"origin":{},"usage":{"input_tokens":100}}`
	stopLine     = `>{"type":"control_request","request_id":"i","request":{"subtype":"interrupt"}}`
)

func taskLine(kind string) string {
	return `<{"type":"system","subtype":"task_started","task_id":"t","is_backgrounded":true,"task_type":"` + kind + `"}`
}

func taskEndLine(status string) string {
	return `<{"type":"system","subtype":"task_notification","task_id":"t","status":"` + status + `"}`
}

func deltaLines(message, text string) string {
	return `<{"type":"stream_event","event":{"type":"message_start","message":{"id":"` + message + `"}}}` + "\n" +
		`<{"type":"stream_event","event":{"type":"content_block_delta","index":0,"delta":{"text":"` + text + `"}}}`
}

func TestHowTurnsAndTheirWorkEnd(t *testing.T) {
	const (
		wakeUp = `<{"type":"assistant","message":{"content":[{"type":"tool_use","id":"c","name":"ScheduleWakeup"}]}}` + "\n" +
			`<{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"c"}]},"tool_use_result":{"scheduledFor":1798279500000}}`
		silent = `<{"type":"result","num_turns":2,"result":"","user_message_uuids":["p"]}`
		unsent = `<{"type":"result","num_turns":0,"user_message_uuids":["p"]}`
		stops  = `<{"type":"system","subtype":"informational","prevent_continuation":true,"content":"not today"}`
		whole  = `<{"type":"assistant","uuid":"u","message":{"id":"m","content":[{"type":"text","text":"Dead"}]}}`
		helps  = `<{"type":"assistant","agent_id":"t","message":{"id":"h","usage":{"input_tokens":30}}}`
	)
	agent, command, dead := taskLine("local_agent"), taskLine("local_bash"), deltaLines("m", "Dead")
	for name, tc := range map[string]struct {
		lines []string
		want  string
	}{
		"a subagent":               {[]string{agent, resultLine, taskEndLine("completed"), initLine, followUpLine, idleLine}, "continues 100 ok work-ended"},
		"a subagent that is quick": {[]string{agent, taskEndLine("completed"), resultLine, idleLine}, "continues work-ended"},
		"idle too early":           {[]string{agent, resultLine, idleLine, taskEndLine("completed")}, "continues"},
		"a subagent is killed":     {[]string{agent, resultLine, idleLine, taskEndLine("stopped")}, "continues work-ended"},
		"tokens count once":        {[]string{agent, resultLine, helps, stopLine, initLine, followUpLine}, "continues 30 work-ended 70 ok"},
		"an earlier turn's":        {[]string{agent, resultLine, promptLine, initLine, resultLine}, "continues ok"},
		"a dev server":             {[]string{command, resultLine, idleLine}, "command_left_running ok"},
		"a command that ended":     {[]string{command, taskEndLine("completed"), resultLine, idleLine}, "continues work-ended"},
		"a wake-up":                {[]string{wakeUp, resultLine, idleLine, initLine, followUpLine, idleLine}, "continues 100 ok work-ended"},
		"a wake-up is interrupted": {[]string{wakeUp, resultLine, idleLine, stopLine}, "continues work-ended"},

		"an empty reply":    {[]string{silent}, "error:empty_reply"},
		"none after a call": {[]string{wakeUp, silent}, "empty_reply continues"},
		"a slash command":   {[]string{unsent}, "ok"},
		"a blocked prompt":  {[]string{stops, unsent}, "error:prompt_blocked"},
		"a stop hook":       {[]string{stops, resultLine}, "hook_stopped ok"},

		"broken off":    {[]string{dead, `<{"type":"stream_event","event":{"type":"message_stop"},"abandoned_blocks":{"api_message_id":"m"}}`}, "abandons:m-0"},
		"a safety stop": {[]string{dead, whole, `<{"type":"stream_event","event":{"type":"message_delta","delta":{"stop_reason":"refusal"}}}`}, "abandons:m-0"},
		"superseded":    {[]string{dead, whole, `<{"type":"assistant","uuid":"v","supersedes":["u"]}`}, "abandons:m-0"},
		"a later retry": {[]string{dead, whole, `<{"type":"system","subtype":"api_retry"}`}, ""},

		"notices": {[]string{
			`<{"type":"system","subtype":"model_refusal_fallback"}`, `<{"type":"system","subtype":"compact_boundary"}`,
			`<{"type":"system","subtype":"session_writes_lost"}`, `<{"type":"conversation_reset"}`,
			`<{"type":"system","subtype":"init","mcp_servers":[{"name":"a","status":"failed"},{"name":"b","status":"connected"}]}`,
			`<{"type":"system","subtype":"init","mcp_servers":[{"name":"a","status":"failed"}]}`,
		}, "model_changed compacted conversation_not_saved conversation_reset mcp_server_failed"},
	} {
		t.Run(name, func(t *testing.T) {
			script := strings.Join(slices.Concat([]string{promptLine, runningLine, initLine}, tc.lines), "\n")
			entries := replay.Script(strings.Split(script, "\n")...)
			if got := replay.Outline(decode(nativeConfig, entries)); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
			replay.Checkpoints(t, New(), nativeConfig, entries)
		})
	}
}

func TestALaunchThatNeverSaysItIsIdleIsNotWaitedFor(t *testing.T) {
	out := decode(nativeConfig, replay.Script(promptLine, initLine, taskLine("local_agent"), resultLine))
	if ends := replay.Only[adapters.TurnEnded](out); len(ends) != 1 || ends[0].Continues {
		t.Errorf("got %+v", ends)
	}
}

func TestAKeyThatBeatsASubscriptionIsReported(t *testing.T) {
	for account, want := range map[string]int{
		`{"tokenSource":"claude.ai","apiKeySource":"ANTHROPIC_API_KEY"}`: 1,
		`{"tokenSource":"none","apiKeySource":"ANTHROPIC_API_KEY"}`:      0,
		`{"tokenSource":"claude.ai"}`:                                    0,
	} {
		out := decode(nativeConfig, replay.Script(`>{"type":"control_request","request_id":"i","request":{"subtype":"initialize"}}`,
			fmt.Sprintf(`<{"type":"control_response","response":{"subtype":"success","request_id":"i","response":{"account":%s}}}`, account)))
		if got := replay.Only[event.Warning](out); len(got) != want {
			t.Errorf("%s: got %+v", account, got)
		}
	}
}
