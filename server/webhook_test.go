package server

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"time"

	"github.com/supermux-go/supermux/event"
)

// arrival is a delivery that waits for the test to give it a status.
type arrival struct {
	id, body string
	status   chan int
}

func newReceiver(t *testing.T) (*Webhook, <-chan arrival) {
	const key = "a key to sign with"
	arrivals := make(chan arrival)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		a, stamp := arrival{r.Header.Get("Webhook-Id"), string(body), make(chan int, 1)}, r.Header.Get("Webhook-Timestamp")
		mac := hmac.New(sha256.New, []byte(key))
		mac.Write([]byte(a.id + "." + stamp + "." + a.body))
		seconds, _ := strconv.ParseInt(stamp, 10, 64)
		if r.URL.Path != "/hook" || time.Since(time.Unix(seconds, 0)).Abs() > time.Minute ||
			r.Header.Get("Webhook-Signature") != "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)) {
			t.Errorf("a bad delivery came to %s: %v", r.URL, r.Header)
		}
		select {
		case arrivals <- a:
		case <-r.Context().Done():
		}
		select {
		case status := <-a.status:
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(receiver.Close)
	secret := "whsec_" + base64.StdEncoding.EncodeToString([]byte(key))
	return &Webhook{URL: receiver.URL + "/hook", Secret: secret}, arrivals
}

func webhookRig(t *testing.T) (*rig, <-chan arrival) {
	hook, arrivals := newReceiver(t)
	return newRig(t, setup{server: Options{Webhook: hook}}), arrivals
}

func TestAWebhookIsRetriedAndBlocksNothing(t *testing.T) {
	r, arrivals := webhookRig(t)
	r.create("s", "")
	turn, request := r.ask("s", "run touch x")
	r.background(r.server.Notify)
	first := next(r, arrivals)
	equal(t, "the id", first.id, request+"-opened")
	contains(t, first.body, `"kind":"permission-request"`, `"command":"touch x"`)

	r.answer(r.admin, request, allow).is(200)
	equal(t, "the reason", r.wait("s", turn).Reason, event.ReasonOK)
	equal(t, "the file", r.file("x"), "")

	first.status <- 503
	for _, status := range []int{404, 204} {
		again := next(r, arrivals)
		equal(t, "the retry", again.id+again.body, first.id+first.body)
		again.status <- status
	}
	end := next(r, arrivals)
	equal(t, "the id", end.id, request+"-resolved")
	contains(t, end.body, `"outcome":"answered"`, `"by":"ada"`)
	end.status <- 307

	_, question := r.ask("s", "ask Why?")
	asked := next(r, arrivals)
	equal(t, "the id", asked.id, question+"-opened")
	asked.status <- 200
	r.do(r.admin, "DELETE /v1/sessions/s", "").is(204)
	cancelled := next(r, arrivals)
	contains(t, cancelled.id+cancelled.body, question+"-resolved", `"outcome":"cancelled"`)
	cancelled.status <- 200
	r.awaitMetric(`{channel="webhook",result="sent"} 3`)
	r.awaitMetric(`{channel="webhook",result="failed"} 1`)
}

func TestOneStuckDeliveryHoldsUpNoOtherRequest(t *testing.T) {
	r, arrivals := webhookRig(t)
	r.background(r.server.Notify)
	for _, id := range []string{"a", "b"} {
		r.create(id, "")
		_, request := r.ask(id, "run touch x")
		for next(r, arrivals).id != request+"-opened" {
		}
	}
}
