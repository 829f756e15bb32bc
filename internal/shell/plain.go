package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// plainCommand returns the words of a line such as "make test", in which no
// character means anything to a shell, and nil for any other line. It spares
// the commonest lines the parser, which allocates kilobytes each time.
func plainCommand(line string) []Word {
	const longest = bytesPerWord - 1
	if len(line) > longest || strings.ContainsFunc(line, func(r rune) bool { return r != ' ' && needsQuotes(r) }) {
		return nil
	}
	words := make([]Word, 0, strings.Count(line, " ")+1)
	for text := range strings.FieldsSeq(line) {
		words = append(words, Word{Text: text})
	}
	if len(words) == 0 {
		return nil
	}
	if first := words[0].Text; strings.Contains(first, "=") || syntax.IsKeyword(first) || in("elif let declare typeset local export readonly nameref", first) {
		return nil
	}
	return words
}
