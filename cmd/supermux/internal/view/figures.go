package view

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/supermux-go/supermux/event"
)

// Ago says how long ago a moment was, or its date after a week.
func Ago(t time.Time) string {
	const day = 24 * time.Hour
	switch age := time.Since(t); {
	case age < time.Minute:
		return "now"
	case age < time.Hour:
		return fmt.Sprintf("%dm ago", age/time.Minute)
	case age < day:
		return fmt.Sprintf("%dh ago", age/time.Hour)
	case age < 7*day:
		return fmt.Sprintf("%dd ago", age/day)
	}
	return t.Local().Format(time.DateOnly)
}

// Cost is in dollars, with ~ before an estimate. It is empty where none is known.
func Cost(u event.Usage) string {
	if u.CostUSD == 0 {
		return ""
	}
	text := fmt.Sprintf("$%.2f", u.CostUSD)
	if u.CostUSD < 0.1 {
		text = fmt.Sprintf("$%.4f", u.CostUSD)
	}
	if u.Estimated {
		return "~" + text
	}
	return text
}

// Labels lists a session's labels. It is not escaped.
func Labels(labels map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, strings.TrimSuffix(key+"="+labels[key], "="))
	}
	return strings.Join(pairs, ",")
}
