// Package display turns what agents say and do into text that is safe to put
// before a person, the same way in every client.
package display

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/supermux-go/supermux/permission"
)

const (
	nonJoiner  = 0x200c
	joiner     = 0x200d
	textStyle  = 0xfe0e
	emojiStyle = 0xfe0f
	keycap     = 0x20e3
	braille    = 0x2800 // the blank pattern
)

// Visible writes as an escape each character that could disguise text: controls,
// invisible and direction-changing characters, spaces that are not the space,
// and invalid UTF-8. Newlines and tabs stay.
func Visible(s string) string { return escape(s, false) }

// OneLine is [Visible] with newlines escaped too.
func OneLine(s string) string { return escape(s, true) }

func escape(s string, newlines bool) string {
	var b strings.Builder
	done := 0
	var previous rune
	for i := 0; i < len(s); {
		r, size := utf8.DecodeRuneInString(s[i:])
		var shown string
		switch {
		case ' ' <= r && r <= '~', r == '\t', r == '\n' && !newlines:
		case r == '\n':
			shown = `\n`
		case r == '\r':
			shown = `\r`
		case size == 1:
			shown = fmt.Sprintf(`\x%02x`, s[i])
		case !invisible(r) || shapesNeighbours(previous, r, s[i+size:]):
		case r > 0xffff:
			shown = fmt.Sprintf(`\U%08x`, r)
		default:
			shown = fmt.Sprintf(`\u%04x`, r)
		}
		previous = r
		if shown != "" {
			b.WriteString(s[done:i])
			b.WriteString(shown)
			done, previous = i+size, 0
		}
		i += size
	}
	if done == 0 {
		return s
	}
	return b.String() + s[done:]
}

func invisible(r rune) bool {
	const ideographicSpace = 0x3000
	if r == ideographicSpace || pictograph(r) {
		return false
	}
	return !unicode.IsPrint(r) || r == braille ||
		unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

// pictograph goes by block, so that emoji newer than Go's tables stay readable.
func pictograph(r rune) bool { return 0x1f300 <= r && r <= 0x1faff }

// shapesNeighbours reports whether r, though invisible, is part of an emoji or
// of a word in a script that needs it.
func shapesNeighbours(previous, r rune, rest string) bool {
	next, _ := utf8.DecodeRuneInString(rest)
	switch r {
	case textStyle, emojiStyle:
		inKeycap := next == keycap && strings.ContainsRune("#*0123456789", previous)
		return symbol(previous) || inKeycap
	case joiner, nonJoiner:
		inWord := joins(previous) && joins(next)
		afterEmoji := symbol(previous) || previous == emojiStyle
		inEmoji := r == joiner && afterEmoji && symbol(next)
		return inWord || inEmoji
	}
	return false
}

func symbol(r rune) bool {
	return r > unicode.MaxASCII && r != utf8.RuneError && r != braille &&
		(pictograph(r) || unicode.IsSymbol(r) || strings.ContainsRune("‼⁉ℹ〰〽", r))
}

// joins covers the Arabic and Indic scripts.
func joins(r rune) bool { return 0x0600 <= r && r <= 0x0dff && unicode.In(r, unicode.L, unicode.M) }

// Cut keeps the first n characters of s, and says how many more there were.
func Cut(s string, n int) string {
	for i := range s {
		if n <= 0 {
			return fmt.Sprintf("%s… (%s cut)", s[:i], count(utf8.RuneCountInString(s[i:]), "character"))
		}
		n--
	}
	return s
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Call says what a call does. The result is the agent's text: escape it.
func Call(c permission.Call) string {
	category := string(cmp.Or(c.Category, permission.Other))
	switch {
	case c.Command != "":
		return c.Command
	case len(c.Paths) > 0 && c.Category != permission.MCP:
		return category + " " + strings.Join(c.Paths, ", ")
	case c.Host != "" && c.Category != permission.MCP:
		return category + " " + c.Host
	case c.Tool != "" && c.Title != "" && c.Title != c.Tool:
		return c.Tool + ": " + c.Title
	}
	return cmp.Or(c.Tool, c.Title, category)
}

// Spec names a portable spec by its level, and a native one like "codex:never,read-only".
func Spec(s permission.Spec) string {
	if s.Kind == permission.FamilyPortable || s.IsZero() {
		return string(s.Level)
	}
	s = s.WithDefaults()
	settings := []string{s.PermissionMode, s.ApprovalPolicy, s.Sandbox, string(s.Policy), s.NativeMode, s.Mode}
	modes := strings.Fields(strings.Join(settings, " "))
	return string(s.Kind) + ":" + strings.Join(modes, ",")
}

// titleLength is the most characters of a title that is made from a prompt.
const titleLength = 72

// Title is the start of a prompt, on one line. The result is the person's text: escape it.
func Title(prompt string) string {
	var title []rune
	for word := range strings.FieldsSeq(prompt) {
		title = append(title, []rune(" "+word[:min(len(word), utf8.UTFMax*(titleLength+1))])...)
		if len(title) > titleLength+1 {
			return string(title[1:titleLength]) + "…"
		}
	}
	return strings.TrimPrefix(string(title), " ")
}
