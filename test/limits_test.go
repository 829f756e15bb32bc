package test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

// playing is a second demo agent, which plays the script whatever it is told.
func playing(t *testing.T, script string) supermux.Agent {
	path := filepath.Join(t.TempDir(), "script")
	if err := os.WriteFile(path, []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	return supermux.Agent{Extends: "demo", Env: map[string]string{"SUPERMUX_DEMO_SCRIPT": path}}
}

func withAgents(agents map[string]supermux.Agent) supermux.Options {
	return supermux.Options{Config: supermux.Config{Agents: agents}}
}

func warningCodes(events []event.Event) string {
	var codes []string
	for _, w := range bodies[event.Warning](events) {
		codes = append(codes, w.Code)
	}
	return strings.Join(codes, " ")
}

func (r *rig) holdsText(name, want string) {
	r.Helper()
	got, _ := os.ReadFile(filepath.Join(r.dir, name))
	equal(r, name, string(got), want)
}

func TestFailuresHaveTheirCause(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	s := r.create(supermux.SessionOptions{})
	for step, cause := range map[string]event.Cause{
		"usage-limit 2h": event.CauseUsageLimit, "rate-limit": event.CauseRateLimit, "overloaded": event.CauseOverloaded,
		"signed-out": event.CauseSignedOut, "context-full": event.CauseContextFull, "exit 3": event.CauseCrashed,
	} {
		result := r.wait(r.script(s, step), event.ReasonError)
		err := result.Err()
		if !errors.Is(err, cause) || !errors.Is(err, api.ErrAgentFailed) {
			t.Errorf("%s gives %#v", step, err)
		}
		equal(r, step+" says when to retry", time.Until(result.Error.RetryAt) > time.Hour, cause == event.CauseUsageLimit)
	}
	equal(r, "a plain failure's cause", r.wait(r.script(s, "fail no"), event.ReasonError).Error.Cause, "")

	result := r.wait(r.script(s, "near-limit 50", "near-limit 91 1h", "near-limit 95 1h", "usage 1 1", "say hi"), event.ReasonOK)
	r.ok(result.Err())
	equal(r, "the model", result.Model, "demo")
	equal(r, "the warnings", warningCodes(r.history(s)), "limit_near")
	equal(r, "reports of the limit", len(bodies[event.AccountLimits](r.history(s))), 3)
}

func TestPricesStopATurnBeforeItsNextCall(t *testing.T) {
	t.Parallel()
	prices := map[string]api.Price{"demo": {Input: 1, Output: 2}, api.AnyModel: {Input: 100, Output: 100}}
	r := newRig(t, supermux.Options{Config: supermux.Config{Prices: prices}})
	s := r.create(supermux.SessionOptions{Permissions: level(permission.Auto), Budget: api.Budget{CostUSD: 3}})
	result := r.wait(r.script(s, "usage 1000000 500000", "run touch a", "usage 1000000 0", "run touch b"), event.ReasonBudget)
	r.onDisk("a")
	equal(r, "the usage", result.Usage, event.Usage{InputTokens: 2e6, OutputTokens: 5e5, CostUSD: 3, Estimated: true})
	r.fails(result.Err(), api.ErrBudget, "budget of $3")

	// A raised budget outlives the hub, and a change of prices does not rewrite the past.
	must(s.SetBudgets(r.ctx, api.Budgets{Session: api.Budget{CostUSD: 10}}))
	r.options.Prices = nil
	r.restart()
	s = r.hub.Session(s.ID())
	r.wait(r.script(s, "usage 5 5", "run touch c", "say done"), event.ReasonOK)
	r.onDisk("a", "c")
	equal(r, "the cost", r.info(s).Usage.CostUSD, 3)
	equal(r, "the warnings", warningCodes(r.history(s)), "cost_unknown")
}

func TestBudgetsOfATurnAndARun(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	first := r.create(supermux.SessionOptions{Run: "night", RunBudget: api.Budget{Tokens: 1000}, TurnBudget: api.Budget{Tokens: 300}})
	r.wait(r.script(first, "usage 200 0", "say one"), event.ReasonOK)
	r.wait(r.script(first, "usage 200 0", "say two"), event.ReasonOK)
	r.fails(r.wait(r.script(first, "usage 300 0", "wait"), event.ReasonBudget).Err(), api.ErrBudget, "the turn has")
	brief := api.Message{Text: "script: wait", Budget: api.Budget{Time: api.Duration(time.Millisecond)}}
	r.wait(must(first.SendMessage(r.ctx, brief)), event.ReasonBudget)
	r.ok(first.Close(r.ctx))
	r.restart()

	second := r.create(supermux.SessionOptions{Run: "night"})
	r.fails(r.wait(r.script(second, "usage 300 0", "wait"), event.ReasonBudget).Err(), api.ErrBudget, "the run has")
	info := must(second.SetBudgets(r.ctx, api.Budgets{Run: api.Budget{Tokens: 2000}}))
	equal(r, "the run's use", info.RunUsage.Tokens(), 1000)
	r.wait(r.script(r.hub.Session(first.ID()), "usage 1 1", "say more"), event.ReasonOK)

	_, err := second.SetBudgets(r.ctx, api.Budgets{Run: api.Budget{Time: 1}})
	r.fails(err, api.ErrInvalidInput, "no budget of time")
	_, err = second.SetBudgets(r.ctx, api.Budgets{Turn: api.Budget{CostUSD: -1}})
	r.fails(err, api.ErrInvalidInput, "negative")
}

func TestSilenceHasALimit(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	watched := r.create(supermux.SessionOptions{})
	r.script(watched, "wait")
	r.eventually("the silence to show", func() bool { return !r.info(watched).SilentSince.IsZero() })

	// A request and a running command are no silence, however long they take.
	s := r.create(supermux.SessionOptions{Permissions: level(permission.Ask)})
	turn := r.script(s, "run touch a; sleep 600")
	request := r.request(turn)
	equal(r, "silent while it asks", r.info(s).SilentSince, time.Time{})
	r.ok(s.Respond(r.ctx, request.RequestID, permission.Answer{Kind: permission.AllowOnce}))
	r.eventually("the command", func() bool { _, err := os.Stat(filepath.Join(r.dir, "a")); return err == nil })
	equal(r, "silent while it runs", r.info(s).SilentSince, time.Time{})

	bounded := r.create(supermux.SessionOptions{MaxSilence: api.Duration(50 * time.Millisecond)})
	equal(r, "the code", r.wait(r.script(bounded, "wait"), event.ReasonError).Error.Code, "silent")
}

func TestFallbackCarriesTheTurnOn(t *testing.T) {
	t.Parallel()
	r := newRig(t, withAgents(map[string]supermux.Agent{
		"absent": {Extends: "claude", Command: []string{"/nonexistent/claude"}},
		"busy":   playing(t, "overloaded"),
		"spare":  playing(t, "usage 5 0 ;; run rm log ;; run echo spare >> log ;; say taken over\n---\nrecall"),
	}))
	s := r.create(supermux.SessionOptions{
		Permissions: level(permission.Ask), Rules: permission.Rules{Deny: []string{"rm"}},
		Fallback: []string{"absent", "busy", "spare"},
	})
	turn := r.script(s, "usage 10 0", "run echo demo >> log", "usage-limit 2h")
	allow := permission.Answer{Kind: permission.AllowOnce}
	r.ok(s.Respond(r.ctx, r.request(turn).RequestID, allow))
	pending := await[event.PermissionRequest](r, turn, 1)
	r.restart()
	s = r.hub.Session(s.ID())
	r.ok(s.Respond(r.ctx, pending.RequestID, allow))

	result := r.wait(s.Turn(turn.ID()), event.ReasonOK)
	r.holdsText("log", "demo\nspare\n")
	equal(r, "the text", result.Text, "taken over")
	equal(r, "the tokens of all agents", result.Usage.Tokens(), 15)
	equal(r, "the refusals", len(result.Refusals), 1)
	equal(r, "the warnings", warningCodes(r.history(s)), "fallback fallback fallback")

	// The session stays with the fallback, which was told what had happened.
	r.ok(s.Close(r.ctx))
	r.restart()
	s = r.hub.Session(s.ID())
	told := r.wait(must(s.Send(r.ctx, "what do you know?")), event.ReasonOK).Text
	equal(r, "the agent", r.info(s).Agent, "spare")
	if !strings.Contains(told, "taking over") {
		t.Errorf("the fallback was told %q", told)
	}
}

func TestFallbackEndsWithTheLastAgent(t *testing.T) {
	t.Parallel()
	r := newRig(t, withAgents(map[string]supermux.Agent{"spare": playing(t, "signed-out")}))
	s := r.create(supermux.SessionOptions{Fallback: []string{"spare"}})
	r.wait(r.script(s, "context-full"), event.ReasonError)
	equal(r, "the agent after a failure of another kind", r.info(s).Agent, "demo")
	equal(r, "the cause", r.wait(r.script(s, "usage-limit"), event.ReasonError).Error.Cause, event.CauseSignedOut)

	for words, o := range map[string]supermux.SessionOptions{
		"no agent":    {Fallback: []string{"nobody"}},
		"named twice": {Fallback: []string{"demo"}},
		"not suit":    {Fallback: []string{"codex"}, Permissions: permission.Spec{Kind: permission.FamilyACP, Policy: "auto-approve"}},
		"onLimit":     {OnLimit: "sleep"},
	} {
		o.Dir = r.dir
		if _, err := r.hub.Create(r.ctx, o); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
}

func TestOnLimitWait(t *testing.T) {
	t.Parallel()
	r := newRig(t, withAgents(map[string]supermux.Agent{"one": playing(t, "usage-limit 1s\n---\nsay after the reset")}))
	s := r.create(supermux.SessionOptions{Agent: "one", OnLimit: api.WaitOnLimit})
	turn := must(s.Send(r.ctx, "work"))
	until := await[event.Warning](r, turn, 0).RetryAt
	r.restart()
	s = r.hub.Session(s.ID())
	equal(r, "the text", r.wait(s.Turn(turn.ID()), event.ReasonOK).Text, "after the reset")
	equal(r, "went on early", time.Now().Before(until), false)

	turn = r.script(s, "usage-limit 2h")
	await[event.Warning](r, turn, 0)
	r.ok(turn.Interrupt(r.ctx))
	r.wait(turn, event.ReasonInterrupted)
	r.wait(r.script(s, "signed-out"), event.ReasonError)

	hurried := r.create(supermux.SessionOptions{OnLimit: api.WaitOnLimit, Budget: api.Budget{Time: api.Duration(time.Hour)}})
	equal(r, "a reset past the budget", r.wait(r.script(hurried, "usage-limit 2h"), event.ReasonError).Error.Cause, event.CauseUsageLimit)
}

func TestForkHandsOverToAnotherAgent(t *testing.T) {
	t.Parallel()
	r := newRig(t, withAgents(map[string]supermux.Agent{"spare": playing(t, "say ready\n---\nrecall")}))
	s := r.create(supermux.SessionOptions{Permissions: level(permission.ReadOnly)})
	r.wait(r.script(s, "say the plan"), event.ReasonOK)
	fork := must(s.Fork(r.ctx, supermux.ForkOptions{Agent: "spare"}))
	r.wait(must(fork.Send(r.ctx, "go on")), event.ReasonOK)
	told := r.wait(must(fork.Send(r.ctx, "and?")), event.ReasonOK).Text
	info := r.info(fork)
	if !slices.Equal([]string{info.Agent, string(info.Permissions.Level)}, []string{"spare", "read-only"}) ||
		!strings.Contains(told, "taking over") {
		t.Errorf("the fork is %+v, and was told %q", info, told)
	}
}
