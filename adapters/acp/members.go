package acp

import (
	"bytes"
	"encoding/json"
	"iter"
	"unicode/utf8"
)

// members yields the names and values of a valid JSON object, and nothing for
// any other value.
//
// A tool's arguments are read this way because the model chooses their names,
// and encoding/json ignores case: it would take "Command" for "command", and
// show the gate something other than what runs.
func members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		rest := skipSpace(object)
		for opener := byte('{'); len(rest) > 0 && rest[0] == opener; opener = ',' {
			var name, value []byte
			if name, rest = cutValue(rest[1:]); len(name) < len(`""`) || len(rest) == 0 {
				return
			}
			value, rest = cutValue(rest[1:])
			if bytes.IndexByte(name, '\\') >= 0 {
				name = []byte(stringOf(name))
			} else {
				name = name[1 : len(name)-1]
			}
			if !yield(name, value) {
				return
			}
		}
	}
}

// member returns the value with exactly that name. Of two, the last counts.
func member(object []byte, name string) (found []byte) {
	for key, value := range members(object) {
		if string(key) == name {
			found = value
		}
	}
	return found
}

func stringMember(object []byte, name string) string { return stringOf(member(object, name)) }

func hasMembers(object []byte) bool {
	for range members(object) {
		return true
	}
	return false
}

// stringOf returns the text of a JSON string, or "" for any other value.
func stringOf(value []byte) string {
	if len(value) < len(`""`) || value[0] != '"' {
		return ""
	}
	if bytes.IndexByte(value, '\\') < 0 && utf8.Valid(value) {
		return string(value[1 : len(value)-1])
	}
	var s string
	_ = json.Unmarshal(value, &s) // a broken string has no text
	return s
}

// cutValue splits off the JSON value that data starts with.
func cutValue(data []byte) (value, rest []byte) {
	data = skipSpace(data)
	depth := 0
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			i += closingQuote(data[i+1:]) + 1
		case '{', '[':
			depth++
		case '}', ']', ',', ':':
			if depth == 0 {
				return bytes.TrimSpace(data[:i]), data[i:]
			}
			if data[i] == '}' || data[i] == ']' {
				depth--
			}
		}
	}
	return data, nil
}

// closingQuote returns the index of the first quote that is not escaped, or
// the length of text.
func closingQuote(text []byte) int {
	for from := 0; ; {
		i := bytes.IndexByte(text[from:], '"')
		if i < 0 {
			return len(text)
		}
		i += from
		slashes := 0
		for slashes < i && text[i-1-slashes] == '\\' {
			slashes++
		}
		if slashes%2 == 0 {
			return i
		}
		from = i + 1
	}
}

func skipSpace(data []byte) []byte {
	for len(data) > 0 && data[0] <= ' ' {
		data = data[1:]
	}
	return data
}
