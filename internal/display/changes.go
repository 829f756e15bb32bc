package display

import (
	"strings"

	"github.com/supermux-go/supermux/event"
)

// maxNamedFiles is how many paths fit in the line that ends a turn.
const maxNamedFiles = 3

// Changes sums up what a turn changed, or is "" if that is nothing or not known. It is not escaped.
func Changes(changes *event.Changes) string {
	if changes == nil || changes.Count+len(changes.NotCovered) == 0 {
		return ""
	}
	text := changes.String()
	if n := len(changes.Files); n > 0 && n <= maxNamedFiles {
		var names []string
		for _, file := range changes.Files {
			names = append(names, file.Path)
		}
		text += " (" + strings.Join(names, ", ") + ")"
	}
	if n := len(changes.NotCovered); n > 0 {
		text += "; not covered: " + strings.Join(changes.NotCovered[:min(n, maxNamedFiles)], ", ")
	}
	return text
}
