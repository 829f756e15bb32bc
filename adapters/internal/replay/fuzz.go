package replay

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/adapters"
)

// seedLines keeps seeds short, as the fuzzer is slow on long ones.
const seedLines = 24

var marks = map[adapters.Source]string{adapters.FromAgent: "<", adapters.FromHub: ">", adapters.FromHook: "!"}

// Fuzz is a whole fuzz target, seeded from the transcripts that match the
// pattern. Whatever the lines, nothing may panic, every output and checkpoint
// must encode, and the driver must be able to settle every ask.
func Fuzz(f *testing.F, a adapters.Adapter, c adapters.Config, pattern string) {
	for _, path := range glob(f, pattern) {
		for entries := range slices.Chunk(Load(f, path), seedLines) {
			var seed strings.Builder
			for _, e := range entries {
				seed.WriteString(marks[e.From] + string(e.Line) + "\n")
			}
			f.Add(seed.String())
		}
	}
	f.Fuzz(func(t *testing.T, script string) {
		decoder, driver := a.Open(c, nil)
		for _, e := range Script(strings.Split(script, "\n")...) {
			for _, o := range decoder.Decode(e, nil) {
				checkOutput(t, driver, e, o)
			}
		}
		if state, _ := decoder.Checkpoint(); state != nil && !json.Valid(state) {
			t.Errorf("the checkpoint is not JSON: %s", state)
		}
	})
}

func checkOutput(t *testing.T, driver adapters.Driver, e adapters.Entry, o adapters.Output) {
	if _, err := json.Marshal(o); err != nil {
		t.Errorf("%T does not encode: %v", o, err)
	}
	switch o := o.(type) {
	case adapters.Reply:
		if len(o.Frames) == 0 || o.Frames[0].To != e.Seq {
			t.Errorf("the reply does not answer entry %d: %s", e.Seq, describe(o))
		}
	case adapters.Ask:
		for _, allow := range []bool{true, false} {
			frames := driver.Answer(o, adapters.Verdict{ID: "id", Allow: allow})
			if !slices.ContainsFunc(frames, func(f adapters.Frame) bool { return f.To == o.Entry }) {
				t.Errorf("no frame answers %s", describe(o))
			}
		}
	}
}
