package conformance

import (
	"context"
	"strings"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/verify/scripted"
	"github.com/supermux-go/supermux/permission"
)

func typedAnswer(r *rig) {
	type verdict struct {
		Approved bool   `json:"approved"`
		Why      string `json:"why_so"`
	}
	fact := word("fact")
	r.options.Tools = []supermux.Tool{
		supermux.NewTool("lookup", "Looks a fact up.", func(context.Context, note) (string, error) { return fact, nil }).ReadOnly(),
	}
	r.create(supermux.SessionOptions{Permissions: level(permission.ReadOnly), Unattended: true})
	answer := scripted.Say
	if r.agent.name == "claude" {
		answer = func(text string) scripted.Step { return scripted.Tool("StructuredOutput", text) }
	}
	r.check(r.model.Play(
		scripted.CallMCP("supermux", "lookup", `{"text":"x"}`), answer(`{"approved":"maybe"}`), answer(`{"approved":true,"why_so":"fine"}`),
	))
	got := must(supermux.Ask[verdict](r.ctx, r.session, "Review it."))(r)
	if got != (verdict{true, "fine"}) {
		r.Errorf("the answer is %+v", got)
	}
	native := r.agent.name == "claude" || r.agent.name == "codex" || r.agent.name == "grok"
	if !r.model.Saw(fact) || !r.model.Saw("why_so") || r.model.Saw("answer-format") == native {
		r.Errorf("the model did not get the tool's result, and the schema in the CLI's own way where it has one")
	}

	// The schema was that turn's alone.
	r.check(r.model.Play(scripted.Say("Plain words.")))
	if result := must(r.session.Do(r.ctx, api.Message{Text: "And now?"}))(r); result.Text != "Plain words." || result.Output != nil {
		r.Errorf("the next turn gave %+v", result)
	}
}

func checks(r *rig) {
	r.createAt(permission.Auto)
	complaint := word("missing")
	r.put(r.path("check.sh"), "test -e built || { echo "+complaint+"; exit 7; }")
	r.check(r.model.Play(scripted.Say("All done."), scripted.Run(tally("built")), scripted.Say("Now it is.")))
	result := must(r.session.Do(r.ctx, api.Message{Text: "Build it.", Checks: []string{"sh check.sh"}}))(r)
	r.ran("built", 1)
	r.saw(complaint)
	if len(result.Checks) != 2 || result.Checks[0].ExitCode != 7 || !result.Checks[1].Passed || result.Text != "Now it is." {
		r.Errorf("the result is %+v", result)
	}
}

func delegate(r *rig) {
	r.put(r.path(".claude/settings.json"), `{"permissions":{"deny":["Bash(touch kept-out)"]}}`)
	steps := "run " + tally("child")
	if r.agent.name == "claude" {
		steps += " ;; run touch kept-out" // its own rule binds the child too, and raises no card
	}
	r.create(supermux.SessionOptions{Permissions: level(permission.Ask), Delegates: []string{"demo"}})
	cursor, answer := must(r.hub.Cursor(r.ctx))(r), word("answer")
	turn := r.begin(scripted.CallMCP("supermux", "delegate", `{"agent":"demo","prompt":"script: `+steps+` ;; say `+answer+`"}`))
	for e, err := range r.hub.Events(r.ctx, supermux.Filter{Cursor: cursor, Kinds: []event.Kind{event.KindPermissionRequest}}) {
		r.check(err)
		parent := e.Parent()
		if parent == nil || parent.SessionID != r.session.ID() || parent.Agent != r.agent.name || e.Agent != "demo" {
			r.Fatalf("the request does not name both sessions: %s", show([]event.Event{e}))
		}
		r.ran("child", 0)
		must(r.hub.Respond(r.ctx, e.RequestID(), allow))(r)
		break
	}
	turn.finish(never).ends(event.ReasonOK)
	r.ran("child", 1)
	if exists(r.path("kept-out")) {
		r.Error("the child did what its parent's own rule denies")
	}
	if told := r.model.Last().Text; strings.Count(told, answer) < 2 {
		r.Errorf("the model was not given the child's answer")
	}
}
