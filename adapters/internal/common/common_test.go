package common

import (
	"slices"
	"testing"

	"github.com/supermux-go/supermux/permission"
)

func TestHost(t *testing.T) {
	for url, want := range map[string]string{
		"https://Example.COM.:8443/a":      "example.com",
		"https://good.test@other.test/":    "other.test",
		`https://other.test\@good.test/`:   "other.test",
		"http://[::1]:80/":                 "::1",
		"example.com/path":                 "",
		"https://exa mple.com/%zz invalid": "",
	} {
		if got := Host(url); got != want {
			t.Errorf("Host(%q) = %q, want %q", url, got, want)
		}
	}
}

func TestEnvIsCopied(t *testing.T) {
	env := []string{"A=1", "AB=2", "A=3"}
	if got := SetEnv(env, "A", "x=y"); !slices.Equal(got, []string{"AB=2", "A=x=y"}) {
		t.Errorf("SetEnv gave %q", got)
	}
	if got := Getenv(env, "A"); got != "3" || env[0] != "A=1" {
		t.Errorf("Getenv gave %q from %q", got, env)
	}
}

func TestDiff(t *testing.T) {
	if got, want := Diff("f", "a\n", "b\n"), "--- f\n+++ f\n@@ -1 +1 @@\n-a\n+b\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFormKeepsOrderAndTypes(t *testing.T) {
	schema := []byte(`{"required":["size"],"properties":{
		"size":{"type":"integer","title":"Size","description":"in cm","minimum":0,"maximum":9,"default":3},
		"gift":{"type":"boolean"},
		"color":{"type":"string","enum":["r","g"],"enumNames":["Red"]},
		"extras":{"type":"array","default":["a"],"items":{"anyOf":[{"const":"a","title":"A"}]}},
		"note":{"type":"string"},
		"skipped":{"type":"number"}}}`)
	qs, err := Questions("Order", schema)
	if err != nil || len(qs) != 6 {
		t.Fatal(qs, err)
	}
	if q := qs[0]; q.Prompt != "Order\nSize: in cm" || q.Format != "integer" || q.Optional || !q.AllowFreeText {
		t.Errorf("size: %+v", q)
	}
	if q := qs[0]; *q.Minimum != 0 || *q.Maximum != 9 || q.Default[0] != "3" || qs[3].Default[0] != "a" || qs[4].Default != nil {
		t.Errorf("bounds and defaults: %+v", qs)
	}
	if q := qs[2]; q.ID != "q3" || q.Options[0].Label != "Red" || q.Options[1].Label != "g" || q.AllowFreeText || !qs[3].MultiSelect {
		t.Errorf("choices: %+v", qs[2:4])
	}
	got := Content(schema, map[string]permission.Values{"q1": {"+07"}, "q2": {"false"}, "q3": {"g"}, "q4": {"a"}, "q5": {"12"}})
	if want := `{"color":"g","extras":["a"],"gift":false,"note":"12","size":7}`; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestEmptyFormConfirmsAndOddFormFails(t *testing.T) {
	for _, schema := range []string{"", "null", "{}", `{"properties":{}}`} {
		qs, err := Questions("Sure?", []byte(schema))
		if err != nil || len(qs) != 1 || string(Content([]byte(schema), map[string]permission.Values{"q1": {"accept"}})) != "{}" {
			t.Errorf("%q gave %v, %v", schema, qs, err)
		}
	}
	for _, schema := range []string{"3", `{"properties":[]}`, `{"properties":{"a":1}}`, `{"properties":{"a":{"type":"object"}}}`} {
		if _, err := Questions("", []byte(schema)); err == nil {
			t.Errorf("%s was accepted", schema)
		}
	}
}
