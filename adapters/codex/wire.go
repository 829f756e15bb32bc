package codex

import (
	"encoding/base64"
	"encoding/json"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/rpc"
)

// The calls that both the driver and the decoder know.
const (
	methodConfig    = "config/read"
	methodStart     = "thread/start"
	methodResume    = "thread/resume"
	methodFork      = "thread/fork"
	methodTurn      = "turn/start"
	methodCompact   = "thread/compact/start"
	methodSteer     = "turn/steer"
	methodInterrupt = "turn/interrupt"
	methodClean     = "thread/backgroundTerminals/clean"
)

// The requests that Codex makes.
const (
	methodCommandApproval = "item/commandExecution/requestApproval"
	methodPatchApproval   = "item/fileChange/requestApproval"
	methodPermissions     = "item/permissions/requestApproval"
	methodUserInput       = "item/tool/requestUserInput"
	methodElicitation     = "mcpServer/elicitation/request"
)

// A call's id begins with its purpose, which is how the decoder learns it.
const (
	idSteer = "steer:"
	idAgain = "again:"
	idStop  = "stop:"
)

// sandboxTypes gives a turn's spelling of each sandbox that a thread can have.
var sandboxTypes = map[string]string{readOnly: "readOnly", workspaceWrite: "workspaceWrite", fullAccess: "dangerFullAccess"}

type sandboxPolicy struct {
	Type                string   `json:"type"`
	WritableRoots       []string `json:"writableRoots,omitempty"`
	NetworkAccess       bool     `json:"networkAccess,omitempty"`
	ExcludeSlashTmp     bool     `json:"excludeSlashTmp,omitempty"`
	ExcludeTmpdirEnvVar bool     `json:"excludeTmpdirEnvVar,omitempty"`
}

// mode returns the thread's spelling. A type that is unknown stays as it is,
// and so counts as a sandbox.
func (p sandboxPolicy) mode() string {
	for mode, name := range sandboxTypes {
		if name == p.Type {
			return mode
		}
	}
	return p.Type
}

// writeConfig is the table sandbox_workspace_write of the user's config.
type writeConfig struct {
	WritableRoots       []string `json:"writable_roots,omitempty"`
	NetworkAccess       bool     `json:"network_access,omitempty"`
	ExcludeSlashTmp     bool     `json:"exclude_slash_tmp,omitempty"`
	ExcludeTmpdirEnvVar bool     `json:"exclude_tmpdir_env_var,omitempty"`
}

func (w writeConfig) policy(mode string) *sandboxPolicy {
	if mode != workspaceWrite {
		return &sandboxPolicy{Type: sandboxTypes[mode]}
	}
	return &sandboxPolicy{
		Type: sandboxTypes[mode], WritableRoots: w.WritableRoots, NetworkAccess: w.NetworkAccess,
		ExcludeSlashTmp: w.ExcludeSlashTmp, ExcludeTmpdirEnvVar: w.ExcludeTmpdirEnvVar,
	}
}

type configResult struct {
	Config struct {
		Instructions string      `json:"developer_instructions"`
		Summary      string      `json:"model_reasoning_summary"`
		Write        writeConfig `json:"sandbox_workspace_write"`
	} `json:"config"`
	Layers []struct {
		Name struct {
			Folder string `json:"dotCodexFolder"`
		} `json:"name"`
		DisabledReason string `json:"disabledReason"`
	} `json:"layers"`
}

type threadResult struct {
	Thread struct {
		ID string `json:"id"`
	} `json:"thread"`
	// ApprovalPolicy is an object for the granular policy.
	ApprovalPolicy json.RawMessage `json:"approvalPolicy"`
	Reviewer       string          `json:"approvalsReviewer"`
	Model          string          `json:"model"`
	Sandbox        sandboxPolicy   `json:"sandbox"`
}

func (r threadResult) policy() policy {
	p := policy{Sandbox: r.Sandbox.mode()}
	if json.Unmarshal(r.ApprovalPolicy, &p.Approval) != nil {
		p.Approval = "granular"
	}
	return p
}

type input struct {
	Type string  `json:"type"`
	Text *string `json:"text,omitempty"`
	URL  string  `json:"url,omitempty"`
}

func textInput(text string) input { return input{Type: "text", Text: &text} }

func promptInput(p adapters.Prompt) []input {
	inputs := make([]input, 0, 1+len(p.Images))
	if p.Text != "" || len(p.Images) == 0 {
		inputs = append(inputs, textInput(p.Text))
	}
	for _, image := range p.Images {
		url := "data:" + image.MediaType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
		inputs = append(inputs, input{Type: "image", URL: url})
	}
	return inputs
}

type turnParams struct {
	ThreadID       string          `json:"threadId"`
	Input          []input         `json:"input"`
	MessageID      string          `json:"clientUserMessageId,omitempty"`
	ApprovalPolicy string          `json:"approvalPolicy,omitempty"`
	SandboxPolicy  *sandboxPolicy  `json:"sandboxPolicy,omitempty"`
	Model          string          `json:"model,omitempty"`
	Effort         string          `json:"effort,omitempty"`
	OutputSchema   json.RawMessage `json:"outputSchema,omitempty"`
}

type steerParams struct {
	ThreadID string  `json:"threadId"`
	TurnID   string  `json:"expectedTurnId"`
	Input    []input `json:"input"`
}

// origin says where a notification or a request comes from, or which turn a call is for.
type origin struct {
	ThreadID string `json:"threadId"`
	TurnID   string `json:"turnId,omitempty"`
}

func interruptLine(id, threadID, turnID string) []byte {
	return rpc.Request(id, methodInterrupt, origin{ThreadID: threadID, TurnID: turnID})
}

func cleanLine(id, threadID string) []byte {
	return rpc.Request(id, methodClean, origin{ThreadID: threadID})
}

// read decodes what it can. A field that changed its type is left zero, which
// suits a notification but not a request.
func read[T any](data json.RawMessage) (value T) {
	_ = json.Unmarshal(data, &value)
	return value
}
