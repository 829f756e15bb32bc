package view

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/supermux-go/supermux/internal/display"
	"github.com/supermux-go/supermux/permission"
)

// Table lines up rows under a heading.
type Table struct {
	out     *tabwriter.Writer
	heading []string
	rows    int
}

// NewTable returns a table that writes nothing until it has a row.
func NewTable(w io.Writer, heading ...string) *Table {
	return &Table{out: tabwriter.NewWriter(w, 0, 0, 2, ' ', 0), heading: heading}
}

// Row adds cells, and escapes them.
func (t *Table) Row(cells ...string) {
	if t.rows == 0 {
		fmt.Fprintln(t.out, strings.Join(t.heading, "\t"))
	}
	for i, cell := range cells {
		cells[i] = cmp.Or(strings.ReplaceAll(display.OneLine(cell), "\t", `\t`), "-")
	}
	fmt.Fprintln(t.out, strings.Join(cells, "\t"))
	// Lining up holds rows in memory, so a long table is lined up in parts.
	t.rows++
	if t.rows%10_000 == 0 {
		_ = t.out.Flush()
	}
}

// Rows counts the rows so far.
func (t *Table) Rows() int { return t.rows }

// Flush writes the table.
func (t *Table) Flush() error { return t.out.Flush() }

// Time is a moment in the local zone, or empty for the zero time.
func Time(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format(time.DateTime)
}

// Spec is a portable level, or a family and its mode. It is not escaped.
func Spec(s permission.Spec) string { return display.Spec(s) }

// Count is a number and its noun.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
