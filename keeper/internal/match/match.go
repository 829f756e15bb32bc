// Package match spots requests among JSON lines. It has a scanner of its own
// because importing encoding/json would delay the keeper's init hook.
package match

import (
	"bytes"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/supermux-go/supermux/keeper/internal/wire"
)

// Refusal returns the refusal of the first pattern that a line fits.
func Refusal(patterns []wire.Pattern, channel string, line []byte) ([]byte, bool) {
	for _, p := range patterns {
		if p.Channel != channel || !fits(p.Match, line) {
			continue
		}
		id := lookup(line, p.ID)
		if id == nil || p.ID == "" {
			id = []byte("null")
		}
		return fill(p, id, line), true
	}
	return nil, false
}

// fill makes one pass, so that a value is never taken for a placeholder.
func fill(p wire.Pattern, id, line []byte) (refusal []byte) {
	for rest := []byte(p.Refusal); ; {
		before, inside, _ := bytes.Cut(rest, []byte("{{"))
		name, after, closed := bytes.Cut(inside, []byte("}}"))
		if !closed {
			return append(refusal, rest...)
		}
		value := id
		if string(name) != "id" {
			value = lookup(line, string(name))
		}
		refusal, rest = append(append(refusal, before...), value...), after
	}
}

func fits(wanted map[string]string, line []byte) bool {
	for path, want := range wanted {
		value := lookup(line, path)
		if value == nil || want != "" && !spells(value, []byte(want)) {
			return false
		}
	}
	return true
}

// lookup returns the raw value at a dotted path, or nil.
func lookup(value []byte, path string) []byte {
	for rest, more := []byte(path), true; more && value != nil; {
		var key []byte
		key, rest, more = bytes.Cut(rest, []byte{'.'})
		if name, want, selects := bytes.Cut(key, []byte{'='}); selects {
			value = element(value, name, want)
		} else {
			value = member(value, key)
		}
	}
	return value
}

// element returns an array's first object in which key spells want.
func element(array, key, want []byte) []byte {
	for rest, ok := expect(array, '['); ok; rest, ok = expect(rest, ',') {
		var object []byte
		if object, rest = next(rest); spells(member(object, key), want) {
			return object
		}
	}
	return nil
}

// member returns an object's value for key. As in encoding/json, the last one counts.
func member(object, key []byte) (found []byte) {
	rest, ok := expect(object, '{')
	for ok {
		var name, value []byte
		name, rest = next(rest)
		if rest, ok = expect(rest, ':'); !ok {
			return nil
		}
		if value, rest = next(rest); len(value) == 0 {
			return nil
		}
		if spells(name, key) {
			found = value
		}
		if _, closed := expect(rest, '}'); closed {
			return found
		}
		rest, ok = expect(rest, ',')
	}
	return nil
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\r' || c == '\n' }

func skipSpace(b []byte) []byte {
	for len(b) > 0 && isSpace(b[0]) {
		b = b[1:]
	}
	return b
}

func expect(b []byte, c byte) (rest []byte, ok bool) {
	if b = skipSpace(b); len(b) == 0 || b[0] != c {
		return nil, false
	}
	return b[1:], true
}

// next splits off one value, without recursion however deep it is.
func next(b []byte) (value, rest []byte) {
	b = skipSpace(b)
	depth, quoted := 0, false
	for i := 0; i < len(b); i++ {
		switch c := b[i]; {
		case quoted && c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			depth++
		case depth > 0 && (c == '}' || c == ']'):
			depth--
		case depth == 0 && (c == '}' || c == ']' || c == ',' || c == ':' || isSpace(c)):
			return b[:i], b[i:]
		}
	}
	return nil, nil
}

// spells says whether raw is a JSON string for want.
func spells(raw, want []byte) bool {
	if len(raw) < 2 || raw[0] != '"' || raw[len(raw)-1] != '"' {
		return false
	}
	for raw = raw[1 : len(raw)-1]; len(raw) > 0; {
		got, size := firstRune(raw)
		wanted, wantedSize := utf8.DecodeRune(want)
		if wantedSize == 0 || got != wanted {
			return false
		}
		raw, want = raw[size:], want[wantedSize:]
	}
	return len(want) == 0
}

func firstRune(text []byte) (r rune, size int) {
	if text[0] != '\\' || len(text) < 2 {
		return utf8.DecodeRune(text)
	}
	if i := bytes.IndexByte([]byte("bfnrt"), text[1]); i >= 0 {
		return rune("\b\f\n\r\t"[i]), 2
	}
	switch r = codeUnit(text); {
	case r < 0:
		return rune(text[1]), 2
	case !utf16.IsSurrogate(r):
		return r, 6
	}
	if pair := utf16.DecodeRune(r, codeUnit(text[6:])); pair != utf8.RuneError {
		return pair, 12
	}
	return utf8.RuneError, 6
}

// codeUnit reads a \uXXXX escape, or returns -1.
func codeUnit(text []byte) rune {
	if len(text) < 6 || string(text[:2]) != `\u` {
		return -1
	}
	unit, err := strconv.ParseUint(string(text[2:6]), 16, 16)
	if err != nil {
		return -1
	}
	return rune(unit)
}
