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
)

type grokQuestion struct {
	Question    string                 `json:"question"`
	Options     []event.QuestionOption `json:"options"`
	MultiSelect bool                   `json:"multiSelect"`
}

func askGrokQuestions(params json.RawMessage) (adapters.Ask, error) {
	var questions []event.Question
	for i, q := range parse[[]grokQuestion](member(params, "questions")) {
		options := []event.QuestionOption{}
		for _, o := range q.Options {
			// Grok takes labels for answers, so two that are alike are one choice.
			if o.ID = o.Label; !hasLabel(options, o.Label) {
				options = append(options, o)
			}
		}
		questions = append(questions, event.Question{
			ID: common.QuestionID(i), Prompt: q.Question, MultiSelect: q.MultiSelect, AllowFreeText: true, Options: options,
		})
	}
	return questionsAsk(questions)
}

func hasLabel(options []event.QuestionOption, label string) bool {
	return slices.ContainsFunc(options, func(o event.QuestionOption) bool { return o.Label == label })
}

func answerGrokQuestions(params json.RawMessage, v adapters.Verdict) json.RawMessage {
	if !v.Allow {
		return []byte(`{"outcome":"cancelled"}`)
	}
	type annotation struct {
		Notes string `json:"notes"`
	}
	answers, annotations := map[string][]string{}, map[string]annotation{}
	for i, q := range parse[[]grokQuestion](member(params, "questions")) {
		var free []string
		for _, value := range v.Answers[common.QuestionID(i)] {
			if hasLabel(q.Options, value) {
				answers[q.Question] = append(answers[q.Question], value)
			} else {
				free = append(free, value)
			}
		}
		if free != nil {
			answers[q.Question] = append(answers[q.Question], "Other")
			annotations[q.Question] = annotation{strings.Join(free, "\n")}
		}
	}
	return rpc.Marshal(struct {
		Outcome     string                `json:"outcome"`
		Answers     map[string][]string   `json:"answers"`
		Annotations map[string]annotation `json:"annotations,omitempty"`
	}{"accepted", answers, annotations})
}

func askGrokPlan(params json.RawMessage) (adapters.Ask, error) {
	return planAsk(params, "exit_plan_mode", stringMember(params, "planContent"))
}

func answerGrokPlan(_ json.RawMessage, v adapters.Verdict) json.RawMessage {
	if v.Allow {
		return []byte(`{"outcome":"approved"}`)
	}
	return rpc.Marshal(struct {
		Outcome  string `json:"outcome"`
		Feedback string `json:"feedback,omitempty"`
	}{"cancelled", v.Message})
}

// grokResponse counts one model call as Anthropic does, with the cache apart from the input.
type grokResponse struct {
	Uncached  int64 `json:"input_tokens"`
	Read      int64 `json:"cache_read_input_tokens"`
	Created   int64 `json:"cache_creation_input_tokens"`
	Generated int64 `json:"output_tokens"`
}

func (r grokResponse) usage() event.Usage {
	return event.Usage{InputTokens: r.Uncached + r.Read + r.Created, CachedTokens: r.Read, OutputTokens: r.Generated}
}

// grokNotice is the update of a _x.ai/session_notification.
type grokNotice struct {
	Type    string `json:"type"`
	Attempt int    `json:"attempt"`
	Reason  string `json:"reason"`
	Message string `json:"message"`

	PromptID   string `json:"prompt_id"`
	StopReason string `json:"stop_reason"`
	// Usage is the turn's in camel case, and one response's in snake case.
	Usage struct {
		tokenCounts
		grokResponse
	} `json:"usage"`

	Tool string `json:"tool_name"`
	Runs []struct {
		Name   string `json:"name"`
		Status struct {
			Status string `json:"status"`
		} `json:"status"`
	} `json:"runs"`
}

func observeGrok(d *decoder, f *frame) bool {
	d.watchGrokMishaps(f)
	if !d.Prompted || f.hasID() || f.Params.SessionID != d.Session {
		return false
	}
	switch kind := f.Params.Update.Type; {
	case f.Method == "_x.ai/session_notification":
		d.grokNotice(kind, f)
	// A background command that ends wakes the model, in a turn with no prompt.
	case f.Method == methodUpdate && !d.turn.open() && f.Params.Meta.PromptID != "" && f.Params.Meta.PromptID != d.LastPrompt &&
		(kind == "agent_message_chunk" || kind == "agent_thought_chunk" || kind == "tool_call"):
		d.turn.unprompted, d.message = true, message{}
		d.put(adapters.TurnBegan{})
	}
	return false
}

func (d *decoder) grokNotice(kind string, f *frame) {
	read := func() grokNotice { return parse[grokNotice](member(f.params(), "update")) }
	switch {
	case kind == "hook_execution":
		n := read()
		for _, run := range n.Runs {
			if strings.HasPrefix(run.Name, grokHookPrefix) && run.Status.Status != "success" && !d.turn.cancelled {
				d.warn("gate_bypassed", "the hook that makes Grok Build ask did not run (%s), so its own rules decided on %s",
					clip(run.Status.Status), clip(n.Tool))
			}
		}
	case kind == "turn_completed":
		n := read()
		if d.LastPrompt = n.PromptID; d.turn.unprompted {
			d.reportTokens(n.Usage.tokenCounts.usage())
			d.endTurn(n.StopReason)
		}
	case !d.turn.open():
	case kind == "response_completed":
		n := read()
		d.modelCalled(acpwire.ModelCall{Usage: n.Usage.grokResponse.usage()})
	case kind == "retry_state":
		n := read()
		e := *d.vendor.explain(failure{Message: cmp.Or(n.Reason, n.Message)}, d.now).Event()
		if n.Type == "retrying" {
			e.Attempt = max(n.Attempt, 1)
			d.emit("", e)
		} else if d.turn.unprompted { // no result will say so
			d.turn.failure = &e
		}
	}
}
