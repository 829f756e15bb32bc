package web_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/transcript"
	"github.com/supermux-go/supermux/permission"
)

// scrollsTo keeps scrolling the log to one of its ends until it shows the text.
func (b *browser) scrollsTo(top int, text string) {
	b.Helper()
	b.until(js(`((log) => (log.scrollTop = `+strconv.Itoa(top)+`, log.textContent.includes(%s)))(document.querySelector(".log"))`, text))
}

func TestTranscriptIsWhole(t *testing.T) {
	atBothWidths(t, func(r *rig) {
		steps := slices.Concat([]string{"say The first answer."}, slices.Repeat([]string{"run seq 1001 2000"}, 10), slices.Repeat([]string{"say Filler."}, 250))
		r.ends(r.start(inRun("s1", permission.Auto), append(steps, "say Begin "+strings.Repeat("word ", 2600)+"finish.")...), event.ReasonOK)
		b := r.signIn("ana", api.Admin)
		r.intercept(func(w http.ResponseWriter, req *http.Request) bool {
			return req.URL.Path == "/v1/history" && unavailable(w, req)
		})
		b.open("#/sessions/s1")
		b.sees(".log-frame .problem", "502")
		r.front.Store(nil)
		b.click(".entry-message .expand")
		b.sees(".entry-message", "Begin word", "word finish.")
		b.lacks(".problem:not(:empty)")

		b.scrollsTo(0, "script: say The first answer.")
		b.counts(".entry-call", 10)
		b.click(".entry-call .expand")
		b.sees(".output", "1001\n1002")
		b.click("[name=message]")
		b.insert("script:\n    say Sent later.")
		b.click(".composer button")
		b.sees(".entry-prompt", "script:\n    say Sent later.")
		b.sees(".entry-message", "Sent later.")
		b.until(`((log) => log.scrollHeight - log.scrollTop - log.clientHeight < 2)(document.querySelector(".log"))`)
	})
}

// The history is made up here, as storing that many events would take most of a minute.
func TestLongTranscriptDrawsOnlyAWindow(t *testing.T) {
	r := newRig(t)
	r.ends(r.start(named("s1"), "say hi"), event.ReasonOK)
	const last, oldest = 100_000, 99_000
	r.intercept(func(w http.ResponseWriter, req *http.Request) bool {
		if req.URL.Path != "/v1/history" || req.URL.Query().Has("kinds") {
			return false
		}
		before, err := strconv.Atoi(req.URL.Query().Get("before"))
		if err != nil {
			before = last + 1
		}
		page := []map[string]any{}
		for seq := max(oldest, before-must(strconv.Atoi(req.URL.Query().Get("limit")))); seq < before; seq++ {
			// Each message is in three pieces, so some of them straddle two pages.
			edit := transcript.Edit{Key: strconv.Itoa(seq / 3), Kind: transcript.Message, Text: fmt.Sprintf("(%d)", seq), Append: true}
			page = append(page, map[string]any{"sessionId": "s1", "seq": seq, "transcript": edit})
		}
		return json.NewEncoder(w).Encode(page) == nil
	})
	b := r.signIn("ana", api.Viewer)
	b.open("#/sessions/s1")
	b.sees(".log", "(100000)")
	b.scrollsTo(0, "past retention")
	b.sees(".entry", "(99000)(99001)(99002)", "(99201)(99202)(99203)")
	b.counts(".entry", 120)
	b.scrollsTo(1e9, "(99600)(99601)(99602)")
	b.scrollsTo(1e9, "(100000)")
	b.counts(".entry", 120)
}

func TestAuditIsSearchedWhole(t *testing.T) {
	atBothWidths(t, func(r *rig) {
		r.ends(r.start(inRun("s1", permission.Auto), append([]string{"read needle"}, slices.Repeat([]string{"read hay"}, 110)...)...), event.ReasonOK)
		b := r.signIn("ana", api.Admin)
		b.open("#/audit")
		b.counts(".audit li", 100)
		b.click(".more-rows")
		b.counts(".audit li", 111)
		b.typeIn(".filter", "NEEDLE")
		b.counts(".audit li", 1)
		b.do(chromedp.Reload())
		b.sees(".audit li", "needle")
		b.counts(".audit li", 1)
		b.holds(".filter", "NEEDLE")
	})
}

func TestDraftsAreKept(t *testing.T) {
	atBothWidths(t, func(r *rig) {
		_, call := r.ask(named("s1"), "run touch x")
		asked, question := r.ask(named("s2"), "ask Why?")
		b := r.signIn("ana", api.Admin)
		b.click(card(call) + ".add-note")
		b.press("use mktemp")
		b.click(card(question) + "textarea")
		b.insert("one\n  two")
		b.click(".new-session")
		b.choose("[name=agent]", "demo")
		b.typeIn("[name=prompt]", "a long task"+kb.Escape)
		b.counts("dialog", 0)
		b.open("#/sessions/s1")
		b.typeIn("[name=message]", "next")

		b.do(chromedp.Reload())
		b.holds("[name=message]", "next")
		b.holds(".note", "use mktemp")
		b.open("#/")
		b.click(card(question) + ".primary")
		if got := r.answers(asked)[0].Answers["q1"]; got[0] != "one\n  two" {
			r.Errorf("the answer is %q", got)
		}
		b.click(".new-session")
		b.holds("[name=prompt]", "a long task")
		b.holds("[name=agent]", "demo")
	})
}

func TestRetryAfterALostReplyStartsOneSession(t *testing.T) {
	atBothWidths(t, func(r *rig) {
		var posts atomic.Int32
		b := r.signIn("ana", api.Admin)
		r.intercept(func(w http.ResponseWriter, req *http.Request) bool {
			if req.Method != http.MethodPost || posts.Add(1) > 1 {
				return false
			}
			r.server.ServeHTTP(httptest.NewRecorder(), req)
			return unavailable(w, req)
		})
		b.click(".new-session")
		b.holds("[name=agent]", "demo")
		b.until(`document.querySelector("[name=agent] [label='Not installed']").textContent.includes("claude")`)
		b.click("[name=dir]")
		b.insert(r.dir)
		b.click("dialog .primary")
		b.sees("dialog .problem", "502")
		b.click("dialog .primary")
		b.counts(".conversation", 1)
		if sessions := must(r.hub.Sessions(r.ctx)); len(sessions) != 1 {
			r.Errorf("there are %d sessions", len(sessions))
		}
	})
}

// The demo agent has no forms with such fields, so this test puts them into the list of requests.
func TestFormsKeepBoundsDefaultsAndOptions(t *testing.T) {
	atBothWidths(t, func(r *rig) {
		_, id := r.ask(named("s1"), "ask Anything?")
		sent := make(chan permission.Answer, 1)
		r.intercept(func(w http.ResponseWriter, req *http.Request) bool {
			if strings.HasSuffix(req.URL.Path, "/answer") {
				var answer permission.Answer
				_ = json.NewDecoder(req.Body).Decode(&answer)
				sent <- answer
				return unavailable(w, req)
			}
			form := event.UserQuestion{RequestID: id, Questions: []event.Question{
				{ID: "n", Prompt: "How many?", AllowFreeText: true, Format: "integer", Minimum: new(1.0), Maximum: new(9.0), Default: permission.Values{"3"}},
				{ID: "c", Prompt: "Colour?", Optional: true, Options: []event.QuestionOption{{ID: "r", Label: "Red"}}, Default: permission.Values{"r"}},
			}}
			return req.URL.Path == "/v1/requests" && json.NewEncoder(w).Encode([]event.Event{{SessionID: "s1", Body: form}}) == nil
		})
		b := r.signIn("ana", api.Approver)
		b.sees(".card", "at least 1, at most 9")
		b.counts(".card :checked", 1)
		b.click(".clear-choice")
		b.typeIn("[type=number]", kb.End+"0")
		b.counts("[type=number]:out-of-range", 1)
		b.press(kb.Backspace + kb.Enter)
		if got, want := receive(r, sent).Answers, (map[string]permission.Values{"n": {"3"}}); !reflect.DeepEqual(got, want) {
			r.Errorf("the answers are %v, want %v", got, want)
		}
	})
}

func TestClosingAndResuming(t *testing.T) {
	atBothWidths(t, func(r *rig) {
		turn, _ := r.ask(named("s1"), `say | Package | Description | Maintainer | Compatibility | Recommendation |\n|-|-|-|-|-|\n|a|b|c|d|e|`, "run touch x")
		b := r.signIn("ana", api.Admin)
		b.open("#/sessions/s1")
		b.sees("th", "Recommendation")
		b.until(`[...document.querySelectorAll("th")].every((cell) => cell.clientHeight < 2 * parseFloat(getComputedStyle(cell).lineHeight))`)
		b.click(".close-session")
		b.sees("dialog", "middle of a turn")
		b.click("dialog .danger")
		r.ends(turn, event.ReasonInterrupted)
		b.sees(".composer", "A message resumes")

		b.typeIn("[name=message]", "script: exit")
		b.click(".composer button")
		b.sees(".page-heading", "failed")
		b.click(".close-session")
		b.sees(".page-heading", "closed")
	})
}

func TestDecisionsAreExplained(t *testing.T) {
	atBothWidths(t, func(r *rig) {
		ada := r.hub.As("ada", api.Admin)
		turn, call := r.ask(named("s1"), "run touch a", "run touch b")
		b := r.signIn("ana", api.Admin)
		b.sees(".run summary", "Waiting for approval")
		must(ada.Respond(r.ctx, call, permission.Answer{Kind: permission.AllowAlways}))
		r.ends(turn, event.ReasonOK)
		r.ok(r.hub.As("cy", api.Admin).RevokeGrant(r.ctx, must(r.hub.Grants(r.ctx))[0].ID))
		_, question := r.ask(named("s2"), "ask Which database? | Postgres | SQLite")
		must(ada.Respond(r.ctx, question, permission.Answer{Answers: map[string]permission.Values{"q1": {"SQLite"}}}))

		details := []string{"Asked because: ", "Answer: Always allow, for this project", "Remembered rule: touch", "Grant of ada: touch", "by cy", "Which database?: SQLite"}
		b.sees(".recent", details...)
		b.open("#/audit")
		b.sees(".audit", details...)
		b.open("#/audit?q=grant+of+ada")
		b.counts(".audit li", 2)
		b.sees(".audit", "touch b", "Revoked")
	})
}

func TestQueuedMessagesCanBeWithdrawn(t *testing.T) {
	atBothWidths(t, func(r *rig) {
		running := r.start(inRun("s1", permission.Auto), "wait")
		b := r.signIn("ana", api.Admin)
		b.open("#/sessions/s1")
		b.click("[name=message]")
		b.insert("script: write a text")
		b.click(".composer button")
		b.sees(".queue li", "Queued", "script: write a text")
		b.save("queued", false)
		b.click(".withdraw")
		b.counts(".queue li", 0)
		b.holds("[name=message]", "script: write a text")
		b.sees(".log", "Withdrawn; the agent never got this message")

		b.click(".composer button")
		b.counts(".queue li", 1)
		b.click(".page-heading .stop")
		b.sees("dialog", "1 message would run next", "write a text")
		b.save("stop", false)
		b.click("dialog .danger")
		r.ends(running, event.ReasonInterrupted)
		b.counts(".page-heading .idle.state", 1)
		r.onDisk()
	})
}

func TestStopSparesTheMessageThatBeganWhileItAsked(t *testing.T) {
	r := newRig(t)
	first, request := r.ask(named("s1"), "run touch a")
	next := must(r.hub.Session("s1").Send(r.ctx, "script: run touch b"))
	b := r.signIn("ana", api.Admin)
	b.open("#/sessions/s1")
	b.click(".page-heading .stop")
	b.sees("dialog", "1 message would run next")
	must(r.hub.Respond(r.ctx, request, deny))
	r.ends(first, event.ReasonOK)
	b.sees(".card", "touch b")

	stopped := make(chan struct{})
	r.intercept(func(w http.ResponseWriter, req *http.Request) bool {
		if !strings.HasSuffix(req.URL.Path, "/interrupt") {
			return false
		}
		defer close(stopped)
		r.server.ServeHTTP(w, req)
		return true
	})
	b.click(".keep-queue")
	receive(r, stopped)
	pending := must(r.hub.Requests(r.ctx))
	if len(pending) != 1 {
		r.Fatal("Stop ended the message that it was to leave running")
	}
	must(r.hub.Respond(r.ctx, pending[0].RequestID(), permission.Answer{Kind: permission.AllowOnce}))
	r.ends(next, event.ReasonOK)
	r.onDisk("b")
	if said := b.text("#announcements"); strings.Contains(said, "not stopped") {
		r.Errorf("the page says %q", said)
	}
}
