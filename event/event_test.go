package event

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/supermux-go/supermux/internal/testkit/golden"
	"github.com/supermux-go/supermux/internal/testkit/sample"
)

var update = flag.Bool("update", false, "rewrite the golden file")

// The golden file is a promise: lines and fields may be added to it, never changed.
func TestEveryKindsJSON(t *testing.T) {
	text := func(f sample.Field) string {
		if f.IsJSON() {
			return `{"a":1}`
		}
		return "x"
	}
	var lines []byte
	for _, zero := range slices.SortedFunc(slices.Values(Bodies()), func(a, b Body) int { return cmp.Compare(a.Kind(), b.Kind()) }) {
		e, back := sample.Filled(Event{}, text), Event{}
		e.Body = sample.Filled(zero, text)
		line, err := json.Marshal(e)
		if err != nil || json.Unmarshal(line, &back) != nil || !reflect.DeepEqual(back, e) {
			t.Errorf("%s came back as %+v (%v)", line, back, err)
		}
		lines = append(append(lines, line...), '\n')
	}
	golden.Check(t, "testdata/events.jsonl", string(lines), *update, golden.JSON)
}

func TestWhatIsNewerPassesThrough(t *testing.T) {
	const head = `{"type":"session.event","sessionId":"s\"1","agent":"a","seq":7,"ts":"2026-01-02T03:04:05Z",`
	var e Event
	line := head + `"event":{"kind":"hologram","depth":3}}`
	err := json.Unmarshal([]byte(line), &e)
	if again, _ := json.Marshal(e); err != nil || e.Body.(Unknown).Kind() != "hologram" || string(again) != line {
		t.Errorf("it came back as %s (%v)", again, err)
	}
	err = json.Unmarshal([]byte(head+`"mood":1,"event":{"tone":2,"text":"hi","kind":"assistant-delta"}}`), &e)
	if err != nil || e.Body != (AssistantDelta{Text: "hi"}) {
		t.Errorf("the body is %#v (%v)", e.Body, err)
	}
}

func FuzzBothReadersAgree(f *testing.F) {
	samples, _ := os.ReadFile("testdata/events.jsonl")
	for line := range bytes.Lines(samples) {
		line = bytes.TrimSpace(line)
		if _, ok := readAsWritten(line); !ok {
			f.Errorf("the quick reader passes over %s", line)
		}
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var slow Event
		if quick, ok := readAsWritten(data); ok && (slow.readAnyOrder(data) != nil || !reflect.DeepEqual(quick, slow)) {
			t.Errorf("%s is %+v, or else %+v", data, quick, slow)
		}
	})
}
