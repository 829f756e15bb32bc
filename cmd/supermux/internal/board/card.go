package board

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/supermux-go/supermux/cmd/supermux/internal/ask"
	"github.com/supermux-go/supermux/cmd/supermux/internal/view"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

// card is the one request on the screen, and how far its answer has come.
type card struct {
	request event.Event
	style   view.Style
	form    *ask.Form
	expires time.Time
	command bool

	choices []view.Choice
	// questions are those still to be answered. picked holds the numbers chosen so far for the first of
	// them.
	questions []event.Question
	picked    []string
	// entry is set while a line is being typed.
	entry *lineEntry
	// chosen is the option that waits for its second step, and hint says why a key did nothing.
	chosen, hint string

	rows  []string
	width int
	// top is the first row in view, and page is the number of rows in view. read is set once the last row
	// has been seen.
	top, page int
	read      bool
}

// lineEntry is a line being typed, which goes to the form after lead.
type lineEntry struct {
	prompt, lead string
	text         []rune
}

func newCard(style view.Style, request event.Event) *card {
	c := &card{request: request, style: style, form: ask.New(style, request)}
	// The card's text is laid out once, so the time left is shown apart from it.
	switch b := request.Body.(type) {
	case event.PermissionRequest:
		c.choices, c.command = view.Choices(b.Options), b.ToolCall.Command != ""
		c.expires, b.ExpiresAt = b.ExpiresAt, time.Time{}
		c.request.Body = b
	case event.UserQuestion:
		c.questions = b.Questions
		c.expires, b.ExpiresAt = b.ExpiresAt, time.Time{}
		c.request.Body = b
	}
	return c
}

// press takes a key that is not typed into a line, and gives the answer once that is whole.
func (c *card) press(key string) *permission.Answer {
	c.hint = ""
	if len(c.questions) > 0 {
		return c.pressAtQuestion(key)
	}
	i := slices.IndexFunc(c.choices, func(choice view.Choice) bool { return choice.Key == key })
	endUnread := c.command && !c.read
	switch {
	case key == "t":
		c.entry = &lineEntry{prompt: "Deny, and tell the agent", lead: "n "}
	case i < 0:
	case c.choices[i].Kind.Allows() && (c.page == 0 || endUnread):
		c.hint = "Read to the end first: PgDn or Space."
	case c.choices[i].Confirm:
		c.chosen, c.entry = c.style.Option(c.choices[i].Option), &lineEntry{prompt: "This lasts. Type confirm"}
		fallthrough
	default:
		return c.take(key)
	}
	return nil
}

func (c *card) pressAtQuestion(key string) *permission.Answer {
	q := c.questions[0]
	number, _ := strconv.Atoi(key)
	switch listed := number >= 1 && number <= len(q.Options); {
	case key == "n":
		return new(c.form.Refusal())
	case key == "t", key == "enter" && len(q.Options) == 0:
		c.entry = &lineEntry{prompt: "Your answer"}
	case key == "enter":
		return c.take(strings.Join(c.picked, ","))
	case !listed:
	case len(q.Options) > 9:
		c.entry = &lineEntry{prompt: "Your answer", text: []rune(key)}
	case !q.MultiSelect:
		return c.take(key)
	case slices.Contains(c.picked, key):
		c.picked = slices.DeleteFunc(c.picked, func(picked string) bool { return picked == key })
	default:
		c.picked = append(c.picked, key)
	}
	return nil
}

// submit ends the line that is being typed. An abandoned one answers nothing.
func (c *card) submit(abandoned bool) *permission.Answer {
	line, confirming := c.entry.lead+strings.TrimSpace(string(c.entry.text)), c.chosen != ""
	c.entry, c.chosen = nil, ""
	if abandoned && !confirming {
		return nil
	} else if abandoned {
		line = "" // the form, too, must leave its second step
	}
	answer := c.take(line)
	if answer == nil && confirming {
		c.hint = "Not confirmed."
	}
	return answer
}

func (c *card) take(line string) *permission.Answer {
	answer, more := c.form.Take(line)
	switch {
	case answer != nil, more == "", len(c.questions) == 0:
	case more == c.form.Opening():
		c.questions, c.picked, c.rows, c.top = c.questions[1:], nil, nil, 0
	default:
		c.hint = "That is not one of the choices."
	}
	return answer
}

// body wraps the card. A dotted edge marks a row that only continues the one above.
func (c *card) body(width int) []string {
	if c.rows != nil && c.width == width {
		return c.rows
	}
	text := c.style.Card(c.request)
	if len(c.questions) > 0 {
		text += c.form.Opening()
	}
	c.rows, c.width = nil, width
	edge, continued := c.style.Yellow("│"), c.style.Yellow("┆")
	// The ids are moved to the end and the blank line below them is dropped, so that a small screen starts
	// with the call.
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	for _, line := range slices.Concat(lines[:1], lines[min(3, len(lines)):], lines[1:2]) {
		inside, framed := strings.CutPrefix(line, edge)
		if exact, indented := strings.CutPrefix(inside, "   "); indented {
			c.rows = append(c.rows, hang(breakExactly(exact, width-4), edge+"   ", continued+"   ")...)
		} else if framed {
			c.rows = append(c.rows, hang(breakAtWords(strings.TrimPrefix(inside, " "), width-2), edge+" ", continued+" ")...)
		} else {
			c.rows = append(c.rows, hang(breakAtWords(line, width-2), "", edge+" ")...)
		}
	}
	return c.rows
}

// keys lists the ways to answer, dimmed while they do not work yet.
func (c *card) keys(armed bool) (items []string) {
	style := c.style
	if !armed {
		style = view.Style{}
	}
	add := func(key, label string) {
		if item := style.Bold(style.Cyan(key)) + " " + label; armed {
			items = append(items, item)
		} else {
			items = append(items, c.style.Dim(item))
		}
	}
	if len(c.questions) == 0 {
		for _, choice := range c.choices {
			add(choice.Key, style.Option(choice.Option))
		}
		add("t", "Deny with a message")
		return items
	}
	q := c.questions[0]
	switch numbers := "1-" + strconv.Itoa(len(q.Options)); {
	case len(q.Options) > 0 && q.MultiSelect:
		add(numbers, "Pick")
		add("enter", strings.TrimSpace("Send "+strings.Join(c.picked, ", ")))
	case len(q.Options) > 0:
		add(numbers, "Choose")
	}
	if q.AllowFreeText {
		add("t", "Type an answer")
	}
	if q.Optional && !q.MultiSelect && len(q.Options) > 0 {
		add("enter", "Skip")
	}
	add("n", "Decline")
	return items
}

// controls is what stands below the body, and does not scroll.
func (c *card) controls(width int, armed bool) []string {
	var rows []string
	switch {
	case c.chosen != "":
		rows = breakAtWords(c.chosen, width-2)
		fallthrough
	case c.entry != nil:
		typed := breakExactly(c.entry.prompt+c.style.Cyan(" › ")+view.Brief(string(c.entry.text))+"▏", width-2)
		rows = append(rows, typed[max(0, len(typed)-3):]...)
	default:
		rows = flow(c.keys(armed), width-2)
	}
	if c.hint != "" {
		rows = append(rows, breakAtWords(c.style.Red(c.hint), width-2)...)
	}
	return hang(rows, c.style.Yellow("│ "), c.style.Yellow("│ "))
}

// height is the rows that would show the card whole.
func (c *card) height(width int) int { return len(c.body(width)) + len(c.controls(width, true)) + 2 }

// window fits the card into at most height rows, and notes how much of it was in view.
func (c *card) window(width, height int, armed bool, now time.Time) []string {
	body, controls := c.body(width), c.controls(width, armed)
	controls = controls[:max(0, min(len(controls), height-2-min(len(body), height/3)))]
	c.page = max(0, min(len(body), height-len(controls)-2))
	c.top = max(0, min(c.top, len(body)-c.page))
	below := len(body) - c.top - c.page
	endInView := below == 0 && c.page > 0
	c.read = c.read || endInView
	divider := c.style.Yellow("│")
	switch {
	case below > 0:
		divider = c.style.Yellow(fmt.Sprintf("├ ▼ %s: PgDn", view.Count(below, "more row")))
	case c.top > 0:
		divider = c.style.Yellow(fmt.Sprintf("├ ▲ %s above: PgUp", view.Count(c.top, "row")))
	}
	foot := "One moment"
	if c.entry != nil {
		foot = "Type, then Enter"
	} else if armed {
		foot = "Press a key"
	}
	if left := c.expires.Sub(now); left > 0 {
		foot += " · expires in " + left.Round(time.Second).String()
	}
	foot = c.style.Foot() + c.style.Dim(foot)
	rows := slices.Concat(body[c.top:c.top+c.page], []string{divider}, controls, []string{foot})
	return rows[:max(0, min(len(rows), height))]
}
