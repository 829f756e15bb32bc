package web_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

func TestAnswersReachTheDiskAndOtherBrowsers(t *testing.T) {
	r := newRig(t)
	ana, ben := r.signIn("ana", api.Admin), r.signIn("ben", api.Approver)
	turn, _ := r.ask(named("s1"), "run touch allowed", "run touch denied")
	ben.sees(".card", "touch allowed", "s1", "demo", "code/shop", "Why")
	ben.sees("#announcements", "s1 asks: Run a command")
	ben.titled("(1) Inbox · supermux")
	r.onDisk()

	ana.click(".allow_once")
	ben.sees(".recent li", "Allowed by ana")
	ben.sees(".card", "touch denied")
	ben.counts(".card", 1)
	ben.click(".add-note")
	ben.press("use mktemp")
	ben.click(".reject_once")
	if result := r.ends(turn, event.ReasonOK); !strings.Contains(result.Text, "use mktemp") {
		t.Errorf("the agent did not get the message: it said %q", result.Text)
	}
	r.onDisk("allowed")
	ana.sees("#announcements", "s1: Denied by ben")
	ana.sees(".recent li", "Denied by ben", "use mktemp")
	ana.counts(".card", 0)
	ana.titled("Inbox · supermux")
}

func TestCardsShowWhatIsAsked(t *testing.T) {
	r := newRig(t)
	b := r.signIn("ana", api.Admin)
	_, protected := r.ask(inRun("s1", permission.Auto), "run git push --force")
	b.sees(card(protected), "Protected", "force-push", "s left")
	b.lacks(card(protected) + ".allow_always")

	_, edit := r.ask(named("s2"), `write a.txt ++ not a header\n`+strings.Repeat(`line\n`, 50)+`last\n`)
	b.sees(card(edit)+".added", "+++ not a header")
	b.sees(card(edit), "+52", "13 more lines not shown", "edit:a.txt")
	b.click(card(edit) + ".diff-more")
	b.sees(card(edit)+".added", "+last")

	_, tool := r.ask(named("s3"), `mcp supermux post_message {"text":"hi","channel":"#all","thread":9007199254740993}`)
	b.sees(card(tool)+".sentence", `"post message"`)
	b.sees(card(tool)+".destination", "#all")
	b.counts(card(tool)+".destination", 1)
	b.sees(card(tool)+".arguments", "9007199254740993")
	b.click(card(tool) + ".raw summary")
	b.sees(card(tool)+".raw", "mcp__supermux__post_message", `"text": "hi"`)

	_, plan := r.ask(named("s4"), `propose 1. Add **tax**\n2. Ship`)
	b.sees(card(plan), "1. Add **tax**\n2. Ship")
	r.onDisk()
}

func TestExpiredAndStoppedCardsGo(t *testing.T) {
	r := newRig(t)
	b := r.signIn("ana", api.Approver)
	r.ends(r.start(supermux.SessionOptions{Wait: api.Duration(time.Second)}, "run touch late"), event.ReasonOK)
	b.sees(".recent", "Expired")
	b.counts(".card", 0)

	turn, id := r.ask(named("s2"), "run touch stopped")
	b.click(card(id) + ".stop")
	r.ends(turn, event.ReasonInterrupted)
	b.sees(".recent", "Cancelled")
	b.counts(".card", 0)
	r.onDisk()
}

func TestQuestionsAreForms(t *testing.T) {
	r := newRig(t)
	b := r.signIn("ana", api.Approver)
	turn, _ := r.ask(named("s1"), "ask Which? | A | B", "ask-many Which ones? | A | B | C", "ask Name?", "ask Sure? | Yes")
	b.click(".card .primary")
	b.focusIsOn("[type=radio]:invalid")
	b.click(".option:nth-of-type(2)")
	b.click(".card .primary")
	b.sees(".card", "Which ones?")
	b.click(".option:nth-of-type(1)")
	b.click(".option:nth-of-type(3)")
	b.click(".card .primary")
	b.sees(".card", "Name?")
	b.typeIn(".card textarea", "orders\t\r")
	b.sees(".card", "Sure?")
	b.click(".decline")
	reply := func(values ...string) permission.Answer {
		return permission.Answer{Answers: map[string]permission.Values{"q1": values}}
	}
	if got, want := r.answers(turn), []permission.Answer{reply("B"), reply("A", "C"), reply("orders"), {Decline: true}}; !reflect.DeepEqual(got, want) {
		t.Errorf("the answers are %+v, want %+v", got, want)
	}
	r.signIn("ben", api.Viewer).sees(".recent", "Answered by ana", "Declined by ana")
}

// The demo agent has no sandbox to leave, so this test adds the mark to an ordinary Always on its way.
func TestMarkedOptionNeedsASecondStep(t *testing.T) {
	r := newRig(t)
	turn, _ := r.ask(named("s1"), "run touch x")
	sent := make(chan string, 4)
	r.intercept(func(w http.ResponseWriter, req *http.Request) bool {
		if strings.HasSuffix(req.URL.Path, "/answer") {
			body := must(io.ReadAll(req.Body))
			req.Body = io.NopCloser(bytes.NewReader(body))
			sent <- string(body)
		}
		if req.URL.Path != "/v1/requests" {
			return false
		}
		listed := httptest.NewRecorder()
		r.server.ServeHTTP(listed, req)
		_, _ = io.WriteString(w, strings.Replace(listed.Body.String(), `"label":"Always"`, `"label":"Always","confirm":true`, 1))
		return true
	})
	b := r.signIn("ana", api.Admin)
	b.click(".allow_always")
	b.sees(".second-step", "touch")
	b.save("second-step", false)
	b.press("\r") // a repeated key lands on Cancel
	b.counts(".second-step", 0)
	b.click(".allow_always")
	r.onDisk()
	b.click(".second-step .danger")
	r.ends(turn, event.ReasonOK)
	r.onDisk("x")
	if first := <-sent; !strings.Contains(first, `"confirm":true`) || len(sent) > 0 {
		t.Errorf("the page sent %s and %d more", first, len(sent))
	}
}

func TestCardThatMovesUnderAFingerTakesNoTap(t *testing.T) {
	r := newRig(t)
	_, first := r.ask(inRun("s1", permission.Ask), "run touch meant")
	turn, second := r.ask(inRun("s2", permission.Ask), "run touch other")
	b := r.signIn("ana", api.Admin)
	at := b.aim(card(first) + ".allow_once")
	// The press is reported first, so that a slow machine cannot stretch the gap before the click.
	evaluate[bool](b, `dispatchEvent(new PointerEvent("pointerdown"))`)
	must(r.hub.Respond(r.ctx, first, deny))
	b.counts(".card", 1)
	if moved := b.aim(card(second) + ".allow_once"); moved != at {
		t.Fatalf("the second card's button is at %v, not under the finger at %v", moved, at)
	}
	evaluate[bool](b, `document.elementFromPoint(aimed.X, aimed.Y).dispatchEvent(new MouseEvent("click", {bubbles: true, cancelable: true, detail: 1}))`)
	b.sees("#announcements", "nothing was sent")
	if pending := must(r.hub.Requests(r.ctx)); len(pending) != 1 {
		t.Fatalf("%d requests are pending, want 1", len(pending))
	}
	r.onDisk()
	b.do(chromedp.MouseClickXY(at.X, at.Y))
	r.ends(turn, event.ReasonOK)
	r.onDisk("other")
}

func TestKeyboardAloneAnswers(t *testing.T) {
	r := newRig(t)
	turn, first := r.ask(named("s1"), "run touch first")
	_, second := r.ask(named("s2"), "run touch second")
	b := r.signIn("ana", api.Approver)
	b.counts(".card", 2)
	b.press("\t\r")
	b.focusIsOn("h1")
	b.press("\t\t\t\t") // the session, Stop, Raw call, Allow
	b.focusIsOn(card(first) + ".allow_once")
	b.press("\r")
	r.ends(turn, event.ReasonOK)
	b.focusIsOn(card(second))
	b.press("\r")
	b.press("\t\t\t\t\t\r")
	b.sees(".recent", "Denied by ana")
	b.focusIsOn("h1")
	r.onDisk("first")
}
