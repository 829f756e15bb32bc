package requests

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/display"
	"github.com/supermux-go/supermux/permission"
)

// maxText bounds a refusal's message and a free-text reply.
const maxText = 64 << 10

func invalid(format string, args ...any) error {
	return api.Errorf(api.ErrInvalidInput, format, args...)
}

// Choose returns the option that an answer to a permission request means.
func Choose(options []permission.Option, a permission.Answer) (permission.Option, error) {
	switch {
	case len(a.Answers) > 0 || a.Decline:
		return permission.Option{}, invalid("this is a permission request, not a question; give one of %s", offered(options))
	case a.OptionID == "" && a.Kind == "":
		return permission.Option{}, invalid("the answer names no option; give the optionId or kind of one of %s", offered(options))
	case len(a.Message) > maxText:
		return permission.Option{}, invalid("the message is over %d KiB; shorten it", maxText>>10)
	}
	hasID := func(o permission.Option) bool { return o.ID == a.OptionID }
	if a.Kind == "" && !slices.ContainsFunc(options, hasID) {
		// An agent may have its own id for an option that the person knows by its kind.
		a.OptionID, a.Kind = "", permission.OptionKind(a.OptionID)
	}
	i := slices.IndexFunc(options, func(o permission.Option) bool {
		if a.OptionID != "" {
			return o.ID == a.OptionID && (a.Kind == "" || a.Kind == o.Kind)
		}
		return o.Kind == a.Kind && o.ID != permission.OptionAllowRun && o.ID != permission.OptionMoveWorkspace
	})
	if i < 0 {
		return permission.Option{}, notOffered(options, a)
	}
	if options[i].Confirm && !a.Confirm {
		return permission.Option{}, invalid("%q needs a second step; answer again with confirm", options[i].Label)
	}
	return options[i], nil
}

// notOffered explains why an answer fits no option. Two options are never chosen by their kind, since
// each does something else than the kind says.
func notOffered(options []permission.Option, a permission.Answer) error {
	var ofKind []string
	for _, o := range options {
		if a.OptionID == "" && o.Kind == a.Kind {
			ofKind = append(ofKind, fmt.Sprintf("the option id %s for %q", named(o.ID), o.Label))
		}
	}
	if len(ofKind) > 0 {
		return invalid("this request has no plain %s; give %s", a.Kind, strings.Join(ofKind, ", or "))
	}
	return invalid("this request does not offer %.80q; it offers %s", strings.TrimSpace(a.OptionID+" "+string(a.Kind)), offered(options))
}

// named makes an id that an agent chose safe to put in an error.
func named(id string) string {
	if plain := !strings.ContainsAny(id, " \t") && display.OneLine(id) == id; plain && len(id) <= 80 {
		return id
	}
	return display.OneLine(fmt.Sprintf("%.80q", id))
}

func listed(ids []string) string {
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = named(id)
	}
	return strings.Join(names, ", ")
}

func offered(options []permission.Option) string {
	names := make([]string, len(options))
	for i, o := range options {
		names[i] = named(o.ID)
		if o.ID != string(o.Kind) {
			names[i] += " (" + string(o.Kind) + ")"
		}
	}
	return strings.Join(names, ", ")
}

// CheckReplies checks an answer to a question, and returns it with each option
// named by its id, where the answer used its label.
func CheckReplies(questions []event.Question, a permission.Answer) (permission.Answer, error) {
	switch {
	case a.OptionID != "" || a.Kind != "":
		return a, invalid("this is a question, not a permission request; give answers, or decline")
	case a.Decline && len(a.Answers) > 0:
		return a, invalid("give answers or decline, not both")
	case len(a.Message) > maxText:
		return a, invalid("the message is over %d KiB; shorten it", maxText>>10)
	case a.Decline:
		return a, nil
	}
	ids := make([]string, len(questions))
	replies := map[string]permission.Values{}
	for i, q := range questions {
		ids[i] = q.ID
	}
	for id := range a.Answers {
		if !slices.Contains(ids, id) {
			return a, invalid("there is no question %.80q; the questions are %s", id, listed(ids))
		}
	}
	for _, q := range questions {
		values, err := checkReply(q, a.Answers[q.ID])
		if err != nil {
			return a, err
		}
		if len(values) > 0 {
			replies[q.ID] = values
		}
	}
	return permission.Answer{Answers: replies}, nil
}

func checkReply(q event.Question, given permission.Values) (values permission.Values, err error) {
	if len(given) == 0 && !q.Optional {
		return nil, invalid("question %s has no answer; answer it, or decline", named(q.ID))
	}
	if len(given) > 1 && !q.MultiSelect {
		return nil, invalid("question %s takes one value, not %d", named(q.ID), len(given))
	}
	for _, value := range given {
		if value, err = checkValue(q, value); err != nil {
			return nil, err
		}
		if !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	return values, nil
}

func checkValue(q event.Question, value string) (string, error) {
	ids := make([]string, len(q.Options))
	for i, o := range q.Options {
		ids[i] = o.ID
	}
	if slices.Contains(ids, value) {
		return value, nil
	}
	if i := slices.IndexFunc(q.Options, func(o event.QuestionOption) bool { return o.Label == value }); i >= 0 {
		return ids[i], nil
	}
	number, notNumber := strconv.ParseFloat(value, 64)
	_, notInteger := strconv.ParseInt(value, 10, 64)
	switch {
	case !q.AllowFreeText:
		return "", invalid("question %s has no option %.80q; choose from %s", named(q.ID), value, listed(ids))
	case strings.TrimSpace(value) == "" || len(value) > maxText:
		return "", invalid("the answer to question %s must be text of at most %d KiB, and not empty", named(q.ID), maxText>>10)
	case q.Format == "integer" && notInteger != nil:
		return "", invalid("question %s takes a whole number, not %.80q", named(q.ID), value)
	case q.Format == "number" && (notNumber != nil || math.IsNaN(number) || math.IsInf(number, 0)):
		return "", invalid("question %s takes a number, not %.80q", named(q.ID), value)
	case q.Minimum != nil && number < *q.Minimum:
		return "", invalid("question %s takes at least %v, not %.80s", named(q.ID), *q.Minimum, value)
	case q.Maximum != nil && number > *q.Maximum:
		return "", invalid("question %s takes at most %v, not %.80s", named(q.ID), *q.Maximum, value)
	}
	return value, nil
}
