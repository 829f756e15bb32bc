package antigravity

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/lazy"
)

type frame struct {
	Event          string `json:"event"`
	ConversationID string `json:"conversation_id"`
	Init           struct {
		PermissionMode string `json:"permission_mode"`
	} `json:"init"`
	Step   step   `json:"step_update"`
	Result result `json:"result"`
}

// parse keeps whatever it can read: the CLI changes often, and a field of a new
// type must not cost the rest. A line that is not JSON gives an empty frame.
func parse(line []byte) (f frame) {
	_ = json.Unmarshal(line, &f)
	return f
}

type step struct {
	Index    int     `json:"step_index"`
	State    string  `json:"state"`
	Type     string  `json:"step_type"`
	Text     string  `json:"text_delta"`
	Usage    *tokens `json:"usage"`
	ToolName string  `json:"tool_name"`
	Tool     struct {
		Name       string          `json:"name"`
		Parameters json.RawMessage `json:"parameters"`
		Output     string          `json:"output"`
		Error      errorText       `json:"error"`
	} `json:"tool_info"`
}

type tokens struct {
	Input     int64 `json:"input_tokens"`
	Output    int64 `json:"output_tokens"`
	Thinking  int64 `json:"thinking_tokens"`
	CacheRead int64 `json:"cache_read_tokens"`
}

func (t tokens) usage() event.Usage {
	// Antigravity's count of input leaves out the cache: recorded turns have more cached tokens than input.
	return event.Usage{
		InputTokens: t.Input + t.CacheRead, OutputTokens: t.Output,
		CachedTokens: t.CacheRead, ReasoningTokens: t.Thinking,
	}
}

type result struct {
	Status         string    `json:"status"`
	Response       string    `json:"response"`
	Error          errorText `json:"error"`
	FinishedReason string    `json:"finished_reason"`
	Denied         []denial  `json:"denied_actions"`
}

type denial struct {
	Action string `json:"action"`
	Name   string `json:"display_name"`
}

var signedOut = lazy.Regexp(`(?i)authenticat|\b(sign|logg?)(ed)?[ -]?in\b|\b401\b`)

func (r result) failure(now time.Time) event.Error {
	text := cmp.Or(string(r.Error), "Antigravity gave only the status "+cmp.Or(r.Status, "unknown"))
	failure := event.Error{
		Code: string(api.ErrAgentFailed), Message: text,
		Cause: common.CauseOf(0, text), RetryAt: common.RetryAt(text, now),
	}
	if signedOut().MatchString(text) {
		failure.Message += "; " + signIn
		failure.Cause = cmp.Or(failure.Cause, event.CauseSignedOut)
	}
	return failure
}

// errorText is an error, which comes as a string or as an object.
type errorText string

func (e *errorText) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(e)) == nil {
		return nil
	}
	var object struct {
		Message string `json:"message"`
	}
	_ = json.Unmarshal(data, &object) // any other shape is shown as it is
	*e = errorText(cmp.Or(object.Message, string(data)))
	return nil
}
