package decide

import (
	"context"
	"fmt"
	"sync"

	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/internal/gate"
	"github.com/supermux-go/supermux/permission"
)

// consult runs a hook or the judge on a goroutine of its own, where it delays only
// its call. One that ignores its context is given up on when that ends.
func (d *Decider) consult(a *projection.Ask, r *review, v gate.Verdict) {
	if r.stop != nil {
		return
	}
	hook, shown := d.hookFor(a, v)
	limit := d.Policy().Limits.Hook
	ctx, stop := context.WithTimeoutCause(d.Process.Life, limit, fmt.Errorf("it gave no answer within %s", limit))
	r.stop = stop
	var first sync.Once
	rule := func(step gate.Step) {
		first.Do(func() {
			d.Loop.Post(func() {
				if r.rulings == nil {
					r.rulings = map[string]gate.Step{}
				}
				r.rulings[v.Need], r.stop = step, nil
			})
		})
	}
	d.Loop.Guest(func() {
		defer stop()
		stopWatching := context.AfterFunc(ctx, func() { rule(gate.Step{Done: true, Err: context.Cause(ctx)}) })
		defer stopWatching()
		step := runHook(ctx, hook, shown)
		if ctx.Err() != nil {
			step = gate.Step{Done: true, Err: context.Cause(ctx)}
		}
		rule(step)
	})
}

// hookFor returns the hook that the gate needs, and what it is shown. The judge
// may be a remote model, so it sees no secrets.
func (d *Decider) hookFor(a *projection.Ask, v gate.Verdict) (permission.Hook, permission.Review) {
	p := d.Policy()
	shown := permission.Review{
		SessionID: p.Options.ID, Agent: p.Options.Agent, Workspace: d.View.Workspace,
		ToolCall: a.Call, Protected: v.Protected, Reason: v.Reason,
	}
	if d.View.Turn != nil {
		shown.Prompt = d.View.Turn.Prompt
	}
	switch v.Need {
	case permission.ByBeforeApproval:
		return p.BeforeApproval, shown
	case permission.ByJudge:
		filter := d.View.Filter()
		shown.ToolCall, shown.Reason = filter.Call(a.Call), filter.Command(v.Reason)
		return p.Judge, shown
	}
	return p.BeforeTool, shown
}

// runHook turns a hook's panic into its error.
func runHook(ctx context.Context, hook permission.Hook, shown permission.Review) (step gate.Step) {
	step.Done = true
	defer func() {
		bug := recover()
		if bug != nil {
			step.Err = fmt.Errorf("it panicked: %v", bug)
		}
	}()
	step.Ruling, step.Err = hook(ctx, shown)
	return step
}
