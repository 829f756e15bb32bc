package conformance

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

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
	if err := r.begin(scripted.Overflow()).finish(never).result.Err(); !errors.Is(err, event.CauseContextFull) {
		r.Errorf("with a full context: %+v", err)
	}
}
