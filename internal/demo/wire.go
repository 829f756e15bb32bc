package demo

import (
	"encoding/json"

	"github.com/supermux-go/supermux/internal/acpwire"
	"github.com/supermux-go/supermux/permission"
)

type sessionRef struct {
	SessionID string `json:"sessionId"`
}

// hostParams is the union of what the host's calls carry.
type hostParams struct {
	sessionRef
	Cwd        string              `json:"cwd"`
	MCPServers []acpwire.MCPServer `json:"mcpServers"`
	Prompt     []acpwire.Block     `json:"prompt"`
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

func textContent(text string) []acpwire.ToolContent {
	if text == "" {
		return nil
	}
	return []acpwire.ToolContent{acpwire.TextContent(text)}
}

var permissionOptions = []acpwire.Option{
	{ID: "allow_once", Name: "Allow", Kind: permission.AllowOnce},
	{ID: "reject_once", Name: "Deny", Kind: permission.RejectOnce},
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
