package board

import (
	"context"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/cmd/supermux/internal/view"
	"github.com/supermux-go/supermux/event"
)

const (
	// backlog is how many earlier events a log starts with.
	backlog    = 2000
	maxEntries = 2000
	// maxEntry bounds what is laid out again for each piece of a message.
	maxEntry = 16 << 10
)

// agentLog is one session's log, as the other commands write it, kept for laying out.
type agentLog struct {
	session string
	style   view.Style
	writer  view.Log
	entries []*entry
	// back is how many rows the view is scrolled up from the end.
	back, width int

	arrivals chan event.Event
	stop     context.CancelFunc
}

// entry is a message in Markdown, or one line of anything else. Its text is escaped.
type entry struct {
	text           string
	message, ended bool
	rows           []string
	width          int
}

type logMsg struct {
	log    *agentLog
	events []event.Event
}

func newLog(style view.Style, session string) *agentLog {
	l := &agentLog{session: session, style: style, arrivals: make(chan event.Event, 256), stop: func() {}}
	l.writer = view.Log{Text: logSide{l, true}, Notes: logSide{l, false}, Style: style, Whole: true}
	return l
}

// follow reads the session's latest events and then its new ones, until stop.
func (l *agentLog) follow(ctx context.Context, hub *supermux.Hub, s api.Session) tea.Cmd {
	ctx, l.stop = context.WithCancel(ctx)
	read := func() tea.Msg {
		defer close(l.arrivals)
		for after := s.Seq - min(s.Seq, backlog); ; {
			for e, err := range hub.Session(s.ID).Events(ctx, after) {
				if err != nil {
					if api.AsError(err, api.ErrInternal).Code == api.ErrCursorExpired {
						after = 0
					}
					break
				}
				select {
				case l.arrivals <- e:
					after = e.Seq
				case <-ctx.Done():
				}
			}
			if !pause(ctx, latest, nil) {
				return nil
			}
		}
	}
	return tea.Batch(read, l.next)
}

// next waits for an event, and takes along those that are there too.
func (l *agentLog) next() tea.Msg {
	first, open := <-l.arrivals
	if !open {
		return nil
	}
	events := []event.Event{first}
	for range len(l.arrivals) {
		events = append(events, <-l.arrivals)
	}
	return logMsg{l, events}
}

// add appends events to the log. If the view is scrolled up, it stays on the same rows.
func (l *agentLog) add(events []event.Event) {
	before := 0
	if l.back > 0 {
		before = l.height()
	}
	for _, e := range events {
		l.writer.Event(e)
		if e.Body.Kind() == event.KindAssistantMessage && len(l.entries) > 0 {
			l.entries[len(l.entries)-1].ended = true
		}
	}
	if l.back > 0 {
		l.back += l.height() - before
	}
	l.entries = slices.Delete(l.entries, 0, max(0, len(l.entries)-maxEntries))
}

type logSide struct {
	*agentLog
	message bool
}

func (s logSide) Write(p []byte) (int, error) {
	for line := range strings.Lines(string(p)) {
		if n := len(s.entries); n == 0 || s.entries[n-1].ended || s.entries[n-1].message != s.message {
			s.entries = append(s.entries, &entry{message: s.message})
		}
		last := s.entries[len(s.entries)-1]
		last.text, last.rows = last.text+line, nil
		noteIsComplete := !s.message && strings.HasSuffix(line, "\n")
		last.ended = noteIsComplete || len(last.text) > maxEntry
	}
	return len(p), nil
}

func (l *agentLog) layOut(e *entry) []string {
	if e.rows != nil && e.width == l.width {
		return e.rows
	}
	e.width = l.width
	if e.message {
		// The edge keeps a message from passing for a line of the log itself.
		edge := l.style.Dim("▎ ")
		e.rows = hang(renderMarkdown(l.style, e.text, l.width-2), edge, edge)
	} else if line := strings.TrimSuffix(e.text, "\n"); widthOf(untabbed(line)) <= l.width {
		e.rows = breakExactly(line, l.width)
	} else {
		e.rows = hang(breakExactly(line, l.width-2), "", "  ")
	}
	return e.rows
}

func (l *agentLog) height() (rows int) {
	for _, e := range l.entries {
		rows += len(l.layOut(e))
	}
	return rows
}

// window gives at most height rows, and lays out no more than it must.
func (l *agentLog) window(width, height int) []string {
	l.width = width
	var upwards [][]string
	count := 0
	for i := len(l.entries) - 1; i >= 0 && count < height+l.back; i-- {
		upwards = append(upwards, l.layOut(l.entries[i]))
		count += len(upwards[len(upwards)-1])
	}
	slices.Reverse(upwards)
	l.back = max(0, min(l.back, count-height))
	end := count - l.back
	return slices.Concat(upwards...)[max(0, end-height):end]
}
