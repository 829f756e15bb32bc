package common

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/lazy"
)

// nearPercent is how much of a window is used when a warning is due.
const nearPercent = 90

// Limits follows an account's limits. Its JSON is part of a decoder's checkpoint.
type Limits struct {
	Windows []event.LimitWindow `json:"windows,omitempty"`
}

// Update takes the latest figures, and returns the events that they call for. There
// are none if nothing has changed, and a window gets one warning as it nears its limit.
func (l *Limits) Update(agent string, windows []event.LimitWindow) []event.Body {
	if len(windows) == 0 || slices.Equal(windows, l.Windows) {
		return nil
	}
	bodies := []event.Body{event.AccountLimits{Windows: windows}}
	for _, w := range windows {
		warned := slices.ContainsFunc(l.Windows, func(old event.LimitWindow) bool {
			return old.Name == w.Name && old.UsedPercent >= nearPercent
		})
		// A window that is full needs no warning, since the turn fails.
		if !warned && w.UsedPercent >= nearPercent && w.UsedPercent < 100 {
			bodies = append(bodies, event.Warning{
				Code: "limit_near", Cause: event.CauseUsageLimit, RetryAt: w.ResetsAt,
				Message: fmt.Sprintf("%s has used %.0f%% of the account's %s limit", agent, w.UsedPercent, w.Name),
			})
		}
	}
	l.Windows = windows
	return bodies
}

// Reset returns when the last of the full windows resets, or the zero time if none is full.
func (l *Limits) Reset() (reset time.Time) {
	for _, w := range l.Windows {
		if w.UsedPercent >= 100 && w.ResetsAt.After(reset) {
			reset = w.ResetsAt
		}
	}
	return reset
}

// UnixTime reads a time in seconds. It is the zero time for 0, and for a number that can be no reset.
func UnixTime(seconds float64) time.Time {
	const year3000 = 32503680000
	if seconds <= 0 || seconds > year3000 {
		return time.Time{}
	}
	return time.Unix(int64(seconds), 0).UTC()
}

// wordings are what providers say, for the agents that pass on no more than that. The first match counts.
var wordings = []struct {
	cause event.Cause
	match func() *regexp.Regexp
}{
	{event.CauseContextFull, lazy.Regexp(`(?i)context[ _](length|window)|prompt is too long|maximum prompt length|` +
		`input token count .* exceeds|too large to compact|ContextOverflow`)},
	{event.CauseUsageLimit, lazy.Regexp(`(?i)usage[ _]limit|exhausted your|insufficient[ _](quota|balance|credits)|` +
		`exceeded your current quota|quota (will reset|reached|exhausted)|credit balance|out of credits|` +
		`spending limit|(upgrade your plan|add a payment method) to continue`)},
	{event.CauseRateLimit, lazy.Regexp(`(?i)rate[ _-]?limit|too many requests|resource[ _]exhausted`)},
	{event.CauseOverloaded, lazy.Regexp(`(?i)overloaded|high demand|at capacity|no capacity|service unavailable|` +
		`\[unavailable\]`)},
}

var statusInText = lazy.Regexp(`(?i)(?:\b(?:status|HTTP|error|code)[ :"]*|\()([45]\d\d)\b`)

// CauseOf tells a failure's cause from the provider's words and its HTTP status, which may be 0.
// The words come first, because a usage limit and a rate limit have the same status.
func CauseOf(status int, text string) event.Cause {
	for _, w := range wordings {
		if w.match().MatchString(text) {
			return w.cause
		}
	}
	if m := statusInText().FindStringSubmatch(text); m != nil && http.StatusText(status) == "" && status != statusOverloaded {
		status, _ = strconv.Atoi(m[1]) // it is three digits
	}
	return causeByStatus[status]
}

// statusOverloaded is Anthropic's own.
const statusOverloaded = 529

var causeByStatus = map[int]event.Cause{
	http.StatusUnauthorized:       event.CauseSignedOut,
	http.StatusPaymentRequired:    event.CauseUsageLimit,
	http.StatusTooManyRequests:    event.CauseRateLimit,
	http.StatusServiceUnavailable: event.CauseOverloaded,
	statusOverloaded:              event.CauseOverloaded,
}

var delayInText = lazy.Regexp(`(?i)\b(?:resets?|retry|retrying|try again) (?:in|after) ((?:[\d.]+(?:ms|h|m|s) ?)+)\b`)

// RetryAt reads a wait such as "reset after 1h59m" from a provider's words, which came at that time.
func RetryAt(text string, at time.Time) time.Time {
	m := delayInText().FindStringSubmatch(text)
	if m == nil || at.IsZero() {
		return time.Time{}
	}
	delay, err := time.ParseDuration(strings.ReplaceAll(m[1], " ", ""))
	if err != nil {
		return time.Time{}
	}
	return at.Add(delay).UTC()
}
