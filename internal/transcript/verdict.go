package transcript

import (
	"maps"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

// Word says what became of a call or a question.
type Word string

// The words. A person denies a call, and the gate refuses one.
const (
	Waiting   Word = "waiting"
	Allowed   Word = "allowed"
	Denied    Word = "denied"
	Refused   Word = "refused"
	Answered  Word = "answered"
	Declined  Word = "declined"
	Expired   Word = "expired"
	Cancelled Word = "cancelled"
)

// Verdict is a decision, as a short sentence and in its parts.
type Verdict struct {
	// Text is like "Allowed by ada".
	Text string `json:"text"`
	Tone Tone   `json:"tone"`
	Word Word   `json:"word"`
	By   string `json:"by,omitempty"`
	// Lasting is "always" or "for this run", for an answer that is remembered.
	Lasting string `json:"lasting,omitempty"`
	// Detail is the gate's reason, the message of a denial, or the replies to a question.
	Detail string `json:"detail,omitempty"`
	// Automatic marks a decision for which nobody was asked.
	Automatic bool `json:"automatic,omitempty"`
}

// Sentence has all the parts, as in "denied always by ada: not on a Friday".
func (v Verdict) Sentence() string {
	if v.Word == Expired {
		return "expired: nobody answered in time"
	}
	return joined(joined(string(v.Word), " ", v.Lasting)+" by "+v.By, ": ", v.Detail)
}

// VerdictOf says how a request ended.
func VerdictOf(r event.RequestResolved) Verdict {
	v := Verdict{By: r.By, Tone: Plain}
	switch answer := r.Answer; {
	case r.Outcome == event.Expired:
		v.Word, v.Text = Expired, "Expired with no answer"
		return v
	case r.Outcome != event.Answered:
		v.Word = Cancelled
	case answer.Decline:
		v.Word = Declined
	case answer.Kind == "":
		v.Word, v.Tone, v.Detail = Answered, Good, replies(answer)
	case answer.Kind.Allows():
		v.Word, v.Tone, v.Lasting = Allowed, Good, lasting(answer)
	default:
		v.Word, v.Tone, v.Lasting, v.Detail = Denied, Bad, lasting(answer), answer.Message
		if r.MessageDeferred {
			v.Detail += " (the agent gets this with its next prompt)"
		}
	}
	v.Text = joined(capitalised(string(v.Word)), " by ", r.By)
	return v
}

func gateVerdict(b event.PermissionAuto) Verdict {
	v := Verdict{Word: Refused, Text: "Refused: " + b.Reason, Tone: Bad, By: b.By, Detail: b.Reason, Automatic: true}
	if b.Decision == permission.Allow {
		v.Word, v.Text, v.Tone = Allowed, "Allowed by "+b.By, Plain
	}
	return v
}

func replies(answer permission.Answer) string {
	var values []string
	for _, id := range slices.Sorted(maps.Keys(answer.Answers)) {
		values = append(values, strings.Join(answer.Answers[id], ", "))
	}
	return strings.Join(values, "; ")
}

func lasting(answer permission.Answer) string {
	switch {
	case answer.OptionID == permission.OptionAllowRun:
		return "for this run"
	case answer.OptionID == permission.OptionMoveWorkspace:
		return ""
	case answer.Kind == permission.AllowAlways, answer.Kind == permission.RejectAlways:
		return "always"
	}
	return ""
}
