package claude

import (
	"encoding/json"
	"errors"
	"strings"
)

const (
	controlRequest  = "control_request"
	controlResponse = "control_response"

	// The requests of the CLI that wait for a decision.
	askTool = "can_use_tool"
	askHook = "hook_callback"
	askForm = "elicitation"
)

// frame is every kind of line at once, so that each is parsed a single time.
type frame struct {
	Type      string `json:"type"`
	Subtype   string `json:"subtype"`
	UUID      string `json:"uuid"`
	SessionID string `json:"session_id"`
	AgentID   string `json:"agent_id"`
	ParentID  string `json:"parent_tool_use_id"`

	RequestID json.RawMessage `json:"request_id"`
	Request   *request        `json:"request"`
	Response  *response       `json:"response"`

	Event      streamEvent  `json:"event"`
	Message    message      `json:"message"`
	ToolResult *toolDetails `json:"tool_use_result"`
	ResultMeta []resultMeta `json:"tool_result_meta"`
	// Abandoned names the blocks of a reply that broke off, and Supersedes the frames that this one replaces.
	Abandoned *struct {
		Message string `json:"api_message_id"`
		From    int    `json:"from_block_index"`
	} `json:"abandoned_blocks"`
	Supersedes []string `json:"supersedes"`
	// Structured is a result's answer under a schema.
	Structured json.RawMessage `json:"structured_output"`

	// Of system and command_lifecycle frames.
	PermissionMode string `json:"permissionMode"`
	CommandID      string `json:"command_uuid"`
	State          string `json:"state"`
	Status         string `json:"status"`
	TaskID         string `json:"task_id"`
	TaskType       string `json:"task_type"`
	ToolUseID      string `json:"tool_use_id"`
	Description    string `json:"description"`
	Backgrounded   bool   `json:"is_backgrounded"`
	Patch          struct {
		Status       string `json:"status"`
		Backgrounded bool   `json:"is_backgrounded"`
	} `json:"patch"`
	Attempt     int    `json:"attempt"`
	MaxRetries  int    `json:"max_retries"`
	Error       string `json:"error"`
	ErrorStatus int    `json:"error_status"`

	// Of the system frames that tell the user something.
	Servers   []serverStatus `json:"mcp_servers"`
	Content   string         `json:"content"`
	Level     string         `json:"level"`
	StopsTurn bool           `json:"prevent_continuation"`
	Submitted struct {
		Reason string `json:"reason"`
	} `json:"prompt_submit_outcome"`
	OriginalModel string `json:"original_model"`
	FallbackModel string `json:"fallback_model"`

	Limit limitInfo `json:"rate_limit_info"`
	// Waiting is set in a retry that waits for a usage limit to reset.
	Waiting struct {
		ResetsAt float64 `json:"resets_at"`
	} `json:"usage_limit"`
	RetryDelayMs float64 `json:"retry_delay_ms"`

	// Of result frames.
	APIStatus      int                   `json:"api_error_status"`
	ModelCalls     int                   `json:"num_turns"`
	IsError        bool                  `json:"is_error"`
	TerminalReason string                `json:"terminal_reason"`
	Result         string                `json:"result"`
	Errors         []string              `json:"errors"`
	PromptIDs      []string              `json:"user_message_uuids"`
	Origin         *struct{}             `json:"origin"`
	Usage          tokens                `json:"usage"`
	TotalCost      float64               `json:"total_cost_usd"`
	ModelUsage     map[string]modelUsage `json:"model_usage_since_last_result"`
}

// parse reads a line. The same key holds different types in different frames,
// so a field of another type is left empty rather than spoiling the rest.
func parse(line []byte, f *frame) bool {
	err := json.Unmarshal(line, f)
	_, mismatch := errors.AsType[*json.UnmarshalTypeError](err)
	return err == nil || mismatch
}

type serverStatus struct {
	Name   string `json:"name"`
	Status string `json:"status"`
}

// account says where the CLI found a login, and where a key.
type account struct {
	TokenSource string `json:"tokenSource"`
	KeySource   string `json:"apiKeySource"`
}

type request struct {
	Subtype   string          `json:"subtype"`
	ToolName  string          `json:"tool_name"`
	ToolUseID string          `json:"tool_use_id"`
	AgentID   string          `json:"agent_id"`
	Input     json.RawMessage `json:"input"`

	Server  string          `json:"mcp_server_name"`
	Message string          `json:"message"`
	URL     string          `json:"url"`
	Schema  json.RawMessage `json:"requested_schema"`
}

type hookInput struct {
	ToolName  string          `json:"tool_name"`
	ToolUseID string          `json:"tool_use_id"`
	AgentID   string          `json:"agent_id"`
	Cwd       string          `json:"cwd"`
	ToolInput json.RawMessage `json:"tool_input"`
}

type response struct {
	Subtype   string          `json:"subtype"`
	RequestID json.RawMessage `json:"request_id"`
	Error     string          `json:"error"`
	Body      struct {
		answer
		Account     account `json:"account"`
		Mode        string  `json:"current_permission_mode"`
		StylesDir   string  `json:"user_output_styles_dir"`
		HooksOn     bool    `json:"hooks_applied"`
		FailsClosed bool    `json:"hook_on_failure_supported"`
		Rewound     bool    `json:"rewound"`
		Error       string  `json:"error"`
	} `json:"response"`
}

// answer is the hub's reply to any request that waits for a decision.
type answer struct {
	Behavior     string          `json:"behavior,omitempty"`
	Message      string          `json:"message,omitempty"`
	UpdatedInput json.RawMessage `json:"updatedInput,omitempty"`
	Hook         *hookOutput     `json:"hookSpecificOutput,omitempty"`
	Action       string          `json:"action,omitempty"`
	Content      json.RawMessage `json:"content,omitempty"`
}

type hookOutput struct {
	Event    string `json:"hookEventName"`
	Decision string `json:"permissionDecision"`
	Reason   string `json:"permissionDecisionReason"`
}

func (a answer) refuses() bool {
	hookDenies := a.Hook != nil && a.Hook.Decision == "deny"
	return a.Behavior == "deny" || hookDenies
}

type streamEvent struct {
	Type    string  `json:"type"`
	Index   int     `json:"index"`
	Message message `json:"message"`
	Usage   tokens  `json:"usage"`
	Delta   struct {
		Text       string `json:"text"`
		Thinking   string `json:"thinking"`
		StopReason string `json:"stop_reason"`
	} `json:"delta"`
}

type message struct {
	ID      string  `json:"id"`
	Model   string  `json:"model"`
	Content []block `json:"content"`
	Usage   tokens  `json:"usage"`
}

type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text"`
	Thinking  string          `json:"thinking"`
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Input     json.RawMessage `json:"input"`
	ToolUseID string          `json:"tool_use_id"`
	IsError   bool            `json:"is_error"`
	Content   resultText      `json:"content"`
}

// resultText is a tool's output, which comes as a string or as blocks.
type resultText string

func (r *resultText) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(r)) == nil {
		return nil
	}
	var parts []struct {
		Text string `json:"text"`
	}
	_ = json.Unmarshal(data, &parts) // any other shape has no text
	var texts []string
	for _, part := range parts {
		if part.Text != "" {
			texts = append(texts, part.Text)
		}
	}
	*r = resultText(strings.Join(texts, "\n"))
	return nil
}

// toolDetails is the part of a tool's structured result that makes events.
type toolDetails struct {
	Type           string `json:"type"`
	Patch          []hunk `json:"structuredPatch"`
	Interrupted    bool   `json:"interrupted"`
	BackgroundTask string `json:"backgroundTaskId"`
	// ScheduledFor is the time of a wake-up, in Unix milliseconds.
	ScheduledFor float64 `json:"scheduledFor"`
	// Interpretation is set when a failing exit code was taken for success.
	Interpretation string `json:"returnCodeInterpretation"`
	Task           struct {
		ID string `json:"id"`
	} `json:"task"`
}

type hunk struct {
	OldStart int      `json:"oldStart"`
	OldLines int      `json:"oldLines"`
	NewStart int      `json:"newStart"`
	NewLines int      `json:"newLines"`
	Lines    []string `json:"lines"`
}

type resultMeta struct {
	ID         string `json:"id"`
	Permission struct {
		Decision string `json:"decision"`
	} `json:"permission_decision"`
}
