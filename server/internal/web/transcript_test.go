package web_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/testkit/sample"
	"github.com/supermux-go/supermux/internal/transcript"
	"github.com/supermux-go/supermux/permission"
)

func TestTheLogDrawsEveryKindOfEvent(t *testing.T) {
	r := newRig(t)
	r.ends(r.start(inRun("s", permission.Ask), "say hello"), event.ReasonOK)
	var history []map[string]any
	var texts []string
	for _, zero := range event.Bodies() {
		// Each string is different, so that no entry takes the place of another.
		body := sample.Filled(zero, func(f sample.Field) string {
			if f.IsJSON() {
				return "{}"
			}
			return fmt.Sprint(zero.Kind(), len(f.Path), f.Name())
		})
		seq := uint64(len(history) + 1)
		edit, shown := transcript.Of(event.Event{Seq: seq, Body: body})
		if !shown {
			continue
		}
		history = append(history, map[string]any{"sessionId": "s", "seq": seq, "transcript": edit})
		texts = append(texts, edit.Text, edit.Call.Command, edit.Path)
		if edit.Verdict != nil {
			texts = append(texts, edit.Verdict.Text)
		}
		for _, step := range edit.Steps {
			texts = append(texts, step.Text)
		}
	}
	r.intercept(func(w http.ResponseWriter, req *http.Request) bool {
		return req.URL.Path == "/v1/history" && json.NewEncoder(w).Encode(history) == nil
	})
	b := r.signIn("ana", api.Viewer)
	b.click(".run summary")
	b.sees(".log", texts...)
}
