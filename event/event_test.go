package event

import (
	"bytes"
	"encoding/json"
	"flag"
	"maps"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"
)

var update = flag.Bool("update", false, "rewrite the golden file")

// fill sets every field, so that the golden file shows every name.
func fill(v reflect.Value) {
	switch v.Interface().(type) {
	case time.Time:
		v.Set(reflect.ValueOf(time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)))
		return
	case json.RawMessage:
		v.SetBytes([]byte(`{"a":1}`))
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for _, field := range v.Fields() {
			fill(field)
		}
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case reflect.Map:
		value := reflect.New(v.Type().Elem()).Elem()
		fill(value)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf("q1"), value)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case reflect.String:
		v.SetString("x")
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Interface:
	default:
		v.Set(reflect.ValueOf(1).Convert(v.Type()))
	}
}

// The golden file is a promise: lines and fields may be added to it, never changed.
func TestEveryKindsJSON(t *testing.T) {
	var lines []byte
	for _, kind := range slices.Sorted(maps.Keys(decoders)) {
		zero, _ := decoders[kind]([]byte("{}"))
		body := reflect.New(reflect.TypeOf(zero)).Elem()
		var e, back Event
		fill(body)
		fill(reflect.ValueOf(&e).Elem())
		e.Body = body.Interface().(Body)
		line, err := json.Marshal(e)
		if err != nil || json.Unmarshal(line, &back) != nil || !reflect.DeepEqual(back, e) || back.Body.Kind() != kind {
			t.Errorf("%s came back as %+v (%v)", line, back, err)
		}
		lines = append(append(lines, line...), '\n')
	}
	const golden = "testdata/events.jsonl"
	if *update {
		_ = os.WriteFile(golden, lines, 0o644)
	}
	if want, _ := os.ReadFile(golden); !bytes.Equal(lines, want) {
		t.Errorf("the JSON differs from %s; if it only adds, run with -update:\n%s", golden, lines)
	}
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
	golden, _ := os.ReadFile("testdata/events.jsonl")
	for line := range bytes.Lines(golden) {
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
