package server

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/permission"
)

// A row of the access table has a status for each of these callers in turn. The
// session is ada's, as are all tokens but the stranger's, which is an admin's.
var callers = []string{"nobody", "viewer", "approver", "admin", "stranger"}

type access struct {
	route, body string
	want        [5]int
}

var (
	anyone   = [5]int{200, 200, 200, 200, 200}
	reads    = [5]int{401, 200, 200, 200, 200}
	approves = [5]int{401, 403, 200, 200, 200}
	manages  = [5]int{401, 403, 403, 200, 200}
	removes  = [5]int{401, 403, 403, 204, 204}
	// beyondDemo gets past the role to unsupported_operation.
	beyondDemo = [5]int{401, 403, 403, 400, 400}
	// readsNoCheckpoints does the same for a viewer, as the session is in no repository.
	readsNoCheckpoints = [5]int{401, 400, 400, 400, 400}
)

var accessTable = []access{
	{"GET /healthz", "", anyone},
	{"POST /v1/signin", `{"token":"TOKEN"}`, anyone},
	{"POST /v1/signout", "", [5]int{401, 204, 204, 204, 204}},
	{"POST /v1/signin-links", "", manages},
	{"POST /v1/relay", `{"verb":"hello"}`, reads},
	{"GET /v1/signin-links/{id}", "", reads},
	{"GET /v1/push", "", reads},
	{"POST /v1/push/subscriptions", "", [5]int{401, 400, 400, 400, 400}},
	{"DELETE /v1/push/subscriptions/{id}", "", [5]int{401, 204, 204, 204, 204}},
	{"GET /v1/me", "", reads},
	{"GET /metrics", "", reads},
	{"GET /openapi.json", "", reads},
	{"GET /v1/agents", "", reads},
	{"GET /v1/hubs", "", reads},
	{"GET /v1/problems", "", reads},
	{"GET /v1/status", "", reads},
	{"GET /v1/cursor", "", reads},
	{"GET /v1/events", "", reads},
	{"GET /v1/history", "", reads},
	{"GET /v1/audit", "", reads},
	{"GET /v1/grants", "", reads},
	{"GET /v1/requests", "", reads},
	{"GET /v1/sessions", "", reads},
	{"GET /v1/sessions/{id}", "", reads},
	{"GET /v1/sessions/{id}/turns/{turn}", "", reads},
	{"GET /v1/sessions/{id}/export", "", reads},
	{"POST /v1/requests/{id}/answer", allow, [5]int{401, 403, 200, 200, 403}},
	{"POST /v1/requests/{id}/answer", deny, [5]int{401, 403, 200, 200, 403}},
	{"POST /v1/requests/{id}/answer", `{"kind":"reject_always"}`, [5]int{401, 403, 403, 200, 403}},
	{"POST /v1/requests/{id}/answer", `{"kind":"allow_always"}`, [5]int{401, 403, 403, 200, 403}},
	{"POST /v1/requests/{id}/answer", `{"optionId":"allow_run"}`, [5]int{401, 403, 403, 200, 403}},
	{"DELETE /v1/grants/{id}", "", removes},
	{"POST /v1/sessions/{id}/interrupt", "", approves},
	{"POST /v1/sessions/{id}/turns/{turn}/interrupt", "", approves},
	{"POST /v1/sessions/{id}/messages", `{"text":"script: say hi"}`, manages},
	{"PUT /v1/sessions/{id}/permissions", `{"kind":"portable","level":"ask"}`, manages},
	{"PUT /v1/sessions/{id}/model", `{"model":"m"}`, beyondDemo},
	{"POST /v1/sessions/{id}/fork", "", beyondDemo},
	{"PUT /v1/sessions/{id}/budget", `{"budget":{"tokens":5000000}}`, manages},
	{"POST /v1/sessions/{id}/compact", "", beyondDemo},
	{"GET /v1/sessions/{id}/diff", "", readsNoCheckpoints},
	{"GET /v1/sessions/{id}/checkpoints", "", readsNoCheckpoints},
	{"POST /v1/sessions/{id}/undo", "", beyondDemo},
	{"POST /v1/sessions/{id}/redo", "", beyondDemo},
	{"POST /v1/sessions/{id}/commit", "", beyondDemo},
	{"POST /v1/sessions/{id}/apply", "", beyondDemo},
	{"POST /v1/sessions/{id}/close", "", manages},
	{"POST /v1/sessions/{id}/resume", "", manages},
	{"POST /v1/sessions", `{"dir":DIR}`, manages},
	{"DELETE /v1/sessions/{id}", "", removes},
}

func TestEveryRouteAgainstEveryCaller(t *testing.T) {
	r := newRig(t, setup{})
	tokens := map[string]string{
		"viewer": r.token("viewer", "ada", api.Viewer), "approver": r.token("approver", "ada", api.Approver),
		"admin": r.admin, "stranger": r.token("stranger", "bob", api.Admin),
	}
	r.create("s", "")
	finished := r.script("s", "say hi")
	for n, row := range accessTable {
		for i, caller := range callers {
			id, file, turn := "s", fmt.Sprint("file", n, caller), finished
			switch {
			case strings.Contains(row.route, "/requests/"):
				turn, id = r.ask("s", "run touch "+file)
			case strings.Contains(row.route, "/grants/"):
				id = r.grant()
			case row.route == "DELETE /v1/sessions/{id}" && caller == "stranger":
				r.create("s", "")
			}
			line := strings.NewReplacer("{id}", id, "{turn}", finished, "/events", "/events?follow=false").Replace(row.route)
			body := strings.NewReplacer("DIR", quote(r.dir), "TOKEN", cmp.Or(tokens[caller], r.admin)).Replace(row.body)
			got := r.do(tokens[caller], line, body)
			if got.status != row.want[i] {
				t.Errorf("%s %s by %s gave %d, want %d: %s", row.route, row.body, caller, got.status, row.want[i], got.body)
			}
			if turn != finished {
				r.checkAnswer(turn, id, file, got.status == http.StatusOK, strings.Contains(row.body, "allow"))
			}
		}
	}
}

// checkAnswer shows that a refused answer left the request open and the disk alone.
func (r *rig) checkAnswer(turn, request, file string, taken, allows bool) {
	r.Helper()
	if !taken {
		r.answer(r.admin, request, deny).is(200)
	}
	r.wait("s", turn)
	equal(r, "that "+file+" exists", r.file(file) != "absent", taken && allows)
	for _, grant := range must(r.hub.Grants(r.ctx)) {
		r.ok(r.hub.RevokeGrant(r.ctx, grant.ID))
	}
}

func (r *rig) grant() string {
	if len(must(r.hub.Grants(r.ctx))) == 0 {
		turn, request := r.ask("s", "run touch granted")
		must(r.hub.Respond(r.ctx, request, permission.Answer{Kind: permission.AllowAlways}))
		r.wait("s", turn)
	}
	return must(r.hub.Grants(r.ctx))[0].ID
}

func TestTheAccessTableMatchesTheDocument(t *testing.T) {
	var doc struct {
		Paths map[string]map[string]struct{ Security []map[string][]string }
	}
	if err := json.Unmarshal(must(must(New(nil, Options{})).document()), &doc); err != nil {
		t.Fatal(err)
	}
	documented := 0
	for path, operations := range doc.Paths {
		for method, operation := range operations {
			documented++
			route, role := strings.ToUpper(method)+" "+path, "nobody"
			if len(operation.Security) > 0 {
				role = operation.Security[0]["token"][0]
			}
			i := slices.IndexFunc(accessTable, func(row access) bool { return row.route == route })
			if i < 0 {
				t.Fatalf("the access table lacks %s", route)
			}
			least := slices.IndexFunc(accessTable[i].want[:], func(status int) bool { return status != 401 && status != 403 })
			equal(t, "the documented role of "+route, role, callers[least])
		}
	}
	equal(t, "the number of routes", documented, len(slices.CompactFunc(slices.Clone(accessTable), func(a, b access) bool { return a.route == b.route })))
}
