package golden

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// recorder notes a failure, and does not fail the test.
type recorder struct {
	testing.TB
	failed bool
}

func (r *recorder) Errorf(string, ...any) { r.failed = true }

func TestUpdateTakesAnAdditionAndRefusesALoss(t *testing.T) {
	const (
		api = "package a\nfunc New()\ntype A struct {\n\tID string\n}\ntype B struct {\n\tID string\n}\n" +
			"type I interface {\n\tM()\n}\npackage b\nfunc New()\n"
		events  = `{"event":{"kind":"a","text":"x"}}` + "\n" + `{"event":{"kind":"b","text":"x"}}`
		openAPI = `{"summary":"Old","parameters":[{"name":"a","in":"query"},{"name":"b","in":"query"}]}`
	)
	for _, c := range []struct {
		name, stored, from, to string
		promises               Promises
		accepted               bool
	}{
		{"a new field", api, "\tID string\n", "\tID string\n\tN int\n", GoAPI, true},
		{"a field that another type has too", api, "\tID string\n", "", GoAPI, false},
		{"a function that another package has too", api, "func New()\n", "", GoAPI, false},
		{"a new method of an interface", api, "\tM()\n", "\tM()\n\tN()\n", GoAPI, false},
		{"a new member", events, `"text"`, `"n":1,"text"`, JSON, true},
		{"a member that another kind has too", events, `,"text":"x"`, "", JSON, false},
		{"a member of another type", events, `"x"`, "1", JSON, false},
		{"a new first parameter", openAPI, "[", `[{"name":"c"},`, JSON, true},
		{"a reworded summary", openAPI, "Old", "New", JSON, true},
		{"a parameter that moved", openAPI, "query", "header", JSON, false},
		{"a new line", "a\nb\n", "b", "c\nb", Lines, true},
		{"a longer line", "a\nb\n", "b", "bc", Lines, false},
	} {
		path, got := filepath.Join(t.TempDir(), "golden"), strings.Replace(c.stored, c.from, c.to, 1)
		if err := os.WriteFile(path, []byte(c.stored), 0o600); err != nil {
			t.Fatal(err)
		}
		plain, updating := &recorder{TB: t}, &recorder{TB: t}
		Check(plain, path, got, false, c.promises)
		Check(updating, path, got, true, c.promises)
		now, _ := os.ReadFile(path)
		if rewritten := string(now) == got; !plain.failed || updating.failed == c.accepted || rewritten != c.accepted {
			t.Errorf("%s: failed %v, failed with -update %v, rewritten %v", c.name, plain.failed, updating.failed, rewritten)
		}
	}
}
