package typed

import (
	"encoding/json"
	"strings"
	"testing"
)

type verdict struct {
	OK      bool     `json:"ok"`
	Reasons []string `json:"reasons"`
}

func TestTheAnswerIsFoundAsModelsWriteIt(t *testing.T) {
	text, err := For[verdict]()
	if err != nil {
		t.Fatal(err)
	}
	schema, err := Compile(text)
	if err != nil {
		t.Fatal(err)
	}
	const good = `{"ok":true,"reasons":["a}"]}`
	for message, want := range map[string]string{
		good: good,
		" \n{ \"ok\": true,\n \"reasons\": [\"a}\"] }\n":                         good,
		"Here it is:\r\n```json\r\n" + good + "\r\n```\r\nDone {really}.":        good,
		"```\n{\"ok\":false,\"reasons\":[]}\n```\nNo:\n```\n" + good + "\n```\n": good,
		"The verdict is " + good + ".":                                           good,
		"```\n" + good + "\n```\nNo:\n```\n{\"ok\":1}\n```":                      "",
		`{"ok":"yes","reasons":[]}`:                                              "",
		`{"ok":true}`:                                                            "",
		"I think so.":                                                            "",
	} {
		got, err := schema.Find(message)
		if string(got) != want || (err == nil) != (want != "") {
			t.Errorf("%q gave %s, %v", message, got, err)
		}
	}
}

func TestAListInASentenceIsNotTakenForItsOnlyItem(t *testing.T) {
	schema, err := Compile([]byte(`{"type":"array"}`))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := schema.Find(`I found [{"line":3}].`); string(got) != `[{"line":3}]` {
		t.Errorf("it gave %s, %v", got, err)
	}
}

func TestABadSchemaIsRefusedWithItsCause(t *testing.T) {
	for text, want := range map[string]string{
		`[]`:                                   "not a JSON Schema",
		`true`:                                 "not an object",
		`{"type":3}`:                           "not a JSON Schema",
		`{"pattern":"("}`:                      "cannot be used",
		`{"$ref":"https://example.test/s"}`:    "reference",
		`{"$ref":"#"}`:                         "circle",
		`{"$schema":"http://x.test/draft-03"}`: "draft 7",
		`{"$defs":{"a":{"allOf":[{"$ref":"#/$defs/b"}]},"b":{"not":{"$ref":"#/$defs/a"}}}}`: "circle",
		strings.Repeat(`{"items":`, 100) + `{}` + strings.Repeat(`}`, 100):                  "nested",
		`{"title":"` + strings.Repeat("x", MaxSchema) + `"}`:                                "100 KiB",
		`{"properties":{"next":{"$ref":"#"}}}`:                                              "",
		`{"$schema":"https://json-schema.org/draft-07/schema","type":"string"}`:             "",
	} {
		_, err := Compile(json.RawMessage(text))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s gave %v, want %q", text, err, want)
		}
	}
}

func TestOnlyASchemaThatStrictModeTakesIsStrict(t *testing.T) {
	inferred, _ := For[verdict]()
	for text, want := range map[string]bool{
		string(inferred): true,
		`{"type":"object","properties":{"a":{"type":"string"}},"additionalProperties":false}`:                  false,
		`{"type":"object","properties":{"a":{"type":"string"}},"required":["a"]}`:                              false,
		`{"type":"object","properties":{"a":{"type":"object"}},"required":["a"],"additionalProperties":false}`: false,
		`{"type":"array","items":{"type":"string"}}`:                                                           false,
	} {
		if got := IsStrict(json.RawMessage(text)); got != want {
			t.Errorf("%s gave %v", text, got)
		}
	}
}
