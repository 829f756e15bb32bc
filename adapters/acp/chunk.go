package acp

import (
	"bytes"
	"encoding/binary"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// chunk is a piece of a message or of reasoning.
type chunk struct {
	session   []byte
	messageID []byte
	thought   bool
	text      string
}

// scanChunk reads the one spelling of a text chunk that nearly all agents use.
// It is strict: for any other line it reports false, and encoding/json decides.
func scanChunk(line []byte) (c chunk, ok bool) {
	s := scanner{line}
	if !s.take(`{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"`) {
		return c, false
	}
	c.session, ok = s.word()
	if !ok || !s.take(`,"update":{"sessionUpdate":"agent_`) {
		return c, false
	}
	c.thought = s.take(`thought_chunk",`)
	if !c.thought && !s.take(`message_chunk",`) {
		return c, false
	}
	if s.take(`"messageId":"`) {
		c.messageID, ok = s.word()
		if !ok || !s.take(",") {
			return c, false
		}
	}
	if !s.take(`"content":{"type":"text","text":"`) {
		return c, false
	}
	c.text, ok = s.text()
	if !ok || !s.take("}}") {
		return c, false
	}
	if s.take(`,"_meta":{`) && !s.flatObject() {
		return c, false
	}
	return c, string(s.rest) == "}}"
}

type scanner struct{ rest []byte }

func (s *scanner) take(literal string) bool {
	if len(s.rest) < len(literal) || string(s.rest[:len(literal)]) != literal {
		return false
	}
	s.rest = s.rest[len(literal):]
	return true
}

// plain takes the bytes before the next quote, backslash or control character,
// and reports whether they are valid UTF-8.
func (s *scanner) plain() ([]byte, bool) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	data, i, seen := s.rest, 0, uint64(0)
	for ; i+8 <= len(data); i += 8 {
		w := binary.LittleEndian.Uint64(data[i:])
		// This tests eight bytes at once. Subtracting from a byte sets its high bit if the byte is a
		// control character, or if the xor has made it zero because it is a quote or a backslash.
		if ((w-ones*' ')|((w^ones*'"')-ones)|((w^ones*'\\')-ones))&^w&highs != 0 {
			break
		}
		seen |= w
	}
	for ; i < len(data) && data[i] >= ' ' && data[i] != '"' && data[i] != '\\'; i++ {
		seen |= uint64(data[i])
	}
	s.rest = data[i:]
	return data[:i], seen&highs == 0 || utf8.Valid(data[:i])
}

// word takes the rest of a string that has no escapes.
func (s *scanner) word() ([]byte, bool) {
	w, ok := s.plain()
	return w, ok && s.take(`"`)
}

// text takes the rest of any string.
func (s *scanner) text() (string, bool) {
	run, ok := s.plain()
	if ok && s.take(`"`) {
		return string(run), true
	}
	var b strings.Builder
	b.Grow(len(run) + closingQuote(s.rest))
	for ok {
		b.Write(run)
		if s.take(`"`) {
			return b.String(), true
		}
		r, known := s.escape()
		if !known {
			break
		}
		b.WriteRune(r)
		run, ok = s.plain()
	}
	return "", false
}

func (s *scanner) escape() (rune, bool) {
	if len(s.rest) >= 2 && s.rest[0] == '\\' {
		if i := strings.IndexByte(`n"\t/rbf`, s.rest[1]); i >= 0 {
			s.rest = s.rest[2:]
			return rune("\n\"\\\t/\r\b\f"[i]), true
		}
	}
	r, ok := s.codeUnit()
	if ok && utf16.IsSurrogate(r) {
		low, _ := s.codeUnit()
		r = utf16.DecodeRune(r, low)
		ok = r != utf8.RuneError
	}
	return r, ok
}

func (s *scanner) codeUnit() (rune, bool) {
	if !s.take(`\u`) || len(s.rest) < 4 {
		return 0, false
	}
	unit, err := strconv.ParseUint(string(s.rest[:4]), 16, 16)
	s.rest = s.rest[4:]
	return rune(unit), err == nil
}

// flatObject takes the rest of an object of plain strings and whole numbers.
func (s *scanner) flatObject() bool {
	for s.take(`"`) {
		if _, ok := s.word(); !ok || !s.take(":") || !s.scalar() {
			return false
		}
		if !s.take(",") {
			return s.take("}")
		}
	}
	return false
}

func (s *scanner) scalar() bool {
	if s.take(`"`) {
		_, ok := s.word()
		return ok
	}
	digits := 0
	for digits < len(s.rest) && s.rest[digits]-'0' <= 9 {
		digits++
	}
	leadingZero := digits > 1 && bytes.HasPrefix(s.rest, []byte("0"))
	s.rest = s.rest[digits:]
	return digits > 0 && !leadingZero
}
