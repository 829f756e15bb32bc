// Package compose is the editor in which a person writes a prompt. The editing is a textarea's.
// This package gives it keys and draws it, with no goroutine, so that it can share a terminal with a log.
package compose

import (
	"fmt"
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"charm.land/bubbles/v2/textarea"
	tea "charm.land/bubbletea/v2"
	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
)

const (
	pasteStart, pasteEnd = ansi.BracketedPasteStart, ansi.BracketedPasteEnd
	// Text past either bound is shown as a label, and is sent in the label's place.
	maxShownBytes, maxShownLines = 2000, 12
)

// Editor holds the prompt that is being written, and the earlier ones.
type Editor struct {
	area textarea.Model
	// unread is input that ends in the middle of a key or a paste.
	unread []byte
	// labels holds pairs: a label, and the text that it stands for.
	labels []string

	history []string
	// back is how many prompts back the one on show is, and draft what was there before going back.
	back  int
	draft string
}

// Result is what some keys came to.
type Result struct {
	// Prompts are those that were entered.
	Prompts []string
	// Leave is set by Ctrl-D in an empty editor.
	Leave bool
}

// New returns an empty editor. The mark starts its first row, and takes two columns.
func New(mark string) *Editor {
	area := textarea.New()
	area.SetStyles(textarea.Styles{})
	area.SetVirtualCursor(false)
	area.ShowLineNumbers, area.DynamicHeight, area.MaxWidth, area.MaxContentHeight = false, true, 0, math.MaxInt
	area.SetPromptFunc(2, func(row textarea.PromptInfo) string {
		if row.LineNumber == 0 {
			return mark
		}
		return ""
	})
	area.Focus()
	return &Editor{area: area}
}

// Empty reports whether nothing has been written.
func (e *Editor) Empty() bool { return e.area.Value() == "" }

// Clear drops what has been written.
func (e *Editor) Clear() {
	e.area.Reset()
	e.unread, e.back = nil, 0
}

// Remember adds a prompt to the history.
func (e *Editor) Remember(prompt string) {
	isRepeat := len(e.history) > 0 && e.history[len(e.history)-1] == prompt
	if prompt != "" && !isRepeat {
		e.history = append(e.history, prompt)
		if e.back > 0 {
			e.back++
		}
	}
}

// Take applies what was read from the terminal.
func (e *Editor) Take(input string) (result Result) {
	e.unread = append(e.unread, input...)
	// A long paste comes in many pieces, and is looked through only once it has ended.
	latest := string(e.unread[max(0, len(e.unread)-len(input)-len(pasteEnd)):])
	inPaste := string(e.unread[:min(len(e.unread), len(pasteStart))]) == pasteStart
	if inPaste && !strings.Contains(latest, pasteEnd) {
		return result
	}
	var decoder uv.EventDecoder
	for len(e.unread) > 0 && !result.Leave {
		text, size, whole := leadingText(e.unread)
		if !whole {
			break
		}
		if size > 0 {
			e.insert(text)
		} else {
			var decoded uv.Event
			size, decoded = decoder.Decode(e.unread)
			if key, isKey := decoded.(uv.KeyPressEvent); isKey {
				e.press(tea.KeyPressMsg(key), &result)
			}
		}
		e.unread = e.unread[max(1, size):]
	}
	return result
}

// press applies a key that is not text.
func (e *Editor) press(key tea.KeyPressMsg, result *Result) {
	place := e.area.LineInfo()
	onFirstRow := e.area.Line() == 0 && place.RowOffset == 0
	onLastRow := e.area.Line() == e.area.LineCount()-1 && place.RowOffset >= place.Height-1
	switch name := key.String(); {
	case name == "enter", name == "ctrl+j": // the terminal turns Enter into a line feed
		e.enter(result)
	case name == "shift+enter", name == "alt+enter", name == "ctrl+alt+j":
		e.area.InsertRune('\n')
	case name == "ctrl+d" && e.Empty():
		result.Leave = true
	case onFirstRow && (name == "up" || name == "ctrl+p"):
		e.recall(e.back + 1)
	case onLastRow && (name == "down" || name == "ctrl+n"):
		e.recall(e.back - 1)
	default:
		e.area, _ = e.area.Update(key) // its commands blink the cursor and reach the clipboard
	}
}

// enter ends the prompt, unless a backslash at its end asks for another line.
func (e *Editor) enter(result *Result) {
	if kept, goesOn := strings.CutSuffix(e.area.Value(), `\`); goesOn {
		e.area.SetValue(kept + "\n")
		return
	}
	prompt := strings.NewReplacer(e.labels...).Replace(e.area.Value())
	if strings.TrimSpace(prompt) != "" {
		result.Prompts = append(result.Prompts, strings.TrimSpace(prompt))
	}
	e.area.Reset()
	e.back = 0
}

// Restore puts back a prompt that could not be sent.
func (e *Editor) Restore(prompt string) {
	e.area.Reset()
	e.insert(prompt)
}

func (e *Editor) recall(back int) {
	if back < 0 || back > len(e.history) {
		return
	}
	if e.back == 0 {
		e.draft = e.area.Value()
	}
	e.back = back
	if back == 0 {
		e.area.SetValue(e.draft)
	} else {
		e.Restore(e.history[len(e.history)-back])
	}
}

// insert adds text. The textarea would make spaces of its tabs, so text with tabs gets a label too.
func (e *Editor) insert(text string) {
	lines := strings.Count(strings.TrimRight(text, "\n"), "\n") + 1
	hasTabs := len(text) > 1 && strings.Contains(text, "\t")
	if len(text) > maxShownBytes || lines > maxShownLines || hasTabs {
		label := fmt.Sprintf("[paste %d: %d lines, %d bytes]", len(e.labels)/2+1, lines, len(text))
		e.labels, text = append(e.labels, label, text), label
	}
	e.area.InsertString(text)
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// leadingText reads the paste or the typed text that input starts with, if any. Where a terminal does
// not mark pastes, a line end that more text follows at once is part of one, and not the Enter key.
func leadingText(input []byte) (text string, size int, whole bool) {
	if pasted, isPaste := strings.CutPrefix(string(input), pasteStart); isPaste {
		text, _, whole = strings.Cut(pasted, pasteEnd)
		return lineEnds.Replace(text), len(pasteStart) + len(text) + len(pasteEnd), whole
	}
	for size < len(input) && utf8.FullRune(input[size:]) {
		r, n := utf8.DecodeRune(input[size:])
		if unicode.IsControl(r) && !strings.ContainsRune("\t\r\n", r) {
			break
		}
		size += n
	}
	text = strings.TrimRight(string(input[:size]), "\r\n")
	return lineEnds.Replace(text), len(text), utf8.FullRune(input)
}

// Draw returns what shows the editor from the start of a row, and what then takes it off the screen again.
func (e *Editor) Draw(columns, rows int) (draw, erase string) {
	e.area.MaxHeight = max(1, rows-2)
	e.area.SetWidth(columns - 1)   // a full row would leave the terminal's cursor in doubt
	e.area, _ = e.area.Update(nil) // scrolls to the cursor
	lines := strings.Split(e.area.View(), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " ")
	}
	at := e.area.Cursor()
	draw = strings.Join(lines, "\n") + "\r" + up(len(lines)-1-at.Y) + ansi.CursorForward(at.X)
	return draw, "\r" + up(at.Y) + ansi.EraseScreenBelow
}

func up(rows int) string {
	if rows <= 0 {
		return ""
	}
	return ansi.CursorUp(rows)
}
