package session

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/core/internal/steps"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/keeper"
	"github.com/supermux-go/supermux/permission"
)

func TestARequestOutlivesItsHubAndIsAnsweredOnce(t *testing.T) {
	play(t, func(r *rig) {
		r.create(api.NewSession{})
		r.send("go")
		r.agent("ask make")
		r.nextHub(func() { r.agent("say meanwhile") })
		pending := r.host.Requests.List()
		if len(pending) != 1 {
			r.Fatalf("%d requests are pending", len(pending))
		}
		for _, kind := range []permission.OptionKind{permission.AllowOnce, permission.RejectOnce} {
			r.ok(r.session.Answer(caller(), pending[0].RequestID(), permission.Answer{Kind: kind}))
		}
		r.agent("end")
		r.heard("prompt go; allow")
		r.ended(event.ReasonOK)
		for i, e := range r.Since("", 0, nil) {
			if e.Seq != uint64(i+1) {
				r.Fatalf("event %d has seq %d", i+1, e.Seq)
			}
		}
	})
}

func TestARequestExpiresAndTheTurnThenStopsAsking(t *testing.T) {
	play(t, func(r *rig) {
		r.create(api.NewSession{Wait: api.Duration(time.Hour)})
		r.send("go")
		r.agent("ask make")
		r.pass(time.Hour - time.Second)
		r.heard("prompt go")
		r.pass(time.Second)
		r.agent("ask make install")
		r.heard("prompt go; deny; deny")
	})
}

func TestAnAgentThatIgnoresItsTimeBudgetIsReplaced(t *testing.T) {
	play(t, func(r *rig) {
		r.create(api.NewSession{Budget: api.Budget{Time: api.Duration(time.Minute)}})
		r.send("go")
		r.pass(time.Minute)
		r.heard("prompt go; stop")
		r.ended()
		r.pass(interruptPatience)
		r.ended(event.ReasonBudget)
		r.send("more")
		r.heard("")
		r.ended(event.ReasonBudget, event.ReasonBudget)
	})
}

func TestAFrozenKeeperIsGivenUpOn(t *testing.T) {
	play(t, func(r *rig) {
		r.create(api.NewSession{})
		r.send("go")
		r.keeper.frozen = true
		r.ok(r.session.Interrupt(""))
		r.ended(event.ReasonError)
	})
}

func TestAnIdleSessionIsClosed(t *testing.T) {
	play(t, func(r *rig) {
		r.settings.Limits.IdleClose = time.Hour
		r.create(api.NewSession{})
		r.send("go")
		r.pass(2 * time.Hour)
		r.agent("end")
		for _, want := range []event.State{event.Idle, event.Closed} {
			r.pass(31 * time.Minute)
			if got := r.session.Describe().State; got != want {
				r.Errorf("it is %s, want %s", got, want)
			}
		}
	})
}

func TestASecretThatAReloadAddsIsBlackedOutAtOnce(t *testing.T) {
	play(t, func(r *rig) {
		r.create(api.NewSession{})
		r.send("go")
		r.agent("say it is ")
		path := filepath.Join(r.TempDir(), "secret")
		r.ok(os.WriteFile(path, []byte("plain-words-here"), 0o600))
		r.reloaded = new(*r.settings)
		r.reloaded.Secrets = []string{"file:" + path}
		_, err := r.host.Config.Reload()
		r.ok(err)
		r.agent("say plain-words", "say -here", "end")
		if got := bodies[event.AssistantMessage](r)[0].Text; got != "it is [redacted]" {
			r.Errorf("the message is %q", got)
		}
	})
}

func TestAnAgentDoesNotGetTheTokenForAServer(t *testing.T) {
	play(t, func(r *rig) {
		r.create(api.NewSession{})
		if env := r.keeper.config.Env; !slices.Equal(env, []string{"KEPT=1"}) {
			r.Errorf("its environment is %q", env)
		}
	})
}

// slowStep takes a minute unless it is cancelled, and gives each of the outcomes in turn.
func slowStep(point projection.Point, runs *atomic.Int32, outcomes ...projection.Outcome) steps.Step {
	return steps.Step{
		Name: "slow", Point: point, Wanted: func(steps.Scene) bool { return true },
		Run: func(ctx context.Context, _ steps.Scene) (outcome projection.Outcome) {
			select {
			case <-ctx.Done():
				return outcome
			case <-time.After(time.Minute):
			}
			if done := int(runs.Add(1)); done <= len(outcomes) {
				outcome = outcomes[done-1]
			}
			return outcome
		},
	}
}

func TestTheAgentWaitsForTheStepsBeforeATurnAndBeforeACall(t *testing.T) {
	play(t, func(r *rig) {
		var turns, calls atomic.Int32
		failure := projection.Outcome{Error: &event.Error{Message: "no room"}}
		r.steps = []steps.Step{slowStep(projection.BeforeTurn, &turns), slowStep(projection.BeforeCall, &calls, projection.Outcome{}, failure)}
		r.create(api.NewSession{Rules: permission.Rules{Allow: []string{"make"}}})
		r.send("go")
		r.heard("")
		r.pass(time.Minute)
		r.agent("ask make")
		r.nextHub(func() {})
		r.heard("prompt go")
		r.pass(time.Minute)
		r.agent("ask make")
		r.pass(time.Minute)
		r.heard("prompt go; allow; deny")
	})
}

func TestAStepAfterATurnOutlivesTheAgentAndTheHub(t *testing.T) {
	play(t, func(r *rig) {
		var runs atomic.Int32
		r.steps = []steps.Step{slowStep(projection.AfterTurn, &runs, projection.Outcome{Continue: "fix it"})}
		r.create(api.NewSession{})
		r.send("go")
		r.agent("end")
		r.keeper.add(keeper.Entry{Kind: keeper.Exit, Status: "signal: killed"})
		synctest.Wait()
		r.nextHub(func() {})
		r.pass(time.Minute)
		r.heard("prompt fix it")
		r.agent("end")
		r.ended()
		r.pass(time.Minute)
		r.ended(event.ReasonOK)
		if runs.Load() != 2 || r.starts != 2 {
			r.Errorf("the step ran %d times, and the agent started %d times", runs.Load(), r.starts)
		}
	})
}

func TestACloseWaitsOnlyForAStepThatAlwaysRuns(t *testing.T) {
	for _, always := range []bool{false, true} {
		play(t, func(r *rig) {
			var runs atomic.Int32
			r.steps = []steps.Step{slowStep(projection.AfterTurn, &runs)}
			r.steps[0].Always = always
			r.create(api.NewSession{})
			r.send("go")
			r.agent("end")
			r.ok(r.session.Close())
			r.ended(event.ReasonInterrupted)
			if ran := runs.Load() == 1; ran != always || r.session.Describe().State != event.Closed {
				r.Errorf("with always %t it ran %d times, and the session is %s", always, runs.Load(), r.session.Describe().State)
			}
		})
	}
}

func TestNoTurnStartsWhileACallerHasTheWorkspace(t *testing.T) {
	play(t, func(r *rig) {
		r.create(api.NewSession{})
		r.ok(r.session.BetweenTurns(func(steps.Scene) (string, error) {
			r.send("go")
			r.heard("")
			return "Files were restored.", nil
		}))
		synctest.Wait()
		r.heard("prompt Files were restored. go")
		err := r.session.BetweenTurns(func(steps.Scene) (string, error) { return "", nil })
		if !errors.Is(err, api.ErrSessionBusy) {
			r.Errorf("during a turn it gave %v", err)
		}
	})
}

func TestTheHubWaitsForAHookThatIsSlowToStop(t *testing.T) {
	play(t, func(r *rig) {
		var returned atomic.Bool
		r.settings.BeforeTool = func(ctx context.Context, _ permission.Review) (permission.Ruling, error) {
			<-ctx.Done()
			time.Sleep(time.Second)
			returned.Store(true)
			return permission.Ruling{}, nil
		}
		r.create(api.NewSession{})
		r.send("go")
		r.agent("ask make")
		r.stopHub()
		if !returned.Load() {
			r.Error("the hook is still running")
		}
		r.nextHub(func() {})
		r.pass(time.Minute)
		if refusal := bodies[event.PermissionAuto](r)[0]; !strings.Contains(refusal.Reason, "no answer within 30s") {
			r.Errorf("the call ended with %+v", refusal)
		}
	})
}
