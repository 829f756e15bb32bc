package scratch

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"github.com/supermux-go/supermux/internal/state"
)

// OpensWhole checks that a stored file, read as a T and written again, loses nothing.
func OpensWhole[T any](t *testing.T, fixture string) {
	t.Helper()
	var data T
	again := New(t).Path("again.json")
	if err := state.Read(fixture, &data); err != nil {
		t.Fatal(err)
	}
	if err := state.Write(again, data); err != nil {
		t.Fatal(err)
	}
	if got, want := compact(t, again), compact(t, fixture); got != want {
		t.Errorf("%s comes back as\n%s\nand not\n%s", fixture, got, want)
	}
}

func compact(t *testing.T, path string) string {
	var out bytes.Buffer
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Compact(&out, text)
	}
	if err != nil {
		t.Fatal(err)
	}
	return out.String()
}
