package demo

import "encoding/json"

type sessionRef struct {
	SessionID string `json:"sessionId"`
}

// hostParams is the union of what the host's calls carry.
type hostParams struct {
	sessionRef
	Cwd        string      `json:"cwd"`
	MCPServers []mcpServer `json:"mcpServers"`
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

type block struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	MimeType string `json:"mimeType,omitempty"`
	Data     []byte `json:"data,omitempty"`
}

type promptResult struct {
	StopReason string `json:"stopReason"`
	Usage      tokens `json:"usage,omitzero"`
}

type tokens struct {
	Input  int64 `json:"inputTokens"`
	Output int64 `json:"outputTokens"`
	Total  int64 `json:"totalTokens"`
}

type chunkUpdate struct {
	Update    string `json:"sessionUpdate"`
	MessageID string `json:"messageId"`
	Content   block  `json:"content"`
}

type planUpdate struct {
	Update  string      `json:"sessionUpdate"`
	Entries []planEntry `json:"entries"`
}

type planEntry struct {
	Content  string `json:"content"`
	Priority string `json:"priority"`
	Status   string `json:"status"`
}

type usageUpdate struct {
	Update string `json:"sessionUpdate"`
	Used   int64  `json:"used"`
	Size   int64  `json:"size"`
	Cost   cost   `json:"cost,omitzero"`
}

type cost struct {
	Amount   float64 `json:"amount"`
	Currency string  `json:"currency"`
}

// toolCall is a call, an update to one, or the subject of a permission request.
type toolCall struct {
	Update    string          `json:"sessionUpdate,omitempty"`
	ID        string          `json:"toolCallId"`
	Name      string          `json:"name,omitempty"`
	Title     string          `json:"title,omitempty"`
	Kind      string          `json:"kind,omitempty"`
	Status    string          `json:"status,omitempty"`
	Locations []location      `json:"locations,omitempty"`
	Content   []toolContent   `json:"content,omitempty"`
	RawInput  json.RawMessage `json:"rawInput,omitempty"`
	RawOutput *exitStatus     `json:"rawOutput,omitempty"`
}

type toolInput struct {
	Command string `json:"command,omitempty"`
	Path    string `json:"path,omitempty"`
	URL     string `json:"url,omitempty"`
	Plan    string `json:"plan,omitempty"`
}

func (in toolInput) raw() json.RawMessage {
	data, _ := json.Marshal(in)
	return data
}

type exitStatus struct {
	ExitCode int `json:"exitCode"`
}

type location struct {
	Path string `json:"path"`
}

// toolContent is text or a diff.
type toolContent struct {
	Type    string  `json:"type"`
	Content block   `json:"content,omitzero"`
	Path    string  `json:"path,omitempty"`
	OldText *string `json:"oldText,omitempty"`
	NewText *string `json:"newText,omitempty"`
}

func textContent(text string) []toolContent {
	if text == "" {
		return nil
	}
	return []toolContent{{Type: "content", Content: block{Type: "text", Text: text}}}
}

const permissionOptions = `[{"optionId":"allow_once","kind":"allow_once","name":"Allow"},
{"optionId":"reject_once","kind":"reject_once","name":"Deny"}]`

type permissionRequest struct {
	sessionRef
	ToolCall toolCall        `json:"toolCall"`
	Options  json.RawMessage `json:"options"`
}

type permissionReply struct {
	Outcome struct {
		Outcome  string `json:"outcome"`
		OptionID string `json:"optionId"`
	} `json:"outcome"`
	Meta struct {
		Message string `json:"followup_message"`
	} `json:"_meta"`
}

type elicitation struct {
	sessionRef
	Mode    string `json:"mode"`
	Message string `json:"message"`
	Schema  schema `json:"requestedSchema"`
}

type schema struct {
	Type       string            `json:"type"`
	Title      string            `json:"title,omitempty"`
	Enum       []string          `json:"enum,omitempty"`
	Items      *schema           `json:"items,omitempty"`
	Properties map[string]schema `json:"properties,omitempty"`
	Required   []string          `json:"required,omitempty"`
}
