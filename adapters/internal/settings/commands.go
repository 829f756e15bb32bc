package settings

import (
	"regexp"
	"strings"

	"github.com/supermux-go/supermux/internal/vendors"
)

// AllCommands is the rule for every command.
const AllCommands = "all:commands"

// MatchCommands fills in a rule for the commands that fit a pattern, in which * stands for
// any text. A final " *" also fits the command with no further words.
func MatchCommands(rule *vendors.Rule, pattern string) {
	pattern = strings.TrimSpace(pattern)
	start, open := strings.CutSuffix(pattern, "*")
	words := strings.TrimSpace(start)
	switch {
	case strings.Trim(pattern, "* ") == "":
		rule.Rules = []string{AllCommands}
		return
	case strings.ContainsAny(words, "*?") || isRuleOfAnotherKind(words):
	case open:
		rule.Rules = []string{words}
	default:
		rule.Rules = []string{"exact:" + words}
	}
	// Words alone would miss a wildcard in the middle or within a word, and a pattern that spans a pipe.
	rule.Pattern = pattern
	end := "$"
	if strings.HasSuffix(pattern, " *") {
		pattern, end = words, "(?: |$)"
	}
	rule.Command = "(?s)^" + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern)) + end
}

// isRuleOfAnotherKind reports whether supermux would read the words as something other than a command.
func isRuleOfAnotherKind(words string) bool {
	program, _, _ := strings.Cut(words, " ")
	return strings.ContainsAny(program, ":@(")
}

// CommandWords returns the rule for a command that starts with these words.
func CommandWords(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if word == "" || strings.Trim(word, plainCharacters) != "" {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

const plainCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./+,"
