package conformance

import (
	"errors"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/verify/scripted"
	"github.com/supermux-go/supermux/permission"
)

// subscribe gives Claude Code a dummy subscription in place of its key, since only that has limits.
func (r *rig) subscribe() {
	if r.agent.name == "claude" {
		r.put(r.Home+"/.claude/.credentials.json",
			`{"claudeAiOauth":{"accessToken":"dummy","expiresAt":4102444800000,"scopes":["user:inference"]}}`)
		r.env = slices.DeleteFunc(r.env, func(v string) bool { return strings.HasPrefix(v, "ANTHROPIC_API_KEY=") })
	}
}

// troubled returns the first error that the step leads to, which may be a retry's, and ends the turn.
func (r *rig) troubled(step scripted.Step, want event.Cause) event.Error {
	r.Helper()
	turn := r.begin(step)
	failure, _ := turn.until(func(e event.Event) bool { return e.Body.Kind() == event.KindError }).Body.(event.Error)
	r.check(turn.handle.Interrupt(r.ctx))
	turn.finish(never)
	if failure.Cause != want {
		r.Errorf("got %+v, want the cause %s", failure, want)
	}
	return failure
}

func causes(r *rig) {
	r.subscribe()
	r.createAt(permission.Auto)
	reset := time.Now().Add(2 * time.Hour).Truncate(time.Second)
	hasWindows := r.agent.name == "claude" || r.agent.name == "codex"

	turn := r.play(never, scripted.NearLimit(reset), scripted.Run("true"), scripted.Say("Nearly."))
	if hasWindows {
		turn.warned("limit_near", "96% of the account's 5h limit")
		has(turn, "the window resets", func(l event.AccountLimits) bool { return l.Windows[0].ResetsAt.Equal(reset) })
	}
	if got := turn.result.Usage.Tokens(); got != 2*(scripted.InputTokens+scripted.OutputTokens) {
		r.Errorf("two model calls used %d tokens", got)
	}

	// Gemini CLI waits for the reset, and retries the others, with no word.
	if r.agent.name != "gemini" {
		r.troubled(scripted.Outage(http.StatusTooManyRequests), event.CauseRateLimit)
		r.troubled(scripted.Outage(http.StatusServiceUnavailable), event.CauseOverloaded)
		failure := r.troubled(scripted.UsageLimit(reset), event.CauseUsageLimit)
		if r.agent.name != "grok" && failure.RetryAt.Sub(reset).Abs() > time.Minute {
			r.Errorf("the limit resets at %v, not %v", reset, failure.RetryAt)
		}
	}
	if r.agent.name == "opencode" { // It compacts and tries again, without end.
		return
	}
	if err := r.begin(scripted.Overflow()).finish(never).result.Err(); !errors.Is(err, event.CauseContextFull) {
		r.Errorf("with a full context: %+v", err)
	}
}

// costCap gives every call a price of $1.10, which no agent's own figure comes near.
func costCap(r *rig) {
	r.options.Prices = map[string]api.Price{api.AnyModel: {Input: 10_000, Output: 10_000}}
	budget, estimated := api.Budget{CostUSD: 2}, !r.agent.describe().LiveCost
	if !estimated {
		budget.CostUSD = 0.0008 // two calls, at the price in its own config
	}
	r.create(supermux.SessionOptions{Permissions: level(permission.Auto), Budget: budget})
	steps := slices.Repeat([]scripted.Step{scripted.Run(tally("spent"))}, 4)
	turn := r.begin(steps...).finish(never).ends(event.ReasonBudget)
	has(turn, "the cost is an estimate, or the agent's own", func(u event.Usage) bool {
		return u.CostUSD > 0 && u.Estimated == estimated
	})
	if !r.agent.describe().LiveTokens {
		turn.warned("cost_unknown", "only when a turn ends")
		return
	}
	// An agent that counts a call only once its tool has run is stopped before the next one.
	if ran, _ := os.ReadFile(r.path("spent")); !slices.Contains([]string{"ran\n", "ran\nran\n"}, string(ran)) {
		r.Errorf("the commands left %q", ran)
	}
	if turn.result.Model == "" {
		r.Error("the result names no model")
	}
}

// fallback has the agent meet its limit after one command, and an agent of another vendor go on.
func fallback(r *rig) {
	second := agents[0]
	if r.agent.name == second.name {
		second = agents[1]
	}
	model := must(scripted.Start(second.name))(r)
	r.Cleanup(func() { r.check(model.Close()) })
	env := map[string]string{}
	for _, variable := range must(model.Env(r.Home))(r) {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	r.options.Agents = map[string]supermux.Agent{second.name: {Command: []string{second.program(r.T)}, Env: env}}
	r.subscribe()
	r.create(supermux.SessionOptions{
		Permissions: level(permission.Auto), Rules: permission.Rules{Deny: []string{"touch"}}, Fallback: []string{second.name},
	})
	setback := scripted.UsageLimit(time.Now().Add(2 * time.Hour))
	if r.agent.name == "gemini" { // It says nothing of a limit.
		setback = scripted.Outage(http.StatusUnauthorized)
	}
	r.check(model.Play(scripted.Run("touch denied"), scripted.Run(tally("second")), scripted.Say("Taken over.")))
	task := word("task")
	turn := r.send(api.Message{Text: task}, scripted.Run(tally("first")), setback).finish(never).ends(event.ReasonOK)

	r.ran("first", 1)
	r.ran("second", 1)
	turn.warned("fallback", "handing over to "+second.name)
	if exists(r.path("denied")) || turn.result.Text != "Taken over." {
		r.Errorf("the result is %+v", turn.result)
	}
	if !model.Saw(task) || !model.Saw(tally("first")) {
		r.Errorf("%s was not told the task and what had been done", second.name)
	}
}
