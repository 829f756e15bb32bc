package acp

import (
	"strings"
	"testing"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/replay"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

func TestCopilotsHookNamesWhatACallTouches(t *testing.T) {
	for _, c := range []struct {
		tool, args string
		category   permission.Category
		paths      []string
	}{
		{"view", `{"path":"/a"}`, permission.Read, []string{"/a"}},
		{"view", `"{\"path\":\"/quoted\"}"`, permission.Read, []string{"/quoted"}},
		{"grep", `{"pattern":"x","paths":["/a","/b"]}`, permission.Search, []string{"/a", "/b"}},
		{"apply_patch", `"*** Begin Patch\n*** Update File: /a\n*** Move to: /b\n*** End Patch"`, permission.Edit, []string{"/a", "/b"}},
		{"demo-echo", `{"path":"/a"}`, permission.MCP, nil},
		{"new_tool", `{}`, permission.Other, nil},
	} {
		f := inTurn(t, Copilot(), withDemoServer())
		out := f.decode(adapters.FromHook, []byte(`{"toolName":"`+c.tool+`","toolArgs":`+c.args+`}`), 0)
		call := replay.Only[adapters.Ask](out)[0].Call
		equal(t, call.Category, c.category)
		equal(t, strings.Join(call.Paths, " "), strings.Join(c.paths, " "))
	}
}

func TestCopilotIsStoppedIfACallSkipsTheHook(t *testing.T) {
	f := inTurn(t, Copilot(), adapters.Config{})
	out := f.say(updateLine("tool_call", `"toolCallId":"c","kind":"read","rawInput":{"path":"/a"}`),
		updateLine("tool_call_update", `"toolCallId":"c","status":"completed"`))
	equal(t, len(replay.Only[adapters.Reply](out)), 1)
	equal(t, replay.Only[adapters.TurnEnded](f.end(`{"stopReason":"cancelled"}`))[0].Reason, event.ReasonError)
}
