package event

import (
	"fmt"
	"strings"
)

// KindCheck is the kind of a [Check].
const KindCheck Kind = "check"

// Check is one run of a command that checks a turn's work.
type Check struct {
	Command string `json:"command"`
	// Attempt counts the agent's tries at the work, from 1.
	Attempt int  `json:"attempt"`
	Passed  bool `json:"passed"`
	// ExitCode is -1 for a command that a signal ended.
	ExitCode int `json:"exitCode"`
	// Output is the end of what it wrote to stdout and stderr.
	Output string `json:"output"`
}

func (Check) Kind() Kind { return KindCheck }
func (Check) body()      {}

// Summary says how it went, with the last lines of a failure.
func (c Check) Summary() string {
	if c.Passed {
		return "Check passed: " + c.Command
	}
	const shown = 5
	lines := strings.Split(strings.TrimSpace(c.Output), "\n")
	return strings.TrimSpace(fmt.Sprintf("Check failed with exit code %d, at attempt %d: %s\n%s",
		c.ExitCode, c.Attempt, c.Command, strings.Join(lines[max(0, len(lines)-shown):], "\n")))
}
