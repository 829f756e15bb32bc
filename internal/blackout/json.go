package blackout

import (
	"encoding/json"
	"strings"
)

var numberChars = classOf(digits + "+-.eE")

// JSON hides the secrets in raw's keys, strings and numbers, however they are
// escaped, and leaves every other byte alone. Valid JSON stays valid.
func (f *Filter) JSON(raw json.RawMessage) json.RawMessage {
	text := string(raw)
	var out []byte
	done := 0
	// key is that of the member whose value comes next.
	var key string
	for i := 0; i < len(text); {
		literal, value := nextLiteral(text[i:])
		hidden := f.member(key, value)
		if literal[0] == '"' && strings.HasPrefix(strings.TrimLeft(text[i+len(literal):], " \t\r\n"), ":") {
			key = value
		} else if !strings.Contains(": \t\r\n", literal) {
			key = ""
		}
		if hidden != value {
			out = append(append(out, text[done:i]...), quote(hidden)...)
			done = i + len(literal)
		}
		i += len(literal)
	}
	if out == nil {
		return raw
	}
	return append(out, text[done:]...)
}

// member hides the secrets in a value, and the value itself if its key says that it is one. Keys such
// as token do not count, since a person who approves a call often has to see those.
func (f *Filter) member(key, value string) string {
	const header = "authorization"
	switch key = strings.ToLower(key); {
	case key == header:
		return strings.TrimPrefix(f.String(header+":"+value), header+":")
	case strings.HasSuffix(key, "password") && couldBeSecret(value):
		return Mark
	}
	return f.String(value)
}

// nextLiteral returns the string or number that s starts with, and its value;
// or else one byte and no value.
func nextLiteral(s string) (literal, value string) {
	if isDigit := '0' <= s[0] && s[0] <= '9'; isDigit || s[0] == '-' {
		n := numberChars.run(s, len(s))
		return s[:n], s[:n]
	}
	if s[0] != '"' {
		return s[:1], ""
	}
	escaped := false
	for i := 1; i < len(s); i++ {
		switch s[i] {
		case '\\':
			escaped = true
			i++
		case '"':
			if escaped {
				return s[:i+1], unquote(s[:i+1])
			}
			return s[:i+1], s[1:i]
		}
	}
	return s, s[1:]
}

func unquote(literal string) string {
	var value string
	if json.Unmarshal([]byte(literal), &value) != nil {
		return literal
	}
	return value
}

func quote(s string) string {
	var b strings.Builder
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(s) // A string always encodes.
	return strings.TrimSuffix(b.String(), "\n")
}
