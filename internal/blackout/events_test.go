package blackout

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/testkit/sample"
	"github.com/supermux-go/supermux/permission"
)

// A value of one of these types is one of its constants, so it cannot hold a secret.
var enumerations = []string{
	"event.FileStatus", "event.Outcome", "event.Phase", "event.Cause", "event.Reason", "event.State",
	"permission.Applied", "permission.Card", "permission.Category", "permission.Decision", "permission.OptionKind",
}

func TestEveryStringOfEveryKindIsBlackedOut(t *testing.T) {
	const secret = "hunter2hunter2"
	unused := map[string]bool{}
	for name := range exceptions {
		unused[name] = true
	}
	for _, zero := range event.Bodies() {
		var fields []sample.Field
		body := sample.Filled(zero, func(f sample.Field) string {
			fields = append(fields, f)
			text := fmt.Sprintf("%s %d.", secret, len(fields)-1)
			if f.IsJSON() {
				return strconv.Quote(text)
			}
			return text
		})
		before, _ := json.Marshal(body)
		hidden, _ := json.Marshal(New([]string{secret}).Body(body))
		if after, _ := json.Marshal(body); string(after) != string(before) {
			t.Errorf("the original %s was changed: %s", zero.Kind(), after)
		}
		for i, f := range fields {
			excused := slices.Contains(enumerations, f.Type.String()) || strings.HasSuffix(f.Name(), "ID")
			for _, step := range f.Path {
				delete(unused, step)
				excused = excused || exceptions[step] == kept || exceptions[step] == inStream
			}
			if !excused && !strings.Contains(string(hidden), fmt.Sprintf("%s %d.", Mark, i)) {
				t.Errorf("%v is not blacked out; make it a plain string, or list %s in enumerations", f.Path, f.Type)
			}
		}
	}
	for name := range unused {
		t.Errorf("%s is an exception, but no event has such a field", name)
	}
}

func TestWhatBlackingOutLeavesAsItIs(t *testing.T) {
	f := New([]string{"allow", "failed"})
	for _, c := range []struct{ given, want event.Body }{
		{event.Plan{}, event.Plan{Steps: []event.PlanStep{}}},
		{
			event.ToolCall{ToolCall: permission.Call{CallID: "allow"}, Phase: event.PhaseFailed, Output: "it failed"},
			event.ToolCall{ToolCall: permission.Call{CallID: "allow"}, Phase: event.PhaseFailed, Output: "it " + Mark},
		},
		{
			event.UserQuestion{Questions: []event.Question{{ID: "allow", Options: []event.QuestionOption{{ID: "allow"}}}}},
			event.UserQuestion{Questions: []event.Question{{ID: "allow", Options: []event.QuestionOption{{ID: Mark}}}}},
		},
	} {
		if got := f.Body(c.given); !reflect.DeepEqual(got, c.want) {
			t.Errorf("got %#v, want %#v", got, c.want)
		}
	}
}

func TestOnlyACommandsTitleKeepsWhatWouldRun(t *testing.T) {
	const line = "echo -----BEGIN PRIVATE KEY-----; rm -rf x; echo -----END PRIVATE KEY-----"
	f := New(nil)
	run, read := f.Call(permission.Call{Command: line, Title: line}), f.Call(permission.Call{Title: line})
	if run.Command != f.Command(line) || run.Title != run.Command || read.Title != f.String(line) {
		t.Errorf("a command became %+v, and another call %+v", run, read)
	}
}

func BenchmarkBody(b *testing.B) {
	f := New([]string{"hunter2hunter2"})
	var body event.Body = event.ToolCall{ToolCall: permission.Call{
		CallID: "c1", Tool: "Bash", Command: "go test ./...", Input: json.RawMessage(`{"command":"go test ./..."}`),
	}}
	for b.Loop() {
		f.Body(body)
	}
}
