// Package ask turns the lines that a person enters into the answer to one request.
package ask

import (
	"slices"
	"strconv"
	"strings"

	"github.com/supermux-go/supermux/cmd/supermux/internal/view"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/display"
	"github.com/supermux-go/supermux/permission"
)

// declineWord is what a person types to decline. A plain "decline" could be a real answer.
const declineWord = "/decline"

var longKeys = map[string]string{"yes": "y", "allow": "y", "no": "n", "deny": "n", "always": "a"}

// Form is a request that is being answered. An empty line never answers it.
type Form struct {
	style   view.Style
	choices []view.Choice
	// confirming is the choice that waits for its second step.
	confirming *view.Choice
	// questions are those still to be answered.
	questions []event.Question
	answers   map[string]permission.Values
}

// New returns the form for a permission request or a question.
func New(style view.Style, request event.Event) *Form {
	f := &Form{style: style, answers: map[string]permission.Values{}}
	switch b := request.Body.(type) {
	case event.PermissionRequest:
		f.choices = view.Choices(b.Options)
	case event.UserQuestion:
		f.questions = b.Questions
	}
	return f
}

// Opening is what stands between the card and the first prompt.
func (f *Form) Opening() string {
	if len(f.questions) > 0 {
		return f.style.Question(f.questions[0])
	}
	return f.style.Keys(f.choices)
}

// Prompt is the line on which the person answers.
func (f *Form) Prompt() string {
	var text string
	switch {
	case f.confirming != nil:
		text = "This lasts. Type confirm to go on"
	case len(f.questions) > 0:
		text = ways(f.questions[0])
	default:
		var keys []string
		for _, c := range f.choices {
			keys = append(keys, c.Key)
		}
		text = strings.Join(keys, "/") + ", then Enter"
	}
	return f.style.Foot() + text + f.style.Cyan(" › ")
}

func ways(q event.Question) string {
	var ways []string
	if len(q.Options) > 0 && q.MultiSelect {
		ways = append(ways, "numbers like 1,2")
	} else if len(q.Options) > 0 {
		ways = append(ways, "a number")
	}
	if q.AllowFreeText {
		ways = append(ways, "your answer")
	}
	if q.Optional {
		ways = append(ways, "Enter to skip")
	}
	return strings.Join(ways, ", ") + " or " + declineWord
}

// Refusal is the answer to send when the person's input has ended.
func (f *Form) Refusal() permission.Answer {
	if f.choices == nil {
		return permission.Answer{Decline: true}
	}
	return permission.Answer{Kind: permission.RejectOnce}
}

// Take reads a line. It gives the answer once that is whole, and until then what
// to show before the next prompt.
func (f *Form) Take(line string) (answer *permission.Answer, more string) {
	if len(f.questions) > 0 {
		return f.takeValue(line)
	}
	if chosen := f.confirming; chosen != nil {
		f.confirming = nil
		if strings.EqualFold(line, "confirm") {
			return &permission.Answer{OptionID: chosen.ID, Confirm: true}, ""
		}
		return nil, f.style.Frame("Not confirmed.")
	}
	key, message, _ := strings.Cut(line, " ")
	key = strings.ToLower(strings.TrimRight(key, ",:"))
	i := slices.IndexFunc(f.choices, func(c view.Choice) bool { return c.Key == key || c.Key == longKeys[key] })
	switch {
	case line == "":
		return nil, ""
	case i < 0:
		return nil, f.style.Frame("That is not one of the keys.")
	case message != "" && f.choices[i].Kind.Allows():
		return nil, f.style.Frame("To allow, enter the key alone. Only a refusal takes a message.")
	case f.choices[i].Confirm:
		f.confirming = &f.choices[i]
		return nil, f.style.Frame(f.style.Option(f.choices[i].Option))
	}
	return &permission.Answer{OptionID: f.choices[i].ID, Message: strings.TrimSpace(message)}, ""
}

func (f *Form) takeValue(line string) (*permission.Answer, string) {
	q := f.questions[0]
	values := chosen(q, line)
	switch {
	case strings.EqualFold(line, declineWord):
		return &permission.Answer{Decline: true}, ""
	case line == "" && !q.Optional:
		return nil, ""
	case line == "":
	case values != nil:
		f.answers[q.ID] = values
	case q.AllowFreeText:
		f.answers[q.ID] = permission.Values{line}
	default:
		return nil, f.style.Frame(display.OneLine(strconv.Quote(line)) + " is not one of the choices.")
	}
	f.questions = f.questions[1:]
	if len(f.questions) > 0 {
		return nil, f.Opening()
	}
	return &permission.Answer{Answers: f.answers}, ""
}

// chosen gives the options that a line names, by their numbers or one's label, or nil.
func chosen(q event.Question, line string) (ids permission.Values) {
	for _, field := range strings.Fields(strings.ReplaceAll(line, ",", " ")) {
		n, err := strconv.Atoi(field)
		namesOption := err == nil && 1 <= n && n <= len(q.Options)
		oneTooMany := len(ids) > 0 && !q.MultiSelect
		if !namesOption || oneTooMany {
			return Values(q, line, false)
		}
		if id := q.Options[n-1].ID; !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// Values gives the options that text names by id or label, with commas between
// several. If it names none, the result is the text itself when orText is set.
func Values(q event.Question, text string, orText bool) permission.Values {
	if id, ok := optionID(q, text); ok {
		return permission.Values{id}
	}
	var ids permission.Values
	for part := range strings.SplitSeq(text, ",") {
		id, ok := optionID(q, strings.TrimSpace(part))
		if ok && q.MultiSelect {
			ids = append(ids, id)
		} else if orText {
			return permission.Values{text}
		} else {
			return nil
		}
	}
	return ids
}

func optionID(q event.Question, text string) (string, bool) {
	i := slices.IndexFunc(q.Options, func(o event.QuestionOption) bool { return o.ID == text })
	if i < 0 {
		i = slices.IndexFunc(q.Options, func(o event.QuestionOption) bool { return strings.EqualFold(o.Label, text) })
	}
	if i < 0 {
		return "", false
	}
	return q.Options[i].ID, true
}
