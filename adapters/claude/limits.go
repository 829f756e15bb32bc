package claude

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/event"
)

const rateLimited = "rate_limit"

// causes are by the CLI's own kinds of error.
var causes = map[string]event.Cause{
	authFailed: event.CauseSignedOut, rateLimited: event.CauseRateLimit,
	"billing_error": event.CauseUsageLimit, "overloaded": event.CauseOverloaded,
}

func causeOf(kind string, status int, text string) event.Cause {
	return cmp.Or(causes[kind], common.CauseOf(status, text))
}

// limitInfo is a subscription's state. Its own figures are those of the window that matters most.
type limitInfo struct {
	Status string `json:"status"`
	Type   string `json:"rateLimitType"`
	limitWindow
	Windows map[string]limitWindow `json:"unifiedWindows"`
}

type limitWindow struct {
	// Used goes from 0 to 1.
	Used     float64 `json:"utilization"`
	ResetsAt float64 `json:"resetsAt"`
}

var windowNames = strings.NewReplacer("five_hour", "5h", "seven_day", "7d", "_", " ")

func (d *decoder) limitsChanged(info limitInfo) {
	byType := map[string]limitWindow{}
	maps.Copy(byType, info.Windows)
	// The CLI also calls a plain 429 a rejection, but then names no window.
	d.AtLimit = info.Status == "rejected" && info.Type != ""
	if d.AtLimit {
		info.Used = 1
	}
	if info.Type != "" && info.Used > 0 {
		byType[info.Type] = info.limitWindow
	}
	var windows []event.LimitWindow
	for _, name := range slices.Sorted(maps.Keys(byType)) {
		windows = append(windows, event.LimitWindow{
			Name:        windowNames.Replace(name),
			UsedPercent: math.Round(byType[name].Used * 100), ResetsAt: common.UnixTime(byType[name].ResetsAt),
		})
	}
	for _, body := range d.Limits.Update(title, windows) {
		d.emit("", body)
	}
}
