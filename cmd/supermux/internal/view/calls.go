package view

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/display"
	"github.com/supermux-go/supermux/internal/transcript"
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
	if what := Brief(display.Call(c)); shown.what == "" || hasTarget(c) {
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

// hasTarget reports whether the call says what it acts on. Some agents start a call before they know that.
func hasTarget(c permission.Call) bool { return c.Command != "" || c.Host != "" || len(c.Paths) > 0 }

func (l *Log) toolCall(e event.Event, b transcript.Edit) {
	c, shown := b.Call, l.callOf(b.Call.CallID)
	ended := b.Phase == event.PhaseCompleted || b.Phase == event.PhaseFailed
	if shown.what == "" && c.Category != permission.Think && (hasTarget(c) || ended) {
		l.announce(e, c)
	}
	if !ended {
		return
	}
	defer delete(l.calls, c.CallID)
	exitedBadly := b.ExitCode != nil && *b.ExitCode != 0
	failed := b.Phase == event.PhaseFailed || exitedBadly
	if shown.refused {
		return
	}
	if shown.lines == 0 && shown.partial == "" && (failed || c.Category == permission.Execute || c.Category == permission.MCP) {
		l.output(e, c.CallID, b.Text)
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
		shown.lines++
		if shown.lines <= headLines {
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

func (l *Log) diff(e event.Event, b transcript.Edit) {
	c := b.Call
	if shown := l.callOf(c.CallID); shown.diff == b.Text {
		return
	} else if shown.what == "" {
		c.Category, c.Paths = permission.Edit, []string{b.Path}
	}
	l.announce(e, c)
	lines := l.Style.Diff(b.Text)
	for _, line := range lines[:min(len(lines), maxDiffLines)] {
		l.under("  " + line)
	}
	if len(lines) > maxDiffLines {
		l.under(l.Style.Dim("… " + Count(len(lines)-maxDiffLines, "more line")))
	}
}

// verdict writes what became of a call, or of a question, whose call is the zero one.
func (l *Log) verdict(e event.Event, c permission.Call, v transcript.Verdict) {
	onlyThinks := v.Automatic && v.Word == transcript.Allowed && c.Category == permission.Think
	if v.Word == transcript.Waiting || onlyThinks {
		return
	}
	if c.CallID != "" || v.Automatic {
		l.announce(e, c)
		l.callOf(c.CallID).refused = v.Word != transcript.Allowed
	}
	switch s, sentence := l.Style, Brief(v.Sentence()); v.Word {
	case transcript.Allowed, transcript.Answered:
		l.under(s.Green("✓ ") + s.Dim(sentence))
	case transcript.Refused:
		l.under(s.Red("✗ " + sentence))
	default:
		l.under(s.Red("✗ ") + s.Dim(sentence))
	}
}
