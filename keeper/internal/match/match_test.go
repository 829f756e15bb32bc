package match

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/supermux-go/supermux/keeper/internal/wire"
)

var cases = map[string]string{
	`{"method":"ask","id":1}`:                             "first 1",
	` { "id" : "a\"}" , "method" : "ask" } ` + "\r":       `first "a\"}"`,
	`{"\u006dethod":"\u0061sk","id":{"a":[1,"]"]}}`:       `first {"a":[1,"]"]}`,
	`{"method":"tell","method":"ask","id":2}`:             "first 2",
	`{"method":"other","params":{"id":5,"x":null}}`:       "second 5",
	`{"method":"other","params":{"x":0}}`:                 "second null",
	`{"method":"ask"}`:                                    "",
	`{"method":"asking","id":1}`:                          "",
	`{"method":["ask"],"id":1}`:                           "",
	`{"result":{"method":"ask","id":1}}`:                  "",
	`{"text":"{\"method\":\"ask\",\"id\":1}"}`:            "",
	`{"method":"ask","id":1`:                              "",
	`[{"method":"ask","id":1}]`:                           "",
	`{"a":"\ud83d\ude00\ud83d\n","params":"x","id":true}`: "",
	`not json`: "",
	``:         "",
}

func TestRefusal(t *testing.T) {
	patterns := []wire.Pattern{
		{Channel: "hook", Refusal: "side"},
		{Match: map[string]string{"method": "ask", "id": ""}, ID: "id", Refusal: "first {{id}}"},
		{Match: map[string]string{"method": "", "params.x": ""}, ID: "params.id", Refusal: "second {{id}}"},
	}
	for line, want := range cases {
		if got, ok := Refusal(patterns, "", []byte(line)); string(got) != want || ok != (want != "") {
			t.Errorf("%s: got %q, %v; want %q", line, got, ok, want)
		}
		if got, _ := Refusal(patterns, "hook", []byte(line)); string(got) != "side" {
			t.Errorf("%s: got %q on the side channel", line, got)
		}
	}
}

func TestARefusalCanQuoteAnOption(t *testing.T) {
	const option = "options.kind=no.id"
	patterns := []wire.Pattern{
		{Match: map[string]string{option: ""}, ID: "id", Refusal: `{"a":{"id":{{id}},"chosen":{{` + option + `}}}}`},
		{Refusal: "none"},
	}
	for line, want := range map[string]string{
		`{"id":1,"options":[{"kind":"yes","id":"y"} , 3, {"id":"n","kind":"no"},{"kind":"no","id":"m"}]}`: `{"a":{"id":1,"chosen":"n"}}`,
		`{"id":"{{options}}","options":[{"kind":"no","id":"{{id}}"}]}`:                                    `{"a":{"id":"{{options}}","chosen":"{{id}}"}}`,
		`{"id":1,"options":[{"kind":"yes","id":"no"}]}`:                                                   "none",
		`{"id":1,"options":{"kind":"no","id":"n"}}`:                                                       "none",
		`{"id":1,"options":[]}`: "none",
	} {
		if got, _ := Refusal(patterns, "", []byte(line)); string(got) != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}

// On valid JSON the scanner agrees with encoding/json, and on the rest it does not crash.
func FuzzLookup(f *testing.F) {
	for line := range cases {
		for _, path := range []string{"method", "id", "a", "params.id", "id.a=b"} {
			f.Add([]byte(line), path)
		}
	}
	f.Fuzz(func(t *testing.T, line []byte, path string) {
		got := lookup(line, path)
		if !json.Valid(line) || !utf8.ValidString(path) || strings.Contains(path, "=") {
			return
		}
		want := line
		for key := range strings.SplitSeq(path, ".") {
			var object map[string]json.RawMessage
			_ = json.Unmarshal(want, &object)
			want = object[key]
		}
		if !bytes.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
		var text string
		if len(want) > 0 && want[0] == '"' && json.Unmarshal(want, &text) == nil {
			if !spells(got, []byte(text)) || spells(got, []byte(text+"x")) {
				t.Fatalf("%s does not spell exactly %q", got, text)
			}
		}
	})
}
