package requests

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

func answer(t *testing.T, text string) (a permission.Answer) {
	if err := json.Unmarshal([]byte(text), &a); err != nil {
		t.Fatal(err)
	}
	return a
}

func TestChoose(t *testing.T) {
	options := []permission.Option{
		{ID: "yes", Kind: permission.AllowOnce},
		{ID: permission.OptionAllowRun, Kind: permission.AllowAlways},
		{ID: "ever", Kind: permission.AllowAlways, Confirm: true},
		{ID: "no", Kind: permission.RejectOnce},
	}
	for given, want := range map[string]string{
		`{"kind":"allow_once"}`:                   "yes <nil>",
		`{"optionId":"allow_run"}`:                "allow_run <nil>",
		`{"kind":"allow_always","confirm":true}`:  "ever <nil>",
		`{"kind":"allow_always"}`:                 "second step",
		`{"kind":"reject_always"}`:                "does not offer",
		`{"optionId":"yes","kind":"reject_once"}`: "does not offer",
		`{"answers":{"q1":"a"}}`:                  "not a question",
		`{"message":"fine"}`:                      "names no option",
	} {
		option, err := Choose(options, answer(t, given))
		if got := fmt.Sprint(option.ID, " ", err); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", given, got, want)
		}
	}
}

func TestCheckReplies(t *testing.T) {
	colours := []event.QuestionOption{{ID: "r", Label: "Red"}, {ID: "b", Label: "Blue"}}
	questions := []event.Question{
		{ID: "one", Options: colours},
		{ID: "many", Options: colours, MultiSelect: true, AllowFreeText: true, Optional: true},
		{ID: "count", AllowFreeText: true, Format: "integer", Optional: true, Minimum: new(0.0), Maximum: new(5.0)},
	}
	for given, want := range map[string]string{
		`{"decline":true}`:          "map[] <nil>",
		`{"answers":{"one":"Red"}}`: "map[one:[r]] <nil>",
		`{"answers":{"one":"b","many":["r","Red","teal"],"count":"3"}}`: "map[count:[3] many:[r teal] one:[b]] <nil>",
		`{}`:                                     "one has no answer",
		`{"answers":{"one":"teal"}}`:             "choose from r, b",
		`{"answers":{"one":["r","b"]}}`:          "takes one value",
		`{"answers":{"one":"r","two":"r"}}`:      "no question",
		`{"answers":{"one":"r","count":"1.5"}}`:  "whole number",
		`{"answers":{"one":"r","count":"-1"}}`:   "at least 0",
		`{"answers":{"one":"r","count":"6"}}`:    "at most 5",
		`{"answers":{"one":"r","many":" "}}`:     "not empty",
		`{"answers":{"one":"r"},"decline":true}`: "not both",
		`{"kind":"allow_once"}`:                  "this is a question",
	} {
		replies, err := CheckReplies(questions, answer(t, given))
		if got := fmt.Sprint(replies.Answers, " ", err); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", given, got, want)
		}
	}
}

func TestAnAnswerByKind(t *testing.T) {
	options := []permission.Option{
		{ID: "go\n\x1b[2Jon", Kind: permission.AllowOnce},
		{ID: permission.OptionAllowRun, Kind: permission.AllowAlways, Label: "Allow for this run"},
	}
	if got, err := Choose(options, permission.Answer{OptionID: "allow_once"}); err != nil || got.ID != options[0].ID {
		t.Errorf("the kind as an id gave %+v, %v", got, err)
	}
	for answer, want := range map[permission.OptionKind]string{
		permission.AllowAlways:  `give the option id allow_run for "Allow for this run"`,
		permission.RejectAlways: `it offers "go\n\x1b[2Jon" (allow_once)`,
	} {
		if _, err := Choose(options, permission.Answer{Kind: answer}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %s", answer, err, want)
		}
	}
}
