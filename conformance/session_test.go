package conformance

import (
	"bytes"
	"encoding/base64"
	"errors"
	"image"
	"image/png"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/verify/scripted"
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
	counted := got.InputTokens / scripted.InputTokens
	if r.claims(canCountTokens) && (counted != calls || got.OutputTokens != counted*scripted.OutputTokens) {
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
	if silent := r.agent.name == "gemini"; !silent {
		has(turn, "the agent retries", func(e event.Error) bool { return e.Attempt == 1 })
	}

	turn = r.begin(scripted.Outage(http.StatusUnauthorized)).finish(never).ends(event.ReasonError)
	if failure := turn.result.Error; failure.Cause != event.CauseSignedOut || failure.Message == "" {
		r.Errorf("the failed turn does not say why: %+v", failure)
	}
	if turn = r.play(never, scripted.Say("Back.")); turn.result.Text != "Back." {
		r.Errorf("after a failed turn the next one's text is %q", turn.result.Text)
	}
}

// signedOut gives the agent an empty home and no key.
func signedOut(r *rig) {
	r.env = slices.DeleteFunc(r.env, func(v string) bool {
		return strings.Contains(v, "_KEY=") || strings.HasPrefix(v, "GOOGLE_GEMINI_BASE_URL=") // a gateway needs no key
	})
	for _, settings := range []string{".codex/config.toml", ".gemini/settings.json", ".grok/config.toml"} {
		r.check(os.RemoveAll(filepath.Join(r.Home, settings)))
	}
	session, err := r.tryCreate(supermux.SessionOptions{})
	if err == nil {
		r.session = session
		failure := r.begin().finish(never).ends(event.ReasonError).result.Error
		err = &api.Error{Code: api.Code(failure.Code), Message: failure.Message}
	}
	if how := r.agent.describe().SignIn; !errors.Is(err, api.ErrAgentFailed) || !strings.Contains(err.Error(), how) {
		r.Errorf("got %v, want agent_failed that says: %s", err, how)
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
	want := supermux.SessionOptions{Model: r.agent.models[0], Instructions: "Sign with " + word("name")}
	project := "Indent with " + word("style")
	for _, name := range []string{"AGENTS.md", "CLAUDE.md", "GEMINI.md"} {
		r.put(r.path(name), project+"\n")
	}
	want.Permissions = level(permission.Ask)
	if r.claims(canPickEffort) {
		want.Effort = "low"
	}
	used := func() {
		r.Helper()
		r.play(never)
		// Neither a portable launch nor a change of model may lose any instructions.
		r.saw(want.Instructions)
		r.saw(project)
		if got := r.model.Last(); got.Model != path.Base(want.Model) || want.Effort != "" && got.Effort != want.Effort {
			r.Errorf("the call was for %q at effort %q, want %q at %q", got.Model, got.Effort, want.Model, want.Effort)
		}
	}
	r.create(want)
	used()
	if r.claims(canChangeEffort) {
		want.Effort = "high"
		must(r.session.SetModel(r.ctx, supermux.ModelOptions{Effort: want.Effort}))(r)
		used()
	}
	if r.claims(canChangeModel) {
		want.Model = r.agent.models[1]
		must(r.session.SetModel(r.ctx, supermux.ModelOptions{Model: want.Model}))(r)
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

// spend uses a budget that the first model call exceeds.
func spend(r *rig, budget api.Budget) {
	r.create(supermux.SessionOptions{Budget: budget})
	steps := []scripted.Step{scripted.Say("That was dear.")}
	if r.model != nil && r.agent.describe().LiveTokens && budget.Tokens > 0 {
		// This turn would never end by itself.
		steps = []scripted.Step{scripted.Read(r.put(r.path("a.txt"), "a\n")), scripted.NewHold().Step()}
	}
	r.begin(steps...).finish(never).ends(event.ReasonBudget)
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
