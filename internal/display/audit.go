package display

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

// ownWords are the words that [DecisionOf] adds to those of an entry.
const ownWords = "change revoked by level set to the agent's default asked because answer " +
	"once always deny allow for this remembered rule message grant of reason and moved workspace no sent with next prompt while runs"

// Decision is an audit entry in words. Its texts are the agent's or a user's: escape them.
type Decision struct {
	// Label is allow, deny, answered, expired, cancelled, revoked or change.
	Label string `json:"label"`
	What  string `json:"what"`
	// Notes say why it asked, which answer it got, and which grant or rule decided.
	Notes []string `json:"notes"`
}

// DecisionOf puts an audit entry into words.
func DecisionOf(e api.AuditEntry) Decision {
	d := Decision{Label: cmp.Or(string(e.Decision), string(e.Outcome), "change"), What: e.What, Notes: []string{}}
	if e.Revoked {
		d.Label = "revoked"
	} else if e.Outcome != "" && e.Outcome != event.Answered {
		d.Label = string(e.Outcome)
	}
	if spec, isChange := changedSpec(e); isChange {
		d.What = "level set to " + cmp.Or(Spec(spec), "the agent's default")
	}
	note := func(name, text string) {
		if text != "" {
			d.Notes = append(d.Notes, name+": "+text)
		}
	}
	note("Asked because", e.Asked)
	note("Answer", chosenOption(e))
	for _, reply := range e.Replies {
		note(reply.Prompt, cmp.Or(strings.Join(reply.Values, ", "), "no answer"))
	}
	for _, grant := range e.Grants {
		name := "Grant of " + grant.By
		if e.Scope != "" {
			name = "Remembered rule"
		}
		note(name, grant.Rule)
	}
	switch {
	case e.MessageDeferred:
		note("Message, sent with the next prompt", e.Reason)
	case e.OptionKind != "" && len(e.Grants) == 0, e.Scope != "":
		note("Message", e.Reason)
	default:
		note("Reason", e.Reason)
	}
	return d
}

// changedSpec reads the spec out of an entry that records a change of permissions.
func changedSpec(e api.AuditEntry) (spec permission.Spec, isChange bool) {
	text, isChange := strings.CutPrefix(e.What, "permissions ")
	if !isChange || e.Decision != "" {
		return spec, false
	}
	err := json.Unmarshal([]byte(text), &spec)
	return spec, err == nil
}

func chosenOption(e api.AuditEntry) string {
	switch {
	case e.OptionKind == "":
		return ""
	case e.OptionID == permission.OptionMoveWorkspace:
		return "Allow, and moved the workspace"
	case e.Scope == "" && e.OptionKind.Allows() && e.ToolCall.Tool == permission.BySandbox:
		return "Allow while this agent runs"
	case e.Scope == "" && e.OptionKind.Allows():
		return "Allow once"
	case e.Scope == "":
		return "Deny"
	case e.OptionKind.Allows():
		return "Always allow, for this " + string(e.Scope)
	}
	return "Always deny, for this " + string(e.Scope)
}

// Search finds a text in all that is shown of audit entries, in either case.
type Search struct {
	text string
	// stored are the words of the text that a matching entry's JSON must hold.
	stored [][]byte
}

// NewSearch returns the search for a text. An empty one matches every entry.
func NewSearch(text string) Search {
	s := Search{text: strings.ToLower(text)}
	// JSON may escape any other character.
	mayBeEscaped := func(r rune) bool { return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyz0123456789", r) }
	for _, word := range strings.FieldsFunc(s.text, mayBeEscaped) {
		if !strings.Contains(ownWords, word) {
			s.stored = append(s.stored, []byte(word))
		}
	}
	return s
}

// MayMatch rules out most entries by their JSON, which is several times quicker than decoding it.
func (s Search) MayMatch(data []byte) bool {
	if len(s.stored) == 0 {
		return true
	}
	data = bytes.ToLower(data)
	return !slices.ContainsFunc(s.stored, func(word []byte) bool { return !bytes.Contains(data, word) })
}

// Matches reports whether one of the entry's lines holds the text.
func (s Search) Matches(e api.AuditEntry) bool {
	if s.text == "" {
		return true
	}
	d := DecisionOf(e)
	lines := append(d.Notes, d.Label, d.What, e.SessionID, "by "+e.By)
	return slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(strings.ToLower(line), s.text) })
}
