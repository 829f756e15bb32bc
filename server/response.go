package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"slices"
	"time"

	"github.com/supermux-go/supermux/api"
)

// The codes that only HTTP has.
const (
	errNotFound         api.Code = "not_found"
	errMethodNotAllowed api.Code = "method_not_allowed"
)

// writePiece is how much a client must accept within the server's patience.
const writePiece = 64 << 10

// response cuts off a client that stops reading, and notes what the log needs.
type response struct {
	http.ResponseWriter
	control  *http.ResponseController
	patience time.Duration

	status      int
	route, user string
}

func (w *response) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *response) Write(p []byte) (written int, err error) {
	if w.status == 0 {
		w.status = http.StatusOK
	}
	for piece := range slices.Chunk(p, writePiece) {
		_ = w.control.SetWriteDeadline(time.Now().Add(w.patience)) // not every writer has deadlines
		n, err := w.ResponseWriter.Write(piece)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// flush sends what is buffered, then clears the write deadline: under HTTP/2 that would end an idle stream.
func (w *response) flush() error {
	_ = w.control.SetWriteDeadline(time.Now().Add(w.patience))
	if err := w.control.Flush(); err != nil {
		return err
	}
	_ = w.control.SetWriteDeadline(time.Time{})
	return nil
}

func (w *response) writeJSON(status int, value any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, err = w.Write(append(body, '\n'))
	return err
}

// writeList writes a JSON array as its items come, so that a long one takes no
// memory.
func writeList[Item any](w *response, items iter.Seq2[Item, error]) error {
	separator := "["
	for item, err := range items {
		if err != nil {
			return err
		}
		body, err := json.Marshal(item)
		if err != nil {
			return err
		}
		w.Header().Set("Content-Type", "application/json")
		if _, err := w.Write(append([]byte(separator), body...)); err != nil {
			return err
		}
		separator = ",\n"
	}
	if w.status == 0 {
		return w.writeJSON(http.StatusOK, []Item{})
	}
	_, err := io.WriteString(w, "]\n")
	return err
}

// statusError is an error whose status is not the one of its code.
type statusError struct {
	error
	status int
}

func (e statusError) Unwrap() error { return e.error }

func withStatus(status int, code api.Code, format string, args ...any) error {
	return statusError{&api.Error{Code: code, Message: fmt.Sprintf(format, args...)}, status}
}

func statusOf(code api.Code) int {
	switch code {
	case api.ErrInvalidInput, api.ErrUnknownAgent, api.ErrAgentNotInstalled, api.ErrUnsupportedOperation:
		return http.StatusBadRequest
	case api.ErrUnauthorized:
		return http.StatusUnauthorized
	case api.ErrForbidden:
		return http.StatusForbidden
	case api.ErrSessionNotFound, api.ErrRequestNotFound, errNotFound:
		return http.StatusNotFound
	case errMethodNotAllowed:
		return http.StatusMethodNotAllowed
	case api.ErrRequestResolved, api.ErrSessionExists, api.ErrSessionBusy, api.ErrSessionClosed,
		api.ErrCursorExpired, api.ErrLimitExceeded, api.ErrStateLocked, api.ErrConflict:
		return http.StatusConflict
	case api.ErrAgentFailed:
		return http.StatusBadGateway
	case api.ErrHubUnavailable:
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

func (s *Server) fail(w *response, r *http.Request, err error) {
	if w.status != 0 {
		// The status is already sent. Breaking the connection is the only way to show that the reply is incomplete.
		panic(http.ErrAbortHandler)
	}
	if errors.Is(err, context.Canceled) {
		err = api.Errorf(api.ErrHubUnavailable, "the call was cut short, as the server is stopping; try again")
	}
	failure := api.AsError(err, api.ErrInternal)
	status := statusOf(failure.Code)
	if special, ok := errors.AsType[statusError](err); ok {
		status = special.status
	}
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="supermux"`)
	} else if status >= http.StatusInternalServerError && r.Context().Err() == nil {
		s.log.Error("request failed", "route", w.route, "error", err)
	}
	_ = w.writeJSON(status, failure) // nobody is left to tell
}
