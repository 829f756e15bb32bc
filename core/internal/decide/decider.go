// Package decide takes each ask of a launch to its verdict: by the gate, by a hook
// or the judge, by a person's answer, or by running out of time.
//
// A verdict goes one way. The decider commits it to the journal together with the
// reply to whoever asked, and learns that it took effect only from the projection.
package decide

import (
	"fmt"
	"maps"
	"time"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/launch"
	"github.com/supermux-go/supermux/core/internal/loop"
	"github.com/supermux-go/supermux/core/internal/policy"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/core/internal/steps"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/hosttools"
	"github.com/supermux-go/supermux/internal/state"
	"github.com/supermux-go/supermux/permission"
)

// argumentsPatience is how long a call that came without its arguments waits for them.
const argumentsPatience = 2 * time.Second

const (
	awayMessage   = "The user is away and did not answer, so this did not run."
	absentMessage = "Nobody is present to answer. Go on with your best judgement."
)

// Decider belongs to one launch, and is used only in its session's rounds.
type Decider struct {
	View    *projection.Projection
	Process *launch.Process
	Loop    *loop.Loop
	Grants  *state.Grants
	Steps   *steps.Runner
	// Policy returns the session's current policy, and Scene what a step is told about a subject.
	Policy func() *policy.Policy
	Scene  func(projection.Subject) steps.Scene
	// Machine is the hub's host name.
	Machine string
	// Parent goes on the cards of a session that was delegated to.
	Parent *event.Parent
	// Tools are the host tools that the session is offered.
	Tools []hosttools.Tool

	// reviews has this hub's work on each call, by its entry. A new hub starts afresh.
	reviews map[uint64]*review
	// pending counts the open requests, with those that were raised in this round.
	pending int
}

// Advance takes each ask as far as it can go without waiting.
func (d *Decider) Advance(now time.Time) {
	v := d.View
	maps.DeleteFunc(d.reviews, func(entry uint64, r *review) bool {
		a := v.Ask(entry)
		over := a == nil || a.Abandoned || a.Held != nil
		if over {
			r.cancel()
		}
		return over
	})
	d.pending = v.Pending()
	for _, a := range v.Asks {
		switch {
		case a.Abandoned:
			d.Process.Commit(projection.Note{}, d.reply(a, adapters.Verdict{Cancelled: true})...)
		case v.Ending != nil || v.Interrupted():
			d.settle(a, projection.Settled{Outcome: event.Cancelled, By: "interrupt", Reason: "the turn is being stopped"}, "")
		case a.Held != nil:
			d.runSteps(a)
		case d.expired(a, now):
			d.settle(a, projection.Settled{Outcome: event.Expired, By: permission.ByExpiry, Reason: "nobody answered in time"}, awayMessage)
		case a.Source == projection.Sandbox:
			d.reviewHeld(a, now)
		case a.IsQuestion():
			d.reviewQuestion(a)
		case d.awaitsArguments(a, now):
		default:
			d.reviewCall(a, now)
		}
	}
}

func (d *Decider) expired(a *projection.Ask, now time.Time) bool {
	return a.Request != nil && !a.Request.ExpiresAt.IsZero() && d.Loop.Reached(a.Request.ExpiresAt, now)
}

func (d *Decider) awaitsArguments(a *projection.Ask, now time.Time) bool {
	return a.Call.Incomplete && a.Request == nil && !d.Loop.Reached(a.At.Add(argumentsPatience), now)
}

func (d *Decider) unattended() bool {
	if t := d.View.Turn; t != nil && t.Unattended != nil {
		return *t.Unattended
	}
	if given := d.View.Work.Unattended(); given != nil && d.View.Turn == nil {
		return *given
	}
	return d.Policy().Options.Unattended
}

// stoppedAsking reports whether a request of this turn has expired, so that nobody seems to be there.
func (d *Decider) stoppedAsking() bool {
	return d.View.Turn != nil && d.View.Turn.Expired && !d.Policy().Approvals.KeepAsking
}

func (d *Decider) reviewQuestion(a *projection.Ask) {
	switch {
	case d.stoppedAsking():
		d.decline(a, permission.ByExpiry)
	case d.unattended():
		d.decline(a, permission.ByUnattended)
	case a.Request == nil:
		d.raise(a, projection.Opened{})
	}
}

// decline shows a question and declines it in one entry, so that it is in the log.
func (d *Decider) decline(a *projection.Ask, by string) {
	d.Process.Commit(projection.Note{
		Opened:  &projection.Opened{Entry: a.Entry, Revision: a.Revision},
		Settled: &projection.Settled{Entry: a.Entry, Outcome: event.Answered, By: by, Answer: permission.Answer{Decline: true}},
	}, d.reply(a, adapters.Verdict{Message: absentMessage})...)
}

// raise puts an ask to people, if the session has room for another request.
func (d *Decider) raise(a *projection.Ask, o projection.Opened) {
	p := d.Policy()
	if d.pending >= p.Limits.MaxPending {
		reason := fmt.Sprintf("the session already has %d pending requests; answer some, or raise limits.max_pending", d.pending)
		d.Process.Commit(projection.Note{
			Warning: &event.Warning{Code: string(api.ErrLimitExceeded), Message: "a request was cancelled: " + reason},
			Settled: &projection.Settled{Entry: a.Entry, Outcome: event.Cancelled, By: permission.ByLimit, Reason: reason},
		}, d.reply(a, adapters.Verdict{Cancelled: true})...)
		return
	}
	d.pending++
	o.Entry, o.Revision, o.Wait = a.Entry, a.Revision, p.Approvals.Wait
	o.Parent = d.Parent
	if p.Options.Wait != 0 {
		o.Wait = time.Duration(p.Options.Wait)
	}
	if p.LocalOnly {
		o.AnswerOn = d.Machine
	}
	d.Process.Commit(projection.Note{Opened: &o})
}
