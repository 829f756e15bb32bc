package shell

import (
	"cmp"
	"path"
	"strconv"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"
)

// builder gathers the text of one word, and the glob that it may be.
type builder struct {
	text, pattern []byte
	glob, bracket bool
	// flat marks text that cannot carry a glob, such as a here-document.
	flat bool
	// fields are the words that an unquoted variable has already split off.
	fields []Word
	// revisions counts the unknown parts that are ids of commits.
	revisions int
}

func (b *builder) quoted(s string) {
	b.text = append(b.text, s...)
	for i := range len(s) {
		if strings.IndexByte(`*?[]\`, s[i]) >= 0 {
			b.pattern = append(b.pattern, '\\')
		}
		b.pattern = append(b.pattern, s[i])
	}
}

func (b *builder) unquoted(s string) {
	for i := 0; i < len(s); i++ {
		c := s[i]
		if c == '\\' && i+1 < len(s) {
			i++
			b.quoted(s[i : i+1])
			continue
		}
		b.text = append(b.text, c)
		if c == '!' && i > 0 && s[i-1] == '[' {
			c = '^'
		}
		b.pattern = append(b.pattern, c)
		closesSet := c == ']' && b.bracket
		b.glob = b.glob || c == '*' || c == '?' || closesSet
		b.bracket = b.bracket || c == '['
	}
}

// value adds what a variable is guessed to hold.
func (b *builder) value(v Word, quoted bool) {
	if v.revision {
		b.revisions += strings.Count(v.Text, Unknown)
	}
	switch {
	case v.Pattern != "":
		b.text, b.pattern, b.glob = append(b.text, v.Text...), append(b.pattern, v.Pattern...), true
	case quoted:
		b.quoted(v.Text)
	default:
		for i, field := range strings.Fields(v.Text) {
			if i > 0 {
				*b = builder{fields: append(b.fields, b.word())}
			}
			b.unquoted(field)
		}
	}
}

func (b *builder) word() Word {
	if b.glob {
		return Word{Text: string(b.text), Pattern: string(b.pattern)}
	}
	text := string(b.text)
	return Word{Text: text, revision: b.revisions > 0 && b.revisions == strings.Count(text, Unknown)}
}

// expand turns the words of the source into arguments.
func (w *walker) expand(words []*syntax.Word, at spots) []Word {
	out := make([]Word, 0, len(words))
	for _, word := range words {
		if text, ok := plain(word); ok {
			out = append(out, Word{Text: text})
			w.spend(len(text) / bytesPerWord)
			continue
		}
		if files := w.listedBy(word, at); files != nil {
			out = append(out, files...)
			continue
		}
		for _, parts := range w.braces(word) {
			var b builder
			w.build(&b, parts, at, false)
			out = append(append(out, b.fields...), b.word())
		}
	}
	w.spend(len(out))
	return out
}

// single expands a word where the shell neither splits nor globs.
func (w *walker) single(word *syntax.Word, at spots) Word {
	b := builder{flat: true}
	if word != nil {
		w.build(&b, word.Parts, at, false)
	}
	var text strings.Builder
	for _, field := range b.fields {
		text.WriteString(field.Text + " ")
	}
	if text.Len()+len(b.text) > MaxBytes {
		return Word{Text: Unknown}
	}
	if len(b.fields) == 0 && !b.glob {
		return b.word()
	}
	return Word{Text: text.String() + string(b.text)}
}

// plain is the fast path: a word that needs no expansion.
func plain(word *syntax.Word) (string, bool) {
	if len(word.Parts) != 1 {
		return "", false
	}
	switch p := word.Parts[0].(type) {
	case *syntax.Lit:
		return p.Value, !strings.ContainsAny(p.Value, `\*?[{~`)
	case *syntax.SglQuoted:
		return p.Value, !p.Dollar
	}
	return "", false
}

func (w *walker) build(b *builder, parts []syntax.WordPart, at spots, quoted bool) {
	start := len(b.text)
	defer func() { w.spend(max(0, len(b.text)-start+len(parts)) / bytesPerWord) }()
	for i, part := range parts {
		if w.Unread != "" {
			b.quoted(Unknown)
			return
		}
		if len(b.text) > MaxBytes || len(b.fields) > MaxWords {
			w.stop("the command expands to more than 1 MiB")
			return
		}
		switch p := part.(type) {
		case *syntax.Lit:
			if quoted {
				b.quoted(unescape(p.Value, "$`\"\\"))
			} else if i == 0 {
				b.unquoted(w.tilde(b, p.Value, at, len(parts) == 1))
			} else {
				b.unquoted(p.Value)
			}
		case *syntax.SglQuoted:
			if p.Dollar {
				b.quoted(decodeANSI(p.Value))
			} else {
				b.quoted(p.Value)
			}
		case *syntax.DblQuoted:
			w.build(b, p.Parts, at, true)
		case *syntax.ParamExp:
			v := w.parameter(p, at, quoted)
			losesGlob, modified := b.flat && v.Pattern != "", p.Short && modifies(parts[i+1:])
			if w.guess == 0 && (losesGlob || modified) {
				v, w.choices = Word{Text: Unknown}, max(w.choices, 1)
			}
			b.value(v, quoted && (p.Param == nil || p.Param.Value != "@"))
		case *syntax.CmdSubst:
			b.value(w.substitution(p, at, quoted), quoted)
		case *syntax.ProcSubst:
			b.quoted("/dev/fd/63")
		case *syntax.ExtGlob:
			b.unquoted("*")
		default:
			b.quoted(Unknown)
		}
	}
}

// modifies reports whether zsh would apply what follows a variable to its value, as in $PWD:h or $f[1].
func modifies(rest []syntax.WordPart) bool {
	if len(rest) == 0 {
		return false
	}
	lit, ok := rest[0].(*syntax.Lit)
	if !ok {
		return false
	}
	modifier := len(lit.Value) > 1 && lit.Value[0] == ':' && unicode.IsLetter(rune(lit.Value[1]))
	return modifier || strings.HasPrefix(lit.Value, "[")
}

// tilde expands a leading ~, also after NAME=, and returns the rest of s.
func (w *walker) tilde(b *builder, s string, at spots, whole bool) string {
	if name, value, ok := strings.Cut(s, "=~"); ok && syntax.ValidName(name) {
		b.quoted(name + "=")
		s = "~" + value
	}
	if !strings.HasPrefix(s, "~") {
		return s
	}
	user, _, slash := strings.Cut(s[1:], "/")
	switch {
	case !slash && !whole:
		return s
	case user == "":
		b.quoted(w.home())
	case user == "+":
		b.quoted(w.pwd(at))
	case user == path.Base(w.env.Home):
		b.quoted(w.env.Home)
	case user == "root":
		b.quoted("/root")
	case syntax.ValidName(user):
		b.quoted("/home/" + user)
	default:
		b.quoted(Unknown)
	}
	return s[1+len(user):]
}

func (w *walker) home() string {
	if w.reboundHome {
		return w.guessed("HOME", Word{Text: w.env.Home}).Text
	}
	return cmp.Or(w.env.Home, Unknown)
}

func (w *walker) pwd(at spots) string {
	if dirs := at.dirs(); len(dirs) == 1 && !w.reboundPWD {
		return dirs[0]
	}
	return Unknown
}

// whole returns a known value, unless the shell would drop, split or glob it.
func whole(value string, quoted bool) Word {
	if !quoted && (value == "" || strings.ContainsAny(value, " \t\n*?[\\")) {
		return Word{Text: Unknown}
	}
	return Word{Text: value}
}

// unescape drops the backslash before each of the special characters.
func unescape(s, special string) string {
	if !strings.Contains(s, `\`) {
		return s
	}
	var b strings.Builder
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) && strings.IndexByte(special, s[i+1]) >= 0 {
			i++
		}
		b.WriteByte(s[i])
	}
	return b.String()
}

// decodeANSI reads the inside of $'...'.
func decodeANSI(s string) string {
	var b []byte
	for s != "" {
		if s[0] != '\\' || len(s) == 1 {
			b, s = append(b, s[0]), s[1:]
			continue
		}
		c := s[1]
		if i := strings.IndexByte(`abeEfnrtv\'"?`, c); i >= 0 {
			b, s = append(b, "\a\b\x1b\x1b\f\n\r\t\v\\'\"?"[i]), s[2:]
			continue
		}
		digits, base, start, most := "0123456789abcdefABCDEF", 16, 2, map[byte]int{'x': 2, 'u': 4, 'U': 8}[c]
		if '0' <= c && c <= '7' {
			digits, base, start, most = "01234567", 8, 1, 3
		}
		end := start
		for end < len(s) && end < start+most && strings.IndexByte(digits, s[end]) >= 0 {
			end++
		}
		n, err := strconv.ParseUint(s[start:end], base, 31)
		switch {
		case err != nil && (c == 'c' || c == 'x'):
			return string(b) + Unknown
		case err != nil:
			b = append(b, s[:end]...)
		case (c == 'u' || c == 'U') && n > 0:
			b = append(b, string(rune(n))...)
		case byte(n) == 0:
			return string(b) // bash ends the string at a NUL.
		default:
			b = append(b, byte(n))
		}
		s = s[end:]
	}
	return string(b)
}
