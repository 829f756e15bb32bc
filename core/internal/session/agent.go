package session

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/decide"
	"github.com/supermux-go/supermux/core/internal/jobs"
	"github.com/supermux-go/supermux/core/internal/launch"
	"github.com/supermux-go/supermux/core/internal/loop"
	"github.com/supermux-go/supermux/core/internal/policy"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/core/internal/record"
	"github.com/supermux-go/supermux/core/internal/setup"
	"github.com/supermux-go/supermux/core/internal/steps"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/blackout"
)

// saveRetry is how long a session waits before it tries again to save its record.
const saveRetry = time.Second

// agent is a session's agent across its launches. See start.go for how one begins,
// and recover.go for how one is taken over.
type agent struct {
	host    *Host
	loop    *loop.Loop
	view    *projection.Projection
	journal *journal
	steps   *steps.Runner

	// env is what the last launch started from, if this hub knows.
	env []string
	// applied is the latest policy, and filtered the settings whose secrets are blacked out.
	applied  *policy.Policy
	filtered *policy.Settings
	// stranded says why a live keeper cannot be attached.
	stranded error
	// onceStoreIsBack is set if that is for want of the store.
	onceStoreIsBack func()
	// failure says why the last launch never became ready.
	failure error
	// preparing cancels the steps before a launch, while they run.
	preparing func()
	// early are warnings from steps, which wait for a launch that takes notes.
	early        []event.Warning
	shakingHands bool

	// These belong to the current launch.
	adapter adapters.Adapter
	own     *setup.Own
	decider *decide.Decider
	jobs    *jobs.Runner
}

func (a *agent) options() *api.NewSession { return &a.journal.file.Options }

// name is that of the agent which has the session now.
func (a *agent) name() string { return cmp.Or(a.view.Agent, a.options().Agent) }

// policy returns the hub's current settings as they apply to the session.
func (a *agent) policy() *policy.Policy {
	settings := a.host.Config.Current()
	if a.own != nil && a.own.Conversation() != a.view.Conversation {
		a.rereadOwn()
	}
	if p := a.applied; p != nil && p.Settings == settings && p.Place.Workspace == a.view.Workspace && p.Options.Agent == a.name() {
		return p
	}
	env := a.env
	if process := a.journal.process; process != nil {
		env = process.Config.Env
	}
	o := *a.options()
	o.Agent = a.name()
	a.applied = settings.For(o, a.view.Workspace, a.host.Folder.Dir, env)
	if process := a.journal.process; process != nil { // the config may have changed since it began
		a.applied.Place.Confined = process.Config.Confined
	}
	if a.own != nil {
		a.applied.Adopt(a.own)
	}
	return a.applied
}

// settings are those that the next prompt or launch gets.
func (a *agent) settings() adapters.Settings {
	return adapters.Settings{Spec: a.view.Spec, Model: a.view.Model, Effort: a.view.Effort}
}

// knownEnv is the session's environment, or the hub's for want of it.
func (a *agent) knownEnv() []string {
	if a.env == nil {
		return a.host.Launcher.Env
	}
	return a.env
}

// envLost reports whether the session was given an environment that went with an earlier hub.
func (a *agent) envLost() bool { return a.journal.file.EnvChosen && a.env == nil }

// scene is what a step is told about a subject.
func (a *agent) scene(subject projection.Subject) steps.Scene {
	scene := steps.Scene{Subject: subject, Policy: a.policy(), Env: a.knownEnv(), Filter: a.view.Filter()}
	scene.EnvLost = a.envLost()
	scene.Results, _ = a.view.Results(subject)
	if a.journal.live() {
		scene.LaunchDir = a.journal.process.Dir
	}
	if a.view.Turn != nil {
		scene.Turn = a.view.Turn.Copy()
	}
	return scene
}

// newFilter blacks out all the secrets that can be read now.
func (a *agent) newFilter(env []string) *blackout.Filter {
	a.filtered = a.host.Config.Current()
	servers := a.options().MCPServers
	if at := a.journal.file.Launch; at != nil {
		servers = at.Config.MCPServers
	}
	filter, err := a.host.Launcher.Filter(a.filtered, servers, env)
	if err != nil {
		a.host.Log.Warn("some secrets cannot be blacked out", "session", a.options().ID, "error", err)
	}
	return filter
}

// refreshFilter takes up the secrets that a reload of the config has added.
func (a *agent) refreshFilter() {
	if a.filtered != a.host.Config.Current() && a.journal.live() {
		a.view.SetFilter(a.view.Filter().Join(a.newFilter(a.journal.process.Config.Env)))
	}
}

// note journals a fact that sends nothing to the agent, whether or not there is one.
// It must not be called between an agent's exit and [agent.finish].
func (a *agent) note(n projection.Note) error {
	if a.journal.live() {
		return a.journal.process.TryCommit(n)
	}
	return a.journal.noteOffline(n, a.newFilter(a.env))
}

// follow starts to read a launch's journal from its quiet point.
func (a *agent) follow(at record.Launch, k *launch.Keeper, adapter adapters.Adapter, filter *blackout.Filter, fresh bool) {
	var state json.RawMessage
	if at.Entry > 0 {
		state = a.journal.file.Decoder
	}
	decoder, driver := adapter.Open(at.Config, state)
	process := a.host.Launcher.Follow(a.loop, at, k, driver, fresh)
	a.view.Begin(at.Number, at.Entry, decoder, filter)
	a.adapter = adapter
	a.view.Confine(at.Config.Confined)
	a.own = setup.Read(adapter, at.Config, a.view.Conversation, a.inheritedRules()...)
	a.applied = nil // it depends on the launch's environment
	a.decider = &decide.Decider{
		View: a.view, Process: process, Loop: a.loop, Grants: a.host.Grants, Steps: a.steps,
		Policy: a.policy, Scene: a.scene, Machine: a.host.About.Host,
	}
	if parent := a.journal.file.Parent; parent != nil {
		a.decider.Parent = &parent.Parent
	}
	a.jobs = &jobs.Runner{
		Session: a.options().ID, View: a.view, Process: process, Loop: a.loop, Tools: a.host.Tools(*a.options()),
	}
	if at.Config.Confined && !a.options().NoTools {
		a.jobs.Tools = a.host.Launcher.WithRunOutside(a.jobs.Tools, at.Config.Dir, a.knownEnv())
	}
	a.decider.Tools = a.jobs.Tools
	a.journal.follow(process, at.Entry, a.refreshFilter)
}

// serve gives a live agent all that it waits for.
func (a *agent) serve(now time.Time) {
	process := a.journal.process
	for _, warning := range a.early {
		process.Commit(projection.Note{Warning: &warning})
	}
	a.early = nil
	a.decider.Advance(now)
	a.jobs.Advance()
	process.Sweep(a.view.Sweep)
}

// finish lets the keeper of an agent that has exited go, once nothing in its journal is needed.
func (a *agent) finish(now time.Time) (finished bool) {
	j, v := a.journal, a.view
	tasksDone := j.process.End()
	if !tasksDone || !j.outbox.Empty() {
		return false
	}
	at := j.file.Launch
	if v.Prompted {
		j.file.Decoder, _ = v.DecoderState()
	}
	j.file.Launch = nil
	if err := j.file.Save(); err != nil {
		a.host.Log.Warn("cannot save a session; its journal is kept", "session", a.options().ID, "error", err)
		j.file.Launch = at
		a.loop.WakeAt(now.Add(saveRetry))
		return false
	}
	j.process.Release()
	a.host.Launcher.Drop(at.Number)
	if v.Error != nil && v.State == event.Failed {
		a.failure = cmp.Or(a.failure, errorOf(v.Error))
	}
	j.process, a.own, a.decider, a.jobs = nil, nil, nil, nil
	v.Begin(0, 0, nil, v.Filter())
	return true
}

func errorOf(failure *event.Error) error {
	return api.ErrorFrom(*failure)
}
