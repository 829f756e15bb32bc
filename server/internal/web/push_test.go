package web_test

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/serviceworker"
	"github.com/chromedp/chromedp"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/testkit/pushservice"
)

// mockPushManager has the page subscribe at the test's service, where the browser would go to its maker's.
const mockPushManager = `((json) => {
	let current = null;
	PushManager.prototype.getSubscription = async () => current;
	PushManager.prototype.subscribe = async () => (current = {toJSON: () => JSON.parse(json), unsubscribe: async () => (current = null)});
	return true;
})(%s)`

func TestPageIsInstallableAndShowsPushes(t *testing.T) {
	r := newRig(t)
	service := pushservice.Start(t)
	ctx, stop := context.WithCancel(r.ctx)
	var notifying sync.WaitGroup
	defer notifying.Wait()
	defer stop()
	notifying.Go(func() { r.server.Notify(ctx) })

	b := r.newTab(chromium.ctx) // a private window can be neither installed nor notified
	must(chromedp.CallBrowser(b.tab, cdpbrowser.SetPermission, cdpbrowser.SetPermissionParams{
		Permission: &cdpbrowser.PermissionDescriptor{Name: "notifications"}, Setting: cdpbrowser.PermissionSettingGranted, Origin: r.http.URL,
	}))
	b.do(chromedp.Navigate(r.link("ana", api.Admin)))
	b.connection("live")
	for _, problem := range must(chromedp.Call(b.tab, page.GetInstallabilityErrors, cdp.Empty{})).InstallabilityErrors {
		t.Errorf("the page cannot be installed: %s", problem.ErrorID)
	}
	evaluate[bool](b, js(mockPushManager, service.Subscription))
	b.click(".bell")
	b.click(".turn-on")
	b.sees("dialog", "Notifications are on")

	// From here on the app is closed. Another document of its origin asks what is shown.
	r.intercept(func(_ http.ResponseWriter, req *http.Request) bool { return req.URL.Path == "/favicon.ico" })
	b.do(chromedp.Navigate(r.http.URL + "/icon.svg"))
	enableWorkers := func(ctx context.Context, target *chromedp.Target) (cdp.Empty, error) {
		return cdp.Call(ctx, target, serviceworker.Enable, cdp.Empty{})
	}
	// The browser is shared, so it may hold the workers of other tests' servers.
	isOurs := func(w *serviceworker.Registration) bool { return w.ScopeURL == r.http.URL+"/" }
	workers := must(chromedp.Run(b.tab, chromedp.WaitEvent(serviceworker.WorkerRegistrationUpdated,
		func(e serviceworker.EventWorkerRegistrationUpdated) bool {
			return slices.ContainsFunc(e.Registrations, isOurs)
		}, enableWorkers))).Registrations
	ours := workers[slices.IndexFunc(workers, isOurs)]
	// A push that comes before the worker is active is lost, so it is sent again until it has had its effect.
	deliverUntil := func(condition string) {
		push := serviceworker.DeliverPushMessageParams{
			Origin: r.http.URL, RegistrationID: ours.RegistrationID, Data: receive(r, service.Pushes).Data,
		}
		for holds := false; !holds; {
			must(chromedp.Call(b.tab, serviceworker.DeliverPushMessage, push))
			select {
			case <-b.ctx.Done():
				t.Fatalf("after the push %s it never came true that %s", push.Data, condition)
			case <-time.After(500 * time.Millisecond):
			}
			holds = evaluate[bool](b, `(async () => {
				const shown = await (await navigator.serviceWorker.ready).getNotifications();
				return `+condition+`;
			})()`)
		}
	}
	_, id := r.ask(named("s1"), "run touch x", "wait")
	deliverUntil(js(`shown[0]?.title === "s1 needs approval" && shown[0].data === %s`, "#/sessions/s1?request="+id))
	must(r.hub.Respond(r.ctx, id, deny))
	deliverUntil(`shown.length === 0`)

	_, other := r.ask(named("s2"), "run touch y")
	b.do(chromedp.Navigate(r.http.URL + "/#/sessions/s2?request=" + other))
	b.focusIsOn(card(other))
}
