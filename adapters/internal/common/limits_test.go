package common

import (
	"testing"
	"time"

	"github.com/supermux-go/supermux/event"
)

func TestCauseOf(t *testing.T) {
	for _, c := range []struct {
		status int
		text   string
		want   event.Cause
	}{
		{429, "You have exhausted your capacity on this model.", event.CauseUsageLimit},
		{429, "slow down", event.CauseRateLimit},
		{-32603, "API error (status 503): try later", event.CauseOverloaded},
		{529, "", event.CauseOverloaded},
		{400, "The input token count (250000) exceeds the maximum number of tokens allowed", event.CauseContextFull},
		{0, "Unauthorized (401)", event.CauseSignedOut},
		{500, "a file of 429 lines", ""},
		{0, "line 503 is wrong", ""},
	} {
		if got := CauseOf(c.status, c.text); got != c.want {
			t.Errorf("%d %q: got %q, want %q", c.status, c.text, got, c.want)
		}
	}
}

func TestRetryAt(t *testing.T) {
	now := time.Unix(1e9, 0).UTC()
	for text, want := range map[string]time.Time{
		"Your quota will reset after 1h59m3s.": now.Add(2*time.Hour - 57*time.Second),
		"Please retry in 12.5s.":               now.Add(12500 * time.Millisecond),
		"Try again in 5 months.":               {},
	} {
		if got := RetryAt(text, now); !got.Equal(want) {
			t.Errorf("%q: got %v", text, got)
		}
	}
}
