package session

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/launch"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/wire"
)

// mendPatience is how long a start waits for a store that is failing, which may just have been mended.
const mendPatience = 4 * time.Second

// ready reports whether the agent can take a prompt.
func (a *agent) ready() bool { return a.journal.live() && a.view.Ready && a.view.Ending == nil }

// restart starts the agent for work that was waiting when the last launch ended.
func (a *agent) restart() {
	if a.view.WantsAgent() && a.preparing == nil && a.journal.outbox.Empty() {
		a.failUnlessLeaving(a.start(wire.Environment{}))
	}
}

// failUnlessLeaving fails a session whose agent could not start, and so ends the
// turns that waited for it. If the hub is ending, they wait for the next one.
func (a *agent) failUnlessLeaving(err error) {
	if err == nil || errors.Is(err, api.ErrHubUnavailable) {
		return
	}
	a.failure = err
	if err := a.note(projection.Failure(err)); err != nil {
		a.host.Log.Warn("cannot save a session", "session", a.options().ID, "error", err)
	}
}

// whenReady wraps work that needs the agent, which it starts once if there is none.
func (a *agent) whenReady(env wire.Environment, work attempt) attempt {
	waited, giveUp := false, time.Now().Add(mendPatience)
	stalled := func() error {
		if err := a.journal.stalled(); time.Now().After(giveUp) {
			return err
		}
		return nil
	}
	return func() (bool, error) {
		v, j := a.view, a.journal
		switch {
		case a.ready():
			return work()
		case j.process != nil || a.preparing != nil:
			shakingHands := j.live() && !v.Ready && v.Ending == nil
			waited = waited || shakingHands || a.preparing != nil
			return false, stalled()
		case !j.outbox.Empty() || a.finishesAlone():
			return false, stalled()
		case waited && v.State == event.Closed:
			return true, api.Errorf(api.ErrSessionClosed,
				"session %s was closed while its agent was starting; send again to resume it", a.options().ID)
		case waited && v.State == event.Failed:
			failure := cmp.Or(a.failure, api.Errorf(api.ErrAgentFailed, "the agent of session %s ended", a.options().ID))
			return false, relief{a}.afterFailedStart(failure)
		}
		waited = true
		return false, a.start(env)
	}
}

// finishesAlone reports whether a turn whose agent has gone still has steps to run.
func (a *agent) finishesAlone() bool {
	return a.stranded == nil && a.view.Held() != nil && !a.view.Turn.WantsAgent()
}

// chooseEnv picks what a launch starts from. An environment that was built for the
// session is never replaced by one that merely happens to be at hand.
func (a *agent) chooseEnv(offered wire.Environment) ([]string, error) {
	chosenEarlier := a.journal.file.EnvChosen
	switch {
	case offered.Chosen:
		return append([]string{}, offered.Env...), nil
	case a.envLost():
		return nil, api.Errorf(api.ErrInvalidInput,
			"session %s was given an environment of its own, which is never stored; give it again to Session.Resume", a.options().ID)
	case offered.Env != nil && !chosenEarlier:
		return offered.Env, nil
	}
	return a.knownEnv(), nil
}

// start launches the agent, at once or else after the steps that come before a launch.
func (a *agent) start(offered wire.Environment) error {
	if a.host.Hub.Closing() {
		return launch.ErrLeaving
	}
	env, err := a.chooseEnv(offered)
	if err := cmp.Or(a.stranded, err); err != nil {
		return err
	}
	a.env, a.applied = env, nil
	a.journal.file.EnvChosen = a.journal.file.EnvChosen || offered.Chosen
	scene := a.scene(projection.Subject{Point: projection.BeforeLaunch})
	if !a.steps.Wants(scene) {
		return a.launch()
	}
	a.preparing = a.steps.RunAll(scene, func(outcomes []projection.Outcome) {
		a.preparing = nil
		err := a.takeOutcomes(outcomes)
		if err == nil {
			err = a.launch()
		}
		a.failUnlessLeaving(err)
	})
	return nil
}

// takeOutcomes keeps the warnings of a launch's steps, and returns their error.
func (a *agent) takeOutcomes(outcomes []projection.Outcome) error {
	for _, outcome := range outcomes {
		if outcome.Warning != nil {
			a.early = append(a.early, *outcome.Warning)
		}
		if outcome.Error != nil {
			return errorOf(outcome.Error)
		}
	}
	return nil
}

// request says what a launch with those settings would be.
func (a *agent) request(settings adapters.Settings) launch.Request {
	file := a.journal.file
	r := launch.Request{Policy: a.policy(), Env: a.knownEnv(), Settings: settings, HasTools: len(a.host.Tools(file.Options)) > 0}
	r.Schema = a.view.NextSchema()
	if a.view.Prompted {
		r.MustResume, r.Conversation, r.Carry = true, a.view.Conversation, file.Decoder
	} else if file.ForkOf != "" && a.view.Agent == "" {
		r.Fork, r.Conversation, r.Carry = true, file.ForkOf, file.Decoder
	}
	return r
}

// launch starts the agent's process. The record names the keeper before there is
// one, so that no process can exist that the next hub does not know of.
func (a *agent) launch() error {
	launcher, file := a.host.Launcher, a.journal.file
	if a.host.Hub.Closing() {
		return launch.ErrLeaving
	}
	request := a.request(a.settings())
	b, err := launcher.Prepare(request)
	if err != nil {
		return err
	}
	if err := a.journal.outbox.CheckStreams(); err != nil {
		return err
	}
	if err := launcher.Reserve(b.Number); err != nil {
		return err
	}
	file.Launch = &b.Launch
	k, err := a.saveAndStart(b)
	if err != nil {
		file.Launch = nil
		launcher.Drop(b.Number)
		_ = file.Save() // if this fails, the next hub finds a launch with no keeper and fails it
		return err
	}
	a.failure, a.filtered = nil, request.Policy.Settings
	a.follow(b.Launch, k, b.Agent.Adapter, b.Filter, true)
	a.journal.process.Commit(projection.Note{Began: true})
	for _, warning := range append(b.Warnings(), a.ownWarnings()...) {
		a.journal.process.Commit(projection.Note{Warning: &warning})
	}
	a.shakeHands(b.HandshakeLimit())
	if scene := a.scene(projection.Subject{Point: projection.DuringLaunch}); a.steps.Wants(scene) {
		a.steps.RunAll(scene, func(outcomes []projection.Outcome) { _ = a.takeOutcomes(outcomes) }) // nothing waits for them
	}
	return nil
}

func (a *agent) saveAndStart(b *launch.Blueprint) (*launch.Keeper, error) {
	if err := a.journal.file.Save(); err != nil {
		return nil, launch.CannotWrite(err)
	}
	return a.host.Launcher.Start(a.loop.Life, b)
}

func (a *agent) shakeHands(limit time.Duration) {
	process := a.journal.process
	a.shakingHands = true
	process.RunTask(process.Driver.Handshake(), limit, func(err error) {
		a.shakingHands = false
		if held := a.view.HeldBySandbox(); held != "" && err != nil {
			err = api.Errorf(api.ErrAgentFailed, "%s did not start while the sandbox waited for an answer (%s): %v; allow that with a rule",
				a.name(), held, err)
		} else if errors.Is(err, context.DeadlineExceeded) {
			err = api.Errorf(api.ErrAgentFailed,
				"%s did not shake hands within %s; check that its command speaks the right protocol, or raise limits.handshake",
				a.name(), limit)
		}
		switch {
		case !a.journal.live() || a.view.Ending != nil: // its exit says what happened
		case err == nil:
			process.Commit(projection.Note{Ready: true})
		default:
			process.Commit(projection.Failure(err))
		}
	})
}
