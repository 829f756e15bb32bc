package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/display"
)

const (
	exitFailed      = 1
	exitUsage       = 2
	exitRefused     = 3
	exitBudget      = 4
	exitCheckFailed = 5
	exitTimedOut    = 124
	exitInterrupted = 130
)

// callersFaults are the codes of bad input: trying the same again cannot help.
var callersFaults = []api.Code{
	api.ErrInvalidInput, api.ErrUnknownAgent, api.ErrUnsupportedOperation,
	api.ErrSessionNotFound, api.ErrSessionExists, api.ErrRequestNotFound,
}

// exitError is an outcome with an exit code of its own. With no cause it is silent.
type exitError struct {
	code  int
	cause error
}

var errInterrupted = &exitError{exitInterrupted, api.Errorf("interrupted", "stopped by a signal")}

func (e *exitError) Error() string { return fmt.Sprintf("exit code %d: %v", e.code, e.cause) }

func usagef(format string, args ...any) error {
	return api.Errorf(api.ErrInvalidInput, format, args...)
}

// finish reports how the command ended, and gives the exit code.
func (a *app) finish(err error) int {
	if failure := a.screen.flush(); errors.Is(failure, syscall.EPIPE) {
		return exitFailed // the reader has all that it wants
	} else if failure != nil {
		err = api.Errorf(api.ErrInternal, "cannot write the output: %v", failure)
	}
	if cause := context.Cause(a.signals.ctx); cause != nil && errors.Is(err, context.Canceled) {
		err = cause
	}
	if err == nil {
		return 0
	}
	code := exitFailed
	if exit, ok := errors.AsType[*exitError](err); ok {
		code, err = exit.code, exit.cause
	} else if slices.Contains(callersFaults, api.AsError(err, api.ErrInternal).Code) {
		code = exitUsage
	}
	if err != nil {
		a.report(api.AsError(err, api.ErrInternal))
	}
	return code
}

func (a *app) report(failure *api.Error) {
	stderr := a.screen.stderr()
	if a.json {
		encoder := json.NewEncoder(stderr)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(failure) // there is nowhere left to say so
	} else {
		fmt.Fprintln(stderr, "supermux:", display.Visible(failure.Error()))
	}
	_ = a.screen.flush()
}
