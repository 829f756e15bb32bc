package ask

import (
	"encoding/json"
	"testing"

	"github.com/supermux-go/supermux/cmd/supermux/internal/view"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

func TestForm(t *testing.T) {
	card := event.PermissionRequest{Options: []permission.Option{
		{ID: "once", Kind: permission.AllowOnce}, {ID: permission.OptionAllowRun, Kind: permission.AllowAlways},
		{ID: "ever", Kind: permission.AllowAlways, Confirm: true}, {ID: "no", Kind: permission.RejectOnce},
	}}
	options := []event.QuestionOption{{ID: "pg", Label: "Postgres"}, {ID: "my", Label: "MySQL"}}
	form := event.UserQuestion{Questions: []event.Question{
		{ID: "one", Options: options}, {ID: "many", Options: options, MultiSelect: true, AllowFreeText: true}, {ID: "note", AllowFreeText: true, Optional: true},
	}}
	for _, c := range []struct {
		request event.Body
		lines   []string
		want    string
	}{
		{card, []string{"", "yy", "you know", "y but not on main", "Y"}, `{"optionId":"once"}`},
		{card, []string{"r"}, `{"optionId":"allow_run"}`},
		{card, []string{"No, use staging"}, `{"optionId":"no","message":"use staging"}`},
		{card, []string{"a", "y", "confirm", "a", "confirm"}, `{"optionId":"ever","confirm":true}`},
		{form, []string{"", "3", "1,2", "mysql", "2 1", ""}, `{"answers":{"many":["my","pg"],"one":"my"}}`},
		{form, []string{"1", "sqlite, or none", "decline"}, `{"answers":{"many":"sqlite, or none","note":"decline","one":"pg"}}`},
		{form, []string{"1", "/decline"}, `{"decline":true}`},
	} {
		f := New(view.Style{}, event.Event{Body: c.request})
		for i, line := range c.lines {
			answer, _ := f.Take(line)
			want := "null"
			if i == len(c.lines)-1 {
				want = c.want
			}
			if got, _ := json.Marshal(answer); string(got) != want {
				t.Fatalf("after %q: got %s, want %s", c.lines[:i+1], got, want)
			}
		}
	}
}
