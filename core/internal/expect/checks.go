package expect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/launch"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/core/internal/steps"
	"github.com/supermux-go/supermux/event"
)

const (
	checksStep      = "checks"
	defaultAttempts = 3
)

// Checks is the step that runs a message's checks, in order, up to the first that fails.
func Checks(launcher *launch.Launcher) steps.Step {
	return steps.Step{
		Name: checksStep, Point: projection.AfterTurn, AfterWork: true,
		Wanted: func(scene steps.Scene) bool { return len(expects(scene).Checks) > 0 },
		Run: func(ctx context.Context, scene steps.Scene) projection.Outcome {
			return runChecks(ctx, launcher, scene)
		},
	}
}

func runChecks(ctx context.Context, launcher *launch.Launcher, scene steps.Scene) (outcome projection.Outcome) {
	if scene.EnvLost { // the hub's may hold secrets that were kept from the agent's code
		return projection.Outcome{Error: &event.Error{
			Code:    string(api.ErrInvalidInput),
			Message: "the checks were not run, as the session's own environment is never stored; give it again to Session.Resume",
		}}
	}
	wanted, attempt := scene.Turn.Expects, sentBack(scene.Turn, checksStep)+1
	for _, command := range wanted.Checks {
		output, err := launcher.Shell(ctx, scene.Policy, scene.Env, scene.Policy.Options.Dir, command)
		code := 0
		if exit, ran := errors.AsType[*exec.ExitError](err); ran {
			code = exit.ExitCode()
		} else if err != nil {
			outcome.Error = &event.Error{
				Code: string(api.ErrCheckFailed), Message: fmt.Sprintf("the check %q could not be run: %v", command, err),
			}
			return outcome
		}
		check := event.Check{Command: command, Attempt: attempt, Passed: code == 0, ExitCode: code, Output: scene.Filter.String(output)}
		outcome.Checks = append(outcome.Checks, check)
		switch {
		case check.Passed:
			continue
		case attempt < cmp.Or(wanted.Attempts, defaultAttempts):
			outcome.Continue = fmt.Sprintf("The work is not done yet. The check `%s` failed with exit code %d. "+
				"Fix the cause, and leave the check as it is. Its output:\n\n%s", command, code, check.Output)
		default:
			outcome.Error = &event.Error{
				Code:    string(api.ErrCheckFailed),
				Message: fmt.Sprintf("the check %q failed with exit code %d at attempt %d, the last", command, code, attempt),
			}
		}
		break
	}
	return outcome
}
