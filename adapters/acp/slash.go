package acp

import (
	"strings"

	"github.com/supermux-go/supermux/internal/slash"
)

// hideSlash keeps a message from being taken for a slash command, but for /compact.
// A command can switch asking off or trust a folder's hooks, with no request.
func hideSlash(text string) string {
	if slash.IsCompact(text) {
		return text
	}
	return hideCommand(text, "/")
}

// hideCommand puts a zero-width space before a message that starts with one of
// the marks by which the agent knows its own commands. The model then gets it as text.
func hideCommand(text, marks string) string {
	// JavaScript trims a byte order mark as if it were a space.
	trimmed := strings.TrimSpace(strings.ReplaceAll(text, "\ufeff", ""))
	if strings.IndexAny(trimmed, marks) == 0 {
		return "\u200b" + text
	}
	return text
}
