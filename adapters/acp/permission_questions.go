package acp

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/adapters/internal/rpc"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

// permissionQuestions are questions that come as a permission request, as Qwen
// Code's do. Allowing such a request would tell the model that the user has
// answered, with no answers.
var permissionQuestions = exchange{askPermissionQuestions, answerPermissionQuestions}

type permissionQuestion struct {
	Question    string                 `json:"question"`
	MultiSelect bool                   `json:"multiSelect"`
	Options     []event.QuestionOption `json:"options"`
}

// holdsQuestions reports whether a permission request is really a list of questions.
func holdsQuestions(u *update) bool {
	if u.Kind != "think" {
		return false
	}
	questions := parse[[]permissionQuestion](member(u.RawInput, "questions"))
	return len(questions) > 0 && questions[0].Question != ""
}

func permissionQuestionsIn(params json.RawMessage) []permissionQuestion {
	return parse[[]permissionQuestion](member(member(member(params, "toolCall"), "rawInput"), "questions"))
}

func askPermissionQuestions(params json.RawMessage) (adapters.Ask, error) {
	var questions []event.Question
	for i, q := range permissionQuestionsIn(params) {
		for j := range q.Options {
			q.Options[j].ID = q.Options[j].Label
		}
		questions = append(questions, event.Question{
			ID: common.QuestionID(i), Prompt: q.Question, MultiSelect: q.MultiSelect, AllowFreeText: true, Options: q.Options,
		})
	}
	return questionsAsk(questions)
}

// answerPermissionQuestions picks the option that goes on, and puts the answers beside it by each question's index.
func answerPermissionQuestions(params json.RawMessage, v adapters.Verdict) json.RawMessage {
	type outcome struct {
		Outcome  string `json:"outcome"`
		OptionID string `json:"optionId"`
	}
	result := struct {
		Outcome outcome           `json:"outcome"`
		Answers map[string]string `json:"answers,omitempty"`
	}{Answers: map[string]string{}}
	wanted := permission.RejectOnce
	if v.Allow {
		wanted = permission.AllowOnce
		for i := range permissionQuestionsIn(params) {
			result.Answers[strconv.Itoa(i)] = strings.Join(v.Answers[common.QuestionID(i)], ", ")
		}
	}
	for _, option := range parse[[]json.RawMessage](member(params, "options")) {
		if stringMember(option, "kind") == string(wanted) && !v.Cancelled {
			result.Outcome = outcome{"selected", stringMember(option, "optionId")}
			return rpc.Marshal(result)
		}
	}
	return []byte(cancelledOutcome)
}
