package claude

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

// askData is what the driver needs to answer an ask.
type askData struct {
	ID      json.RawMessage `json:"id"`
	Subtype string          `json:"subtype"`
	// Form is a question tool's input, or an elicitation's schema.
	Form json.RawMessage `json:"form,omitempty"`
}

type openAsk struct {
	entry  uint64
	callID string
}

func (d *decoder) reply(seq uint64, line []byte) {
	d.put(adapters.Reply{Frames: []adapters.Frame{{To: seq, Line: line}}})
}

func (d *decoder) request(seq uint64, f *frame) {
	r := cmp.Or(f.Request, &request{})
	data := askData{ID: f.RequestID, Subtype: r.Subtype}
	ask := adapters.Ask{Entry: seq, SubagentID: r.AgentID}
	callID := r.ToolUseID
	switch r.Subtype {
	case askTool:
		ask.Questions = toolQuestions(r)
		if len(ask.Questions) > 0 {
			data.Form = r.Input
		} else {
			ask.Call = d.track(callID, r.ToolName, r.Input, "", r.AgentID)
		}
	case askHook:
		var in hookInput
		_ = json.Unmarshal(r.Input, &in) // what is missing makes the call incomplete
		callID, ask.SubagentID, ask.VetoOnly = cmp.Or(in.ToolUseID, callID), in.AgentID, !portable(d.config.Spec)
		ask.Call = d.track(callID, in.ToolName, in.ToolInput, in.Cwd, in.AgentID)
	case askForm:
		var err error
		ask.Questions, err = common.Questions(strings.TrimSpace(r.Server+": "+r.Message+" "+r.URL), r.Schema)
		if err != nil {
			d.reply(seq, answerLine(data, adapters.Verdict{}))
			d.emit("", event.Warning{Code: "unsupported_form", Message: fmt.Sprintf("declined a form from the MCP server %q: %v", r.Server, err)})
			return
		}
		data.Form = r.Schema
	default:
		message := fmt.Sprintf("supermux does not handle Claude Code's request %q", r.Subtype)
		d.reply(seq, reply{Subtype: "error", RequestID: f.RequestID, Error: message}.line())
		d.emit("", event.Warning{Code: "unknown_request", Message: message})
		return
	}
	ask.Data, ask.Background = common.JSON(data), d.outlivesTurn(r.Subtype, ask.SubagentID)
	d.asks[string(f.RequestID)] = openAsk{seq, callID}
	d.put(ask)
}

func (d *decoder) outlivesTurn(subtype, subagent string) bool {
	if subagent == "" && subtype != askForm {
		return !d.turn.open
	}
	// An elicitation does not say whose call raised it, and a subagent may run
	// below one that is in the background.
	for _, t := range d.tasks {
		mayHaveAsked := t.subagent || subagent != ""
		if t.background && mayHaveAsked {
			return true
		}
	}
	return !d.turn.open
}

func (d *decoder) answered(r *response) {
	ask, ok := d.asks[string(r.RequestID)]
	delete(d.asks, string(r.RequestID))
	if call := d.calls[ask.callID]; ok && call != nil && r.Body.refuses() {
		call.hubRefused = true
	}
}

func (d *decoder) withdrawn(f *frame) {
	if ask, ok := d.asks[string(f.RequestID)]; ok {
		delete(d.asks, string(f.RequestID))
		d.put(adapters.Withdraw{Entry: ask.entry})
	}
}

type toolQuestion struct {
	Question    string `json:"question"`
	MultiSelect bool   `json:"multiSelect"`
	Options     []struct {
		Label       string `json:"label"`
		Description string `json:"description"`
	} `json:"options"`
}

func parseQuestions(in input) (list []toolQuestion) {
	_ = json.Unmarshal(in["questions"], &list) // the CLI has checked the shape
	return list
}

func toolQuestions(r *request) (questions []event.Question) {
	if r.ToolName != "AskUserQuestion" {
		return nil
	}
	for i, q := range parseQuestions(parseInput(r.Input)) {
		// The CLI makes sure that a question's labels differ.
		options := make([]event.QuestionOption, len(q.Options))
		for j, o := range q.Options {
			options[j] = event.QuestionOption{ID: o.Label, Label: o.Label, Description: o.Description}
		}
		questions = append(questions, event.Question{
			ID: common.QuestionID(i), Prompt: q.Question, MultiSelect: q.MultiSelect, AllowFreeText: true, Options: options,
		})
	}
	return questions
}

// withAnswers returns a question tool's input with the answers filled in, or
// nil if there is no such input.
func withAnswers(form json.RawMessage, answers map[string]permission.Values) json.RawMessage {
	in := parseInput(form)
	if in == nil {
		return nil
	}
	byText := map[string]string{}
	for i, q := range parseQuestions(in) {
		byText[q.Question] = strings.Join(answers[common.QuestionID(i)], ", ")
	}
	in["answers"] = common.JSON(byText)
	return common.JSON(in)
}
