// Package replay tests a decoder against recorded transcripts.
package replay

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/common"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// Run checks each transcript that matches the pattern with [Check].
func Run(t *testing.T, a adapters.Adapter, c adapters.Config, pattern string) {
	t.Helper()
	for _, path := range glob(t, pattern) {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".jsonl"), func(t *testing.T) { Check(t, a, c, path) })
	}
}

// Check compares the outputs for NAME.jsonl with NAME.golden, which -update
// rewrites, and then calls [Checkpoints].
func Check(t *testing.T, a adapters.Adapter, c adapters.Config, path string) {
	t.Helper()
	entries := Load(t, path)
	decoder, _ := a.Open(c, nil)
	got := render(decoder, entries)
	golden := strings.TrimSuffix(path, ".jsonl") + ".golden"
	if *update {
		if err := os.WriteFile(golden, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(golden)
	if err != nil {
		t.Fatalf("%v; -update writes it", err)
	}
	if got != string(want) {
		t.Errorf("the outputs changed; -update accepts them:\n%s", common.Diff(golden, string(want), got))
	}
	Checkpoints(t, a, c, entries)
}

// Checkpoints checks that a decoder opened at any quiet point gives the same
// outputs for the remaining entries as one that read them all.
func Checkpoints(tb testing.TB, a adapters.Adapter, c adapters.Config, entries []adapters.Entry) {
	tb.Helper()
	decoder, _ := a.Open(c, nil)
	outputs := make([]string, len(entries))
	states := map[int]json.RawMessage{}
	for i := range entries {
		outputs[i] = render(decoder, entries[i:i+1])
		if state, quiet := decoder.Checkpoint(); quiet {
			states[i+1] = bytes.Clone(state)
		}
	}
	for i := range entries {
		state, quiet := states[i]
		if !quiet {
			continue
		}
		resumed, _ := a.Open(c, state)
		if got, want := render(resumed, entries[i:]), strings.Join(outputs[i:], ""); got != want {
			tb.Fatalf("from the checkpoint %s after entry %d:\n%s", state, i, common.Diff("outputs", want, got))
		}
	}
}

// Decode returns all the outputs for the entries.
func Decode(d adapters.Decoder, entries []adapters.Entry) []adapters.Output {
	var out []adapters.Output
	for _, e := range entries {
		out = d.Decode(e, out)
	}
	return out
}

// Only returns the outputs of one type, or the emitted bodies of that type.
func Only[T any](outputs []adapters.Output) []T {
	var found []T
	for _, o := range outputs {
		if v, ok := o.(T); ok {
			found = append(found, v)
		} else if emit, ok := o.(adapters.Emit); ok {
			if v, ok := emit.Body.(T); ok {
				found = append(found, v)
			}
		}
	}
	return found
}

func glob(tb testing.TB, pattern string) []string {
	tb.Helper()
	paths, err := filepath.Glob(pattern)
	if len(paths) == 0 {
		tb.Fatalf("no transcript matches %s (error: %v)", pattern, err)
	}
	return paths
}

// render writes a line for each output, after the Seq of the entry behind it.
func render(d adapters.Decoder, entries []adapters.Entry) string {
	var b strings.Builder
	for _, e := range entries {
		for _, o := range d.Decode(e, nil) {
			fmt.Fprintf(&b, "%d %s\n", e.Seq, describe(o))
		}
	}
	return b.String()
}

func describe(o adapters.Output) string {
	switch o := o.(type) {
	case adapters.Emit:
		return strings.TrimSpace(fmt.Sprintf("%s %s %s", o.Body.Kind(), common.JSON(o.Body), o.SubagentID+o.Model))
	case adapters.Reply:
		text := "Reply"
		for _, frame := range o.Frames {
			text += fmt.Sprintf(" to=%d %s", frame.To, frame.Line)
		}
		return text
	}
	value := reflect.ValueOf(o)
	text := value.Type().Name()
	for field, v := range value.Fields() {
		if !v.IsZero() {
			text += fmt.Sprintf(" %s=%s", field.Name, common.JSON(v.Interface()))
		}
	}
	return text
}
