package codex

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/event"
)

// emptyForm is the schema of an elicitation that only wants a yes or a no.
var emptyForm = json.RawMessage(`{"type":"object","properties":{}}`)

type userInputRequest struct {
	Questions []struct {
		ID       string `json:"id"`
		Header   string `json:"header"`
		Question string `json:"question"`
		IsOther  bool   `json:"isOther"`
		Options  []struct {
			Label       string `json:"label"`
			Description string `json:"description"`
		} `json:"options"`
	} `json:"questions"`
}

func (d *decoder) userInput(t ticket, r userInputRequest) {
	if len(r.Questions) == 0 {
		d.send(t.answer(adapters.Ask{}, adapters.Verdict{}))
		return
	}
	questions := make([]event.Question, len(r.Questions))
	for i, asked := range r.Questions {
		questions[i] = newQuestion(i, cmp.Or(asked.Question, asked.Header), asked.IsOther || len(asked.Options) == 0)
		for _, option := range asked.Options {
			addOption(&questions[i], option.Label, option.Description)
		}
		t.Keys = append(t.Keys, asked.ID)
	}
	d.ask(adapters.Ask{Questions: questions}, t)
}

func newQuestion(index int, prompt string, freeText bool) event.Question {
	return event.Question{ID: common.QuestionID(index), Prompt: prompt, AllowFreeText: freeText, Options: []event.QuestionOption{}}
}

// addOption skips a label that is there already: the answer is the label, so the two would be one.
func addOption(q *event.Question, label, description string) {
	if !slices.ContainsFunc(q.Options, func(o event.QuestionOption) bool { return o.ID == label }) {
		q.Options = append(q.Options, event.QuestionOption{ID: label, Label: label, Description: description})
	}
}

// looseQuestion is part of a message. The turn does not wait for it, and its
// answer is an ordinary message too.
type looseQuestion struct {
	Title   string   `json:"title"`
	Options []string `json:"options"`
}

func (d *decoder) askLooseQuestions(threadID string, loose []looseQuestion) {
	if len(loose) == 0 || threadID != d.Thread {
		return
	}
	questions := make([]event.Question, len(loose))
	for i, asked := range loose {
		questions[i] = newQuestion(i, asked.Title, true)
		for _, label := range asked.Options {
			addOption(&questions[i], label, "")
		}
	}
	d.ask(adapters.Ask{Questions: questions}, ticket{Via: viaMessage, origin: origin{ThreadID: threadID}})
}

// withdrawLooseQuestions takes the user's next prompt for their answer.
func (d *decoder) withdrawLooseQuestions() {
	d.withdrawIf(func(a openAsk) bool { return a.via == viaMessage })
}

type elicitationRequest struct {
	Server  string          `json:"serverName"`
	Mode    string          `json:"mode"`
	Message string          `json:"message"`
	URL     string          `json:"url"`
	Schema  json.RawMessage `json:"requestedSchema"`
	Meta    json.RawMessage `json:"_meta"`
}

// elicitation is Codex's approval of an MCP call, or else the server's own question.
func (d *decoder) elicitation(t ticket, r elicitationRequest) {
	meta := read[struct {
		Kind      string          `json:"codex_approval_kind"`
		Tool      string          `json:"tool_name"`
		Arguments json.RawMessage `json:"tool_params"`
	}](r.Meta)
	t.Schema = emptyForm
	switch {
	case meta.Kind == "mcp_tool_call":
		d.mcpApproval(t, r.Server, meta.Tool, meta.Arguments)
		return
	case r.Mode == "url":
		r.Message += "\n" + r.URL
	default:
		t.Schema = r.Schema
	}
	questions, err := common.Questions(r.Message, t.Schema)
	if err != nil || t.Schema == nil {
		d.send(t.answer(adapters.Ask{}, adapters.Verdict{}))
		d.warn("unreadable_request", "The MCP server "+r.Server+" sent a form that cannot be shown, so it was declined.")
		return
	}
	d.ask(adapters.Ask{Questions: questions}, t)
}
