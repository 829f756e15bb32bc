package decide

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/gate"
	"github.com/supermux-go/supermux/internal/sandbox"
	"github.com/supermux-go/supermux/internal/wire"
	"github.com/supermux-go/supermux/permission"
)

// inspect works out what a call would do in this launch.
func (d *Decider) inspect(a *projection.Ask) *gate.Facts {
	if a.Source == projection.Sandbox {
		return d.Policy().InspectHeld(sandbox.ParseAsk(a.Line))
	}
	return d.Policy().Inspect(a.Call, d.View.InForce)
}

// reviewHeld answers what a sandbox asks. Some of that needs no verdict, and leaves no event.
func (d *Decider) reviewHeld(a *projection.Ask, now time.Time) {
	ask := sandbox.ParseAsk(a.Line)
	reply := func(allow bool, reason string) {
		d.Process.Commit(projection.Note{}, adapters.Frame{To: a.Entry, Line: ask.Reply(allow, reason)})
	}
	switch refusal := d.refusedInThisTurn(a); {
	case ask.Kind == sandbox.Missed:
		// The name is the agent's choice, or a script's, and must not pass for the user's words.
		d.tellAgent(fmt.Sprintf("The sandbox now allows %.200q. A command gave up while it waited for that, so try it again.", cmp.Or(ask.Grant, ask.Host)))
		reply(false, "")
	case ask.Kind == sandbox.Listed:
		reply(d.isListed(a, now), "")
	case refusal != nil && a.Request == nil && !d.isListed(a, now):
		reply(false, refusal.Reason) // a retry shares the first try's answer
	default:
		d.reviewCall(a, now)
	}
}

// isListed reports whether a rule or a remembered answer allows it.
func (d *Decider) isListed(a *projection.Ask, now time.Time) bool {
	p := d.Policy()
	v := p.Decide(gate.Input{
		Facts: d.inspect(a), Spec: d.View.InForce, Rules: p.RuleSet, Grants: p.Grants(d.Grants, d.unattended(), now), Unattended: true,
	})
	return p.Broken == nil && v.Decision == permission.Allow
}

func (d *Decider) refusedInThisTurn(a *projection.Ask) *event.Refusal {
	if d.View.Turn == nil {
		return nil
	}
	refusals := d.View.Turn.Refusals
	at := slices.IndexFunc(refusals, func(r event.Refusal) bool {
		return r.ToolCall.Tool == projection.SandboxTool && r.ToolCall.Title == a.Call.Title
	})
	if at < 0 {
		return nil
	}
	return &refusals[at]
}

// tellAgent steers a turn that is under way, or else leaves the text for the next prompt.
func (d *Decider) tellAgent(text string) {
	v := d.View
	steerer, canSteer := d.Process.Driver.(adapters.Steerer)
	if canSteer && v.Turn != nil && v.Turn.Held == nil {
		settings := adapters.Settings{Spec: v.Spec, Model: v.Model, Effort: v.Effort}
		if frames, err := steerer.Steer(adapters.Prompt{ID: uuid.NewString(), Text: text, Settings: settings}); err == nil {
			message := projection.Message{TurnID: wire.NewID("t"), Message: api.Message{Text: text, Key: wire.NewID("k")}}
			d.Process.Commit(projection.Note{Steered: &message}, frames...)
			return
		}
	}
	d.Process.Commit(projection.Note{Remark: text})
}
