package notify

import (
	"testing"

	"github.com/supermux-go/supermux/event"
)

func TestFinishedIsToldOnlyOnceTheWorkIsDone(t *testing.T) {
	if n, told := endNotice(event.Event{Body: event.TurnComplete{Reason: event.ReasonOK, Continues: true}}); told {
		t.Errorf("while the work goes on: %+v", n)
	}
	if n, _ := endNotice(event.Event{SessionID: "s", Body: event.WorkComplete{Reason: event.ReasonOK}}); n.Title != "s finished" {
		t.Errorf("at its end: %+v", n)
	}
}
