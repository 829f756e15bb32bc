package conformance

import (
	"bytes"
	"encoding/base64"
	"errors"
	"image"
	"image/png"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/scripted"
	"github.com/supermux-go/supermux/permission"
)

func messages(r *rig) {
	var options supermux.SessionOptions
	if r.claims(canTakeInstructions) {
		options.Instructions = "Sign every answer with " + word("name")
	}
	r.create(options)

	prompt := "Say \"héllo\" 世界\nto " + word("someone")
	turn := r.send(api.Message{Text: prompt}, scripted.Think("A greeting is wanted."), scripted.Say("Hello there, 世界."))
	turn.finish(never).ends(event.ReasonOK)
	r.saw(prompt)
	r.saw(options.Instructions)
	if turn.result.Text != "Hello there, 世界." {
		r.Errorf("the turn's text is %q", turn.result.Text)
	}
	has(turn, "the model reasoned", func(b event.Reasoning) bool { return strings.Contains(b.Text, "A greeting is wanted.") })
	checkUsage(r, turn, 1)
	checkUsage(r, r.play(allow, scripted.Read(r.put(r.path("a.txt"), "a\n")), scripted.Say("Read.")), 2)

	if r.claims(canSeeImages) {
		r.send(api.Message{Text: "Look.", Images: []api.Image{picture()}}).finish(never).ends(event.ReasonOK)
		r.saw(base64.StdEncoding.EncodeToString(picture().Data))
	}
	whileBusy(r)
}

// checkUsage checks that a turn counts its own model calls, and not those of earlier turns.
func checkUsage(r *rig, turn *turn, calls int64) {
	r.Helper()
	got := turn.result.Usage
	least := calls
	if r.agent.name == "opencode" {
		least = 1 // it reports the tokens of a turn's last call only
	}
	counted := got.InputTokens / scripted.InputTokens
	if r.claims(canCountTokens) && (counted < least || counted > calls || got.OutputTokens != counted*scripted.OutputTokens) {
		r.Errorf("the usage of %d model calls is %+v", calls, got)
	}
	if r.claims(canCountCost) && got.CostUSD <= 0 {
		r.Errorf("the turn has no cost: %+v", got)
	}
}

func picture() api.Image {
	var data bytes.Buffer
	if err := png.Encode(&data, image.NewGray(image.Rect(0, 0, 64, 64))); err != nil {
		panic(err)
	}
	return api.Image{MediaType: "image/png", Data: data.Bytes()}
}

func whileBusy(r *rig) {
	hold := scripted.NewHold()
	first := r.begin(hold.Step(), scripted.Say("First."), scripted.Say("Second."))
	r.await(hold.Reached(), "the model call")

	rejected := api.Message{Text: word("rejected"), IfBusy: api.Reject}
	if _, err := r.session.SendMessage(r.ctx, rejected); !errors.Is(err, api.ErrSessionBusy) {
		r.Errorf("a message that may not wait: got %v, want session_busy", err)
	}
	queued := api.Message{Text: word("queued"), Key: "once"}
	second := r.follow(must(r.session.SendMessage(r.ctx, queued))(r))
	if repeat := must(r.session.SendMessage(r.ctx, queued))(r); repeat.ID() != second.handle.ID() {
		r.Error("the same key gave another turn")
	}
	hold.Release()
	texts := first.finish(never).ends(event.ReasonOK).result.Text + second.finish(never).ends(event.ReasonOK).result.Text
	if texts != "First.Second." || r.model.Saw(rejected.Text) {
		r.Errorf("the two turns said %q; the rejected message was sent: %t", texts, r.model.Saw(rejected.Text))
	}
	r.saw(queued.Text)
}

func modelError(r *rig) {
	r.create(supermux.SessionOptions{})

	turn := r.play(never, scripted.Fail(http.StatusInternalServerError), scripted.Say("Recovered."))
	if turn.result.Text != "Recovered." {
		r.Errorf("after a retry the turn's text is %q", turn.result.Text)
	}
	if silent := r.agent.name == "opencode" || r.agent.name == "gemini"; !silent {
		has(turn, "the agent retries", func(e event.Error) bool { return e.Attempt == 1 })
	}

	turn = r.begin(scripted.Outage(http.StatusUnauthorized)).finish(never).ends(event.ReasonError)
	if failure := turn.result.Error; failure == nil || failure.Code == "" || failure.Message == "" {
		r.Errorf("the failed turn does not say why: %+v", failure)
	}
	if turn = r.play(never, scripted.Say("Back.")); turn.result.Text != "Back." {
		r.Errorf("after a failed turn the next one's text is %q", turn.result.Text)
	}
}

// resume goes on after a close, and then after the hub itself has been replaced.
func resume(r *rig) {
	var options supermux.SessionOptions
	if canAsk.claimedBy(r.agent) {
		options.Permissions = level(permission.Ask)
	}
	r.create(options)
	secret := word("password")
	r.send(api.Message{Text: "Remember " + secret + "."}, scripted.Say("Noted.")).finish(never).ends(event.ReasonOK)
	remembers := func() {
		r.Helper()
		r.check(r.session.Resume(r.ctx, r.env))
		if r.model == nil {
			turn := r.follow(must(r.session.Send(r.ctx, "What were you asked to remember?"))(r)).finish(deny)
			if !strings.Contains(turn.result.Text, secret) {
				r.Errorf("the agent has forgotten %s: %q", secret, turn.result.Text)
			}
			return
		}
		turn := r.play(deny, scripted.Run(tally("resumed")))
		turn.refusedBy("person")
		r.ran("resumed", 0)
		r.saw(secret)
	}

	r.check(r.session.Close(r.ctx))
	remembers()

	r.check(r.hub.Close(r.ctx))
	r.openHub()
	r.session = r.hub.Session(r.session.ID())
	remembers()

	noted := 0
	for e, err := range r.session.History(r.ctx, 0) {
		r.check(err)
		if b, ok := e.Body.(event.AssistantMessage); ok && strings.Contains(b.Text, "Noted.") {
			noted++
		}
	}
	if noted != 1 {
		r.Errorf("the first answer is in the history %d times", noted)
	}
}

func fork(r *rig) {
	r.createAt(permission.Ask)
	shared, private := word("shared"), word("private")
	r.send(api.Message{Text: shared}).finish(never).ends(event.ReasonOK)

	original := r.session
	r.session = must(original.Fork(r.ctx, ""))(r)
	r.send(api.Message{Text: private}, scripted.Run(tally("forked"))).finish(deny).refusedBy("person")
	r.ran("forked", 0)
	r.saw(shared)

	r.session = original
	r.play(never)
	r.saw(shared)
	if r.model.Last().Contains(private) {
		r.Error("what was said to the fork reached the original")
	}
}

// steer adds a message before a tool call, and then before the turn's last words.
func steer(r *rig) {
	r.createAt(permission.Auto)
	for _, next := range []scripted.Step{scripted.Run(tally("steered")), scripted.Say("Finished.")} {
		hold, text := scripted.NewHold(), word("also")
		turn := r.begin(hold.Step(), next)
		r.await(hold.Reached(), "the model call")
		joined := must(r.session.SendMessage(r.ctx, api.Message{Text: text, IfBusy: api.Steer}))(r)
		if joined.ID() != turn.handle.ID() {
			r.Errorf("steering gave the turn %s, want the running one", joined.ID())
		}
		hold.Release()
		turn.finish(never).ends(event.ReasonOK)
		r.saw(text)
	}
	r.ran("steered", 1)
}

func model(r *rig) {
	want := supermux.SessionOptions{Model: r.agent.models[0]}
	if r.claims(canPickEffort) {
		want.Effort = "low"
	}
	used := func() {
		r.Helper()
		r.play(never)
		if got := r.model.Last(); got.Model != path.Base(want.Model) || want.Effort != "" && got.Effort != want.Effort {
			r.Errorf("the call was for %q at effort %q, want %q at %q", got.Model, got.Effort, want.Model, want.Effort)
		}
	}
	r.create(want)
	used()
	if r.claims(canChangeEffort) {
		want.Effort = "high"
		must(r.session.SetModel(r.ctx, "", want.Effort))(r)
		used()
	}
	if r.claims(canChangeModel) {
		want.Model = r.agent.models[1]
		must(r.session.SetModel(r.ctx, want.Model, ""))(r)
		used()
	}
}

func timeBudget(r *rig) {
	r.create(supermux.SessionOptions{Budget: api.Budget{Time: api.Duration(2 * time.Second)}})
	r.begin(scripted.NewHold().Step()).finish(never).ends(event.ReasonBudget)
	staysSpent(r)
}

func tokenBudget(r *rig) { spend(r, api.Budget{Tokens: 1}) }

func costBudget(r *rig) { spend(r, api.Budget{CostUSD: 1e-6}) }

// spend uses a budget that the first model call exceeds. Some agents report usage only as the turn
// ends, so it is the next message that must find the budget spent.
func spend(r *rig, budget api.Budget) {
	r.create(supermux.SessionOptions{Budget: budget})
	r.begin(scripted.Say("That was dear.")).finish(never).ends(event.ReasonBudget)
	staysSpent(r)
}

// staysSpent checks that the model hears of no further message, even from another hub.
func staysSpent(r *rig) {
	r.check(r.hub.Detach(r.ctx))
	r.openHub()
	r.session = r.hub.Session(r.session.ID())
	text := word("more")
	handle, err := r.session.Send(r.ctx, text)
	if err == nil {
		r.follow(handle).finish(never).ends(event.ReasonBudget)
	} else if !errors.Is(err, api.ErrLimitExceeded) {
		r.Errorf("a message past the budget: got %v, want limit_exceeded or a turn that ends as budget", err)
	}
	if r.model != nil && r.model.Saw(text) {
		r.Error("the model was called past the budget")
	}
}
