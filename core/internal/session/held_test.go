package session

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/expect"
	"github.com/supermux-go/supermux/core/internal/policy"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/core/internal/steps"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/testkit/lineagent"
	"github.com/supermux-go/supermux/internal/wire"
	"github.com/supermux-go/supermux/keeper"
	"github.com/supermux-go/supermux/permission"
)

// A step that makes no event, such as a checkpoint, leaves nothing else to wake the session.
func TestAHeldTurnWhoseAgentCrashedIsCompleted(t *testing.T) {
	play(t, func(r *rig) {
		r.steps = []steps.Step{slowStep(projection.AfterTurn, new(atomic.Int32))}
		r.create(api.NewSession{})
		r.send("go")
		r.keeper.add(keeper.Entry{Kind: keeper.Exit, Status: "signal: killed"})
		r.pass(time.Hour)
		r.ended(event.ReasonError)
	})
}

func TestAWaitForAResetOutlastsTheAgent(t *testing.T) {
	play(t, func(r *rig) {
		r.create(api.NewSession{OnLimit: api.WaitOnLimit})
		r.send("go")
		r.agent("limit")
		r.keeper.add(keeper.Entry{Kind: keeper.Exit, Status: "exit status 1"})
		r.pass(2 * time.Minute)
		r.agent("end")
		r.ended(event.ReasonOK)
	})
}

func TestAHandoverDoesNotPassAnEarlierPromptsWorkForDone(t *testing.T) {
	play(t, func(r *rig) {
		r.settings.Agents["spare"] = policy.Agent{Adapter: lineagent.Agent{}}
		r.create(api.NewSession{Fallback: []string{"spare"}})
		r.send("first")
		r.agent("leave")
		r.send("second")
		r.agent("limit")
		r.pass(time.Second)
		r.agent("end")
		r.ended(event.ReasonOK, event.ReasonOK)
		if work := bodies[event.WorkComplete](r); len(work) != 1 || work[0].Reason != event.ReasonInterrupted {
			r.Errorf("the first prompt's work ended as %+v", work)
		}
	})
}

// holdForWork gives the session a turn that is held until its subagents are done.
func (r *rig) holdForWork() {
	r.steps = []steps.Step{{
		Name: "check", Point: projection.AfterTurn, AfterWork: true, Wanted: func(steps.Scene) bool { return true },
		Run: func(context.Context, steps.Scene) projection.Outcome { return projection.Outcome{} },
	}}
	r.create(api.NewSession{})
	r.send("go")
	r.agent("leave")
	r.ended()
}

func TestInterruptingAHeldTurnKillsItsSubagentsCommands(t *testing.T) {
	play(t, func(r *rig) {
		r.holdForWork()
		r.ok(r.session.Interrupt(""))
		r.ended(event.ReasonInterrupted)
		if r.session.view.Sweep.IsZero() {
			r.Error("the commands are left running")
		}
	})
}

func TestAHeldTurnEndsThoughItsJournalCannotBeDecoded(t *testing.T) {
	play(t, func(r *rig) {
		r.holdForWork()
		r.ok(r.session.callers.do(func() (bool, error) {
			r.session.journal.adoptStored()
			return true, nil
		}))
		r.keeper.add(keeper.Entry{Kind: keeper.Exit, Status: "signal: killed"})
		r.pass(time.Hour)
		r.ended(event.ReasonError)
	})
}

func TestAChildOfBackgroundWorkIsBoundByItsPrompt(t *testing.T) {
	play(t, func(r *rig) {
		r.create(api.NewSession{})
		m := api.Message{Text: "go", Unattended: new(true), Budget: api.Budget{Tokens: 500}}
		sent, err := r.session.Send(caller(), wire.SendRequest{Message: m})
		r.ok(err)
		r.pass(time.Second)
		r.agent("leave")
		h, err := r.session.Heritage()
		if err != nil || !h.Options.Unattended || h.Options.TurnBudget != m.Budget || h.Parent.TurnID != sent.TurnID {
			r.Errorf("a child would get %+v (%v)", h, err)
		}
		for range 2 {
			r.ok(r.session.AddRefusals("child", []event.Refusal{{Reason: "nobody is there"}}))
		}
		r.agent("done")
		if work := bodies[event.WorkComplete](r); len(work) != 1 || len(work[0].Refusals) != 1 {
			r.Errorf("the work ended as %+v", work)
		}
	})
}

func TestATurnThatTheAgentBeginsIsNotTheLastSent(t *testing.T) {
	play(t, func(r *rig) {
		r.create(api.NewSession{})
		r.send("go")
		sent := r.session.Describe().TurnID
		r.agent("fail no", "begin", "end")
		if got := r.session.Describe().LastSent; got != sent {
			r.Errorf("the last sent is %q, want %q", got, sent)
		}
	})
}

func TestAFallbackAsksIfTheFirstAgentWouldHave(t *testing.T) {
	settings := &policy.Settings{DefaultAgent: "codex", Agents: map[string]policy.Agent{"codex": {Adapter: likeCodex{}}}}
	if err := settings.Prepare(); err != nil {
		t.Fatal(err)
	}
	h, err := settings.Handover(api.NewSession{}, permission.Spec{Kind: permission.FamilyClaude}.WithDefaults(), "codex")
	if err != nil || h.Spec.Level != permission.Ask {
		t.Errorf("it gets %+v (%v)", h.Spec, err)
	}
}

type likeCodex struct{ lineagent.Agent }

func (a likeCodex) Describe() api.Agent {
	about := a.Agent.Describe()
	about.Family = permission.FamilyCodex
	return about
}

func TestACheckIsNotRunInTheHubsEnvironmentForWantOfTheSessions(t *testing.T) {
	play(t, func(r *rig) {
		r.steps = []steps.Step{slowStep(projection.AfterTurn, new(atomic.Int32)), expect.Checks(nil)}
		r.create(api.NewSession{})
		r.ok(r.session.Close())
		_, err := r.session.Send(caller(), wire.SendRequest{
			Message: api.Message{Text: "go", Checks: []string{"make"}}, Environment: wire.Environment{Env: []string{"OWN=1"}, Chosen: true},
		})
		r.ok(err)
		r.pass(time.Second)
		r.agent("end")
		r.keeper.add(keeper.Entry{Kind: keeper.Exit, Status: "signal: killed"})
		r.pass(time.Second)
		r.nextHub(func() {})
		r.pass(time.Hour)
		if ends := bodies[event.TurnComplete](r); len(ends) != 1 || ends[0].Error.Code != string(api.ErrInvalidInput) {
			r.Errorf("the turn ended as %+v", ends)
		}
	})
}
