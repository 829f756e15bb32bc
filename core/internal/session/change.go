package session

import (
	"cmp"
	"context"
	"errors"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/policy"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/internal/wire"
	"github.com/supermux-go/supermux/permission"
)

// SetPermissions gives the session a new spec.
func (s *Session) SetPermissions(c wire.Caller, spec permission.Spec) (wire.AppliedReply, error) {
	_, about, err := s.host.Config.Current().Agent(s.Describe().Agent)
	if err != nil {
		return wire.AppliedReply{}, err
	}
	if spec.IsZero() {
		return wire.AppliedReply{}, api.Errorf(api.ErrInvalidInput, `the spec is empty; give one like {"kind":"portable","level":"ask"}`)
	}
	spec, err = policy.CompleteSpec(spec, about, s.Options.Dir)
	if err := cmp.Or(err, s.host.Config.Current().CheckFallback(s.Options, spec)); err != nil {
		return wire.AppliedReply{}, err
	}
	return s.change(c, projection.Changed{Spec: spec, By: c.User}, about)
}

// SetModel gives the session a new model, effort or both.
func (s *Session) SetModel(c wire.Caller, request wire.ModelRequest) (wire.AppliedReply, error) {
	_, about, err := s.host.Config.Current().Agent(s.Describe().Agent)
	if err := cmp.Or(err, policy.CheckName(request.Model), policy.CheckName(request.Effort)); err != nil {
		return wire.AppliedReply{}, err
	}
	if request == (wire.ModelRequest{}) {
		return wire.AppliedReply{}, api.Errorf(api.ErrInvalidInput, "name a model, an effort or both")
	}
	return s.change(c, projection.Changed{Model: request.Model, Effort: request.Effort}, about)
}

func (s *Session) change(c wire.Caller, wanted projection.Changed, about api.Agent) (wire.AppliedReply, error) {
	if err := s.host.Config.Current().AuthorizeDir(c, s.Options.Dir); err != nil {
		return wire.AppliedReply{}, err
	}
	wanted.Key = c.Key
	op := &change{turns: s.turns, caller: c, wanted: wanted, about: about}
	err := s.callers.do(op.attempt)
	return wire.AppliedReply{Applied: op.wanted.Applied}, err
}

// change is one caller's change of settings. A session makes one at a time, and
// reports it as applied only after the agent has taken it.
type change struct {
	turns  *turns
	caller wire.Caller
	wanted projection.Changed
	about  api.Agent
	// refusal is the agent's.
	refusal error
}

func (c *change) attempt() (done bool, err error) {
	t := c.turns
	applied, noted := t.view.ChangeOf(c.caller.Key)
	startingOrStopping := t.journal.process != nil && !t.agent.ready()
	switch {
	case noted:
		c.wanted.Applied = applied
		return true, nil
	case c.refusal != nil:
		return true, c.refusal
	case t.changing || startingOrStopping:
		return false, nil
	}
	how, err := c.plan()
	if err != nil {
		return true, err
	}
	c.wanted.Applied, c.wanted.Relaunch = permission.NextTurn, how.Relaunch
	if how.Now && !how.Relaunch {
		c.wanted.Applied = permission.Now
	}
	if t.journal.process == nil {
		return true, t.agent.note(projection.Note{Changed: &c.wanted})
	}
	t.changing = true
	t.journal.process.RunTask(how.Task, t.agent.policy().Limits.Handshake, c.told)
	return false, nil
}

// told takes the agent's reply. If the agent has gone meanwhile, the next attempt starts again.
func (c *change) told(err error) {
	j := c.turns.journal
	c.turns.changing = false
	switch {
	case err == nil && j.live():
		j.process.Commit(projection.Note{Changed: &c.wanted})
	case errors.Is(err, context.DeadlineExceeded):
		c.refusal = api.Errorf(api.ErrAgentFailed,
			"%s did not confirm the change; try again, or close the session and resume it", c.about.Name)
	case j.live():
		c.refusal = api.AsError(err, api.ErrAgentFailed)
	}
}

// plan checks the new settings, and says how the agent is to get them.
func (c *change) plan() (adapters.Change, error) {
	a := c.turns.agent
	from := a.settings()
	to := adapters.Settings{Spec: from.Spec, Model: cmp.Or(c.wanted.Model, from.Model), Effort: cmp.Or(c.wanted.Effort, from.Effort)}
	if !c.wanted.Spec.IsZero() {
		to.Spec = c.wanted.Spec
		if err := a.policy().AuthorizeLocalOnly(c.caller, a.host.About.Host); err != nil {
			return adapters.Change{}, err
		}
	}
	if a.stranded != nil {
		return adapters.Change{}, a.stranded
	}
	_, err := a.host.Launcher.Plan(a.request(to))
	if err != nil || a.journal.process == nil {
		return adapters.Change{Now: true}, err
	}
	how, err := c.askDriver(from, to)
	if err == nil && how.Relaunch && a.view.Prompted && !c.about.Capabilities.Resume {
		err = policy.Unsupported(c.about, "this change, which takes a resume")
	}
	return how, err
}

func (c *change) askDriver(from, to adapters.Settings) (adapters.Change, error) {
	v := c.turns.view
	changer, canChange := c.turns.journal.process.Driver.(adapters.Changer)
	// A stale agent is about to be replaced, so it is the spec in force that counts.
	wasPortable, isPortable := v.InForce.Kind == permission.FamilyPortable, to.Spec.Kind == permission.FamilyPortable
	switch {
	case !c.wanted.Spec.IsZero() && wasPortable && isPortable:
		return adapters.Change{Now: true}, nil // a level is the gate's business alone
	case !canChange || v.Stale:
		return adapters.Change{Relaunch: true}, nil
	case wasPortable != isPortable && c.about.Family != permission.FamilyACP:
		return adapters.Change{Relaunch: true}, nil
	}
	how, err := changer.Change(from, to)
	if err != nil {
		return how, api.AsError(err, api.ErrInvalidInput)
	}
	return how, nil
}
