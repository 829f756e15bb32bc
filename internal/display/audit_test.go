package display_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/display"
	"github.com/supermux-go/supermux/permission"
)

func TestEveryShownLineOfADecisionCanBeFound(t *testing.T) {
	grants := []api.AuditGrant{{ID: "g1", Rule: "npm test", By: "ada"}}
	answered := func(kind permission.OptionKind, change func(*api.AuditEntry)) api.AuditEntry {
		e := api.AuditEntry{What: "rm x", Decision: permission.Deny, Outcome: event.Answered, OptionKind: kind}
		if kind.Allows() {
			e.Decision = permission.Allow
		}
		change(&e)
		return e
	}
	for want, e := range map[string]api.AuditEntry{
		"allow | rm x | Asked because: it deletes | Answer: Allow once": answered(permission.AllowOnce, func(e *api.AuditEntry) { e.Asked = "it deletes" }),
		"allow | rm x | Answer: Allow while this agent runs":            answered(permission.AllowOnce, func(e *api.AuditEntry) { e.ToolCall.Tool = "sandbox" }),
		"allow | rm x | Answer: Always allow, for this project | Remembered rule: npm test": answered(permission.AllowAlways, func(e *api.AuditEntry) {
			e.Scope, e.Grants = permission.ScopeProject, grants
		}),
		"allow | rm x | Answer: Allow, and moved the workspace":                  answered(permission.AllowAlways, func(e *api.AuditEntry) { e.OptionID = permission.OptionMoveWorkspace }),
		"deny | rm x | Answer: Always deny, for this run":                        answered(permission.RejectAlways, func(e *api.AuditEntry) { e.Scope = permission.ScopeRun }),
		`deny | rm x | Answer: Deny | Message: "Größe" <1>`:                      answered(permission.RejectOnce, func(e *api.AuditEntry) { e.Reason = `"Größe" <1>` }),
		"allow | a && b | Grant of ada: npm test | Reason: ok":                   {What: "a && b", Decision: permission.Allow, Grants: grants, Reason: "ok"},
		"revoked | npm test | Grant of ada: npm test":                            {What: "npm test", Revoked: true, Grants: grants},
		"deny | rm x | Answer: Deny | Message, sent with the next prompt: use y": answered(permission.RejectOnce, func(e *api.AuditEntry) { e.Reason, e.MessageDeferred = "use y", true }),
		"expired | rm x":                            {What: "rm x", Decision: permission.Deny, Outcome: event.Expired},
		"change | level set to auto":                {What: `permissions {"kind":"portable","level":"auto"}`},
		"change | level set to the agent's default": {What: `permissions null`},
		"answered | question: Db? | Db?: A, B | Why?: no answer": {
			What: "question: Db?", Outcome: event.Answered, Replies: []api.AuditReply{{Prompt: "Db?", Values: []string{"A", "B"}}, {Prompt: "Why?"}},
		},
	} {
		e.SessionID, e.By = "s1", "Ben"
		d := display.DecisionOf(e)
		lines := append([]string{d.Label, d.What}, d.Notes...)
		if got := strings.Join(lines, " | "); got != want {
			t.Errorf("got %s\nwant %s", got, want)
		}
		data, _ := json.Marshal(e)
		for _, line := range append(lines, "s1", "by ben") {
			if search := display.NewSearch(strings.ToUpper(line)); !search.MayMatch(data) || !search.Matches(e) {
				t.Errorf("a search for %q misses %s", line, data)
			}
		}
		if search := display.NewSearch("zebra"); search.MayMatch(data) || search.Matches(e) {
			t.Errorf("a search for another text finds %s", data)
		}
	}
}
