package server

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/gorilla/websocket"
)

type slackRig struct {
	*rig
	slack *fakeSlack
	// calls counts those that the test has seen.
	calls *int
}

func newSlackRig(t *testing.T) slackRig {
	f := newFakeSlack(t)
	return slackRig{newRig(t, setup{server: Options{Slack: &Slack{
		AppToken: "xapp-test", BotToken: "xoxb-test", Channel: "C1", APIURL: f.url + "/api",
		Users: map[string]string{"UADA": "ada", "UBOB": "bob"},
	}}}), f, new(0)}
}

func (r slackRig) socket() *websocket.Conn {
	socket := next(r.rig, r.slack.sockets)
	r.Cleanup(func() { socket.Close() })
	return socket
}

// expect checks the next call's method, its buttons' labels and its texts.
func (r slackRig) expect(method, buttons string, texts ...string) slackCall {
	r.Helper()
	call := next(r.rig, r.slack.calls)
	contains(r, strings.Join(call.texts, "\n"), texts...)
	equal(r, "the method", call.method, "chat."+method)
	equal(r, "the buttons", strings.Join(slices.Sorted(maps.Keys(call.buttons)), " "), buttons)
	*r.calls++
	r.eventually("the server has Slack's reply", func() bool {
		_, rest, _ := strings.Cut(r.do(r.admin, "GET /metrics", "").body, `{channel="slack",result="sent"} `)
		sent := 0
		_, _ = fmt.Sscan(rest, &sent)
		return sent >= *r.calls
	})
	return call
}

func TestAnsweringInSlack(t *testing.T) {
	r := newSlackRig(t)
	r.background(r.server.Notify)
	r.create("s", "")
	turn, _ := r.ask("s", "run touch yes ;; run touch no")
	card := r.expect("postMessage", "Allow Deny", "demo asks", "touch yes", r.dir, "Why it asks")
	socket := r.socket()

	r.slack.click(socket, card, "Allow", "UEVE")
	equal(t, "who is told", r.expect("postEphemeral", "", "not among the users").user, "UEVE")
	r.slack.click(socket, card, "Allow", "UBOB")
	r.expect("postEphemeral", "", "belongs to ada")
	equal(t, "the file", r.file("yes"), "absent")

	r.slack.click(socket, card, "Allow", "UADA")
	equal(t, "the message", r.expect("update", "", "Allowed by ada", "touch yes").ts, card.ts)
	card = r.expect("postMessage", "Allow Deny", "touch no")

	r.ok(socket.WriteMessage(websocket.TextMessage, []byte(`{"type":"disconnect","reason":"refresh_requested"}`)))
	socket = r.socket()
	r.slack.click(socket, card, "Deny", "UADA")
	r.expect("update", "", "Denied by ada")
	r.wait("s", turn)
	equal(t, "the file", r.file("no"), "absent")
	equal(t, "the file", r.file("yes"), "")

	r.ask("s", "ask Which? | Left | Right")
	r.slack.click(socket, r.expect("postMessage", "Decline", "Which?", "Left"), "Decline", "UADA")
	r.expect("update", "", "Declined by ada")
}

func TestSlackShowsAllOrOffersNoAllow(t *testing.T) {
	r := newSlackRig(t)
	r.background(r.server.Notify)
	r.create("s", `,"permissions":{"kind":"portable","level":"ask"}`)
	for _, c := range []struct{ script, buttons, shown string }{
		{"run touch '<!channel> <@U1> <https://a.test|ls> &lt; ``` \u202e\x1b[2K' && sort <a >b", "Allow Deny",
			"touch '\\x3c!channel> \\x3c@U1> \\x3chttps://a.test|ls> \\x26lt; ``` \\u202e\\x1b[2K' && sort <a >b"},
		{"run touch " + strings.Repeat("x", 3000), "Deny", "too long to show whole"},
		{"run touch " + strings.Repeat("\u202e", 600), "Deny", "characters cut"},
		{`write f one\ntwo\n`, "Allow Deny", "+one\n+two"},
		{"write f " + strings.Repeat(`a line\n`, 500), "Deny", "too long to show whole"},
		{"write .git/hooks/pre-commit true", "Allow Deny", "PROTECTED"},
	} {
		turn, request := r.ask("s", c.script)
		if summary := r.expect("postMessage", c.buttons, c.shown).summary; strings.Contains(summary, "touch") {
			t.Errorf("the summary, which Slack reads as markup, holds the agent's text: %s", summary)
		}
		r.answer(r.admin, request, deny).is(200)
		r.expect("update", "", "Denied by ada")
		r.wait("s", turn)
	}
	r.create("local", `,"localOnly":true`)
	r.ask("local", "run touch x")
	r.expect("postMessage", "", "in a terminal on "+must(r.hub.Info(r.ctx)).Host)
	r.do(r.admin, "POST /v1/sessions/local/interrupt", "").is(200)
	r.expect("update", "", "Cancelled")
}

func TestSlackOutageAndRateLimit(t *testing.T) {
	r := newSlackRig(t)
	r.slack.down.Store(true)
	r.background(r.server.Notify)
	r.create("s", "")
	turn, request := r.ask("s", "run touch early")
	r.awaitMetric(`{channel="slack",result="retried"}`)
	r.answer(r.admin, request, allow).is(200)
	r.wait("s", turn)
	equal(t, "the file", r.file("early"), "")

	r.ask("s", "run touch late")
	r.slack.limited.Store(true)
	r.slack.down.Store(false)
	r.expect("postMessage", "Allow Deny", "touch late")
}

func TestAMessageFromBeforeARestartStillAnswers(t *testing.T) {
	r := newSlackRig(t)
	stop := r.background(r.server.Notify)
	r.create("s", "")
	turn, _ := r.ask("s", "run touch x")
	old := r.expect("postMessage", "Allow Deny")
	r.socket()
	stop()

	r.background(r.server.Notify)
	fresh := r.expect("postMessage", "Allow Deny")
	r.slack.click(r.socket(), old, "Allow", "UADA")
	updated := []string{r.expect("update", "", "Allowed by ada", "touch x").ts, r.expect("update", "", "Allowed by ada", "touch x").ts}
	slices.Sort(updated)
	equal(t, "the messages", [2]string(updated), [2]string{old.ts, fresh.ts})
	r.wait("s", turn)
	equal(t, "the file", r.file("x"), "")
}
