package core

import (
	"cmp"
	"context"
	"errors"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/internal/wire"
	"github.com/supermux-go/supermux/permission"
)

func (s *session) setPermissions(c wire.Caller, spec permission.Spec) (wire.AppliedReply, error) {
	_, about, err := s.hub.settings.Load().agent(s.options.Agent)
	if err != nil {
		return wire.AppliedReply{}, err
	}
	if spec.IsZero() {
		return wire.AppliedReply{}, invalid(`the spec is empty; give one like {"kind":"portable","level":"ask"}`)
	}
	if spec, err = completeSpec(spec, about, s.options.Dir); err != nil {
		return wire.AppliedReply{}, err
	}
	return s.change(c, projection.Changed{Spec: spec, By: c.User}, about)
}

func (s *session) setModel(c wire.Caller, request wire.ModelRequest) (wire.AppliedReply, error) {
	_, about, err := s.hub.settings.Load().agent(s.options.Agent)
	if err = cmp.Or(err, checkName(request.Model), checkName(request.Effort)); err != nil {
		return wire.AppliedReply{}, err
	}
	if request == (wire.ModelRequest{}) {
		return wire.AppliedReply{}, invalid("name a model, an effort or both")
	}
	return s.change(c, projection.Changed{Model: request.Model, Effort: request.Effort}, about)
}

// change gives the session new settings, one change at a time. It reports one as
// applied only after the agent has taken it.
func (s *session) change(c wire.Caller, wanted projection.Changed, about api.Agent) (wire.AppliedReply, error) {
	if err := s.hub.settings.Load().authorizeDir(c, s.options.Dir); err != nil {
		return wire.AppliedReply{}, err
	}
	var told *launch // the launch that was told, once it has been
	var finished bool
	var refusal error
	wanted.Key = c.Key
	err := s.do(func() (bool, error) {
		switch applied, noted := s.view.ChangeOf(c.Key); {
		case noted:
			wanted.Applied = applied
			return true, nil
		case told != nil && !finished:
			return false, nil
		case refusal != nil:
			return true, refusal
		case s.changing || s.launch != nil && (!s.live() || !s.view.Ready || s.view.Ending != nil):
			return false, nil
		}
		how, err := s.planChange(c, wanted, about)
		if err != nil {
			return true, err
		}
		wanted.Applied, wanted.Relaunch = permission.NextTurn, how.Relaunch
		if how.Now && !how.Relaunch {
			wanted.Applied = permission.Now
		}
		if s.launch == nil {
			return true, s.noteOffline(projection.Note{Changed: &wanted})
		}
		told, finished, s.changing = s.launch, false, true
		s.runTask(how.Task, s.policy().Limits.Handshake, func(err error) {
			finished, s.changing = true, false
			if err == nil && s.live() {
				s.commit(projection.Note{Changed: &wanted})
			} else if errors.Is(err, context.DeadlineExceeded) {
				refusal = api.Errorf(api.ErrAgentFailed, "%s did not confirm the change; try again, or close the session and resume it", about.Name)
			} else if s.live() {
				refusal = api.AsError(err, api.ErrAgentFailed)
			}
		})
		return false, nil
	})
	return wire.AppliedReply{Applied: wanted.Applied}, err
}

func (s *session) planChange(c wire.Caller, wanted projection.Changed, about api.Agent) (adapters.Change, error) {
	from := s.settingsNow()
	to := adapters.Settings{Spec: from.Spec, Model: cmp.Or(wanted.Model, from.Model), Effort: cmp.Or(wanted.Effort, from.Effort)}
	if !wanted.Spec.IsZero() {
		to.Spec = wanted.Spec
		if err := s.authorizeLocalOnly(c); err != nil {
			return adapters.Change{}, err
		}
	}
	if s.stranded != nil {
		return adapters.Change{}, s.stranded
	}
	env := s.env
	if env == nil {
		env = s.hub.options.Env
	}
	if _, err := s.planLaunch(env, to); err != nil || s.launch == nil {
		return adapters.Change{Now: true}, err
	}
	how, err := s.askDriver(from, to, wanted.Spec.IsZero(), about)
	if err == nil && how.Relaunch && s.view.Prompted {
		err = checkNeeds(about, need{true, about.Capabilities.Resume, "this change, which takes a resume"})
	}
	return how, err
}

func (s *session) askDriver(from, to adapters.Settings, modelOnly bool, about api.Agent) (adapters.Change, error) {
	portable := func(spec permission.Spec) bool { return spec.Kind == permission.FamilyPortable }
	changer, canChange := s.launch.driver.(adapters.Changer)
	// A stale agent is about to be replaced, so it is the spec in force that counts.
	running := s.view.InForce
	switch {
	case !modelOnly && portable(running) && portable(to.Spec):
		return adapters.Change{Now: true}, nil
	case !canChange || s.view.Stale:
		return adapters.Change{Relaunch: true}, nil
	case portable(running) != portable(to.Spec) && about.Family != permission.FamilyACP:
		return adapters.Change{Relaunch: true}, nil
	}
	how, err := changer.Change(from, to)
	if err != nil {
		return how, api.AsError(err, api.ErrInvalidInput)
	}
	return how, nil
}
