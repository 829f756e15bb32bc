// Package view writes events, requests and lists for a person at a terminal.
// Everything that an agent could have written is escaped here, and nowhere else
// does the command add escape sequences.
package view

import (
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/supermux-go/supermux/internal/display"
)

// Style colours text that is already escaped. The zero Style adds nothing.
type Style struct {
	Color bool
	// Erases is set where a line can be taken back.
	Erases bool
	// terminal is where the text goes, if that is a terminal.
	terminal *os.File
}

// StyleOf is the style that suits f. It respects NO_COLOR.
func StyleOf(f *os.File) Style {
	if !term.IsTerminal(int(f.Fd())) {
		return Style{}
	}
	capable := os.Getenv("TERM") != "dumb"
	return Style{Color: capable && os.Getenv("NO_COLOR") == "", Erases: capable, terminal: f}
}

func (s Style) paint(code, text string) string {
	if !s.Color || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

// Bold is for what the person must read.
func (s Style) Bold(text string) string { return s.paint("1", text) }

// Dim is for what the person may skip.
func (s Style) Dim(text string) string { return s.paint("2", text) }

// Red is for refusals and failures.
func (s Style) Red(text string) string { return s.paint("31", text) }

// Green is for approvals and successes.
func (s Style) Green(text string) string { return s.paint("32", text) }

// Yellow is for requests and warnings.
func (s Style) Yellow(text string) string { return s.paint("33", text) }

// Cyan is for prompts and keys.
func (s Style) Cyan(text string) string { return s.paint("36", text) }

// Withdraw takes back a prompt's line, or else ends it.
func (s Style) Withdraw() string {
	if s.Erases {
		return "\r\x1b[K"
	}
	return "\n"
}

// Diff escapes and colours the lines of a unified diff.
func (s Style) Diff(diff string) []string {
	lines := linesOf(diff)
	if onlyAHeader := len(lines) == 2 && strings.HasPrefix(lines[1], "+++ "); onlyAHeader {
		return []string{s.Dim("Nothing changes: the new text is the same as the old.")}
	}
	for i, line := range lines {
		switch {
		case i < 2 && (strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "+++ ")), strings.HasPrefix(line, "@@"):
			lines[i] = s.Dim(line)
		case strings.HasPrefix(line, "+"):
			lines[i] = s.Green(line)
		case strings.HasPrefix(line, "-"):
			lines[i] = s.Red(line)
		}
	}
	return lines
}

// linesOf escapes text and splits it.
func linesOf(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(display.Visible(strings.TrimSuffix(text, "\n")), "\n")
}
