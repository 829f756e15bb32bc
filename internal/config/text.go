package config

import (
	"bytes"
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var lineEnds = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// plainText undoes what editors add: a byte order mark, UTF-16, other line ends
// and the end-of-file character of DOS.
func plainText(data []byte) (string, error) {
	decoded, _, err := transform.Bytes(decoderFor(data), data)
	if err != nil {
		return "", problemAt(0, "it is not text: %v; save the file with the encoding UTF-8", err)
	}
	text := lineEnds.Replace(strings.TrimRight(strings.TrimLeft(string(decoded), "\ufeff"), "\x1a"))
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		switch {
		case utf8.ValidString(line) && !strings.Contains(line, "\x00"):
		case strings.HasPrefix(strings.TrimSpace(line), "#") && !strings.Contains(line, "\x00"):
			lines[i] = strings.ToValidUTF8(line, "?")
		default:
			return "", problemAt(i+1, "this line is not UTF-8 text; save the file with the encoding UTF-8")
		}
	}
	return strings.Join(lines, "\n"), nil
}

// decoderFor follows a byte order mark. Without one, a zero in the first two bytes means UTF-16: no
// TOML has a zero byte, and such files have always opened.
func decoderFor(data []byte) transform.Transformer {
	unmarked := encoding.Nop
	switch bytes.IndexByte(data, 0) {
	case 0:
		unmarked = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case 1:
		unmarked = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	}
	return unicode.BOMOverride(unmarked.NewDecoder())
}

// slips are the usual reasons why a line is not TOML, the most telling first.
var slips = []struct{ pattern, cure string }{
	{`(^|[=\[,{])\s*[“”„‘’«»]|[“”‘’»]\s*($|[,\]}#])`, `it has curly quotes; use straight ones (")`},
	{`[\x{a0}\x{2000}-\x{200f}\x{202f}\x{2060}\x{3000}\x{feff}]`, "it has a no-break or invisible space; type the line again"},
	{`"[^"]*\\[^"\\]`, `a backslash in double quotes starts an escape; use / in paths, or put the text in 'single quotes'`},
	{`^\s*(//|;)`, "a comment starts with #"},
	{"^\\s*```", "it is a Markdown fence; remove it"},
	{`^\s*[\w.-]+\s*:`, "write key = value, with = and not a colon"},
	{`(?i)=\s*(true|false|yes|no|on|off)\s*(#.*)?$`, "write true or false, in lower case"},
	{`=\s*\d+,\d+\s*(#.*)?$`, "write the number without a comma"},
	{`=\s*\[?\s*[^\s"'\[\]{][^"']*$`, `text goes in quotes, such as "10m"`},
}

// checkSyntax reports the first line that is not TOML.
func checkSyntax(text string) error {
	err := toml.Unmarshal([]byte(text), new(map[string]any))
	if err == nil {
		return nil
	}
	complaint := strings.TrimPrefix(err.Error(), "toml: ")
	failure, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return problemAt(0, "%s", complaint)
	}
	row, _ := failure.Position()
	if strings.Contains(complaint, "already") {
		return problemAt(row, "%s; keep one of them", complaint)
	}
	lines := strings.Split(text, "\n")
	line := lines[min(max(row, 1), len(lines))-1]
	for _, slip := range slips {
		if regexp.MustCompile(slip.pattern).MatchString(line) {
			return problemAt(row, "this is not valid TOML: %s", slip.cure)
		}
	}
	return problemAt(row, "this is not valid TOML: %s", complaint)
}
