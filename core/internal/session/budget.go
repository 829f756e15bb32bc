package session

import (
	"cmp"
	"fmt"
	"reflect"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/ledger"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/wire"
)

// firstSilence is how long an agent is silent before a warning says so. Each further one comes at four times the last.
const firstSilence = time.Minute

// silent is the code of that warning, and of the error that ends a turn which has been silent for too long.
const silent = "silent"

// SetBudgets changes the fields that are not zero. It applies at once, to the open turn too.
func (s *Session) SetBudgets(c wire.Caller, wanted api.Budgets) (api.Session, error) {
	settings := s.host.Config.Current()
	_, about, err := settings.Agent(s.Describe().Agent)
	if err := cmp.Or(settings.AuthorizeDir(c, s.Options.Dir), err, settings.CheckBudgets(wanted, about)); err != nil {
		return api.Session{}, err
	}
	if wanted == (api.Budgets{}) {
		return api.Session{}, api.Errorf(api.ErrInvalidInput, `give a budget, like {"budget":{"costUsd":5}}`)
	}
	if wanted.Run != (api.Budget{}) {
		wanted.Run = wanted.Run.Or(s.Describe().RunBudget)
	}
	noted := false
	err = s.callers.do(func() (bool, error) {
		has := s.view.Budgets
		inForce := wanted.Session.Or(has.Session) == has.Session && wanted.Turn.Or(has.Turn) == has.Turn &&
			wanted.Run.Or(has.Run) == has.Run
		switch {
		case noted && inForce:
			s.publish()
			return true, nil
		case s.agent.stranded != nil:
			return true, s.agent.stranded
		case s.journal.process != nil && s.view.Exited:
			return false, nil
		}
		noted = true
		return false, s.agent.note(projection.Note{Budgets: &wanted})
	})
	return s.Describe(), err
}

// enterShare tells the ledger what the session has used, if that has changed.
func (t *turns) enterShare() {
	v, o := t.view, t.agent.options()
	share := ledger.Share{Used: v.Used(), Budget: v.Budgets.Run, GivenAt: v.Budgets.RunGivenAt}
	if share != t.entered {
		t.entered = share
		t.agent.host.Ledger.Enter(o.Run, o.ID, share)
	}
}

// allowances are all that bound the session now.
func (t *turns) allowances(now time.Time) projection.Allowances {
	t.enterShare()
	run := t.agent.host.Ledger.Total(t.agent.options().Run)
	return append(t.view.Allowances(now), projection.Allowance{Of: "run", Budget: run.Budget, Used: run.Used})
}

// isTurns marks the allowance that the next turn does not share.
func isTurns(a projection.Allowance) bool { return a.Of == "turn" }

func (t *turns) watchBudget(now time.Time) {
	v, all := t.view, t.allowances(now)
	left, timed := all.TimeLeft()
	// Once the agent has ended a turn and its work, that turn spends nothing but time.
	spendsMore := v.Held() == nil || v.Turn.WantsAgent() || v.Work.Awaited
	outOfTime := timed && left <= 0
	if spent := t.spent(all); spent != nil && (spendsMore || outOfTime) {
		t.interrupt(projection.Note{Interrupt: &projection.TurnEnd{Reason: event.ReasonBudget, Error: spent}})
	} else if timed {
		t.loop.WakeAt(now.Add(left))
	}
}

// price adds to a prompt's note what the projection must know of costs, and warns if a budget of cost cannot hold.
func (t *turns) price(m api.Message, n *projection.Note) {
	p, meter := t.agent.policy(), &t.view.Meter
	pricing := projection.Pricing{Capped: m.Budget.CostUSD > 0 || t.view.Budgets.Turn.CostUSD > 0}
	for _, a := range t.allowances(time.Now()) {
		pricing.Capped = pricing.Capped || a.Budget.CostUSD > 0
	}
	if len(p.Prices) > 0 {
		pricing.Prices = p.Prices
	}
	if !reflect.DeepEqual(pricing, meter.Pricing) {
		n.Pricing = &pricing
	}
	if !pricing.Capped || meter.Warned {
		return
	}
	if _, about, err := p.Agent(p.Options.Agent); err == nil {
		n.CostUnknown = p.CostUnknown(about)
	}
}

// watchSilence tells of an agent that has gone silent, and gives up on it at the session's limit.
func (t *turns) watchSilence(now time.Time) {
	v, since := t.view, t.view.SilentSince()
	if since.IsZero() {
		return
	}
	name, limit := t.agent.name(), time.Duration(t.agent.options().MaxSilence)
	due := max(firstSilence, 4*v.Silence.Told)
	switch {
	case limit > 0 && t.loop.Reached(since.Add(limit), now):
		failure := event.Error{Code: silent, Message: fmt.Sprintf(
			"%s has been silent for %s, which is the session's limit; it may be waiting for a usage limit to reset", name, limit)}
		if v.Error != nil {
			failure.Cause, failure.RetryAt = v.Error.Cause, v.Error.RetryAt
		}
		if !t.relief().handOver(failure) {
			t.interrupt(projection.Note{Interrupt: &projection.TurnEnd{Reason: event.ReasonError, Error: &failure}})
		}
	case t.loop.Reached(since.Add(due), now):
		// A hub that was away may have missed several.
		lasted := max(due, now.Sub(since).Truncate(time.Minute))
		t.note(projection.Note{SilentFor: lasted, Warning: &event.Warning{Code: silent, Message: fmt.Sprintf(
			"%s has been silent for %s; its model may be thinking, or it may be waiting for a limit to reset", name, lasted)}})
	}
}
