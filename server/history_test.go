package server

import (
	"fmt"
	"slices"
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
	hubByHub := func(yield func(int64, error) bool) {
		for _, second := range []int64{2, 5, 9, 1, 3, 7} {
			yield(second, nil)
		}
	}
	equal(t, "the list", fmt.Sprint(must(latest(hubByHub, 3, func(second int64) time.Time { return time.Unix(second, 0) }))), "[5 9 7]")

	page := []auditEntry{{AuditEntry: api.AuditEntry{Cursor: "a.4"}}, {AuditEntry: api.AuditEntry{Cursor: "a.5"}}, {AuditEntry: api.AuditEntry{Cursor: "b.9"}}}
	equal(t, "the page's cursor", pageCursor(page, "a.6~c.2"), "a.4~b.9~c.2")
}

func TestHistoryIsPagedBackwards(t *testing.T) {
	r := newRig(t, setup{})
	r.create("s", "")
	r.wait("s", r.script("s", strings.Repeat("say a ;; ", 10)+"say b"))
	for query, want := range map[string]string{
		"before=10&limit=3": "[7 8 9]", "before=3&limit=5": "[1 2]", "before=1&limit=5": "[]", "before=4": "[1 2 3]", "before=10&after=7&limit=5": "[8 9]",
	} {
		equal(t, query, seqs(as[[]event.Event](r.do(r.admin, "GET /v1/history?session=s&"+query, "").is(200))), want)
	}
	equal(t, "the turns", len(as[[]event.Event](r.do(r.admin, "GET /v1/history?session=s&before=15&limit=2&kinds=turn-start", "").is(200))), 1)
	r.do(r.admin, "GET /v1/history?before=3", "").fails(400, api.ErrInvalidInput, "name its session")
}

func TestTheAuditIsSearchedAndPaged(t *testing.T) {
	r := newRig(t, setup{})
	r.create("s", "")
	r.do(r.admin, "PUT /v1/sessions/s/permissions", `{"kind":"portable","level":"auto"}`).is(200)
	var steps []string
	for i := range 30 {
		steps = append(steps, fmt.Sprintf("read %s-%d", []string{"Needle", "hay", "hay"}[i%3], i))
	}
	r.wait("s", r.script("s", strings.Join(steps, " ;; ")))
	var found []string
	for before := ""; ; {
		page := as[[]auditEntry](r.do(r.admin, "GET /v1/audit?q=nEEDLE&limit=4&before="+before, "").is(200))
		if len(page) == 0 {
			break
		}
		for _, entry := range slices.Backward(page) {
			found = append(found, entry.What[strings.LastIndexByte(entry.What, '-')+1:])
		}
		before = page[0].Cursor
	}
	equal(t, "the matches", fmt.Sprint(found), "[27 24 21 18 15 12 9 6 3 0]")
	equal(t, "the matches with no limit", len(as[[]auditEntry](r.do(r.admin, "GET /v1/audit?q=needle", "").is(200))), 10)
	r.do(r.admin, "GET /v1/audit?q=level+set", "").is(200, `"what":"level set to auto"`)
	r.do(r.admin, "GET /v1/audit?before=yesterday", "").fails(400, api.ErrInvalidInput, "not a cursor")
}

func TestAKeyStartsOneSession(t *testing.T) {
	r := newRig(t, setup{})
	for _, id := range []string{"", "named"} {
		body := fmt.Sprintf(`{"dir":%s,"id":%q}`, quote(r.dir), id)
		create := func(token string) reply { return r.do(token, "POST /v1/sessions", body, "Idempotency-Key", "key "+id) }
		first := as[api.Session](create(r.admin).is(200))
		equal(t, "the second session", as[api.Session](create(r.admin).is(200)).ID, first.ID)
		if id != "" {
			create(r.token("other", "bob", api.Admin)).fails(409, api.ErrSessionExists)
		}
	}
	equal(t, "the sessions", len(must(r.hub.Sessions(r.ctx))), 2)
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

func TestAMessageTakesASchemaAndChecksAndTheHistoryIsExported(t *testing.T) {
	r := newRig(t, setup{})
	r.create("s", "")
	const message = `{"text":"script: say [1]","schema":{"type":"array"},"checks":["echo fine"],"attempts":1}`
	result := r.wait("s", as[sent](r.do(r.admin, "POST /v1/sessions/s/messages", message).is(200)).TurnID)
	equal(t, "the result", fmt.Sprintf("%s %s %q", result.SessionID, result.Output, result.Checks[0].Output), `s [1] "fine\n"`)
	r.do(r.admin, "POST /v1/sessions/s/messages", `{"text":"hi","schema":{"$ref":"#"}}`).fails(400, api.ErrInvalidInput, "circle")
	r.do(r.admin, "GET /v1/sessions/s/export", "").is(200, "# Session `s`", "Check passed: echo fine")
	r.do(r.admin, "GET /v1/sessions/nope/export", "").fails(404, api.ErrSessionNotFound)
}
