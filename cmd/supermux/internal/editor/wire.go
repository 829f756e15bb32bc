package editor

import (
	"encoding/json"

	"github.com/supermux-go/supermux/permission"
)

const protocolVersion = 1

// codeNotFound is ACP's error for a resource that does not exist.
const codeNotFound = -32002

type empty struct{}

type initializeRequest struct {
	ClientCapabilities struct {
		Elicitation struct {
			Form *empty `json:"form"`
		} `json:"elicitation"`
	} `json:"clientCapabilities"`
}

type initializeResponse struct {
	ProtocolVersion   int `json:"protocolVersion"`
	AgentCapabilities struct {
		LoadSession        bool `json:"loadSession"`
		PromptCapabilities struct {
			Image           bool `json:"image"`
			EmbeddedContext bool `json:"embeddedContext"`
		} `json:"promptCapabilities"`
		SessionCapabilities struct {
			List   empty  `json:"list"`
			Close  empty  `json:"close"`
			Resume *empty `json:"resume,omitempty"`
		} `json:"sessionCapabilities"`
	} `json:"agentCapabilities"`
	AuthMethods []empty `json:"authMethods"`
	AgentInfo   struct {
		Name    string `json:"name"`
		Title   string `json:"title"`
		Version string `json:"version"`
	} `json:"agentInfo"`
}

// sessionRequest holds the parameters of every session method, which do not clash.
type sessionRequest struct {
	SessionID  string      `json:"sessionId"`
	Cwd        string      `json:"cwd"`
	MCPServers []mcpServer `json:"mcpServers"`
	ModeID     string      `json:"modeId"`
	Prompt     []block     `json:"prompt"`
}

type mcpServer struct {
	Name    string   `json:"name"`
	Command string   `json:"command"`
	Args    []string `json:"args"`
	Env     []struct {
		Name  string `json:"name"`
		Value string `json:"value"`
	} `json:"env"`
}

// block is one part of a prompt.
type block struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Data     []byte `json:"data"`
	MimeType string `json:"mimeType"`
	URI      string `json:"uri"`
	Resource struct {
		URI      string `json:"uri"`
		Text     string `json:"text"`
		Blob     []byte `json:"blob"`
		MimeType string `json:"mimeType"`
	} `json:"resource"`
}

type sessionResponse struct {
	SessionID string     `json:"sessionId,omitempty"`
	Modes     *modeState `json:"modes,omitempty"`
}

type modeState struct {
	Current   string `json:"currentModeId"`
	Available []mode `json:"availableModes"`
}

type mode struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Description string `json:"description"`
}

type listedSession struct {
	SessionID string `json:"sessionId"`
	Cwd       string `json:"cwd"`
}

type listResponse struct {
	Sessions []listedSession `json:"sessions"`
}

type promptResponse struct {
	StopReason string `json:"stopReason"`
}

// update is the closed set of what a session/update carries.
type update interface{ isUpdate() }

func (chunk) isUpdate()      {}
func (toolCall) isUpdate()   {}
func (plan) isUpdate()       {}
func (modeUpdate) isUpdate() {}

type notification struct {
	SessionID string `json:"sessionId"`
	Update    update `json:"update"`
}

type text struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

type chunk struct {
	Update  string `json:"sessionUpdate"`
	Content text   `json:"content"`
}

type toolCall struct {
	Update    string          `json:"sessionUpdate,omitempty"`
	ID        string          `json:"toolCallId"`
	Title     string          `json:"title,omitempty"`
	Kind      string          `json:"kind,omitempty"`
	Status    string          `json:"status,omitempty"`
	Content   []toolContent   `json:"content,omitzero"`
	Locations []location      `json:"locations,omitempty"`
	RawInput  json.RawMessage `json:"rawInput,omitempty"`
}

// toolContent is text, or else a diff.
type toolContent struct {
	Type    string  `json:"type"`
	Content *text   `json:"content,omitempty"`
	Path    string  `json:"path,omitempty"`
	OldText *string `json:"oldText,omitempty"`
	NewText *string `json:"newText,omitempty"`
}

type location struct {
	Path string `json:"path"`
}

type plan struct {
	Update  string      `json:"sessionUpdate"`
	Entries []planEntry `json:"entries"`
}

type planEntry struct {
	Content  string `json:"content"`
	Priority string `json:"priority"`
	Status   string `json:"status"`
}

type modeUpdate struct {
	Update  string `json:"sessionUpdate"`
	Current string `json:"currentModeId"`
}

type permissionRequest struct {
	SessionID string   `json:"sessionId"`
	ToolCall  toolCall `json:"toolCall"`
	Options   []option `json:"options"`
}

type option struct {
	ID   string                `json:"optionId"`
	Name string                `json:"name"`
	Kind permission.OptionKind `json:"kind"`
}

type permissionResponse struct {
	Outcome struct {
		Outcome  string `json:"outcome"`
		OptionID string `json:"optionId"`
	} `json:"outcome"`
}

type elicitation struct {
	SessionID string `json:"sessionId"`
	Mode      string `json:"mode"`
	Message   string `json:"message"`
	Schema    struct {
		Type       string           `json:"type"`
		Properties map[string]field `json:"properties"`
		Required   []string         `json:"required,omitempty"`
	} `json:"requestedSchema"`
}

type field struct {
	Type  string   `json:"type"`
	Title string   `json:"title"`
	OneOf []choice `json:"oneOf,omitempty"`
	Items struct {
		AnyOf []choice `json:"anyOf"`
	} `json:"items,omitzero"`
}

type choice struct {
	Const       string `json:"const"`
	Title       string `json:"title"`
	Description string `json:"description,omitempty"`
}

type elicitationResponse struct {
	Action  string                     `json:"action"`
	Content map[string]json.RawMessage `json:"content"`
}

type cancelRequest struct {
	RequestID uint64 `json:"requestId"`
}
