package editor

import (
	"path/filepath"
	"strings"

	"github.com/supermux-go/supermux/cmd/supermux/internal/view"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/acpwire"
	"github.com/supermux-go/supermux/internal/display"
	"github.com/supermux-go/supermux/permission"
)

func describe(dir string, c permission.Call) acpwire.ToolCall {
	call := acpwire.ToolCall{ID: c.CallID, Title: view.Brief(display.Call(c)), Kind: string(c.Category), RawInput: c.Input}
	switch {
	case c.LeavesPlan:
		call.Kind = "switch_mode"
	case c.Category == permission.MCP, c.Category == "":
		call.Kind = "other"
	}
	for _, path := range c.Paths {
		call.Locations = append(call.Locations, acpwire.Location{Path: absolute(absolute(dir, c.Dir), path)})
	}
	return call
}

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// card is a request as the terminal shows it. Some editors show only the title,
// so that has the whole command and the protected mark too.
func card(dir string, e event.Event, r event.PermissionRequest) acpwire.ToolCall {
	call := describe(dir, r.ToolCall)
	call.Title = display.OneLine(display.Call(r.ToolCall))
	if r.Protected {
		call.Title = "[protected] " + call.Title
	}
	var diffs []acpwire.ToolContent
	if r.ToolCall.Diff != "" && len(call.Locations) == 1 {
		diffs = diffContent(call.Locations[0].Path, r.ToolCall.Diff)
		r.ToolCall.Diff, r.ToolCall.Input = "", nil
		e.Body = r
	}
	call.Status, call.Content = "pending", append([]acpwire.ToolContent{literal("", view.Style{}.Card(e))}, diffs...)
	return call
}

// diffContent turns the unified diff of one file into ACP's old and new texts,
// a pair for each hunk. Any other diff stays text, so that none of it is lost.
func diffContent(path, diff string) []acpwire.ToolContent {
	diff = display.Visible(strings.ReplaceAll(diff, "\r\n", "\n"))
	var hunks []acpwire.ToolContent
	var before, after strings.Builder
	started := false
	finish := func() {
		if started {
			hunks = append(hunks, acpwire.ToolContent{Type: "diff", Path: path, OldText: new(before.String()), NewText: new(after.String())})
		}
		before, after, started = strings.Builder{}, strings.Builder{}, true
	}
	for line := range strings.Lines(diff) {
		switch {
		case strings.HasPrefix(line, "@@"):
			finish()
		case !started && (strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "+++ ") || !strings.ContainsAny(line[:1], "+-")):
		case !started, !strings.ContainsAny(line[:1], `+- \`):
			return []acpwire.ToolContent{literal("diff", diff)}
		case line[0] == '+':
			after.WriteString(line[1:])
		case line[0] == '-':
			before.WriteString(line[1:])
		case line[0] == ' ':
			before.WriteString(line[1:])
			after.WriteString(line[1:])
		}
	}
	finish()
	if hunks == nil {
		return []acpwire.ToolContent{literal("diff", diff)}
	}
	return hunks
}

// literal is text that an editor must not read as Markdown.
func literal(language, escaped string) acpwire.ToolContent {
	return acpwire.TextContent(fenced(language, escaped))
}

// fenced makes a code block that nothing inside it can close.
func fenced(language, content string) string {
	longest, run := 2, 0
	for i := range len(content) {
		run++
		if content[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + language + "\n" + strings.TrimSuffix(content, "\n") + "\n" + fence
}
