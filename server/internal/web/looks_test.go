package web_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

var screenshots = flag.String("screenshots", "", "a folder to save pictures of every view in")

func inRun(id string, level permission.Level) supermux.SessionOptions {
	return supermux.SessionOptions{ID: id, Run: "checkout", Wait: api.Duration(10 * time.Minute), Permissions: permission.Portable{Level: level}}
}

// stage sets up a run that looks like a day's work.
func (r *rig) stage() {
	r.commit(map[string]string{"cart.go": "func (c Cart) Total() Money {\n\treturn c.Subtotal()\n}\n"})
	for _, past := range []struct {
		id, step, user string
		answer         permission.Answer
	}{
		{"docs", "run echo docs built", "laptop", permission.Answer{Kind: permission.AllowAlways}},
		{"deps", "run rm -rf vendor", "phone", permission.Answer{Kind: permission.RejectOnce, Message: "Keep the vendored copy"}},
		{"review", "write NOTES.md Looks right.", "laptop", permission.Answer{Kind: permission.AllowOnce}},
	} {
		turn, id := r.ask(inRun(past.id, permission.Ask), "usage 900 200 0.002", past.step,
			`say ## Summary\n- The **total** now includes tax, see `+"`cart.go`"+`\n- Details are in [the guide](https://example.com/guide)`)
		must(r.hub.As(past.user, api.Admin).Respond(r.ctx, id, past.answer))
		r.ends(turn, event.ReasonOK)
	}
	r.ask(inRun("tests", permission.Ask), "usage 900 200 0.003", "say The fix is in. Now the whole suite.", "run npm test -- --coverage")
	r.ask(inRun("release", permission.Auto), "run echo v2.4.0", "run git push --force origin main")
	r.ask(inRun("pricing", permission.Ask), "usage 900 200 0.003", "plan [x] Reading the cart | [>] Implementing | Testing",
		`write cart.go func (c Cart) Total() Money {\n\ttax := c.Subtotal().Times(c.TaxRate)\n\treturn c.Subtotal().Plus(tax)\n}\n`)
}

func (r *rig) stageOtherCards() {
	r.ask(named("design"), "ask Which database should the orders use? | Postgres | SQLite")
	r.ask(named("announce"), `mcp supermux post_message {"text":"Version 2.4 is out.","channel":"#releases"}`)
	r.ask(named("planner"), `propose # Move to the new API\n1. Add the client\n2. Switch **checkout** over\n   - behind a flag\n\n| Step | Risk |\n|---|---|\n| Client | low |`)
	r.ask(named(strings.Repeat("long", 16)), "run echo "+strings.Repeat("w", 400)+" \u202egnp.exe"+strings.Repeat(" ", 300)+"&& touch x")
	r.ends(r.start(named("flaky"), "fail The model is overloaded"), event.ReasonError)
}

func (b *browser) save(name string, whole bool) {
	b.Helper()
	if *screenshots == "" {
		return
	}
	b.counts(".settling, .toast p", 0)
	shot := chromedp.CaptureScreenshot()
	if whole {
		shot = chromedp.FullScreenshot(100)
	}
	name = fmt.Sprintf("%s-%d.png", name, evaluate[int](b, "innerWidth"))
	b.ok(os.WriteFile(filepath.Join(*screenshots, name), must(chromedp.Run(b.tab, shot)), 0o600))
}

// violations runs axe-core, with its rules for WCAG 2.2 AA and its good practices.
const violations = `axe.run({resultTypes: ["violations"], preload: false, rules: {"target-size": {enabled: true}}}).then(({violations}) =>
	violations.flatMap(({id, nodes}) => nodes.slice(0, 3).map((node) => id + " at " + node.html.slice(0, 100) + ": " + node.failureSummary)))`

// overflowing lists what reaches past the window's edge, also where a parent would clip it.
const overflowing = `[...document.querySelectorAll("html, body *")].filter((node) => node.checkVisibility() && !node.closest(".unseen, .tool-label, .table") &&
	Math.max(node.getBoundingClientRect().right, node.matches("html, .card, .log, dialog") ? node.scrollWidth : 0) > innerWidth + 1
).map((node) => node.tagName + "." + node.className)`

func (b *browser) fits(view string) {
	b.Helper()
	if wide := evaluate[[]string](b, overflowing); len(wide) > 0 {
		b.Errorf("%s overflows at %d px: %q", view, evaluate[int](b, "innerWidth"), wide)
	}
}

// inspect checks the view on screen on a phone in the dark theme, and on a desktop in the light one.
func (b *browser) inspect(view string) {
	b.Helper()
	if !evaluate[bool](b, `"axe" in window`) {
		axe, err := os.ReadFile("node_modules/axe-core/axe.min.js")
		if err != nil {
			missing(b.T, "axe-core is not installed; run npm ci in server/internal/web")
		}
		must(chromedp.Run(b.tab, chromedp.Evaluate[bool](string(axe)+"\ntrue")))
	}
	for i, width := range []int64{phoneWidth, desktopWidth} {
		b.resize(width, 812)
		b.prefer([]string{"dark", "light"}[i])
		b.fits(view)
		// Dimmed buttons are those that cannot be pressed for a moment.
		evaluate[bool](b, `document.documentElement.style.setProperty("--dimmed", "1"), true`)
		for _, violation := range evaluate[[]string](b, violations) {
			b.Errorf("%s at %d px: %s", view, width, violation)
		}
		b.save(view, b.text("dialog") == "")
	}
}

func TestEveryViewFitsAndIsLegible(t *testing.T) {
	r := newRig(t)
	b := r.newBrowser()
	b.do(chromedp.Navigate(r.http.URL))
	b.sees("h1", "Sign in")
	b.inspect("signin")
	b = r.signIn("laptop", api.Admin)
	b.sees(".empty", "Nothing is waiting")
	b.inspect("empty")

	r.stage()
	b.counts(".card", 3)
	b.sees(".run-waiting", "3 waiting")
	b.resize(1120, 1115)
	b.save("readme", false)
	r.stageOtherCards()
	b.counts(".card", 7)
	b.sees(".run-errors", "overloaded")
	b.click(".more summary")
	b.click(".add-note")
	b.inspect("inbox")
	b.click(".run summary")
	b.sees(".log", "Summary", "Implementing", "git push")
	b.inspect("status")

	b.click(`nav a[href="#/sessions"]`)
	b.counts(".rows li", 11)
	b.inspect("sessions")
	b.click(`.rows a[href="#/sessions/release"]`)
	b.sees(".conversation", "v2.4.0")
	b.inspect("session")
	b.open("#/sessions/review/changes")
	b.click(".added .number")
	b.press("Say what was checked.")
	b.counts(".review-tray", 1)
	b.inspect("changes")
	b.click(`nav a[href="#/grants"]`)
	b.sees(".rows", "echo")
	b.inspect("grants")
	b.click(`nav a[href="#/audit"]`)
	b.sees(".audit", "vendor")
	b.inspect("audit")
	b.click(".new-session")
	b.inspect("new-session")
	b.click("dialog header button")
	b.click(".bell")
	b.counts(".turn-on", 1)
	b.inspect("notifications")
	b.click("dialog header button")
	b.click(".pair-phone")
	b.counts(".qr", 1)
	b.inspect("pairing")
}
