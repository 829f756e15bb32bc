package server

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/supermux-go/supermux"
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

func TestTheLastEventsAreFoundFromTheEnd(t *testing.T) {
	const latest = 100_000
	for _, c := range []struct {
		name string
		// The stored events start at oldest, and the filter selects each so many.
		oldest, each uint64
		want         []uint64
		mostRead     int
	}{
		{"all kinds", 1, 1, []uint64{99_998, 99_999, latest}, 3},
		{"a rare kind", 1, 500, []uint64{99_000, 99_500, latest}, 2000},
		{"too few", 1, 60_000, []uint64{60_000}, latest * 8 / 5},
		{"the rest aged out", 99_999, 1, []uint64{99_999, latest}, 2},
	} {
		read := 0
		history := func(f supermux.Filter) iter.Seq2[event.Event, error] {
			return func(yield func(event.Event, error) bool) {
				if f.After > 0 && f.After+1 < c.oldest {
					yield(event.Event{}, api.ErrCursorExpired)
					return
				}
				for seq := max(f.After+1, c.oldest); seq <= latest; seq++ {
					if read++; seq%c.each == 0 && !yield(event.Event{Seq: seq}, nil) {
						return
					}
				}
			}
		}
		got := must(lastEvents(history, supermux.Filter{}, latest, 3))
		if !slices.EqualFunc(got, c.want, func(e event.Event, seq uint64) bool { return e.Seq == seq }) || read > c.mostRead {
			t.Errorf("%s: reading %d events gave %s, want %v from at most %d", c.name, read, seqs(got), c.want, c.mostRead)
		}
	}
}
