package compose

import (
	"slices"
	"strings"
	"testing"
)

func TestKeys(t *testing.T) {
	const left, up, down = "\x1b[D", "\x1b[A", "\x1b[B"
	long := strings.Repeat("\tline\n", 20_000) + "end"
	for name, c := range map[string]struct {
		reads []string
		want  string
	}{
		"arrows":            {[]string{"helo", left, "l", "\r"}, "hello"},
		"in one read":       {[]string{"wrld" + left + left + left + "o\x01hi \n"}, "hi world"},
		"erasing":           {[]string{"one two", "\x17", "threx", "\x7f", "e", "\n"}, "one three"},
		"history":           {[]string{up, up, up, down, "!", "\n"}, "second!"},
		"back to the draft": {[]string{"mine", up, down, "\n"}, "mine"},
		"Alt-Enter":         {[]string{"a", "\x1b\n", "b", "\x1b\r", "c", up, "!", "\n"}, "a\nb!\nc"},
		"a backslash":       {[]string{`a\`, "\n", "b", "\n"}, "a\nb"},
		"a marked paste":    {[]string{pasteStart + "a\r", "\nb\n\x1b[20", "1~", "c", "\n"}, "a\nb\nc"},
		"an unmarked paste": {[]string{"a\n\nb\n"}, "a\n\nb"},
		"a long paste":      {[]string{"see ", pasteStart + long + pasteEnd, "\n"}, "see " + long},
		"a split character": {[]string{"caf\xc3", "\xa9", "\n"}, "café"},
		"unknown keys":      {[]string{"a", "\x1b[15~", "\x1b", "\x00", "b", "\n"}, "ab"},
	} {
		e := New("› ")
		e.Remember("first")
		e.Remember("second")
		var got []string
		for _, read := range c.reads {
			got = append(got, e.Take(read).Prompts...)
			e.Draw(80, 24)
		}
		if !slices.Equal(got, []string{c.want}) || !e.Empty() {
			t.Errorf("%s gave %.80q", name, got)
		}
	}
}

func TestCtrlDLeavesOnlyAnEmptyEditor(t *testing.T) {
	e := New("› ")
	if e.Take("x\x01\x04").Leave || !e.Take("\x04").Leave {
		t.Error("want the first Ctrl-D to delete, and the second to leave")
	}
}
