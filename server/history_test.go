package server

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
)

func seqs(events []event.Event) string {
	var all []uint64
	for _, e := range events {
		all = append(all, e.Seq)
	}
	return fmt.Sprint(all)
}

func TestALimitGivesTheEndOfTheWholeList(t *testing.T) {
	r := newRig(t, setup{})
	r.create("s", "")
	r.create("other", "")
	for _, id := range []string{"s", "other", "s"} {
		r.wait(id, r.script(id, strings.Repeat("say a ;; ", 30)+"say b"))
	}
	r.do(r.admin, "POST /v1/sessions/s/close", "").is(200)
	r.do(r.admin, "POST /v1/sessions/other/close", "").is(200)
	for _, query := range []string{"", "session=s", "session=s&after=100", "session=s&kinds=turn-start", "session=s&kinds=error"} {
		all := as[[]event.Event](r.do(r.admin, "GET /v1/history?"+query, "").is(200))
		for _, limit := range []int{1, 2, 7, 1000} {
			line := fmt.Sprintf("GET /v1/history?%s&limit=%d", query, limit)
			equal(t, line, seqs(as[[]event.Event](r.do(r.admin, line, "").is(200, "["))), seqs(all[max(0, len(all)-limit):]))
		}
	}
	r.do(r.admin, "GET /v1/history?session=s&after=9999&limit=1", "").fails(400, api.ErrInvalidInput, "no event 9999")
	r.do(r.admin, "GET /v1/history?session=nope&limit=1", "").fails(404, api.ErrSessionNotFound)
}

func TestALimitOnSeveralHubsKeepsTheLatest(t *testing.T) {
	recorder := httptest.NewRecorder()
	hubByHub := func(yield func(int64, error) bool) {
		for _, second := range []int64{2, 5, 9, 1, 3, 7} {
			yield(second, nil)
		}
	}
	if err := writeLatest(&response{ResponseWriter: recorder, control: http.NewResponseController(recorder)}, hubByHub, 3, func(second int64) time.Time { return time.Unix(second, 0) }); err != nil {
		t.Fatal(err)
	}
	equal(t, "the list", strings.TrimSpace(recorder.Body.String()), "[5,9,7]")
}

func TestEventsCarryTheirEditsOnlyWhenAsked(t *testing.T) {
	r := newRig(t, setup{})
	r.create("s", "")
	r.wait("s", r.script("s", "say hello"))
	for _, line := range []string{"GET /v1/history?session=s", "GET /v1/events?session=s&follow=false"} {
		equal(t, "an edit without asking", strings.Contains(r.do(r.admin, line, "").is(200).body, `"transcript"`), false)
		r.do(r.admin, line+"&transcript=true", "").is(200, `"kind":"message","text":"hello"}}`)
		r.do(r.admin, line+"&transcript=maybe", "").fails(400, api.ErrInvalidInput, "true or false")
	}
}
