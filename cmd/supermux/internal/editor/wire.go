package editor

import (
	"encoding/json"
	"time"

	"github.com/supermux-go/supermux/internal/acpwire"
)

const protocolVersion = 1

// ACP's own errors.
const (
	codeSignedOut = -32000
	codeNotFound  = -32002
)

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
	AuthMethods []authMethod `json:"authMethods"`
	AgentInfo   struct {
		Name    string `json:"name"`
		Title   string `json:"title"`
		Version string `json:"version"`
	} `json:"agentInfo"`
}

type authMethod struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Description string `json:"description"`
}

// sessionRequest holds the parameters of every session method, which do not clash.
type sessionRequest struct {
	SessionID  string              `json:"sessionId"`
	Cwd        string              `json:"cwd"`
	MCPServers []acpwire.MCPServer `json:"mcpServers"`
	ModeID     string              `json:"modeId"`
	Prompt     []acpwire.Block     `json:"prompt"`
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
	SessionID string    `json:"sessionId"`
	Cwd       string    `json:"cwd"`
	Title     string    `json:"title,omitempty"`
	UpdatedAt time.Time `json:"updatedAt"`
}

type listResponse struct {
	Sessions []listedSession `json:"sessions"`
}

type promptResponse struct {
	StopReason string `json:"stopReason"`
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
