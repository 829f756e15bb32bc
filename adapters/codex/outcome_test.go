package codex

import (
	"testing"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/replay"
	"github.com/supermux-go/supermux/permission"
)

func TestHowTurnsAndTheirWorkEnd(t *testing.T) {
	say := func(s *session) { s.item("completed", `{"type":"agentMessage","id":"m","text":"Started."}`) }
	end := func(s *session) { s.turnCompleted("T", "U", "completed") }
	goal := func(s *session, status string) {
		s.agent(`{"method":"thread/goal/updated","params":{"threadId":"T","goal":{"status":%q}}}`, status)
	}
	announce := func(s *session) {
		s.item("completed", `{"type":"subAgentActivity","kind":"started","id":"c","agentThreadId":"S"}`)
	}
	leaveSubagent := func(s *session) { announce(s); say(s); end(s); s.turnStarted("S", "V") }
	leaveGoal := func(s *session) { goal(s, "active"); say(s); end(s) }
	followUp := func(s *session, status string) {
		s.turnStarted("T", "W")
		goal(s, status)
		s.turnCompleted("T", "W", "completed")
	}
	for name, tc := range map[string]struct {
		play func(*session)
		want string
	}{
		"a subagent": {func(s *session) {
			leaveSubagent(s)
			s.usage("S", "V", 30, 30)
			s.turnCompleted("S", "V", "completed")
		}, "continues 30 work-ended"},
		"a subagent fails": {func(s *session) { leaveSubagent(s); s.turnCompleted("S", "V", "failed") }, "continues work-ended:agent_failed"},
		"a subagent ends before it is announced": {func(s *session) {
			s.turnStarted("S", "V")
			s.turnCompleted("S", "V", "completed")
			announce(s)
			say(s)
			end(s)
		}, "ok"},
		"an earlier turn's subagent": {func(s *session) {
			leaveSubagent(s)
			s.prompt("q")
			s.agent(`{"id":"q","result":{"turn":{"id":"W"}}}`)
			s.turnStarted("T", "W")
			say(s)
			s.turnCompleted("T", "W", "completed")
		}, "continues ok"},
		"an interrupt":      {func(s *session) { leaveSubagent(s); s.send(s.driver.Interrupt("i")...) }, "continues work-ended"},
		"a goal is met":     {func(s *session) { leaveGoal(s); followUp(s, "complete") }, "continues ok work-ended"},
		"a goal is blocked": {func(s *session) { leaveGoal(s); followUp(s, "blocked") }, "continues error:goal_unmet work-ended"},
		"between turns":     {func(s *session) { leaveGoal(s); goal(s, "usageLimited") }, "continues work-ended:goal_unmet"},
		"an empty reply":    {end, "error:empty_reply"},
		"a blocked prompt": {func(s *session) {
			s.agent(`{"method":"hook/completed","params":{"threadId":"T","run":{"eventName":"userPromptSubmit","status":"blocked"}}}`)
			end(s)
		}, "error:prompt_blocked"},
		"broken off": {func(s *session) {
			s.agent(`{"method":"item/agentMessage/delta","params":{"threadId":"T","itemId":"dead","delta":"Dead"}}`)
			s.agent(`{"method":"error","params":{"threadId":"T","willRetry":true}}`)
			s.item("completed", `{"type":"contextCompaction","id":"x"}`)
			say(s)
			end(s)
		}, "abandons:dead compacted ok"},
	} {
		t.Run(name, func(t *testing.T) {
			s := running(t, native)
			tc.play(s)
			decoder, _ := New().Open(native, nil)
			if got := replay.Outline(replay.Decode(decoder, s.entries)); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestListingMCPResourcesIsNoAction(t *testing.T) {
	for tool, want := range map[string]permission.Category{
		"list_mcp_resources": permission.Think, "list_mcp_resource_templates": permission.Think, "read_mcp_resource": permission.Other,
	} {
		if got := one[adapters.Ask](t, running(t, portable).hook("c", tool, `{}`)).Call.Category; got != want {
			t.Errorf("%s is %s, want %s", tool, got, want)
		}
	}
}
