package display

import (
	"fmt"
	"time"

	"github.com/supermux-go/supermux/event"
)

// Cost writes a cost, and marks one that is an estimate.
func Cost(u event.Usage) string {
	text := fmt.Sprintf("$%.3f", u.CostUSD)
	if u.Estimated {
		return text + " (estimated)"
	}
	return text
}

// Moment writes a time that is some days away at most, in this machine's zone.
func Moment(t time.Time) string { return t.Local().Format("Mon 15:04:05 MST") }
