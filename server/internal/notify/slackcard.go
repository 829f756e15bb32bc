package notify

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/slack-go/slack"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/display"
	"github.com/supermux-go/supermux/internal/transcript"
	"github.com/supermux-go/supermux/permission"
)

const (
	// maxDetail is Slack's limit for one text, less room to say that it was cut.
	maxDetail = 2900
	maxBrief  = 300

	actionAllow   = "allow"
	actionDeny    = "deny"
	actionDecline = "decline"
)

// card is a request as Slack shows it. Its texts are already escaped and cut.
type card struct {
	requestID, sessionID string
	title, place         string
	detail               string
	notes                []string
	// answerOn is set if Slack may not answer.
	answerOn string
	question bool
	// noAllow says why there is no Allow button, if there is none.
	noAllow string
}

func newCard(e event.Event) card {
	c := card{requestID: e.RequestID(), sessionID: e.SessionID}
	var expires time.Time
	switch b := e.Body.(type) {
	case event.PermissionRequest:
		c.describeRequest(e.Agent, b)
		c.answerOn, expires = b.AnswerOn, b.ExpiresAt
	case event.UserQuestion:
		c.title, c.question = e.Agent+" has a question", true
		c.detail, _ = fit(literal(display.Visible(questionText(b))), maxDetail)
		c.noAllow = "Answer it in the inbox or a terminal."
		c.answerOn, expires = b.AnswerOn, b.ExpiresAt
	}
	if !expires.IsZero() {
		c.notes = append(c.notes, "It expires at "+expires.UTC().Format("15:04:05 MST on 2 January")+".")
	}
	return c
}

func (c *card) describeRequest(agent string, r event.PermissionRequest) {
	c.title = agent + " asks for permission"
	if r.Protected {
		c.title = "PROTECTED: " + c.title
	}
	text := callText(r.ToolCall)
	c.title += extent(text)
	var whole bool
	c.detail, whole = fit(literal(display.Visible(text)), maxDetail)
	if !whole {
		c.noAllow = "It is too long to show whole, so it can be allowed only in the inbox or a terminal."
	} else if !slices.ContainsFunc(r.Options, func(o permission.Option) bool { return o.Kind == permission.AllowOnce && !o.Confirm }) {
		c.noAllow = "It can be allowed only in the inbox or a terminal."
	}
	for _, note := range []struct {
		shown bool
		text  string
	}{
		{r.Sentence != "", r.Sentence},
		{len(r.Destinations) > 0, "Where data goes: " + strings.Join(r.Destinations, ", ")},
		{r.ToolCall.Dir != "", "It runs in " + r.ToolCall.Dir},
		{r.ToolCall.Unsandboxed, "It runs outside the agent's sandbox."},
		{r.ToolCall.Incomplete, "The agent did not show all of its arguments."},
		{r.Reason != "", "Why it asks: " + r.Reason},
	} {
		if note.shown {
			c.notes = append(c.notes, brief(note.text))
		}
	}
}

// extent gives the size of a long text, for its heading. Slack folds long texts, which could hide
// the part that matters behind blank lines or spaces.
func extent(text string) string {
	var sizes []string
	if lines := strings.Count(strings.TrimRight(text, "\n"), "\n") + 1; lines > 1 {
		sizes = append(sizes, fmt.Sprintf("%d lines", lines))
	}
	if characters := utf8.RuneCountInString(text); characters > maxBrief {
		sizes = append(sizes, fmt.Sprintf("%d characters", characters))
	}
	if sizes == nil {
		return ""
	}
	return " (" + strings.Join(sizes, ", ") + ")"
}

// callText is everything that allowing the call agrees to.
func callText(call permission.Call) string {
	rest := cmp.Or(call.Diff, call.Plan)
	if rest == "" && call.Command == "" && string(call.Input) != "{}" {
		rest = string(call.Input)
	}
	return strings.TrimSuffix(display.Call(call)+"\n"+rest, "\n")
}

func questionText(q event.UserQuestion) string {
	var lines []string
	for _, question := range q.Questions {
		lines = append(lines, question.Prompt)
		for _, option := range question.Options {
			lines = append(lines, "  - "+option.Label)
		}
	}
	return strings.Join(lines, "\n")
}

func (c *card) placeIn(s api.Session) {
	c.place = "Session " + s.ID
	if s.Owner != "" {
		c.place += ", owned by " + s.Owner
	}
	c.place = brief(c.place + ", in " + s.Dir)
}

// cardIn recovers the detail of a message that an earlier process posted.
func cardIn(m slack.Message, requestID string) card {
	c := card{requestID: requestID, title: "Request " + brief(requestID)}
	for _, block := range m.Blocks.BlockSet {
		if text, ok := block.(*slack.RichTextBlock); ok && len(text.Elements) == 1 {
			if code, ok := text.Elements[0].(*slack.RichTextPreformatted); ok && len(code.Elements) == 1 {
				if run, ok := code.Elements[0].(*slack.RichTextSectionTextElement); ok {
					c.detail = run.Text
				}
			}
		}
	}
	return c
}

// open is the message while the request waits.
func (c card) open(inbox string) []slack.MsgOption {
	notes := slices.Clone(c.notes)
	button := func(action, label string, style slack.Style) slack.BlockElement {
		return slack.NewButtonBlockElement(action, c.requestID, slack.NewTextBlockObject(slack.PlainTextType, label, false, false)).WithStyle(style)
	}
	buttons := []slack.BlockElement{button(actionAllow, "Allow", slack.StylePrimary), button(actionDeny, "Deny", slack.StyleDanger)}
	switch {
	case c.answerOn != "":
		notes, buttons = append(notes, brief("Approvals are local only: answer "+c.requestID+" in a terminal on "+c.answerOn+".")), nil
	case c.question:
		notes, buttons = append(notes, strings.TrimSpace(c.noAllow+" "+inbox)), []slack.BlockElement{button(actionDecline, "Decline", slack.StyleDanger)}
	case c.noAllow != "":
		notes, buttons = append(notes, strings.TrimSpace(c.noAllow+" "+inbox)), buttons[1:]
	}
	blocks := c.blocks(notes...)
	if len(buttons) > 0 {
		blocks = append(blocks, slack.NewActionBlock("", buttons...))
	}
	return message(c.title, blocks...)
}

// closed is the message once the request has ended.
func (c card) closed(end event.RequestResolved) []slack.MsgOption {
	verdict := transcript.VerdictOf(end)
	outcome := verdict.Text
	switch verdict.Word {
	case transcript.Expired:
		outcome = "Expired"
	case transcript.Cancelled:
		outcome = "Cancelled (" + end.By + ")"
	}
	c.title = brief(outcome) + " · " + c.title
	return message(c.title, c.blocks()...)
}

// blocks puts every text in rich text's plain elements, in which nothing is markup.
func (c card) blocks(notes ...string) []slack.Block {
	heading := slack.NewRichTextSection(slack.NewRichTextSectionTextElement(c.title, &slack.RichTextSectionTextStyle{Bold: true}))
	if c.place != "" {
		heading.Elements = append(heading.Elements, slack.NewRichTextSectionTextElement("\n"+c.place, nil))
	}
	blocks := []slack.Block{slack.NewRichTextBlock("", heading)}
	if c.detail != "" {
		blocks = append(blocks, slack.NewRichTextBlock("", &slack.RichTextPreformatted{
			Type: slack.RTEPreformatted, Elements: []slack.RichTextSectionElement{slack.NewRichTextSectionTextElement(c.detail, nil)},
		}))
	}
	if len(notes) > 0 {
		blocks = append(blocks, prose(strings.Join(notes, "\n")))
	}
	return blocks
}

func prose(text string) slack.Block {
	return slack.NewRichTextBlock("", slack.NewRichTextSection(slack.NewRichTextSectionTextElement(text, nil)))
}

// message has a summary for the phone's notification, and no link previews:
// to make a preview, Slack would fetch a URL that nobody has allowed.
func message(summary string, blocks ...slack.Block) []slack.MsgOption {
	return []slack.MsgOption{
		slack.MsgOptionText(summary, true), slack.MsgOptionBlocks(blocks...),
		slack.MsgOptionDisableMarkdown(), slack.MsgOptionDisableLinkUnfurl(), slack.MsgOptionDisableMediaUnfurl(),
	}
}

var markup = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`<[!@#]|<[A-Za-z][A-Za-z0-9+.-]*:|&(?:lt|gt|amp);`) })

// literal escapes the start of what Slack's other formats take for a mention, a
// link or an entity, so that safety does not rest on how a client draws rich text.
func literal(text string) string {
	return markup().ReplaceAllStringFunc(text, func(match string) string { return fmt.Sprintf(`\x%02x%s`, match[0], match[1:]) })
}

func brief(text string) string {
	text, _ = fit(literal(display.OneLine(text)), maxBrief)
	return text
}

// fit counts in UTF-16, the strictest reading of Slack's "characters".
func fit(text string, room int) (shown string, whole bool) {
	characters := 0
	for _, r := range text {
		room -= utf16.RuneLen(r)
		if room < 0 {
			return display.Cut(text, characters), false
		}
		characters++
	}
	return text, true
}
