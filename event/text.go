package event

import (
	"bytes"
	"encoding/json"
	"strings"
	"unicode/utf8"
)

// Nearly all the bytes of a session are the text of deltas. This file writes and reads an
// [AssistantDelta] just as encoding/json would, but looks at eight bytes at a time.

const deltaOpening = `{"kind":"` + string(KindAssistantDelta) + `",`

// appendDelta writes the body with its kind.
func appendDelta(b []byte, d AssistantDelta) []byte {
	b = appendText(append(b, deltaOpening+`"messageId":`...), d.MessageID)
	return append(appendText(append(b, `,"text":`...), d.Text), '}')
}

func appendText(b []byte, text string) []byte {
	b = append(b, '"')
	for {
		plain := plainLength(text)
		b, text = append(b, text[:plain]...), text[plain:]
		if text == "" {
			return append(b, '"')
		}
		if i := strings.IndexByte(escaped, text[0]); i >= 0 {
			b, text = append(b, '\\', escapeLetters[i]), text[1:]
			continue
		}
		// A run of other bytes holds only whole characters, as each byte of a longer one is among them.
		end := 1
		for end < len(text) && !isPlain(text[end]) {
			end++
		}
		quoted, _ := json.Marshal(text[:end]) // a string always encodes
		b, text = append(b, quoted[1:len(quoted)-1]...), text[end:]
	}
}

// The common characters that have a short escape, and the letter of each.
const escaped, escapeLetters = "\n\"\\\t\r", `n"\tr`

// readDelta reads a body that appendDelta wrote, unless that has an unusual escape.
func readDelta(body []byte) (d AssistantDelta, ok bool) {
	rest, ok := bytes.CutPrefix(body, []byte(deltaOpening))
	if !ok {
		return d, false
	}
	d.MessageID = cutText(&rest, `"messageId":"`)
	rest, opens := bytes.CutPrefix(rest, []byte(`,"text":"`))
	rest, closes := bytes.CutSuffix(rest, []byte(`"}`))
	if d.MessageID == "" || !opens || !closes {
		return d, false
	}
	var text strings.Builder
	text.Grow(len(rest))
	for len(rest) > 0 {
		run := plainLength(rest)
		for run < len(rest) && rest[run] >= utf8.RuneSelf {
			run++
		}
		text.Write(rest[:run])
		rest = rest[run:]
		if run > 0 {
			continue
		}
		if len(rest) < 2 || rest[0] != '\\' {
			return d, false
		}
		i := strings.IndexByte(escapeLetters, rest[1])
		if i < 0 {
			return d, false
		}
		text.WriteByte(escaped[i])
		rest = rest[2:]
	}
	d.Text = text.String()
	return d, utf8.ValidString(d.Text)
}

func isPlain(c byte) bool {
	return c >= ' ' && c < utf8.RuneSelf && c != '"' && c != '\\' && c != '<' && c != '>' && c != '&'
}

// plainLength counts the leading bytes that encoding/json writes as they are.
func plainLength[Text string | []byte](text Text) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	i := 0
	for ; i+8 <= len(text); i += 8 {
		t := text[i : i+8]
		w := uint64(t[0]) | uint64(t[1])<<8 | uint64(t[2])<<16 | uint64(t[3])<<24 |
			uint64(t[4])<<32 | uint64(t[5])<<40 | uint64(t[6])<<48 | uint64(t[7])<<56
		// Subtracting sets the high bit of a byte that is a control character, or that an xor has made zero.
		special := w | (w - ones*' ') | ((w ^ ones*'"') - ones) | ((w ^ ones*'\\') - ones) |
			((w ^ ones*'<') - ones) | ((w ^ ones*'>') - ones) | ((w ^ ones*'&') - ones)
		if special&highs != 0 {
			break
		}
	}
	for i < len(text) && isPlain(text[i]) {
		i++
	}
	return i
}
