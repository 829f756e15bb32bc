package view

import (
	"fmt"
	"io"
	"strings"

	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/display"
)

// Patch writes a patch of many files, escaped and coloured.
func (s Style) Patch(w io.Writer, patch string) {
	inHunk := false
	for _, line := range linesOf(patch) {
		switch {
		case strings.HasPrefix(line, "diff --git "):
			inHunk, line = false, s.Bold(line)
		case strings.HasPrefix(line, "@@"):
			inHunk, line = true, s.Cyan(line)
		case !inHunk:
			line = s.Dim(line)
		case strings.HasPrefix(line, "+"):
			line = s.Green(line)
		case strings.HasPrefix(line, "-"):
			line = s.Red(line)
		}
		fmt.Fprintln(w, line)
	}
}

// Stat writes a line for each changed file, and one with the totals.
func (s Style) Stat(w io.Writer, changes event.Changes) {
	for _, file := range changes.Files {
		size := s.Green(fmt.Sprintf("+%d", file.Added)) + " " + s.Red(fmt.Sprintf("-%d", file.Removed))
		if file.Binary {
			size = "binary"
		}
		if file.Ignored {
			size += ", ignored by git"
		}
		fmt.Fprintf(w, "%-8s  %s  %s\n", display.OneLine(string(file.Status)), display.OneLine(file.Path), size)
	}
	fmt.Fprintln(w, changes)
}
