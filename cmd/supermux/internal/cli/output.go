package cli

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/supermux-go/supermux/cmd/supermux/internal/view"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/display"
)

const screenBuffer = 64 << 10

// screen buffers stdout and stderr, and keeps their order. It is for one goroutine.
type screen struct {
	out, err io.Writer
	buffer   []byte
	// to is where the buffer goes.
	to io.Writer
	// failure is the first error in writing to stdout. After it, output to stdout is dropped.
	failure error
}

func newScreen(stdout, stderr io.Writer) *screen {
	return &screen{out: stdout, err: stderr, to: stdout}
}

func (s *screen) stdout() io.Writer { return screenSide{s, s.out} }
func (s *screen) stderr() io.Writer { return screenSide{s, s.err} }

func (s *screen) flush() error {
	s.write(s.buffer)
	s.buffer = s.buffer[:0]
	return s.failure
}

func (s *screen) write(p []byte) {
	switch {
	case len(p) == 0:
	case s.to != s.out:
		_, _ = s.to.Write(p) // a lost diagnostic is no reason to stop
	case s.failure == nil:
		_, s.failure = s.to.Write(p)
	}
}

type screenSide struct {
	*screen
	side io.Writer
}

func (s screenSide) Write(p []byte) (int, error) {
	if s.to != s.side || len(s.buffer)+len(p) > screenBuffer {
		_ = s.flush() // it is kept for the next flush
		s.to = s.side
	}
	if len(p) > screenBuffer {
		s.write(p)
	} else {
		s.buffer = append(s.buffer, p...)
	}
	return len(p), nil
}

// print writes a command's result: the value with --json, or else the text, escaped.
func (a *app) print(value any, format string, args ...any) error {
	if a.json {
		return a.printJSON(value)
	}
	fmt.Fprintln(a.screen.stdout(), display.Visible(fmt.Sprintf(format, args...)))
	return nil
}

func (a *app) printJSON(value any) error {
	encoder := json.NewEncoder(a.screen.stdout())
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printEvent writes the JSON that the bus holds, which has no cursor.
func (a *app) printEvent(e event.Event) error { return writeEvent(a.screen.stdout(), e) }

func writeEvent(w io.Writer, e event.Event) error {
	e.Cursor = ""
	line, err := e.MarshalJSON()
	if err == nil {
		_, err = w.Write(append(line, '\n'))
	}
	return err
}

// notef tells a person something on stderr. With --json it says nothing.
func (a *app) notef(format string, args ...any) {
	if !a.json {
		fmt.Fprintln(a.screen.stderr(), display.Visible(fmt.Sprintf(format, args...)))
	}
}

// listing prints items as lines of JSON, or else as a table.
type listing struct {
	app   *app
	table *view.Table
	err   error
}

func (a *app) list(heading ...string) *listing {
	return &listing{app: a, table: view.NewTable(a.screen.stdout(), heading...)}
}

func (l *listing) add(item any, cells ...string) {
	if !l.app.json {
		l.table.Row(cells...)
	} else if l.err == nil {
		l.err = l.app.printJSON(item)
	}
}

// end finishes the list, and says so if it was empty.
func (l *listing) end(none string) error {
	if l.table.Rows() == 0 {
		l.app.notef("%s", none)
	}
	_ = l.table.Flush() // the screen keeps its failure
	return l.err
}
