package decide

import (
	"cmp"
	"time"

	"github.com/supermux-go/supermux/core/internal/policy"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/wire"
	"github.com/supermux-go/supermux/permission"
	"github.com/supermux-go/supermux/requests"
)

// Answer checks a person's answer to an open request, and commits it.
func (d *Decider) Answer(a *projection.Ask, c wire.Caller, given permission.Answer) error {
	if err := d.Policy().AuthorizeAnswer(c, d.Machine); err != nil {
		return err
	}
	now := time.Now()
	if d.expired(a, now) {
		return nil // this round expires it, which the caller then hears
	}
	settled := projection.Settled{Outcome: event.Answered, By: c.User, Person: true, Key: c.Key, Reason: given.Message}
	if a.IsQuestion() {
		replies, err := requests.CheckReplies(a.Questions, given)
		if err == nil {
			settled.Answer, settled.Allow = replies, !replies.Decline
			d.settle(a, settled, cmp.Or(given.Message, "The user declined to answer."))
		}
		return err
	}
	option, err := d.choose(a, c, given)
	if err != nil {
		return err
	}
	settled.Answer = permission.Answer{OptionID: option.ID, Kind: option.Kind, Message: given.Message}
	settled.Allow, settled.Workspace, settled.Grants = option.Kind.Allows(), option.Workspace, d.grantsOf(option, c)
	settled.Deferred = !settled.Allow && given.Message != "" && !d.takesMessage(a)
	if settled.Allow && d.Steps.Has(projection.BeforeCall) {
		settled.Discards = d.askGate(a, d.reviewOf(a), now).Discards
	}
	d.settle(a, settled, given.Message)
	return nil
}

// choose returns the option that an answer names, if the caller may choose it.
func (d *Decider) choose(a *projection.Ask, c wire.Caller, given permission.Answer) (permission.Option, error) {
	option, err := requests.Choose(a.Request.Options, given)
	if err != nil {
		return option, err
	}
	if err := policy.AuthorizeOption(c, option); err != nil || option.Workspace == "" {
		return option, err
	}
	return option, d.Policy().AuthorizeDir(c, option.Workspace)
}

// grantsOf returns what choosing the option has the hub remember.
func (d *Decider) grantsOf(o permission.Option, c wire.Caller) (grants []permission.Grant) {
	p := d.Policy()
	for _, rule := range o.Rules {
		g := permission.Grant{
			ID: wire.NewID("g"), Decision: permission.Deny, Rule: rule, Scope: o.Scope,
			SessionID: p.Options.ID, By: c.User, Remote: !c.Local, CreatedAt: time.Now().UTC(),
		}
		if o.Kind.Allows() {
			g.Decision = permission.Allow
		}
		if o.Scope == permission.ScopeRun {
			g.Run = p.Options.Run
		} else {
			g.Project = p.Project
		}
		grants = append(grants, g)
	}
	return grants
}
