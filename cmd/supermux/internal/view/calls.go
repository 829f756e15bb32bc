package view

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/display"
	"github.com/supermux-go/supermux/permission"
)

// Of a call's output, the first lines are shown as they come and the last when it ends.
const (
	headLines    = 8
	tailLines    = 4
	maxLineWidth = 300
)

// colours matches the one escape that commands commonly print, and that hides nothing once removed.
var colours = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("\x1b\\[[0-9;]*m") })

// call is what has been shown of one tool call.
type call struct {
	what    string
	refused bool
	// diff is the one that its card showed.
	diff string
	// lines counts finished lines of output; partial is the start of the next.
	lines   int
	partial string
	tail    []string
}

func (l *Log) callOf(id string) *call {
	if l.calls == nil {
		l.calls = map[string]*call{}
	}
	if l.calls[id] == nil {
		l.calls[id] = &call{}
	}
	return l.calls[id]
}

// announce names the call that the next notes are about, unless the last ones were too.
func (l *Log) announce(e event.Event, c permission.Call) {
	shown := l.callOf(c.CallID)
	changed := false
	if what := Brief(display.Call(c)); shown.what == "" || c.Command+c.Host != "" || len(c.Paths) > 0 {
		changed, shown.what = shown.what != what, what
	}
	if l.current == c.CallID && !changed {
		return
	}
	mark := "● "
	if e.SubagentID != "" {
		mark = "◇ "
	}
	l.Note(l.Style.Cyan(mark) + l.Style.Bold(shown.what))
	l.current = c.CallID
}

// Asked tells the log that a card has just shown the call, which then needs no heading.
func (l *Log) Asked(c permission.Call) {
	shown := l.callOf(c.CallID)
	shown.what, shown.diff, l.current = Brief(display.Call(c)), c.Diff, c.CallID
}

// under writes a note about the current call.
func (l *Log) under(line string) {
	l.EndLine()
	fmt.Fprintln(l.Notes, "  "+line)
}

func (l *Log) toolCall(e event.Event, b event.ToolCall) {
	c, shown := b.ToolCall, l.callOf(b.ToolCall.CallID)
	ended := b.Phase == event.PhaseCompleted || b.Phase == event.PhaseFailed
	// Some agents start a call before they know its arguments.
	if known := c.Command+c.Host != "" || len(c.Paths) > 0; shown.what == "" && c.Category != permission.Think && (known || ended) {
		l.announce(e, c)
	}
	if !ended {
		return
	}
	defer delete(l.calls, c.CallID)
	failed := b.Phase == event.PhaseFailed || b.ExitCode != nil && *b.ExitCode != 0
	if shown.refused {
		return
	}
	if shown.lines == 0 && shown.partial == "" && (failed || c.Category == permission.Execute || c.Category == permission.MCP) {
		l.output(e, c.CallID, b.Output)
	}
	l.endOutput(e, c, shown)
	if failed {
		l.announce(e, c)
		if b.ExitCode != nil {
			l.under(l.Style.Red(fmt.Sprintf("exit code %d", *b.ExitCode)))
		} else {
			l.under(l.Style.Red("failed"))
		}
	}
}

func (l *Log) output(e event.Event, id, text string) {
	shown := l.callOf(id)
	for line := range strings.Lines(text) {
		content, finished := strings.CutSuffix(line, "\n")
		shown.partial += content[:min(len(content), max(0, 4*maxLineWidth-len(shown.partial)))]
		if !finished {
			return
		}
		if shown.lines++; shown.lines <= headLines {
			l.announce(e, permission.Call{CallID: id})
			l.outputLine(shown.partial)
		} else {
			shown.tail = append(shown.tail[max(0, len(shown.tail)-tailLines+1):], shown.partial)
		}
		shown.partial = ""
	}
}

func (l *Log) endOutput(e event.Event, c permission.Call, shown *call) {
	if shown.partial != "" {
		l.output(e, c.CallID, "\n")
	}
	if len(shown.tail) > 0 {
		l.announce(e, c)
	}
	if skipped := shown.lines - headLines - len(shown.tail); skipped > 0 {
		l.under(l.Style.Dim("… " + Count(skipped, "more line")))
	}
	for _, line := range shown.tail {
		l.outputLine(line)
	}
}

func (l *Log) outputLine(line string) {
	line = colours().ReplaceAllString(strings.TrimSuffix(line, "\r"), "")
	if runes := []rune(line); len(runes) > maxLineWidth {
		line = string(runes[:maxLineWidth]) + "…"
	}
	l.under(l.Style.Dim("  " + display.OneLine(line)))
}

func (l *Log) diff(e event.Event, b event.FileDiff) {
	c := permission.Call{CallID: b.CallID}
	if shown := l.callOf(b.CallID); shown.diff == b.Diff {
		return
	} else if shown.what == "" {
		c.Category, c.Paths = permission.Edit, []string{b.Path}
	}
	l.announce(e, c)
	lines := l.Style.Diff(b.Diff)
	for _, line := range lines[:min(len(lines), maxDiffLines)] {
		l.under("  " + line)
	}
	if len(lines) > maxDiffLines {
		l.under(l.Style.Dim("… " + Count(len(lines)-maxDiffLines, "more line")))
	}
}

func (l *Log) decision(e event.Event, b event.PermissionAuto) {
	s := l.Style
	if b.Decision == permission.Allow && b.ToolCall.Category == permission.Think {
		return
	}
	l.announce(e, b.ToolCall)
	if b.Decision == permission.Allow {
		l.under(s.Green("✓ ") + s.Dim(Brief(withReason("allowed by "+b.By, b.Reason))))
		return
	}
	l.callOf(b.ToolCall.CallID).refused = true
	l.under(s.Red("✗ " + Brief(withReason("refused by "+b.By, b.Reason))))
}
