package acp

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"

	"github.com/supermux-go/supermux/adapters/internal/rpc"
	"github.com/supermux-go/supermux/internal/acpwire"
)

const (
	methodInitialize = "initialize"
	methodNew        = "session/new"
	methodLoad       = "session/load"
	methodResume     = "session/resume"
	methodFork       = "session/fork"
	methodPrompt     = "session/prompt"
	methodCancel     = "session/cancel"
	methodSetMode    = "session/set_mode"
	methodSetModel   = "session/set_model"
	methodSetOption  = "session/set_config_option"
	methodUpdate     = "session/update"
	methodPermission = "session/request_permission"
	methodElicit     = "elicitation/create"
	methodWithdraw   = "$/cancel_request"

	codeAuthRequired     = -32000
	codeRequestCancelled = -32800

	cancelledOutcome = `{"outcome":{"outcome":"cancelled"}}`
)

// frame has the fields of every frequent line, so that one pass reads any of them.
type frame struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params struct {
		SessionID string           `json:"sessionId"`
		Update    update           `json:"update"`
		ToolCall  update           `json:"toolCall"`
		Options   []acpwire.Option `json:"options"`
		RequestID json.RawMessage  `json:"requestId"`
		Meta      struct {
			PromptID string `json:"promptId"`
			// Sent and CallBegan are when Grok wrote this line and began its model call, in Unix milliseconds.
			Sent      int64 `json:"agentTimestampMs"`
			CallBegan int64 `json:"streamStartMs"`
		} `json:"_meta"`
	} `json:"params"`
	Result json.RawMessage `json:"result"`
	Error  *failure        `json:"error"`

	line []byte
}

func (f *frame) hasID() bool { return len(f.ID) > 0 && string(f.ID) != "null" }

func (f *frame) params() json.RawMessage { return member(f.line, "params") }

type update struct {
	Type string `json:"sessionUpdate"`

	MessageID string   `json:"messageId"`
	Content   contents `json:"content"`

	CallID    string `json:"toolCallId"`
	Name      string `json:"name"`
	Title     string `json:"title"`
	Kind      string `json:"kind"`
	Status    string `json:"status"`
	Locations []struct {
		Path string `json:"path"`
	} `json:"locations"`
	RawInput  json.RawMessage `json:"rawInput"`
	RawOutput json.RawMessage `json:"rawOutput"`
	Meta      struct {
		Tool struct {
			Name string `json:"name"`
		} `json:"x.ai/tool"`
		// ToolName and Usage are Qwen Code's.
		ToolName string       `json:"toolName"`
		Usage    *tokenCounts `json:"usage"`
	} `json:"_meta"`

	Entries []todo         `json:"entries"`
	Mode    string         `json:"currentModeId"`
	Options []configOption `json:"configOptions"`
	Cost    *struct {
		Amount   float64 `json:"amount"`
		Currency string  `json:"currency"`
	} `json:"cost"`
}

type todo struct {
	ID      string `json:"id,omitempty"`
	Content string `json:"content"`
	Status  string `json:"status"`
}

// content is a block of a message, or an item of a call's content.
type content struct {
	Type  string `json:"type"`
	Text  string `json:"text"`
	Inner struct {
		Text string `json:"text"`
	} `json:"content"`
	Path    string `json:"path"`
	OldText string `json:"oldText"`
	NewText string `json:"newText"`
}

// contents is one block in a chunk, and a list in a call.
type contents []content

func (c *contents) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte("{")) {
		*c = contents{parse[content](data)}
	} else {
		*c = parse[[]content](data)
	}
	return nil
}

type failure struct {
	Code    int64
	Message string
	Data    json.RawMessage
}

func (f *failure) UnmarshalJSON(data []byte) error {
	*f = failureOf(rpc.ReadError(data))
	return nil
}

type initializeResult struct {
	Version      int `json:"protocolVersion"`
	Capabilities struct {
		Load   bool `json:"loadSession"`
		Prompt struct {
			Image bool `json:"image"`
		} `json:"promptCapabilities"`
		MCP struct {
			HTTP bool `json:"http"`
		} `json:"mcpCapabilities"`
		Session struct {
			Resume *struct{} `json:"resume"`
		} `json:"sessionCapabilities"`
	} `json:"agentCapabilities"`
	Info struct {
		Name string `json:"name"`
	} `json:"agentInfo"`
	Meta struct {
		RefusalMessage bool `json:"refusalMessage"`
	} `json:"_meta"`
}

// sessionResult answers a call that opens a session or sets an option.
type sessionResult struct {
	SessionID string `json:"sessionId"`
	Modes     struct {
		Current   string `json:"currentModeId"`
		Available []struct {
			ID string `json:"id"`
		} `json:"availableModes"`
	} `json:"modes"`
	Models struct {
		Current string `json:"currentModelId"`
	} `json:"models"`
	Options []configOption `json:"configOptions"`
}

type configOption struct {
	ID       string `json:"id"`
	Category string `json:"category"`
	Current  string `json:"currentValue"`
	// Choices are values, or groups of them.
	Choices []struct {
		Value   string `json:"value"`
		Grouped []struct {
			Value string `json:"value"`
		} `json:"options"`
	} `json:"options"`
}

type sessionParams struct {
	SessionID string `json:"sessionId"`
}

// decodeLeniently passes over a field of the wrong type, since an agent's
// extension may use a name that another agent uses otherwise.
func decodeLeniently[T any](data []byte, into *T) bool {
	err := json.Unmarshal(data, into)
	_, mistyped := errors.AsType[*json.UnmarshalTypeError](err)
	return err == nil || mistyped
}

// parse returns as much of a T as data holds.
func parse[T any](data []byte) T {
	var v T
	if len(data) > 0 {
		decodeLeniently(data, &v)
	}
	return v
}

func resultLine(id, result []byte) []byte {
	return slices.Concat([]byte(`{"jsonrpc":"2.0","id":`), id, []byte(`,"result":`), result, []byte(`}`))
}
