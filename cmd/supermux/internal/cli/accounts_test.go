package cli

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/supermux-go/supermux/event"
)

func TestUsageShowsEachAccountsLatestLimits(t *testing.T) {
	now := time.Now()
	l := ledger{limits: map[[2]string]limitRow{}}
	report := func(agent string, age time.Duration, window string, percent float64, resetsIn time.Duration) {
		windows := []event.LimitWindow{{Name: window, UsedPercent: percent, ResetsAt: now.Add(resetsIn)}}
		l.noteLimits(event.Event{Agent: agent, Time: now.Add(-age)}, event.AccountLimits{Windows: windows})
	}
	report("claude", time.Hour, "5h", 80, time.Hour)
	report("claude", 2*time.Hour, "5h", 10, time.Hour)
	report("work", 50*time.Hour, "7d", 100, -time.Hour)
	var out strings.Builder
	a := &app{screen: newScreen(&out, &out)}
	if err := a.showLimits(l); err != nil || a.screen.flush() != nil {
		t.Fatal(err)
	}
	if !regexp.MustCompile(`\nclaude +5h +80% +20.* 1h ago\nwork +7d +reset since `).MatchString(out.String()) {
		t.Error(out.String())
	}
}
