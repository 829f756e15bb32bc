package display

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

func TestVisible(t *testing.T) {
	for in, want := range map[string]string{
		"rm -rf x\rls\x1b[2K\x00\x7f":  `rm -rf x\rls\x1b[2K\x00\x7f`,
		"a\u202eb\u2066\u200b\ufeff":   `a\u202eb\u2066\u200b\ufeff`,
		"\u009b\u2028\u00ad\u00a0":     `\u009b\u2028\u00ad\u00a0`,
		"\u3164\u2800\u034f\U000e0041": `\u3164\u2800\u034f\U000e0041`,
		"r\u200dm l\ufe0fs\u200c":      `r\u200dm l\ufe0fs\u200c`,
		"❤\ufe0f\ufe0f\ufe01":          "❤\ufe0f" + `\ufe0f\ufe01`,
		"\xff\xe2\x82":                 `\xff\xe2\x82`,
	} {
		if got := Visible(in); got != want || Visible(got) != got {
			t.Errorf("Visible(%q) = %q", in, got)
		}
	}
	for _, readable := range []string{"", "a\n\tb \\n", "é e\u0301 日本\u3000語 שלום \ufffd", "👩🏽\u200d💻 ❤\ufe0f\u200d🔥 1\ufe0f\u20e3 🇫🇷 ⚠\ufe0f", "می\u200cخواهم"} {
		if got := Visible(readable); got != readable {
			t.Errorf("Visible(%q) = %q", readable, got)
		}
	}
	if got := OneLine("a\r\nb"); got != `a\r\nb` {
		t.Errorf("OneLine gave %q", got)
	}
}

func TestCut(t *testing.T) {
	for n, want := range map[int]string{-1: "… (4 characters cut)", 2: "äö… (2 characters cut)", 3: "äöü… (1 character cut)", 4: "äöüß"} {
		if got := Cut("äöüß", n); got != want {
			t.Errorf("Cut to %d = %q", n, got)
		}
	}
}

func TestCall(t *testing.T) {
	for want, call := range map[string]permission.Call{
		"a\nb":              {Category: permission.Execute, Title: "harmless", Command: "a\nb"},
		"move a, b":         {Category: permission.Move, Paths: []string{"a", "b"}},
		"fetch example.com": {Category: permission.Fetch, Host: "example.com"},
		"mcp__s__t: Send":   {Category: permission.MCP, Tool: "mcp__s__t", Title: "Send", Paths: []string{"a"}},
		"tool":              {Tool: "tool", Title: "tool"},
		"other":             {},
	} {
		if got := Call(call); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestStatusLines(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	sessions := []api.Session{
		{ID: "a", Run: "big", State: event.Running, Activity: "Reading", TurnStartedAt: now.Add(-time.Minute), Busy: api.Duration(7 * time.Second)},
		{ID: "b", Run: "big", State: event.Waiting, Activity: "Implementing", TurnStartedAt: now, Pending: 2, Error: &event.Error{Message: "over\nloaded\x1b", Attempt: 3}},
		{ID: "c", Run: "big", State: event.Idle, Usage: event.Usage{InputTokens: 5, CostUSD: 0.012}},
		{ID: "d", Run: "big", State: event.Idle}, {ID: "e", Run: "big", State: event.Closed}, {ID: "f", Run: "big", State: event.Closed},
		{ID: "big", State: event.Idle, Usage: event.Usage{InputTokens: 1200, OutputTokens: 34}, Busy: api.Duration(62 * time.Minute)},
		{ID: "gone", State: event.Closed},
		{ID: "bad", State: event.Failed, CreatedAt: now},
		{ID: "g", Run: "mixed", State: event.Starting, Usage: event.Usage{CostUSD: 2}},
		{ID: "h", Run: "mixed", State: event.Idle, Usage: event.Usage{InputTokens: 999_999}},
	}
	var got string
	for _, l := range StatusLines(sessions, now) {
		got += fmt.Sprintln(l.Run, "|", l.Text, "|", l.Waiting, l.Errors, len(l.Sessions))
	}
	const want = `big | 2 of 6 agents active · Implementing · 1m 07s · $0.012 | 2 [b: over loaded\x1b (attempt 3)] 6
big | 0 of 1 agent active · Idle · 1h 02m · 1.2k tokens | 0 [] 1
mixed | 1 of 2 agents active · Starting · 0s · $2.00 + 1.0M tokens | 0 [] 2
bad | 0 of 1 agent active · Failed · 0s · 0 tokens | 0 [bad: failed] 1
`
	if got != want {
		t.Errorf("got\n%s", got)
	}
	if data, _ := json.Marshal(StatusLines(nil, now)); string(data) != "[]" {
		t.Errorf("no sessions give %s", data)
	}
}
