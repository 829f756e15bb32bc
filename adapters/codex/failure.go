package codex

import (
	"cmp"
	"encoding/json"
	"strconv"

	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
)

type turnError struct {
	Message string `json:"message"`
	Details string `json:"additionalDetails"`
	// Info is a word, or an object whose one member holds an HTTP status.
	Info json.RawMessage `json:"codexErrorInfo"`
}

var causes = map[string]event.Cause{
	"usageLimitExceeded": event.CauseUsageLimit, "rateLimitExceeded": event.CauseRateLimit,
	"serverOverloaded": event.CauseOverloaded, "unauthorized": event.CauseSignedOut,
	"contextWindowExceeded": event.CauseContextFull,
}

func (e turnError) status() int {
	type withStatus struct {
		Status int `json:"httpStatusCode"`
	}
	for _, info := range read[map[string]withStatus](e.Info) {
		return info.Status
	}
	return 0
}

func (d *decoder) failure(e turnError) *event.Error {
	failure := &event.Error{
		Code: string(api.ErrAgentFailed), Message: cmp.Or(e.Message, "Codex failed and did not say why"),
	}
	if e.Details != "" {
		failure.Message += ": " + e.Details
	}
	failure.Cause = cmp.Or(causes[read[string](e.Info)], common.CauseOf(e.status(), failure.Message))
	switch failure.Cause {
	case event.CauseSignedOut:
		failure.Message += ". Codex is not signed in, or its key is wrong; run `" + signIn + "`"
	case event.CauseUsageLimit:
		// The error has the time only in words, but the figures come just before it.
		failure.RetryAt = d.Limits.Reset()
	}
	return failure
}

type limitWindow struct {
	UsedPercent float64 `json:"usedPercent"`
	Minutes     int     `json:"windowDurationMins"`
	ResetsAt    float64 `json:"resetsAt"`
}

func (w limitWindow) name() string {
	const hour, day = 60, 24 * 60
	switch {
	case w.Minutes <= 0:
		return "usage"
	case w.Minutes%day == 0:
		return strconv.Itoa(w.Minutes/day) + "d"
	case w.Minutes%hour == 0:
		return strconv.Itoa(w.Minutes/hour) + "h"
	}
	return strconv.Itoa(w.Minutes) + "m"
}

// limitsChanged reads the figures that follow each model call. With an API key there are no windows.
func (d *decoder) limitsChanged(params json.RawMessage) {
	limits := read[struct {
		Limits struct {
			Primary   *limitWindow `json:"primary"`
			Secondary *limitWindow `json:"secondary"`
		} `json:"rateLimits"`
	}](params).Limits
	var windows []event.LimitWindow
	for _, w := range []*limitWindow{limits.Primary, limits.Secondary} {
		if w != nil {
			reset := common.UnixTime(w.ResetsAt)
			windows = append(windows, event.LimitWindow{Name: w.name(), UsedPercent: w.UsedPercent, ResetsAt: reset})
		}
	}
	for _, body := range d.Limits.Update(title, windows) {
		d.emit(d.Thread, body)
	}
}
