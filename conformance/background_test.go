package conformance

import (
	"strings"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/verify/scripted"
	"github.com/supermux-go/supermux/permission"
)

// runWaits has the model leave a server and a subagent running, and end its turn.
func runWaits(r *rig) {
	r.check(r.model.Play(
		scripted.Serve("sleep 600"),
		scripted.Background(scripted.Run("sleep 2; "+tally("late")), scripted.Say("Helped.")),
		scripted.Say("I have started an agent."), scripted.Say("The agent is done."),
	))
	code, stdout, stderr := r.supermux("run", "-a", r.agent.name, "-C", r.Work, "--level", "auto", "Go on.")
	r.ran("late", 1)
	// Codex tells its model of the subagent only with the next message.
	heardBack := strings.Contains(stdout, "The agent is done.") || r.agent.name == "codex"
	if code != 0 || !heardBack || r.Failed() {
		r.Errorf("exit code %d\nstdout:\n%s\nstderr:\n%s", code, stdout, stderr)
	}
}

// backgroundWork follows a subagent through a new hub, an interrupt and the end of a budget.
func backgroundWork(r *rig) {
	r.create(supermux.SessionOptions{Permissions: level(permission.Auto), Rules: permission.Rules{Deny: []string{"touch"}}})
	leave := func(m api.Message, steps ...scripted.Step) (*scripted.Hold, string) {
		hold := scripted.NewHold()
		m.Text = "Go on."
		subagent := scripted.Background(append([]scripted.Step{hold.Step()}, steps...)...)
		turn := r.send(m, subagent, scripted.Say("Started.")).finish(never).ends(event.ReasonOK)
		r.await(hold.Reached(), "the subagent")
		if !turn.result.Continues {
			r.Fatal("the turn does not say that its work continues")
		}
		return hold, turn.handle.ID()
	}
	ends := func(id string, want event.Reason) supermux.Result {
		r.Helper()
		result := must(r.session.Turn(id).WaitAll(r.ctx))(r)
		if result.Reason != want {
			r.Errorf("the work ended as %s (%+v), want %s", result.Reason, result.Error, want)
		}
		return result
	}

	hold, id := leave(api.Message{}, scripted.Run("touch denied"), scripted.Run(tally("late")), scripted.Say("Helped."))
	r.check(r.hub.Detach(r.ctx))
	r.openHub()
	r.session = r.hub.Session(r.session.ID())
	hold.Release()
	result := ends(id, event.ReasonOK)
	r.ran("late", 1)
	billed := int64(len(r.model.Requests()) * (scripted.InputTokens + scripted.OutputTokens))
	info := must(r.session.Info(r.ctx))(r)
	if len(result.Refusals) != 1 || result.Usage.Tokens() != billed || info.Usage.Tokens() != billed {
		r.Errorf("the work has %+v and the session %+v, want one refusal and %d tokens", result, info.Usage, billed)
	}

	hold, id = leave(api.Message{Budget: api.Budget{Tokens: 300}},
		scripted.Run("true"), scripted.Run("true"), scripted.NewHold().Step())
	hold.Release()
	ends(id, event.ReasonBudget)

	_, id = leave(api.Message{})
	r.check(r.session.Turn(id).Interrupt(r.ctx))
	ends(id, event.ReasonInterrupted)
}
