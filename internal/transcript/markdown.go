package transcript

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"iter"
	"strings"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/display"
)

// WriteMarkdown writes a session's transcript. Every text from the user or the agent
// is in a code block or a code span, so none can pass for a part of the transcript.
func WriteMarkdown(w io.Writer, s api.Session, events iter.Seq2[event.Event, error]) error {
	d := &document{out: bufio.NewWriter(w), byKey: map[string]*entry{}}
	fmt.Fprintf(d.out, "# Session %s\n\n%s in %s, begun %s\n",
		span(s.ID), span(s.Agent), span(s.Dir), s.CreatedAt.Format(time.RFC3339))
	first := true
	for e, err := range events {
		if err != nil {
			return err
		}
		if first && e.Seq > 1 {
			fmt.Fprintf(d.out, "\nThe first %d events are past retention.\n", e.Seq-1)
		}
		first = false
		d.take(e)
	}
	if first && s.Seq > 0 {
		fmt.Fprintf(d.out, "\nNone of its %d events is in the store: they are past retention, or were lost.\n", s.Seq)
	}
	d.flush()
	return d.out.Flush()
}

// document holds the entries of one turn, which later events of that turn may still change.
type document struct {
	out     *bufio.Writer
	entries []*entry
	byKey   map[string]*entry
}

type entry struct {
	Edit
	author string
	text   strings.Builder
}

func (d *document) take(e event.Event) {
	if e.Body.Kind() == event.KindTurnStart {
		d.flush()
	}
	edit, shown := Of(e)
	if !shown {
		return
	}
	current := d.byKey[edit.Key]
	if current == nil {
		current = &entry{Edit: edit, author: span(e.Agent)}
		if e.SubagentID != "" {
			current.author += "'s subagent"
		}
		d.entries, d.byKey[edit.Key] = append(d.entries, current), current
	}
	if check, isCheck := e.Body.(event.Check); isCheck {
		headline, _, _ := strings.Cut(edit.Text, "\n")
		edit.Text = headline + "\n" + check.Output
	}
	current.apply(edit)
}

func (e *entry) apply(edit Edit) {
	// A whole message may be cut short, and the deltas before it are not.
	keepsMore := e.Kind == Message && len(edit.Text) < e.text.Len()
	if !edit.Append && edit.Text != "" && !keepsMore {
		e.text.Reset()
	}
	if edit.Append || !keepsMore {
		e.text.WriteString(edit.Text)
	}
	if edit.Call.Tool != "" || edit.Call.Command != "" {
		e.Call = edit.Call
	}
	if edit.Steps != nil {
		e.Steps = edit.Steps
	}
	e.Phase, e.ExitCode, e.Verdict = cmp.Or(edit.Phase, e.Phase), cmp.Or(edit.ExitCode, e.ExitCode), cmp.Or(edit.Verdict, e.Verdict)
}

func (d *document) flush() {
	for _, e := range d.entries {
		fmt.Fprint(d.out, "\n", e.markdown())
	}
	d.entries = nil
	clear(d.byKey)
}

func (e *entry) markdown() string {
	text := e.text.String()
	switch e.Kind {
	case Prompt:
		return "## Prompt\n" + block("text", text)
	case Message:
		return "**" + e.author + " said**\n" + block("markdown", text)
	case Reasoning:
		return "**" + e.author + " thought**\n" + block("text", text)
	case Diff:
		return "**Edit of " + span(e.Path) + "**\n" + block("diff", text)
	case Plan:
		list := "**Plan**\n\n"
		for _, step := range e.Steps {
			list += "- " + span(step.Text) + " " + span(step.Status) + "\n"
		}
		return list
	case Call:
		return e.callLine() + block("text", text)
	}
	line, rest, _ := strings.Cut(text, "\n")
	return span(line) + "\n" + block("text", rest)
}

func (e *entry) callLine() string {
	line := "**Call** " + span(display.Call(e.Call))
	if e.Verdict != nil {
		line += " · " + span(e.Verdict.Text)
	}
	if e.ExitCode != nil {
		line += fmt.Sprintf(" · exit code %d", *e.ExitCode)
	} else if e.Phase == event.PhaseFailed {
		line += " · failed"
	}
	return line + "\n"
}

// fence is a run of backticks that is longer than any in the text.
func fence(text string, least int) string {
	run := 0
	for _, c := range []byte(text) {
		run++
		if c != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

func block(language, text string) string {
	text = strings.TrimRight(display.Visible(text), "\n")
	if text == "" {
		return ""
	}
	mark := fence(text, 3)
	return "\n" + mark + language + "\n" + text + "\n" + mark + "\n"
}

func span(text string) string {
	text = display.OneLine(text)
	mark := fence(text, 1)
	if len(mark) > 1 || text == "" {
		text = " " + text + " "
	}
	return mark + text + mark
}
