package blackout

import (
	"strings"
	"unicode/utf8"
)

// Stream filters one text that arrives in chunks. Its results add up to what
// [Filter.String] makes of the whole. It is not safe for concurrent use.
type Stream struct {
	filter *Filter
	cursor cursor
	held   string
}

// Stream begins a text.
func (f *Filter) Stream() *Stream { return &Stream{filter: f} }

// Write returns all that is now safe to show. It holds back half a rune, or a
// tail that could still become a secret: at most the longest value or token.
func (s *Stream) Write(chunk string) string {
	if s.held != "" {
		chunk = s.held + chunk
	}
	return s.advance(chunk, wholeRunes(chunk), false)
}

// Flush ends the text and returns what was held. The stream can then take another.
func (s *Stream) Flush() string {
	out := s.advance(s.held, len(s.held), true)
	s.cursor = cursor{}
	return out
}

func (s *Stream) advance(text string, limit int, final bool) string {
	sc := scanner{cursor: s.cursor, filter: s.filter, text: text[:limit], final: final}
	if sc.hidden > 0 {
		// The mark for this secret has gone out already.
		sc.spans = []span{{start: -1, end: sc.hidden}}
	}
	n := sc.run()
	kept := copy(sc.before[:], sc.before[min(n, maxName):])
	copy(sc.before[kept:], text[max(0, n-maxName):n])
	if sc.ahead.end > 0 {
		sc.ahead.start, sc.ahead.end = sc.ahead.start-n, sc.ahead.end-n
	}
	s.cursor = cursor{sc.before, sc.ahead, max(0, sc.hidden-n), max(0, sc.keyUntil-n), max(0, sc.lastLineUntil-n)}
	s.held = strings.Clone(text[n:]) // not to keep a large chunk alive
	return render(text[:n], sc.spans)
}

// wholeRunes returns the length of s without an unfinished last rune.
func wholeRunes(s string) int {
	for i := len(s) - 1; i >= 0 && i > len(s)-utf8.UTFMax; i-- {
		if utf8.RuneStart(s[i]) {
			if !utf8.FullRuneInString(s[i:]) {
				return i
			}
			break
		}
	}
	return len(s)
}

// SetFilter has the rest of the text, and what is held back, go through another filter.
func (s *Stream) SetFilter(f *Filter) { s.filter = f }
