// Package rpc is JSON-RPC for the adapters that speak it: the envelope that a
// decoder reads, the lines that a driver returns, and a client for tasks.
package rpc

import (
	"bytes"
	"encoding/json"

	"github.com/sourcegraph/jsonrpc2"
)

// Error is the error of a response.
type Error = jsonrpc2.Error

// The standard error codes that adapters use.
const (
	CodeInvalidRequest = jsonrpc2.CodeInvalidRequest
	CodeMethodNotFound = jsonrpc2.CodeMethodNotFound
	CodeInvalidParams  = jsonrpc2.CodeInvalidParams
	CodeInternalError  = jsonrpc2.CodeInternalError
)

// Message is the envelope of a request, a notification or a response.
type Message struct {
	// ID is the id's own JSON, so that a reply repeats it exactly.
	ID     json.RawMessage `json:"id,omitempty"`
	Method string          `json:"method,omitempty"`
	Params json.RawMessage `json:"params,omitempty"`
	Result json.RawMessage `json:"result,omitempty"`
	Error  *Error          `json:"error,omitempty"`

	// unread marks the error for a line whose id the other side could not read.
	unread bool
}

// Parse reads a line. It reports false for one that is not JSON-RPC.
func Parse(line []byte) (Message, bool) {
	var read struct {
		Message
		Error json.RawMessage `json:"error"`
	}
	if json.Unmarshal(line, &read) != nil {
		return Message{}, false
	}
	m := read.Message
	if m.Error = ReadError(read.Error); string(m.ID) == "null" {
		m.ID, m.unread = nil, m.Method == "" && m.Error != nil
	}
	return m, m.Method != "" || m.IsResponse()
}

// ReadError reads a response's error, and is nil if there is none. One of
// another shape is still an error, and is its own message.
func ReadError(data json.RawMessage) *Error {
	var e *Error
	if len(data) == 0 || json.Unmarshal(data, &e) == nil {
		return e
	}
	e = &Error{Code: CodeInternalError}
	if json.Unmarshal(data, &e.Message) != nil {
		e.Message = string(data)
	}
	return e
}

// IsRequest reports whether the sender waits for a response.
func (m Message) IsRequest() bool { return m.Method != "" && m.ID != nil }

// IsResponse reports whether m answers a request.
func (m Message) IsResponse() bool { return m.Method == "" && m.ID != nil }

// StringID returns the id if it is a string, as all of ours are, or else "".
func (m Message) StringID() string {
	var id string
	if json.Unmarshal(m.ID, &id) != nil {
		return ""
	}
	return id
}

type outgoing[P any] struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  *P              `json:"params,omitempty"`
	Result  *P              `json:"result,omitempty"`
	Error   *Error          `json:"error,omitempty"`
}

// Request returns the line that calls a method.
func Request[P any](id, method string, params P) []byte {
	return Marshal(outgoing[P]{Version: "2.0", ID: Marshal(id), Method: method, Params: &params})
}

// Notification returns the line that calls a method and wants no response.
func Notification[P any](method string, params P) []byte {
	return Marshal(outgoing[P]{Version: "2.0", Method: method, Params: &params})
}

// Result returns the line that answers the request with that id.
func Result[R any](id json.RawMessage, result R) []byte {
	return Marshal(outgoing[R]{Version: "2.0", ID: id, Result: &result})
}

// Failure returns the line that fails the request with that id.
func Failure(id json.RawMessage, code int64, message string) []byte {
	return Marshal(outgoing[struct{}]{Version: "2.0", ID: id, Error: &Error{Code: code, Message: message}})
}

// Marshal returns v as one line of JSON, with "<", ">" and "&" left readable.
// It is for types that always encode, and returns nil if v does not.
func Marshal[T any](v T) []byte {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if enc.Encode(v) != nil {
		return nil
	}
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n"))
}
