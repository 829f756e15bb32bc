package display

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
)

const (
	maxPhase = 60
	maxError = 200
	// notableSilence is longer than a model usually takes to say anything.
	notableSilence = 30 * time.Second
)

// StatusLine sums up one run. Its own texts are already escaped, and those in Sessions are not.
type StatusLine struct {
	// Run is the run's name, or the id of a session that names none.
	Run string `json:"run"`
	// Text is like "2 of 6 agents active · Implementing · 1m 07s · $0.012".
	Text string `json:"text"`
	// Agents, Phase, Elapsed and Spent are the four parts of Text.
	Agents  string `json:"agents"`
	Phase   string `json:"phase"`
	Elapsed string `json:"elapsed"`
	Spent   string `json:"spent"`
	// ElapsedSeconds and Usage are the figures behind Elapsed and Spent.
	ElapsedSeconds int64       `json:"elapsedSeconds"`
	Usage          event.Usage `json:"usage"`
	// Active counts the sessions that are starting or in a turn, out of Total.
	Active int `json:"active"`
	Total  int `json:"total"`
	// Waiting counts pending requests.
	Waiting int `json:"waiting"`
	// Errors are like "s1: overloaded (attempt 3)".
	Errors   []string      `json:"errors"`
	Sessions []api.Session `json:"sessions"`
}

// StatusLines returns a line for each run with an open or failed session, the
// oldest first. Its time is the longest that one of its agents has worked.
func StatusLines(sessions []api.Session, now time.Time) []StatusLine {
	sessions = slices.Clone(sessions)
	slices.SortStableFunc(sessions, func(a, b api.Session) int { return a.CreatedAt.Compare(b.CreatedAt) })
	type key struct{ run, session string }
	index := map[key]int{}
	var runs [][]api.Session
	for _, s := range sessions {
		k := key{run: s.Run}
		if s.Run == "" {
			k.session = s.ID
		}
		if _, seen := index[k]; !seen {
			index[k] = len(runs)
			runs = append(runs, nil)
		}
		runs[index[k]] = append(runs[index[k]], s)
	}
	lines := []StatusLine{}
	for _, run := range runs {
		if slices.ContainsFunc(run, func(s api.Session) bool { return s.State != event.Closed }) {
			lines = append(lines, statusLine(run, now))
		}
	}
	return lines
}

func statusLine(run []api.Session, now time.Time) StatusLine {
	line := StatusLine{Run: OneLine(cmp.Or(run[0].Run, run[0].ID)), Total: len(run), Errors: []string{}, Sessions: run}
	var unpriced int64
	var longest time.Duration
	for _, s := range run {
		if active(s) {
			line.Active++
		}
		line.Waiting += s.Pending
		if text := errorText(s); text != "" {
			line.Errors = append(line.Errors, text)
		}
		line.Usage = line.Usage.Add(s.Usage)
		if s.Usage.CostUSD == 0 {
			unpriced += s.Usage.Tokens()
		}
		longest = max(longest, Worked(s, now))
	}
	line.Agents = fmt.Sprintf("%d of %s active", line.Active, count(line.Total, "agent"))
	line.Phase, line.Spent = phase(run, now), spent(line.Usage, unpriced)
	line.Elapsed, line.ElapsedSeconds = clock(longest), int64(longest/time.Second)
	line.Text = strings.Join([]string{line.Agents, line.Phase, line.Elapsed, line.Spent}, " · ")
	return line
}

func active(s api.Session) bool {
	return s.State.Open() && (s.State != event.Idle || s.WorkingOn != "")
}

// Worked is the time that a session has spent in turns, the open one included.
func Worked(s api.Session, now time.Time) time.Duration {
	if s.TurnStartedAt.IsZero() || !s.State.Open() {
		return time.Duration(s.Busy)
	}
	return time.Duration(s.Busy) + max(0, now.Sub(s.TurnStartedAt))
}

func errorText(s api.Session) string {
	switch {
	case s.State == event.Closed, s.Error == nil && s.State != event.Failed:
		return ""
	case s.Error == nil:
		return s.ID + ": failed"
	}
	text := s.ID + ": " + brief(cmp.Or(s.Error.Message, s.Error.Code), maxError)
	if s.Error.Attempt > 0 {
		text += fmt.Sprintf(" (attempt %d)", s.Error.Attempt)
	}
	return text
}

// phase is the activity of the latest turn that has one, or else the busiest state that a session is in.
func phase(run []api.Session, now time.Time) string {
	var latest *api.Session
	for i, s := range run {
		if active(s) && s.Activity != "" && (latest == nil || s.TurnStartedAt.After(latest.TurnStartedAt)) {
			latest = &run[i]
		}
	}
	if latest != nil {
		if quiet := now.Sub(latest.SilentSince); !latest.SilentSince.IsZero() && quiet >= notableSilence {
			return "Silent for " + clock(quiet)
		}
		return brief(latest.Activity, maxPhase)
	}
	if slices.ContainsFunc(run, func(s api.Session) bool { return s.State == event.Idle && s.WorkingOn != "" }) {
		return "Working in the background"
	}
	for _, p := range []struct {
		state event.State
		name  string
	}{{event.Running, "Working"}, {event.Waiting, "Waiting"}, {event.Starting, "Starting"}, {event.Idle, "Idle"}} {
		if slices.ContainsFunc(run, func(s api.Session) bool { return s.State == p.state }) {
			return p.name
		}
	}
	return "Failed"
}

func brief(s string, n int) string {
	s = strings.Join(strings.Fields(s), " ")
	if runes := []rune(s); len(runes) > n {
		s = string(runes[:n-1]) + "…"
	}
	return OneLine(s)
}

func clock(d time.Duration) string {
	seconds := int(d / time.Second)
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%ds", seconds)
	case d < time.Hour:
		return fmt.Sprintf("%dm %02ds", seconds/60, seconds%60)
	}
	return fmt.Sprintf("%dh %02dm", seconds/3600, seconds/60%60)
}

// spent gives the cost, and the tokens of the agents that report none.
func spent(used event.Usage, unpriced int64) string {
	cost := used.CostUSD
	if cost == 0 {
		return tokens(unpriced)
	}
	dollars := fmt.Sprintf("$%.3f", cost)
	if cost >= 1 {
		dollars = fmt.Sprintf("$%.2f", cost)
	}
	if used.Estimated {
		dollars = "~" + dollars
	}
	if unpriced > 0 {
		return dollars + " + " + tokens(unpriced)
	}
	return dollars
}

func tokens(n int64) string {
	switch {
	case n < 1000:
		return count(int(n), "token")
	case n < 999_950:
		return fmt.Sprintf("%.1fk tokens", float64(n)/1e3)
	}
	return fmt.Sprintf("%.1fM tokens", float64(n)/1e6)
}
