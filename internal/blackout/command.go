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
	runsText = pattern(`\b(eval|source)\b|\|\s*(\S*/|sudo +|env +|xargs +)*((ba|z|da|k)?sh|python[\d.]*|perl|ruby|node)\b|sh +(-\w*c +"?\$|<)`)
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
	run := (decoded || reshapes().MatchString(s)) && runsText().MatchString(s)
	heredoc := strings.Index(s, "<<")
	var pieces []span
	for _, sp := range spans {
		encoded := sp.kind == keyLine || strings.HasPrefix(s[sp.start:], jwtPrefix)
		switch {
		case sp.kind == knownValue:
			pieces = split(pieces, s, sp, func(c byte) bool { return shellSyntax[c] }, nil)
		case run, decoded && encoded:
		case sp.kind == keyLine:
			pieces = split(pieces, s, sp, func(c byte) bool { return c == '/' }, looksRandom)
		case !isProgram(s, sp, heredoc >= 0 && heredoc < sp.start):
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
// is no assignment. After a here-document begins, a new line is taken for text.
func isProgram(s string, sp span, inHeredoc bool) bool {
	const maxLookBack = 1024
	before := s[max(0, sp.start-maxLookBack):sp.start]
	word := before[strings.LastIndexAny(before, " \t\n;&|(`<>")+1:]
	if strings.ContainsAny(word, "=:") {
		return false
	}
	before = strings.TrimRight(strings.TrimSuffix(before, word), " \t")
	if before == "" {
		return true
	}
	if before[len(before)-1] == '\n' {
		return !inHeredoc && !strings.HasSuffix(before, "\\\n")
	}
	return strings.IndexByte(";&|(`", before[len(before)-1]) >= 0
}
