// Package steps runs what a capability does around a session's work: before a
// launch, before a turn, before an allowed call, and after a turn.
//
// The session waits for a step, which runs on a goroutine of its own. Its outcome
// is journaled, and one whose hub died before that is run again by the next hub.
// So a step must be safe to repeat.
package steps

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/loop"
	"github.com/supermux-go/supermux/core/internal/policy"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/blackout"
	"github.com/supermux-go/supermux/permission"
)

// Step is one piece of work at one point. The steps of a point run one at a time,
// in the order in which the hub lists them.
type Step struct {
	// Name is stored in journals, and is unique at its point.
	Name  string
	Point projection.Point
	// Wanted is called in the session's round, so it must be quick. For a step after
	// a turn it is also asked as the turn starts, to learn whether to hold that turn.
	Wanted func(Scene) bool
	// Run does the work, and returns soon after ctx ends.
	Run func(ctx context.Context, scene Scene) projection.Outcome
	// Always has it run to its end even if the turn is interrupted or the session closed.
	Always bool
	// AfterWork, for a step after a turn, keeps that turn open until its subagents and follow-up turns are done.
	AfterWork bool
}

// Scene is what a step is told. It is a copy, which later rounds leave as it is.
type Scene struct {
	projection.Subject
	// Policy has the session's options, its place and the config.
	Policy *policy.Policy
	// Env is what the agent's environment starts from.
	Env []string
	// EnvLost says that the session had an environment of its own which this hub does not know, so that Env is the hub's.
	EnvLost bool
	// LaunchDir is the folder of the agent's launch, or empty if it has none.
	LaunchDir string
	// Filter blacks out the session's secrets. It is nil before a launch.
	Filter *blackout.Filter
	// Message is the prompt, before a turn.
	Message api.Message
	// Turn is the open turn, or the zero Turn. After a turn, its Held says how it ended.
	Turn projection.Turn
	// Call is the allowed call, and Discards says that it may throw away work in the workspace.
	Call     permission.Call
	Discards bool
	// Results are those of the steps that have already run for this subject.
	Results []projection.StepResult
}

// Runner runs the steps of one session. It is used only in that session's rounds.
type Runner struct {
	steps   []Step
	loop    *loop.Loop
	running map[projection.Subject]*running
}

type running struct {
	step   *Step
	cancel context.CancelFunc
	// outcome is set once the step has returned.
	outcome *projection.Outcome
}

// NewRunner returns a runner of the hub's steps.
func NewRunner(steps []Step, l *loop.Loop) *Runner { return &Runner{steps: steps, loop: l} }

// Has reports whether the hub has any step at the point.
func (r *Runner) Has(point projection.Point) bool {
	return slices.ContainsFunc(r.steps, func(s Step) bool { return s.Point == point })
}

// Wants reports whether any step has yet to run for the scene.
func (r *Runner) Wants(scene Scene) bool { return r.next(scene, false) != nil }

// WaitsForWork reports whether a step of the scene must come after all the work that its turn has left going.
func (r *Runner) WaitsForWork(scene Scene) bool {
	waits := func(s Step) bool { return s.AfterWork && s.Point == scene.Point && s.Wanted(scene) }
	return scene.Turn.Continues && slices.ContainsFunc(r.steps, waits)
}

func (r *Runner) next(scene Scene, stopping bool) *Step {
	for i := range r.steps {
		step := &r.steps[i]
		hasRun := slices.ContainsFunc(scene.Results, func(result projection.StepResult) bool { return result.Name == step.Name })
		skipped := stopping && !step.Always
		if step.Point == scene.Point && !hasRun && !skipped && step.Wanted(scene) {
			return step
		}
	}
	return nil
}

// Advance starts the scene's next step, or gives note the outcome of the one that
// has returned. It reports true once no step is left. With stopping, only the
// steps that always run are left.
func (r *Runner) Advance(scene Scene, stopping bool, note func(projection.Note)) (done bool) {
	current := r.running[scene.Subject]
	if current == nil {
		step := r.next(scene, stopping)
		if step != nil {
			r.start(step, scene)
		}
		return step == nil
	}
	cutShort := stopping && !current.step.Always
	if cutShort {
		current.cancel()
	}
	if current.outcome == nil {
		return false
	}
	delete(r.running, scene.Subject)
	result := projection.StepResult{Name: current.step.Name, Subject: scene.Subject}
	if !cutShort {
		result.Outcome = *current.outcome
	}
	note(projection.Note{Stepped: &result})
	return false
}

func (r *Runner) start(step *Step, scene Scene) {
	ctx, cancel := context.WithCancel(r.loop.Life)
	current := &running{step: step, cancel: cancel}
	if r.running == nil {
		r.running = map[projection.Subject]*running{}
	}
	r.running[scene.Subject] = current
	r.loop.Go(func() {
		defer cancel()
		outcome := run(ctx, step, scene)
		r.loop.Post(func() { current.outcome = &outcome })
	})
}

// Prune cancels the steps whose subject no longer waits for them.
func (r *Runner) Prune(view *projection.Projection) {
	maps.DeleteFunc(r.running, func(subject projection.Subject, current *running) bool {
		_, waits := view.Results(subject)
		if !waits {
			current.cancel()
		}
		return !waits
	})
}

// RunAll runs the steps for a launch, which has no journal to note them in yet. It
// stops at the first error, and then calls done in a round, unless it was cancelled.
func (r *Runner) RunAll(scene Scene, done func([]projection.Outcome)) (cancel func()) {
	var wanted []*Step
	for i := range r.steps {
		if step := &r.steps[i]; step.Point == scene.Point && step.Wanted(scene) {
			wanted = append(wanted, step)
		}
	}
	ctx, cancel := context.WithCancel(r.loop.Life)
	r.loop.Go(func() {
		var outcomes []projection.Outcome
		for _, step := range wanted {
			outcome := run(ctx, step, scene)
			outcomes = append(outcomes, outcome)
			if outcome.Error != nil {
				break
			}
		}
		r.loop.Post(func() {
			defer cancel()
			if ctx.Err() == nil {
				done(outcomes)
			}
		})
	})
	return cancel
}

// run turns a panic into an error. Otherwise the step would crash every hub that runs it again.
func run(ctx context.Context, step *Step, scene Scene) (outcome projection.Outcome) {
	defer func() {
		bug := recover()
		if bug != nil {
			outcome.Error = &event.Error{Code: string(api.ErrInternal), Message: fmt.Sprintf("the step %s panicked: %v", step.Name, bug)}
		}
	}()
	return step.Run(ctx, scene)
}
