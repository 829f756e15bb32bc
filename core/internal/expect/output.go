// Package expect holds a turn to what its message asked for: commands that must
// pass, and an answer that fits a schema. Both are steps after the turn, and both
// send a failure back to the agent before they give up.
package expect

import (
	"context"
	"fmt"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/core/internal/steps"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/display"
	"github.com/supermux-go/supermux/internal/typed"
)

const (
	outputStep = "output"
	// outputRetries is how often an answer that does not fit is sent back.
	outputRetries = 2
	faultWidth    = 2000
)

// Output is the step that finds the answer that a message's schema asks for.
func Output() steps.Step {
	return steps.Step{
		Name: outputStep, Point: projection.AfterTurn, AfterWork: true,
		Wanted: func(scene steps.Scene) bool { return expects(scene).Schema != nil },
		Run:    findOutput,
	}
}

// expects returns what was asked of the turn that is starting, or of the one that has ended well.
func expects(scene steps.Scene) projection.Expects {
	switch held := scene.Turn.Held; {
	case held == nil:
		return projection.ExpectsOf(scene.Message)
	case held.Reason == event.ReasonOK:
		return scene.Turn.Expects
	}
	return projection.Expects{}
}

// sentBack counts how often a step has sent the turn back to the agent.
func sentBack(turn projection.Turn, step string) (times int) {
	for _, result := range turn.Steps {
		if result.Name == step && result.Continue != "" {
			times++
		}
	}
	return times
}

func findOutput(_ context.Context, scene steps.Scene) projection.Outcome {
	schema, err := typed.Compile(scene.Turn.Expects.Schema)
	if err != nil {
		return projection.Outcome{Error: &event.Error{Code: string(api.ErrInvalidInput), Message: err.Error()}}
	}
	output, err := schema.Find(scene.Turn.Held.Answer)
	if err == nil {
		return projection.Outcome{Output: output}
	}
	fault, attempt := display.Cut(err.Error(), faultWidth), sentBack(scene.Turn, outputStep)+1
	if attempt > outputRetries {
		return projection.Outcome{Error: &event.Error{
			Code:    string(api.ErrInvalidOutput),
			Message: fmt.Sprintf("after %d attempts the answer still does not fit the schema: %s", attempt, fault),
		}}
	}
	return projection.Outcome{
		Warning: &event.Warning{
			Code: string(api.ErrInvalidOutput), Message: "the answer does not fit the schema: " + fault, Attempt: attempt,
		},
		Continue: "Your answer does not fit the JSON Schema: " + fault + "\nAnswer again, and do none of the work again.",
	}
}
