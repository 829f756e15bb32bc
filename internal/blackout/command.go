package blackout

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// minKeyPiece is the shortest part of a key's line that is hidden in a command.
const minKeyPiece = 16

var shellSyntax = classOf(" \t\r\n;&|<>()$`'\"\\*?[]{}#")

func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

var (
	decodes  = pattern(`base(32|64|enc)\b[^|;&\n]* (-\w*[dD]|--d)|(?i:b64decode|decode_?(base)?64|frombase64)|\batob\b|\bxxd\b|openssl +(enc|base64)`)
	reshapes = pattern(`\b(tr|cut|sed|awk|rev|tail)\b|\$\{\w+[#%/:]`)
	// runsText matches where a line runs text that it makes. It leaves out an interpreter that has a
	// program of its own, a file sourced before any is written, and eval as another program's argument.
	runsText = pattern(`(^|[;&|({\n'"\x60]|\b(then|else|do|command|builtin) )\s*eval\b|\b(eval|exec|system)\(|` +
		`\bsource +(<|/dev/|/proc/)|(>|\btee\b)(?s:.*)\bsource\b|sh +(-\w*c +"?\$|<)|` +
		`\|\s*(\S*/|sudo +|env +|xargs +)*((ba|z|da|k)?sh\b|(python[\d.]*|perl|ruby|node)( +-[uw]?| +/dev/stdin)*( +- |[ \t]*($|[;&|)<>\n]|\d>)))|` +
		`\bxargs\b[^|;&\n]*\b(python[\d.]*|perl|ruby|node)\b`)
)

// Command hides the secrets in a shell line, which someone may be about to
// approve. Shell syntax always shows, even inside a known value. So does text
// that only looks like a secret, wherever the line could run it.
func (f *Filter) Command(s string) string {
	spans := f.find(s)
	if len(spans) == 0 {
		return s
	}
	decoded := decodes().MatchString(s)
	runsMadeText := runsText().MatchString(s)
	run := (decoded || reshapes().MatchString(s)) && runsMadeText
	valuesMayRun := runsMadeText || namesCode().MatchString(s)
	used := usedVariables(s)
	quotes := quoting{line: s}
	var pieces []span
	for _, sp := range spans {
		encoded := sp.kind == keyLine || strings.HasPrefix(s[sp.start:], jwtPrefix)
		switch {
		case sp.kind == knownValue:
			pieces = split(pieces, s, sp, func(c byte) bool { return shellSyntax[c] }, nil)
		case sp.kind == placed, sp.kind == inHeader:
			if !valuesMayRun && hiddenInCommand(s, sp, &quotes, used) {
				pieces = split(pieces, s, sp, func(c byte) bool { return shellSyntax[c] }, nil)
			}
		case run, decoded && encoded:
		case sp.kind == keyLine:
			pieces = split(pieces, s, sp, func(c byte) bool { return c == '/' }, looksRandom)
		case !isProgram(s, sp, quotes.textAt(sp.start)):
			pieces = append(pieces, sp)
		}
	}
	slices.SortStableFunc(pieces, func(a, b span) int { return a.start - b.start })
	return render(s, pieces)
}

// split appends the pieces of sp between separators: all, or those that hide accepts.
func split(pieces []span, s string, sp span, separator func(byte) bool, hide func(string) bool) []span {
	start := sp.start
	for i := start; i <= sp.end; i++ {
		if i < sp.end && !separator(s[i]) {
			continue
		}
		if i > start && (hide == nil || hide(s[start:i])) {
			pieces = append(pieces, span{start, i, sp.kind})
		}
		start = i + 1
	}
	return pieces
}

// looksRandom tells key material from the names in a path, which base64 can spell.
func looksRandom(s string) bool {
	return len(s) >= minKeyPiece && strings.ContainsAny(s, upper) && strings.ContainsAny(s, lower)
}

// isProgram reports whether sp is in the first word of a command, and that word
// is no assignment. In text, only a substitution begins a command.
func isProgram(s string, sp span, inText bool) bool {
	const maxLookBack = 1024
	before := s[max(0, sp.start-maxLookBack):sp.start]
	word := before[strings.LastIndexAny(before, " \t\n;&|(`<>")+1:]
	before = strings.TrimRight(strings.TrimSuffix(before, word), " \t")
	switch {
	case strings.ContainsAny(word, "=:"), strings.HasSuffix(before, "\\\n"):
		return false
	case before == "", strings.HasSuffix(before, "$("), strings.HasSuffix(before, "`"):
		return true
	}
	return !inText && strings.IndexByte("\n;&|(", before[len(before)-1]) >= 0
}

// quoting follows a line's quotes from left to right. It takes all that comes
// after the start of a here-document for text.
type quoting struct {
	line string
	next int
	// open is the quote that is open, or '<' for a here-document.
	open byte
}

func (q *quoting) textAt(offset int) bool {
	for ; q.next < offset && q.open != '<'; q.next++ {
		switch c := q.line[q.next]; {
		case c == '\\' && q.open != '\'':
			q.next++
		case c == q.open:
			q.open = 0
		case q.open == 0 && (c == '\'' || c == '"' || strings.HasPrefix(q.line[q.next:], "<<")):
			q.open = c
		}
	}
	return q.open != 0
}
