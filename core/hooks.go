package core

import (
	"context"
	"fmt"

	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/internal/gate"
	"github.com/supermux-go/supermux/permission"
)

// consult runs a hook or the judge on its own goroutine, where it delays only its call.
func (s *session) consult(a *projection.Ask, r *review, v gate.Verdict) {
	if r.stop != nil {
		return
	}
	p := s.policy()
	shown := permission.Review{SessionID: s.id, Agent: s.options.Agent, Workspace: s.view.Workspace, ToolCall: a.Call, Protected: v.Protected, Reason: v.Reason}
	if s.view.Turn != nil {
		shown.Prompt = s.view.Turn.Prompt
	}
	hook := p.BeforeTool
	switch v.Need {
	case permission.ByBeforeApproval:
		hook = p.BeforeApproval
	case permission.ByJudge:
		hook, shown.ToolCall, shown.Reason = p.Judge, s.view.RedactCall(a.Call), s.launch.filter.Command(v.Reason)
	}
	ctx, stop := context.WithTimeoutCause(s.launch.life, p.Limits.Hook, fmt.Errorf("it gave no answer within %s", p.Limits.Hook))
	r.stop = stop
	go func() {
		defer stop()
		step := runHook(ctx, hook, shown)
		s.post(func() {
			if r.rulings == nil {
				r.rulings = map[string]gate.Step{}
			}
			r.rulings[v.Need], r.stop = step, nil
		})
	}()
}

// runHook gives up on a hook that ignores its context, and survives one that panics.
func runHook(ctx context.Context, hook permission.Hook, shown permission.Review) gate.Step {
	result := make(chan gate.Step, 1)
	go func() {
		step := gate.Step{Done: true}
		defer func() {
			if bug := recover(); bug != nil {
				step.Err = fmt.Errorf("it panicked: %v", bug)
			}
			result <- step
		}()
		step.Ruling, step.Err = hook(ctx, shown)
	}()
	select {
	case step := <-result:
		return step
	case <-ctx.Done():
		return gate.Step{Done: true, Err: context.Cause(ctx)}
	}
}
