package web_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
	"github.com/supermux-go/supermux/server"
)

func TestHubThatCannotStartIsNamed(t *testing.T) {
	atBothWidths(t, func(r *rig) {
		var broken atomic.Bool
		joined := must(supermux.Connect(r.ctx, supermux.ConnectOptions{StateDir: r.options.StateDir, StartHub: func(context.Context) error {
			if broken.Load() {
				return errors.New("config.toml:3: expected a value")
			}
			return nil
		}}))
		defer joined.Close(r.ctx)
		r.server = must(server.New(joined, server.Options{}))
		_, id := r.ask(named("s1"), "run touch x")
		b := r.signIn("ana", api.Admin)
		b.counts(".card", 1)

		broken.Store(true)
		r.ok(r.hub.Detach(r.ctx))
		b.sees(".offline", "config.toml:3: expected a value")
		b.sees(card(id), "May be out of date")
		b.sees(".status", "As last seen")
		b.save("outage", false)
		b.do(chromedp.Reload())
		b.sees(".offline", "config.toml:3: expected a value")
		b.sees(".empty", "Requests may be waiting")
		b.counts(".empty", 1)
		stranger := r.newBrowser()
		stranger.do(chromedp.Navigate(r.link("eve", api.Viewer)))
		stranger.sees("h1", "Sign in")
		if strings.Contains(stranger.text("body"), "config.toml") {
			r.Error("the cause was told to a browser that is not signed in")
		}

		broken.Store(false)
		r.hub = must(supermux.Open(r.ctx, r.options))
		b.counts(card(id)+".allow_once", 1)
		b.counts(".offline, .stale", 0)
	})
}

func TestLateAnswerSaysThatItWasNotUsed(t *testing.T) {
	atBothWidths(t, func(r *rig) {
		turn, id := r.ask(named("s1"), "run touch x")
		var answering atomic.Bool
		r.intercept(func(_ http.ResponseWriter, req *http.Request) bool {
			if strings.HasSuffix(req.URL.Path, "/answer") {
				answering.Store(true)
				must(r.hub.As("ben", api.Approver).Respond(r.ctx, id, deny))
				must(turn.Wait(r.ctx))
			}
			stalled := req.URL.Path == "/v1/events" && !answering.Load()
			if stalled {
				<-req.Context().Done()
			}
			return stalled
		})
		b := r.signIn("ana", api.Approver)
		b.click(".allow_once")
		b.sees("#announcements", "Already denied; your answer was not used")
		b.sees(".recent", "Denied by ben")
		b.lacks(".verdict-mark.good, .card")
		r.onDisk()
	})
}

func TestADenialSaysWhenItsMessageMustWait(t *testing.T) {
	atBothWidths(t, func(r *rig) {
		// A plain ACP agent has no way to take a message with a refusal.
		r.reconfigure(func(c *supermux.Config) {
			c.Agents = map[string]supermux.Agent{"plain": {Family: permission.FamilyACP, Command: []string{must(os.Executable()), "play-load"}}}
		})
		s := must(r.hub.Create(r.ctx, supermux.SessionOptions{ID: "s1", Agent: "plain", Dir: r.dir, Permissions: permission.Portable{Level: permission.Ask}}))
		turn := must(s.Send(r.ctx, "ask 1"))
		b := r.signIn("ana", api.Admin)
		b.click(".card .add-note")
		b.press("use the script")
		b.click(".card .reject_once")
		r.ends(turn, event.ReasonOK)
		b.sees(".recent", "Denied by ana", "Message, sent with the next prompt: use the script")
		b.open("#/sessions/s1")
		b.sees(".log", "use the script (the agent gets this with its next prompt)")
	})
}

func TestStatusPutsWhatMattersFirst(t *testing.T) {
	atBothWidths(t, func(r *rig) {
		for _, id := range []string{"idle1", "idle2", "idle3"} {
			r.ends(r.start(named(id), "say hi"), event.ReasonOK)
		}
		r.ends(r.start(named("broken"), "fail API overloaded"), event.ReasonError)
		r.start(named("work1"), "plan [>] Migrating", "wait")
		r.start(named("work2"), "wait")
		b := r.signIn("ana", api.Admin)
		b.sees(".total", "2 of 6 agents active · 1 error")
		b.sees(".runs > :nth-child(1)", "work1")
		b.sees(".runs > :nth-child(2)", "work2")

		_, id := r.ask(named("asks"), "run touch x")
		b.sees(".total", "1 waiting")
		b.until(js(`document.querySelector(%s).getBoundingClientRect().bottom < innerHeight`, card(id)+".allow_once"))
		b.save("busy", false)
		b.click(".more-runs")
		b.sees(".runs > :nth-child(1)", "asks")
		b.counts(".run", 7)

		b.click(`nav a[href="#/sessions"]`)
		b.sees(`.rows li:has([href$=work1])`, "Migrating")
		b.sees(`.rows li:has([href$=broken])`, "failed", "API overloaded")
		b.click(`.rows li:has([href$=broken])`)
		b.sees(".log", "Turn ended")
		if times := strings.Count(b.text(".entry-note, .facts"), "API overloaded"); times != 1 {
			r.Errorf("the error is shown %d times", times)
		}
	})
}

func TestPageFollowsChangesMadeElsewhere(t *testing.T) {
	atBothWidths(t, func(r *rig) {
		other := filepath.Join(must(filepath.EvalSymlinks(r.TempDir())), "code", "library")
		r.ok(os.MkdirAll(other, 0o700))
		options := supermux.SessionOptions{ID: "s1", Permissions: permission.Portable{Level: permission.AcceptEdits}}
		_, move := r.ask(options, "write "+other+"/a text", "run touch x", "run mkdir y")
		b := r.signIn("ana", api.Admin)
		b.sees(card(move)+".folder", "code/shop")
		must(r.hub.Respond(r.ctx, move, permission.Answer{OptionID: permission.OptionMoveWorkspace}))
		b.sees(".card", "touch x")
		b.sees(".card .folder", "code/library")

		r.reconfigure(func(c *supermux.Config) { c.Approvals.LocalOnly = true })
		b.sees(".card", "local only")
		r.reconfigure(func(c *supermux.Config) { c.Approvals.LocalOnly = false })
		b.counts(".card .allow_once", 1)

		must(r.hub.Respond(r.ctx, must(r.hub.Requests(r.ctx))[0].RequestID(), permission.Answer{Kind: permission.AllowAlways}))
		b.click(`nav a[href="#/grants"]`)
		b.sees(".rows", "touch")
		for _, grant := range must(r.hub.Grants(r.ctx)) {
			r.ok(r.hub.RevokeGrant(r.ctx, grant.ID))
		}
		b.sees(".empty", "Nothing is remembered")

		r.newTab(b.tab).do(chromedp.Navigate(r.link("ana", api.Viewer)))
		b.sees(".who", "viewer")
		if tokens := must(r.hub.Tokens(r.ctx)); len(tokens) != 1 || tokens[0].Role != api.Viewer {
			r.Errorf("a second sign-in left the tokens %+v", tokens)
		}
	})
}

func TestWhatIsApprovedIsShownExactly(t *testing.T) {
	atBothWidths(t, func(r *rig) {
		r.ok(os.WriteFile(filepath.Join(r.dir, "big"), []byte(strings.Repeat("a line\n", 200_000)), 0o600))
		r.ok(os.WriteFile(filepath.Join(r.dir, "same"), []byte("text"), 0o600))
		const plan = "# Tidy\n> Delete *.tmp and **/*.log\n\n  - keep __init__.py and `a`, [b](https://example.com/c)"
		_, planned := r.ask(named("s1"), "propose "+strings.ReplaceAll(plan, "\n", `\n`))
		_, big := r.ask(named("s2"), `write big short\n`)
		_, same := r.ask(named("s3"), "write same text")
		b := r.signIn("ana", api.Admin)
		b.sees(card(planned)+".proposal", plan)
		b.sees(card(big), "+1 −200000", "Cut here: 199,962 more lines")
		b.sees(card(same), "Nothing changes")
	})
}

func TestProblemsAroundTheHubAreShown(t *testing.T) {
	r := newRig(t)
	r.intercept(func(w http.ResponseWriter, req *http.Request) bool {
		return req.URL.Path == "/v1/problems" && json.NewEncoder(w).Encode([]api.Problem{{Code: api.HubSilent, Message: "hub b does not answer"}}) == nil
	})
	b := r.signIn("ana", api.Viewer)
	b.sees(".offline", "Hub b does not answer")
	b.sees(".empty", "Requests may be waiting")
}

func TestChildrenFollowTheirParent(t *testing.T) {
	atBothWidths(t, func(r *rig) {
		parent := inRun("lead", permission.Auto)
		parent.Delegates, parent.Budget = []string{"demo"}, api.Budget{Tokens: 5000}
		r.start(parent, "near-limit 80 1h", `mcp supermux delegate {"agent":"demo","prompt":"script: run git push --force"}`)
		b := r.signIn("ana", api.Admin)
		b.sees(".card:has(.parent)", "git push", "for lead (demo)")
		b.open("#/sessions")
		b.sees(".rows li:has([href$='/lead']) + .child", "for lead", "Waiting for approval")
		b.until(`((child) => child.firstChild.offsetLeft > child.previousSibling.firstChild.offsetLeft)(document.querySelector(".child"))`)
		b.save("children", true)
		b.open("#/sessions/lead")
		b.sees(".facts", "Children", "5,000 tokens", "80% of 5h, resets")
	})
}

func TestTitleAndEstimatedCostAreShown(t *testing.T) {
	atBothWidths(t, func(r *rig) {
		r.ok(r.hub.Close(r.ctx))
		r.options.Prices = map[string]api.Price{"demo": {Input: 1, Output: 2}}
		r.hub = must(supermux.Open(r.ctx, r.options))
		r.server = must(server.New(r.hub, server.Options{}))
		options := inRun("s1", permission.Auto)
		options.Title = "Add <b>tax</b> to the cart"
		r.ends(r.start(options, "usage 1000000 500000"), event.ReasonOK)
		r.ends(r.start(named("billed"), "usage 1000000 500000 0.5"), event.ReasonOK)
		b := r.signIn("ana", api.Viewer)
		b.sees(".run summary", "~$2.00")
		b.open("#/sessions")
		b.sees(".rows li:has([href$=s1])", options.Title, "~$2.00 (estimated)")
		b.sees(".rows li:has([href$=billed])", "$0.500")
		if row := b.text(".rows li:has([href$=billed])"); strings.Contains(row, "estimated") {
			r.Errorf("an agent's own cost is called an estimate: %q", row)
		}
		b.until(`((title) => title.scrollWidth <= title.clientWidth)(document.querySelector(".rows li:has([href$=s1]) .session-title"))`)
		b.fits("the sessions")
		b.save("estimated", true)
		b.open("#/sessions/s1")
		b.sees(".session > div > .session-title", options.Title)
		b.sees(".facts", "~$2.00 (estimated)")
	})
}
