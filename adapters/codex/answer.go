package codex

import (
	"encoding/json"
	"strings"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/adapters/internal/rpc"
)

// The asks that are no request of Codex's, and so have no method.
const (
	viaHook    = "hook"
	viaMessage = "message"
)

// ticket is an ask's Data: all that the driver needs to answer it.
type ticket struct {
	// Via is the request's method, or viaHook or viaMessage.
	Via string          `json:"via"`
	ID  json.RawMessage `json:"id,omitempty"`
	origin
	// Grant is what allowing a request for permissions gives.
	Grant *grant `json:"grant,omitempty"`
	// Schema is an MCP form's.
	Schema json.RawMessage `json:"schema,omitempty"`
	// Keys are Codex's ids of the questions.
	Keys []string `json:"keys,omitempty"`
}

type decisionResult struct {
	Decision string `json:"decision"`
}

type permissionsResult struct {
	Permissions grant  `json:"permissions"`
	Scope       string `json:"scope"`
}

type elicitationResult struct {
	Action  string          `json:"action"`
	Content json.RawMessage `json:"content,omitempty"`
}

type userInputResult struct {
	Answers map[string]userAnswer `json:"answers"`
}

type userAnswer struct {
	Answers []string `json:"answers"`
}

func (d *driver) Answer(ask adapters.Ask, v adapters.Verdict) []adapters.Frame {
	t := read[ticket](ask.Data)
	answer := adapters.Frame{To: ask.Entry, Line: t.answer(ask, v)}
	if v.Allow || v.Cancelled || v.Message == "" || t.ID == nil || t.TurnID == "" {
		return []adapters.Frame{answer}
	}
	// A refusal has no room for text. Sent just before it, a steer reaches the same model call.
	why := steerParams{ThreadID: t.ThreadID, TurnID: t.TurnID, Input: []input{textInput(v.Message)}}
	return []adapters.Frame{{Line: rpc.Request(v.ID, methodSteer, why)}, answer}
}

func (t ticket) answer(ask adapters.Ask, v adapters.Verdict) []byte {
	switch t.Via {
	case viaHook:
		if v.Allow {
			return []byte(hookPass)
		}
		return []byte(hookRefusal(v.Message))
	case viaMessage:
		if v.Allow {
			return steerLine(v.ID, t.ThreadID, []input{textInput(answersInWords(ask, v))})
		}
		return nil
	case methodPermissions:
		result := permissionsResult{Scope: "turn"}
		if v.Allow && t.Grant != nil {
			result.Permissions = *t.Grant
		}
		return rpc.Result(t.ID, result)
	case methodUserInput:
		return rpc.Result(t.ID, t.userInput(v))
	case methodElicitation:
		result := elicitationResult{Action: decision(v)}
		if v.Allow {
			result.Content = common.Content(t.Schema, v.Answers)
		}
		return rpc.Result(t.ID, result)
	}
	return rpc.Result(t.ID, decisionResult{Decision: decision(v)})
}

// decision never says "always": Codex would keep that in the user's rules.
func decision(v adapters.Verdict) string {
	switch {
	case v.Allow:
		return "accept"
	case v.Cancelled:
		return "cancel"
	}
	return "decline"
}

func (t ticket) userInput(v adapters.Verdict) userInputResult {
	result := userInputResult{Answers: map[string]userAnswer{}}
	for i, key := range t.Keys {
		if values := v.Answers[common.QuestionID(i)]; v.Allow && len(values) > 0 {
			result.Answers[key] = userAnswer{Answers: values}
		}
	}
	return result
}

func answersInWords(ask adapters.Ask, v adapters.Verdict) string {
	var parts []string
	for _, q := range ask.Questions {
		parts = append(parts, "> "+q.Prompt+"\n"+strings.Join(v.Answers[q.ID], ", "))
	}
	return strings.Join(parts, "\n\n")
}
