package permission_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/permission"
)

func TestSpecsSurviveJSONAsStructFields(t *testing.T) {
	type fields struct {
		Tagged, Unset permission.Spec
		Portable      permission.Portable
		Claude        permission.Claude
		Codex         permission.Codex
		ACP           permission.ACP
		Antigravity   permission.Antigravity
	}
	want := fields{
		Tagged:      permission.Codex{Sandbox: "read-only"}.Spec(),
		Portable:    permission.Portable{Level: permission.Auto, AskKinds: []permission.Category{permission.Fetch}, ReadableRoots: []string{"/docs"}},
		Claude:      permission.Claude{PermissionMode: "plan"},
		Codex:       permission.Codex{ApprovalPolicy: "never", Sandbox: "read-only"},
		ACP:         permission.ACP{Policy: permission.PolicyAsk, NativeMode: "plan", AskKinds: []permission.Category{permission.Edit}, ReadableRoots: []string{"/a"}},
		Antigravity: permission.Antigravity{Mode: "bypass"},
	}
	data, err := json.Marshal(want)
	var got fields
	if err != nil || json.Unmarshal(data, &got) != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("%s came back as %+v (%v)", data, got, err)
	}
	if !strings.Contains(string(data), `"Unset":null,`) || !strings.Contains(string(data), `{"kind":"claude","permissionMode":"plan"}`) {
		t.Errorf("the JSON is %s", data)
	}
	if json.Unmarshal([]byte(`{"Claude":{"kind":"codex"}}`), &got) == nil {
		t.Error("a codex spec passes for a claude one")
	}
}

func TestDefaults(t *testing.T) {
	for given, want := range map[string]string{
		`{"kind":"claude"}`:                `{"kind":"claude","permissionMode":"default"}`,
		`{"kind":"codex"}`:                 `{"kind":"codex","approvalPolicy":"on-request","sandbox":"workspace-write"}`,
		`{"kind":"acp","nativeMode":null}`: `{"kind":"acp","policy":"ask"}`,
		`{"kind":"antigravity"}`:           `{"kind":"antigravity","mode":"default"}`,
	} {
		spec, err := permission.ParseSpec([]byte(given))
		if got, _ := json.Marshal(spec.WithDefaults()); err != nil || string(got) != want {
			t.Errorf("%s became %s (%v)", given, got, err)
		}
	}
}

func TestABadSpecNamesTheCure(t *testing.T) {
	for given, want := range map[string]string{
		`{}`:                                   "portable, claude",
		`auto`:                                 "a spec looks like",
		`{"kind":"portable"}`:                  "read-only, ask",
		`{"kind":"portable","depth":"ask"}`:    "depth",
		`{"kind":"claude"} x`:                  "text follows",
		`{"kind":"claude","level":"ask"}`:      "it takes permissionMode",
		`{"kind":"codex","sandbox":"none"}`:    "workspace-write",
		`{"kind":"acp","askKinds":["run"]}`:    "execute",
		`{"kind":"acp","readableRoots":["a"]}`: "absolute",
		`{"kind":"portable","level":"ask","askKinds":["edit"]}`: "level auto",
	} {
		if _, err := permission.ParseSpec([]byte(given)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", given, err, want)
		}
	}
}

func TestAReplyIsOneValueOrSeveral(t *testing.T) {
	const text = `{"answers":{"a":"red","b":["red","blue"]}}`
	var answer permission.Answer
	err := json.Unmarshal([]byte(text), &answer)
	if again, _ := json.Marshal(answer); err != nil || len(answer.Answers["b"]) != 2 || string(again) != text {
		t.Errorf("it came back as %s (%v)", again, err)
	}
	if json.Unmarshal([]byte(`{"answers":{"a":1}}`), &answer) == nil {
		t.Error("a number passes")
	}
}
