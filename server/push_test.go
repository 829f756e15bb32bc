package server

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/testkit/pushservice"
)

func (r *rig) subscribe(token string) (*pushservice.Service, string) {
	service := pushservice.Start(r.T)
	return service, as[subscribed](r.do(token, "POST /v1/push/subscriptions", service.Subscription).is(200)).ID
}

func TestPushTellsOfRequestsEndsAndFailures(t *testing.T) {
	r := newRig(t, setup{})
	key := as[pushKey](r.do(r.admin, "GET /v1/push", "").is(200)).PublicKey
	phone, _ := r.subscribe(r.admin)
	stranger, _ := r.subscribe(r.token("stranger", "bob", api.Admin))
	// Another server sends, as after a restart.
	restarted := must(New(r.hub, r.server.options))
	restarted.notifyEnv.Second = r.server.notifyEnv.Second
	r.background(restarted.Notify)
	r.create("s", "")

	phone.Refusal.Store(http.StatusServiceUnavailable)
	turn, id := r.ask("s", "run touch private-name")
	asked := next(r, phone.Pushes)
	equal(t, "the request's notice", asked.Data,
		`{"tag":"request-`+id+`","title":"s needs approval","body":"demo is waiting for your decision.","url":"#/sessions/s?request=`+id+`"}`)
	equal(t, "the sender", asked.SenderKey, key)
	equal(t, "the urgency", asked.Header.Get("Urgency"), "high")

	r.answer(r.admin, id, deny).is(200)
	r.wait("s", turn)
	withdrawn, finished := next(r, phone.Pushes), next(r, phone.Pushes)
	if strings.Contains(finished.Data, "withdraw") {
		withdrawn, finished = finished, withdrawn
	}
	equal(t, "the withdrawal", withdrawn.Data, `{"tag":"request-`+id+`","withdraw":true}`)
	equal(t, "its topic", withdrawn.Header.Get("Topic"), asked.Header.Get("Topic"))
	contains(t, finished.Data, `"title":"s finished"`)

	r.script("s", "fail private-error")
	equal(t, "the failure", next(r, phone.Pushes).Data, `{"tag":"session-s","title":"s failed","body":"demo stopped with an error.","url":"#/sessions/s"}`)
	equal(t, "the pushes to someone who does not own the session", len(stranger.Pushes), 0)
}

func TestSubscriptionsEnd(t *testing.T) {
	r := newRig(t, setup{})
	r.background(r.server.Notify)
	kept, keptID := r.subscribe(r.admin)
	revoked, revokedID := r.subscribe(r.token("phone", "ada", api.Admin))
	removed, removedID := r.subscribe(r.admin)
	expired, expiredID := r.subscribe(r.admin)
	r.ok(r.hub.RevokeToken(r.ctx, "phone"))
	sameName := r.token("phone", "ada", api.Admin)
	r.do(sameName, "DELETE /v1/push/subscriptions/"+keptID, "").is(204)
	r.do(r.admin, "DELETE /v1/push/subscriptions/"+removedID, "").is(204)
	expired.Refusal.Store(http.StatusGone)

	r.create("s", "")
	r.ask("s", "run touch x")
	next(r, kept.Pushes)
	r.eventually("only one is stored", func() bool {
		stored := string(must(os.ReadFile(r.server.options.PushFile)))
		return !strings.Contains(stored, revokedID) && !strings.Contains(stored, removedID) && !strings.Contains(stored, expiredID)
	})
	equal(t, "the pushes to the others", len(revoked.Pushes)+len(removed.Pushes)+len(expired.Pushes), 0)
	equal(t, "the file's mode", must(os.Stat(r.server.options.PushFile)).Mode().Perm(), 0o600)
}

func TestOnlyAnAdminMayHavePushesSentNearby(t *testing.T) {
	r := newRig(t, setup{})
	r.background(r.server.Notify)
	viewer, service := r.token("viewer", "ada", api.Viewer), pushservice.Start(t)
	r.do(viewer, "POST /v1/push/subscriptions", service.Subscription).fails(400, api.ErrInvalidInput, "https://")
	r.do(r.admin, "POST /v1/push/subscriptions", strings.Replace(service.Subscription, `"auth":"`, `"auth":"AAAA`, 1)).fails(400, api.ErrInvalidInput, "keys")
	r.do(viewer, "POST /v1/push/subscriptions", strings.Replace(service.Subscription, "http:", "https:", 1)).is(200)
	r.create("s", "")
	r.ask("s", "run touch x")
	// A connection to the plain service would fail its handshake, and be retried.
	r.eventually("the push is refused", func() bool {
		return strings.Contains(r.do(viewer, "GET /metrics", "").body, `channel="push",result="failed"`)
	})
}
