package replay

import (
	"strconv"
	"strings"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/event"
)

// Outline gives a word for each output that bears on how a turn and its work end: the ends
// themselves, the codes of warnings, the messages that are abandoned, and counts of tokens.
func Outline(outputs []adapters.Output) string {
	var words []string
	for _, o := range outputs {
		if word := outline(o); word != "" {
			words = append(words, word)
		}
	}
	return strings.Join(words, " ")
}

func outline(o adapters.Output) string {
	switch o := o.(type) {
	case adapters.TurnEnded:
		if o.Continues {
			return "continues"
		}
		return withCode(string(o.Reason), o.Error)
	case adapters.WorkEnded:
		return withCode("work-ended", o.Error)
	case adapters.Emit:
		switch b := o.Body.(type) {
		case event.Warning:
			return b.Code
		case event.MessageAbandoned:
			return "abandons:" + b.MessageID
		case event.Usage:
			return strconv.FormatInt(b.Tokens(), 10)
		}
	}
	return ""
}

func withCode(word string, failure *event.Error) string {
	if failure == nil {
		return word
	}
	return word + ":" + failure.Code
}
