// Package api is the vocabulary of a hub's operations: what they take, what
// they give and how they fail. The JSON is the same on the bus and over HTTP.
package api

import (
	"errors"
	"fmt"
	"time"

	"github.com/supermux-go/supermux/event"
)

// Code is the stable part of an [Error]. A Code is itself an error, so that
// errors.Is(err, api.ErrSessionBusy) works, also across the bus.
type Code string

// The codes.
const (
	ErrInvalidInput         Code = "invalid_input"
	ErrUnknownAgent         Code = "unknown_agent"
	ErrAgentNotInstalled    Code = "agent_not_installed"
	ErrAgentFailed          Code = "agent_failed"
	ErrSessionNotFound      Code = "session_not_found"
	ErrSessionExists        Code = "session_exists"
	ErrSessionBusy          Code = "session_busy"
	ErrSessionClosed        Code = "session_closed"
	ErrRequestNotFound      Code = "request_not_found"
	ErrRequestResolved      Code = "request_resolved"
	ErrCursorExpired        Code = "cursor_expired"
	ErrUnsupportedOperation Code = "unsupported_operation"
	ErrLimitExceeded        Code = "limit_exceeded"
	ErrUnauthorized         Code = "unauthorized"
	ErrForbidden            Code = "forbidden"
	ErrStateLocked          Code = "state_locked"
	// ErrHubUnavailable means that no hub is running, or that it cannot be reached.
	ErrHubUnavailable Code = "hub_unavailable"
	// ErrInterrupted and ErrBudget are for a turn that ended for that reason.
	ErrInterrupted Code = "interrupted"
	ErrBudget      Code = "budget"
	// ErrInternal is any other failure, such as one of the disk.
	ErrInternal Code = "internal"
)

func (c Code) Error() string { return string(c) }

// Error is a failed operation. Its message names the cause and the cure.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	// Outcome and By say how a request ended, with [ErrRequestResolved].
	Outcome event.Outcome `json:"outcome,omitempty"`
	By      string        `json:"by,omitempty"`
	// Cause and RetryAt are as in [event.Error], with [ErrAgentFailed].
	Cause   event.Cause `json:"cause,omitempty"`
	RetryAt time.Time   `json:"retryAt,omitzero"`
}

// Errorf returns an [*Error] with the code.
func Errorf(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return string(e.Code) + ": " + e.Message }

// Unwrap returns the code.
func (e *Error) Unwrap() error { return e.Code }

// Is lets errors.Is match the cause, as in errors.Is(err, event.CauseUsageLimit).
func (e *Error) Is(target error) bool { return e.Cause != "" && target == error(e.Cause) }

// ErrorFrom returns the failure that an event reports.
func ErrorFrom(failure event.Error) *Error {
	return &Error{Code: Code(failure.Code), Message: failure.Message, Cause: failure.Cause, RetryAt: failure.RetryAt}
}

// Event returns the error in the form that it has in events.
func (e *Error) Event() *event.Error {
	return &event.Error{Code: string(e.Code), Message: e.Message, Cause: e.Cause, RetryAt: e.RetryAt}
}

// AsError returns the [*Error] in err, or else one with the fallback code and
// err's text.
func AsError(err error, fallback Code) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return &Error{Code: fallback, Message: err.Error()}
}
