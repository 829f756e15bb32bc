package claude

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/slash"
)

// hookSeconds is how long the callback may wait for a person: about the longest
// that the CLI's millisecond timers hold. The call is blocked after that.
const hookSeconds = 2_000_000

type driver struct{ config adapters.Config }

// control is a request to the CLI.
type control struct {
	Subtype      string                   `json:"subtype"`
	Hooks        map[string][]hookMatcher `json:"hooks,omitempty"`
	Snapshot     *bool                    `json:"systemPromptSnapshot,omitempty"`
	Mode         string                   `json:"mode,omitempty"`
	Model        string                   `json:"model,omitempty"`
	Settings     map[string]*string       `json:"settings,omitempty"`
	Schema       json.RawMessage          `json:"jsonSchema,omitempty"`
	CancelQueued bool                     `json:"cancel_queued,omitempty"`
	Target       string                   `json:"target_message_uuid,omitempty"`
	LastSeen     string                   `json:"last_seen_user_message_uuid,omitempty"`
}

type hookMatcher struct {
	CallbackIDs []string `json:"hookCallbackIds"`
	Timeout     int      `json:"timeout"`
	OnFailure   string   `json:"onFailure"`
}

func (c control) line(id string) []byte {
	return common.JSON(struct {
		Type      string  `json:"type"`
		RequestID string  `json:"request_id"`
		Request   control `json:"request"`
	}{controlRequest, id, c})
}

// call sends the request and waits for its reply.
func (c control) call(ctx context.Context, conn adapters.Conn) (*response, error) {
	id := conn.NewID()
	if err := conn.Send(c.line(id)); err != nil {
		return nil, err
	}
	for {
		line, err := conn.Receive(ctx)
		if err != nil {
			return nil, err
		}
		var f frame
		if !parse(line, &f) {
			continue
		}
		if f.Type == controlResponse && f.Response != nil && string(f.Response.RequestID) == string(common.JSON(id)) {
			return f.Response, nil
		}
		// This is how the CLI reports a conversation that it cannot resume.
		if c.Subtype == "initialize" && f.Type == "result" && f.IsError {
			return nil, api.Errorf(api.ErrAgentFailed, "Claude Code did not start: %s", failureText(&f))
		}
	}
}

func (d driver) Handshake() adapters.Task {
	initialize := control{Subtype: "initialize", Schema: d.config.Schema}
	if gated(d.config) {
		initialize.Hooks = map[string][]hookMatcher{"PreToolUse": {{[]string{"supermux"}, hookSeconds, "block"}}}
	}
	if d.config.Resume != "" {
		// Otherwise the first launch's instructions stay in force.
		initialize.Snapshot = new(false)
	}
	return func(ctx context.Context, conn adapters.Conn) error {
		r, err := initialize.call(ctx, conn)
		if err != nil {
			return err
		}
		if r.Subtype != "success" {
			return api.Errorf(api.ErrAgentFailed, "Claude Code did not start: %s", r.Error)
		}
		// Under a portable spec an ask rule also brings every call to the gate. A native one has only the hook.
		needsHook := d.config.Veto && !portable(d.config.Spec)
		hookIsReliable := r.Body.HooksOn && r.Body.FailsClosed
		if needsHook && !hookIsReliable {
			return api.Errorf(api.ErrUnsupportedOperation,
				"this Claude Code cannot show every call to deny rules and hooks; update it, or use a portable level")
		}
		return nil
	}
}

func (d driver) Prompt(p adapters.Prompt) ([]adapters.Frame, error) {
	type source struct {
		Type      string `json:"type"`
		MediaType string `json:"media_type"`
		Data      []byte `json:"data"`
	}
	type part struct {
		Type   string  `json:"type"`
		Text   string  `json:"text,omitempty"`
		Source *source `json:"source,omitempty"`
	}
	var line struct {
		Type    string `json:"type"`
		UUID    string `json:"uuid"`
		Message struct {
			Role    string `json:"role"`
			Content []part `json:"content"`
		} `json:"message"`
		// Verbatim keeps "@path" from reading a file, and "/name" from running a
		// command, where the gate would not see it.
		Verbatim bool `json:"client_composed,omitempty"`
	}
	line.Type, line.UUID, line.Message.Role = "user", p.ID, "user"
	line.Verbatim = gated(d.config) && !slash.IsCompact(p.Text)
	for _, image := range p.Images {
		picture := part{Type: "image", Source: &source{"base64", image.MediaType, image.Data}}
		line.Message.Content = append(line.Message.Content, picture)
	}
	if strings.TrimSpace(p.Text) != "" {
		line.Message.Content = append(line.Message.Content, part{Type: "text", Text: p.Text})
	}
	if len(line.Message.Content) == 0 {
		return nil, api.Errorf(api.ErrInvalidInput, "the message is empty; give it text or an image")
	}
	return []adapters.Frame{{Line: common.JSON(line)}}, nil
}

// Steer is a prompt like any other. The decoder holds the turn open for it.
func (d driver) Steer(p adapters.Prompt) ([]adapters.Frame, error) { return d.Prompt(p) }

func (driver) Interrupt(id string) []adapters.Frame {
	return []adapters.Frame{{Line: interruptLine(id)}}
}

func interruptLine(id string) []byte {
	return control{Subtype: "interrupt", CancelQueued: true}.line(id)
}

func (driver) Change(from, to adapters.Settings) (adapters.Change, error) {
	if err := cmp.Or(checkMode(to.Spec), checkEffort(to.Effort)); err != nil {
		return adapters.Change{}, err
	}
	var requests []control
	if to.Model != from.Model {
		requests = append(requests, control{Subtype: "set_model", Model: cmp.Or(to.Model, "default")})
	}
	if to.Effort != from.Effort {
		settings := map[string]*string{"effortLevel": nil}
		if to.Effort != "" {
			settings["effortLevel"] = &to.Effort
		}
		requests = append(requests, control{Subtype: "apply_flag_settings", Settings: settings})
	}
	// Last, so that a change that fails leaves the permissions as they were.
	if !portable(to.Spec) && to.Spec.PermissionMode != from.Spec.PermissionMode {
		requests = append(requests, control{Subtype: "set_permission_mode", Mode: to.Spec.PermissionMode})
	}
	return adapters.Change{Now: true, Task: func(ctx context.Context, conn adapters.Conn) error {
		for _, request := range requests {
			r, err := request.call(ctx, conn)
			if err != nil {
				return err
			}
			if r.Subtype != "success" {
				return api.Errorf(api.ErrInvalidInput, "Claude Code refused the change: %s", r.Error)
			}
		}
		return nil
	}}, nil
}

func (driver) Answer(ask adapters.Ask, v adapters.Verdict) []adapters.Frame {
	var data askData
	_ = json.Unmarshal(ask.Data, &data) // the decoder wrote it
	return []adapters.Frame{{To: ask.Entry, Line: answerLine(data, v)}}
}

func answerLine(ask askData, v adapters.Verdict) []byte {
	// The CLI takes a refusal without a message for a malformed answer.
	message := cmp.Or(v.Message, "The user refused this.")
	var a answer
	switch {
	case ask.Subtype == askForm && v.Allow:
		a = answer{Action: "accept", Content: common.Content(ask.Form, v.Answers)}
	case ask.Subtype == askForm && v.Cancelled:
		a.Action = "cancel"
	case ask.Subtype == askForm:
		a.Action = "decline"
	case ask.Subtype == askHook && v.Allow:
		// No opinion: the callback can refuse, but never overrules the CLI.
	case ask.Subtype == askHook:
		a.Hook = &hookOutput{"PreToolUse", "deny", message}
	case v.Allow:
		a = answer{Behavior: "allow", UpdatedInput: withAnswers(ask.Form, v.Answers)}
	default:
		a = answer{Behavior: "deny", Message: message}
	}
	return reply{Subtype: "success", RequestID: ask.ID, Answer: &a}.line()
}

// reply is the hub's side of a request from the CLI.
type reply struct {
	Subtype   string          `json:"subtype"`
	RequestID json.RawMessage `json:"request_id"`
	Answer    *answer         `json:"response,omitempty"`
	Error     string          `json:"error,omitempty"`
}

func (r reply) line() []byte {
	return common.JSON(struct {
		Type     string `json:"type"`
		Response reply  `json:"response"`
	}{controlResponse, r})
}
