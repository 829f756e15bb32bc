package decide

import (
	"context"
	"slices"
	"time"

	"github.com/supermux-go/supermux/core/internal/policy"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/gate"
	"github.com/supermux-go/supermux/internal/hosttools"
	"github.com/supermux-go/supermux/permission"
)

// review is this hub's work on one call.
type review struct {
	// revision is that of the call that it is about.
	revision uint64
	// judgedUnder is what the gate last judged the call under.
	judgedUnder circumstances
	// rulings has what each hook and the judge said, by name.
	rulings map[string]gate.Step
	// stop is set while a hook or the judge runs.
	stop context.CancelFunc
}

func (r *review) cancel() {
	if r.stop != nil {
		r.stop()
	}
}

// circumstances is all that could change the verdict on a call.
type circumstances struct {
	policy       *policy.Policy
	view, grants uint64
	rulings      int
}

// reviewOf returns the call's review, which starts again when its arguments arrive.
func (d *Decider) reviewOf(a *projection.Ask) *review {
	r := d.reviews[a.Entry]
	if r != nil && r.revision == a.Revision {
		return r
	}
	if r != nil {
		r.cancel()
	}
	if d.reviews == nil {
		d.reviews = map[uint64]*review{}
	}
	r = &review{revision: a.Revision}
	d.reviews[a.Entry] = r
	return r
}

// reviewCall asks the gate, unless nothing has changed since it last did.
func (d *Decider) reviewCall(a *projection.Ask, now time.Time) {
	p, r := d.Policy(), d.reviewOf(a)
	_, grants := d.Grants.List()
	current := circumstances{p, d.View.Revision, grants, len(r.rulings)}
	if r.judgedUnder == current {
		return
	}
	r.judgedUnder = current
	verdict := d.askGate(a, r, now)
	switch {
	case verdict.Need != "":
		d.consult(a, r, verdict)
	case verdict.Decision != permission.Undecided:
		d.settleByGate(a, verdict)
	case a.Request == nil:
		card := projection.Opened{Card: verdict.Card, Protected: verdict.Protected, Reason: verdict.Reason, Options: verdict.Options}
		if a.Call.Category == permission.MCP && !p.Approvals.NoToolSentences {
			card.Sentence, card.Destinations = gate.Describe(d.View.Filter().Call(a.Call))
		}
		d.raise(a, card)
	}
}

func (d *Decider) askGate(a *projection.Ask, r *review, now time.Time) gate.Verdict {
	p, spec := d.Policy(), d.View.InForce
	if p.Broken != nil {
		return gate.Verdict{Decision: permission.Deny, By: permission.ByDenyRule, Reason: p.Broken.Error()}
	}
	ruling := func(name string, hook permission.Hook) gate.Step {
		step := r.rulings[name]
		step.Configured = hook != nil
		return step
	}
	in := gate.Input{
		Facts: d.inspect(a), Spec: spec, Rules: p.RuleSet, Own: p.Own, Grants: p.Grants(d.Grants, d.unattended(), now),
		VetoOnly: a.VetoOnly, Unattended: d.unattended(), StoppedAsking: d.stoppedAsking(),
		AgentOptions: a.Options, HasSecret: d.View.Filter().Contains,
		BeforeTool:     ruling(permission.ByBeforeTool, p.BeforeTool),
		Judge:          ruling(permission.ByJudge, p.Judge),
		BeforeApproval: ruling(permission.ByBeforeApproval, p.BeforeApproval),
	}
	if name, found := projection.HostToolOf(a.Call); found {
		in.Harmless = hosttools.Find(d.Tools, name).AlwaysAllowed
	}
	// A call that was allowed a moment ago can still meet a deny rule, but asks nobody again.
	if d.asksNothingNew(a, in.Facts) {
		in.Repeated = true
		in.BeforeTool.Configured = in.BeforeTool.Configured && a.Earlier.Incomplete
	}
	// The bridge asks about the command itself, so the agent's own asking would be a second card.
	if a.Source == projection.Agent && d.View.RunsOutside(a) {
		in.VetoOnly, in.Repeated, in.BeforeTool.Configured = true, true, false
	}
	return p.Decide(in)
}

// asksNothingNew reports whether an ask repeats an allowed call. A side source has
// matched the two itself, while an agent may reuse a call's id to ask for more.
func (d *Decider) asksNothingNew(a *projection.Ask, facts *gate.Facts) bool {
	if a.Earlier == nil || a.Request != nil {
		return false
	}
	return a.Source != projection.Agent || gate.Covers(d.Policy().Inspect(*a.Earlier, d.View.InForce), facts)
}

func (d *Decider) settleByGate(a *projection.Ask, v gate.Verdict) {
	settled := projection.Settled{
		Outcome: event.Answered, Allow: v.Decision == permission.Allow,
		By: v.By, Reason: v.Reason, Protected: v.Protected, Discards: v.Discards, Used: d.grantBehind(v),
	}
	// The hub is about to run a call that nobody has vouched for, which the audit must show.
	if a.RunByHub() && a.Earlier == nil && v.By == "" {
		settled.By, settled.Reason = permission.ByAgent, "under its native spec the agent did not ask"
	}
	if a.Request != nil {
		settled.Answer = onceAnswer(a.Request.Options, settled.Allow)
	}
	switch {
	case settled.Allow:
		d.settle(a, settled, "")
	case v.By == permission.ByExpiry:
		d.settle(a, settled, awayMessage)
	default:
		d.settle(a, settled, "Refused by the permission gate ("+v.By+"): "+v.Reason)
	}
}

// onceAnswer is the answer that stands for the gate's verdict on an open request.
func onceAnswer(options []permission.Option, allow bool) permission.Answer {
	answer := permission.Answer{Kind: permission.RejectOnce}
	if allow {
		answer.Kind = permission.AllowOnce
	}
	if i := slices.IndexFunc(options, func(o permission.Option) bool { return o.Kind == answer.Kind }); i >= 0 {
		answer.OptionID = options[i].ID
	}
	return answer
}
