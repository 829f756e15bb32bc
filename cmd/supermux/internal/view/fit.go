package view

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

// This file keeps an agent from pushing part of a card off the screen without the person knowing.

const (
	tabWidth = 8
	// maxGap, in columns, and maxBlankLines are the most empty space that is shown as it is.
	maxGap        = 64
	maxBlankLines = 3
	blanks        = " \t\u3000"
)

// unpadded replaces each wide gap in a line by its count.
func unpadded(line string) string {
	var b strings.Builder
	for {
		start := strings.IndexAny(line, blanks)
		if start < 0 {
			return b.String() + line
		}
		rest := strings.TrimLeft(line[start:], blanks)
		gap := line[start : len(line)-len(rest)]
		if cellsOf(gap) > maxGap {
			gap = fmt.Sprintf(" ⟨%d spaces and tabs⟩ ", len([]rune(gap)))
		}
		b.WriteString(line[:start])
		b.WriteString(gap)
		line = rest
	}
}

// withoutPadding replaces wide gaps, and long runs of blank lines, by their counts.
func withoutPadding(lines []string) (shown []string) {
	for len(lines) > 0 {
		blank := 0
		for blank < len(lines) && strings.Trim(ansi.Strip(lines[blank]), blanks) == "" {
			blank++
		}
		if blank > maxBlankLines {
			shown, lines = append(shown, fmt.Sprintf("  ⟨%d blank lines⟩", blank)), lines[blank:]
		} else {
			shown, lines = append(shown, unpadded(lines[0])), lines[1:]
		}
	}
	return shown
}

// MostCells is the most room that a terminal may give r. Some draw each part of
// a joined emoji, which would push the end of a row off the screen.
func MostCells(r rune) int {
	const emojiStyle = 0xfe0f
	switch {
	case r == '\t':
		return tabWidth
	case r <= unicode.MaxASCII, r == emojiStyle:
		return 1
	case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		return 0
	case r > 0xffff:
		return 2
	}
	return max(1, ansi.StringWidth(string(r)))
}

func cellsOf(text string) (cells int) {
	for _, r := range text {
		cells += MostCells(r)
	}
	return cells
}

// Size is that of the terminal now. One that does not say is taken to be small.
func (s Style) Size() (columns, rows int) {
	columns, rows, err := term.GetSize(int(s.terminal.Fd()))
	if err != nil || columns < 2 || rows < 1 {
		return 80, 24
	}
	return columns, rows
}

// Overflow is a warning to put last on a card that is taller than the terminal. Otherwise it is empty.
func (s Style) Overflow(card string) string {
	if s.terminal == nil {
		return ""
	}
	columns, height := s.Size()
	rows := 0
	for line := range strings.Lines(ansi.Strip(card)) {
		// A wide character that does not fit leaves the last column empty.
		rows += max(1, (cellsOf(strings.TrimSuffix(line, "\n"))+columns-2)/(columns-1))
	}
	if rows < height { // the prompt takes one more
		return ""
	}
	return s.Frame(s.Red(fmt.Sprintf("The card has %d rows, and the screen %d: scroll up and read it from its start.", rows, height)))
}
