// Package acpwire has the shapes of the Agent Client Protocol that the editor
// bridge, the demo agent and the ACP adapter share. The adapter reads a stranger's
// frames with more lenient types of its own.
package acpwire

import "github.com/supermux-go/supermux/permission"

// MCPServer is a server on stdio that a session is to use.
type MCPServer struct {
	Name    string     `json:"name"`
	Command string     `json:"command"`
	Args    []string   `json:"args"`
	Env     []Variable `json:"env"`
}

// Variable is one of an environment.
type Variable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Block is one part of a prompt.
type Block struct {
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

// PermissionRequest is the parameters of session/request_permission.
type PermissionRequest struct {
	SessionID string   `json:"sessionId"`
	ToolCall  ToolCall `json:"toolCall"`
	Options   []Option `json:"options"`
}

// Option is one answer that a [PermissionRequest] offers.
type Option struct {
	ID   string                `json:"optionId"`
	Name string                `json:"name"`
	Kind permission.OptionKind `json:"kind"`
}

// PermissionResponse answers a [PermissionRequest].
type PermissionResponse struct {
	Outcome struct {
		Outcome  string `json:"outcome"`
		OptionID string `json:"optionId"`
	} `json:"outcome"`
	Meta struct {
		// Message goes with a refusal.
		Message string `json:"followup_message"`
	} `json:"_meta"`
}
