package acp

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/adapters/internal/rpc"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/acpwire"
	"github.com/supermux-go/supermux/permission"
)

// methodChoice is our own name for a permission request whose options are the answers to a question.
const methodChoice = "_supermux/choice"

// choice is a question in the form that Google's ACP server for Antigravity uses. Allowing it as
// a call would pick the first answer on the user's behalf.
var choice = exchange{askChoice, answerChoice}

func (d *decoder) isChoice(f *frame) bool {
	call := &f.Params.ToolCall
	// A request that describes any action is for the gate, so that deny rules see it.
	describesAction := hasMembers(call.RawInput) || len(call.Locations) > 0 ||
		slices.Contains([]string{"execute", "edit", "delete", "move", "fetch"}, call.Kind)
	// The verified agents have other ways to ask, and Gemini describes a call by its title alone.
	if f.Method != methodPermission || describesAction || d.vendor.agent.Verified != "" {
		return false
	}
	answers := 0
	for _, option := range f.Params.Options {
		if option.Kind == permission.AllowOnce {
			answers++
		}
	}
	// An earlier update may have described the call that this request only names.
	reported := d.calls.byID[call.CallID] != nil
	showsChange := slices.ContainsFunc(call.Content, func(c content) bool { return c.Type == "diff" })
	namesNoTool := !reported && !showsChange && call.Name == "" && slices.Contains([]string{"", "other", "think"}, call.Kind)
	return strings.HasPrefix(call.CallID, "interaction_") || (answers > 1 && namesNoTool)
}

func askChoice(params json.RawMessage) (adapters.Ask, error) {
	question := event.Question{
		ID: common.QuestionID(0), Prompt: cmp.Or(stringMember(member(params, "toolCall"), "title"), "Choose one."),
	}
	for _, option := range parse[[]acpwire.Option](member(params, "options")) {
		question.Options = append(question.Options, event.QuestionOption{ID: option.ID, Label: option.Name})
	}
	if len(question.Options) == 0 {
		return questionsAsk(nil)
	}
	return questionsAsk([]event.Question{question})
}

func answerChoice(_ json.RawMessage, v adapters.Verdict) json.RawMessage {
	picked := v.Answers[common.QuestionID(0)]
	if !v.Allow || len(picked) == 0 {
		return []byte(cancelledOutcome)
	}
	return selected(rpc.Marshal(picked[0]), false, "")
}
