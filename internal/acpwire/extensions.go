package acpwire

import (
	"slices"
	"time"

	"github.com/supermux-go/supermux/event"
)

// These notifications say what ACP has no words for. Our plugin in OpenCode and the demo agent send them.
const (
	// MethodWaiting has a [Waiting]. MethodRetry follows when the model call is made again.
	MethodWaiting = "_supermux/waiting"
	MethodRetry   = "_supermux/retry"
	// MethodModelCall has a [ModelCall], and MethodLimits a [Limits].
	MethodModelCall = "_supermux/model_call"
	MethodLimits    = "_supermux/limits"
)

// Waiting says that a model call failed, and when the agent will make it again.
type Waiting struct {
	SessionID string    `json:"sessionId"`
	Message   string    `json:"message"`
	Attempt   int       `json:"attempt"`
	RetryAt   time.Time `json:"retryAt"`
}

// ModelCall is what one model call used.
type ModelCall struct {
	SessionID string      `json:"sessionId"`
	Model     string      `json:"model"`
	Usage     event.Usage `json:"usage"`
}

// Limits is the state of the account's subscription.
type Limits struct {
	SessionID string              `json:"sessionId"`
	Windows   []event.LimitWindow `json:"windows"`
}

// Trouble is the data of an error that states its own cause.
type Trouble struct {
	Cause   event.Cause `json:"cause"`
	RetryAt time.Time   `json:"retryAt,omitzero"`
}

// KnownCause returns the cause if it is one of ours. Another agent may use the field for something else.
func (t Trouble) KnownCause() event.Cause {
	known := []event.Cause{
		event.CauseUsageLimit, event.CauseRateLimit, event.CauseOverloaded, event.CauseSignedOut, event.CauseContextFull,
	}
	if slices.Contains(known, t.Cause) {
		return t.Cause
	}
	return ""
}
