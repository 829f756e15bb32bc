package server

import (
	"strings"
	"testing"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/testkit/scratch"
)

func TestChangesOverHTTP(t *testing.T) {
	r := newRig(t, setup{})
	checkout := scratch.Repository(t, `echo .env > .gitignore`)
	const bypass = `"permissions":{"kind":"portable","level":"bypass"}`
	session := as[api.Session](r.do(r.admin, "POST /v1/sessions", `{"id":"s","worktree":true,"dir":`+quote(checkout.Dir)+`,`+bypass+`}`).is(200))
	key := "ghp_" + strings.Repeat("a1B2", 9)
	r.wait("s", r.script("s", "run echo private > .env; echo "+key+" > config"))

	reply := r.do(r.token("viewer", "ada", api.Viewer), "GET /v1/sessions/s/diff", "").is(200, `"path":".env"`, "+++ b/config")
	if patch := as[api.Diff](reply).Patch; strings.Contains(patch, "private") || strings.Contains(patch, key) {
		t.Fatalf("a remote caller got:\n%s", patch)
	}
	equal(t, "one file's count", as[api.Diff](r.do(r.admin, "GET /v1/sessions/s/diff?turn=1&path=config&stat=true", "").is(200)).Count, 1)
	r.do(r.admin, "GET /v1/sessions/s/checkpoints", "").is(200, `"reason":"turn-end"`)
	r.do(r.admin, "POST /v1/sessions/s/undo", "").is(200, `"status":"deleted"`)
	scratch.At(t, session.Dir).Expect(checkout.Contents())
	r.do(r.admin, "POST /v1/sessions/s/redo", "").is(200, `"status":"added"`)
	r.do(r.admin, "POST /v1/sessions/s/apply", "").is(200)
	equal(t, "the applied file", checkout.Contents()["config"], key+"\n")
	r.do(r.admin, "POST /v1/sessions/s/commit", `{"message":"m"}`).is(200, `"branch":"supermux/s"`)
	r.do(r.admin, "DELETE /v1/sessions/s", "").fails(409, api.ErrConflict, "not merged")
	r.do(r.admin, "DELETE /v1/sessions/s?force=true", "").is(204)
}
