package board

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/supermux-go/supermux/cmd/supermux/internal/view"
)

const reset = "\x1b[0m"

func widthOf(line string) int { return ansi.StringWidth(line) }

func untabbed(line string) string { return strings.ReplaceAll(line, "\t", "    ") }

// clip cuts a line to the width, and shows that it did.
func clip(line string, width int) string { return ansi.Truncate(untabbed(line), max(width, 1), "…") }

func pad(line string, width int) string {
	line = clip(line, width)
	return line + strings.Repeat(" ", max(0, width-widthOf(line)))
}

// breakExactly wraps text of which every character counts, such as a command.
func breakExactly(line string, width int) []string {
	var b strings.Builder
	used, styling := 0, false
	for _, r := range untabbed(line) {
		if styling || r == ansi.ESC {
			styling = r != 'm'
		} else if cells := view.MostCells(r); cells > 0 && used+cells > max(width, 2) {
			b.WriteByte('\n')
			used = cells
		} else {
			used += cells
		}
		b.WriteRune(r)
	}
	return carryStyles(b.String())
}

// breakAtWords wraps prose.
func breakAtWords(line string, width int) (rows []string) {
	for _, row := range carryStyles(ansi.Wrap(untabbed(line), max(width, 2), "")) {
		rows = append(rows, breakExactly(row, width)...) // Wrap can overshoot at a hyphen
	}
	return rows
}

// carryStyles splits text into rows, and repeats on each row the colours that were in force at its start.
func carryStyles(text string) []string {
	rows, open := strings.Split(text, "\n"), ""
	for i, row := range rows {
		rows[i] = open + row
		for _, part := range strings.Split(row, "\x1b[")[1:] {
			code, _, _ := strings.Cut(part, "m")
			open += "\x1b[" + code + "m"
			if code == "0" {
				open = ""
			}
		}
		if open != "" {
			rows[i] += reset
		}
	}
	return rows
}

// hang puts first before the first row, and rest before the others.
func hang(rows []string, first, rest string) []string {
	hung := make([]string, len(rows))
	for i, row := range rows {
		hung[i], first = first+row, rest
	}
	return hung
}

// flow fills rows with items, and breaks only an item that is wider than a row.
func flow(items []string, width int) (rows []string) {
	const gap = "   "
	for _, item := range items {
		if last := len(rows) - 1; last >= 0 && widthOf(rows[last]+gap+item) <= width {
			rows[last] += gap + item
		} else {
			rows = append(rows, breakAtWords(item, width)...)
		}
	}
	return rows
}
