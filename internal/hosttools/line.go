package hosttools

import (
	"bytes"
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

const (
	methodCall = "tools/call"
	versionKey = "io.modelcontextprotocol/protocolVersion"
)

// request is a JSON-RPC line that has been checked to be unambiguous: every parser would read it alike.
type request struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`

	call callParams
	// standalone marks the protocol versions that have no handshake.
	standalone bool
}

type callParams struct {
	Name      string                     `json:"name"`
	Arguments json.RawMessage            `json:"arguments"`
	Meta      map[string]json.RawMessage `json:"_meta,omitempty"`
}

// ParseCall returns the tool and the arguments of a tool call. For every line on
// which [Server.Handle] would run a tool, they are the ones that it would use.
func ParseCall(line []byte) (name string, arguments json.RawMessage, ok bool) {
	req, fault := parse(line)
	if fault != nil || req.ID == nil || req.Method != methodCall {
		return "", nil, false
	}
	return req.call.Name, req.call.Arguments, true
}

// Refusal returns the reply that fails the line's tool call with the message.
func Refusal(line []byte, message string) []byte {
	req, _ := parse(line)
	type text struct {
		Type string `json:"type"`
		Text string `json:"text"`
	}
	result := struct {
		Content    []text `json:"content"`
		IsError    bool   `json:"isError"`
		ResultType string `json:"resultType,omitempty"`
	}{Content: []text{{"text", message}}, IsError: true}
	if req.standalone {
		result.ResultType = "complete"
	}
	data, _ := json.Marshal(result)
	return reply(req.ID, data, nil)
}

func parse(line []byte) (request, *jsonrpc.Error) {
	var req request
	if !json.Valid(line) || !utf8.Valid(line) {
		return req, &jsonrpc.Error{Code: jsonrpc.CodeParseError, Message: "the line is not JSON"}
	}
	if json.Unmarshal(line, &req) != nil || bytes.TrimSpace(line)[0] != '{' {
		return req, invalid("the line is not a JSON-RPC message")
	}
	if req.ID != nil && !strings.ContainsRune(`"-0123456789`, rune(req.ID[0])) {
		return request{}, invalid("an id is a string or a number")
	}
	dec := json.NewDecoder(bytes.NewReader(line))
	dec.UseNumber()
	if repeatsKey(dec) || miscased(line, "id", "method", "params") || miscased(req.Params, "name", "arguments", "_meta") {
		return req, invalid("a key is repeated or in the wrong case")
	}
	err := json.Unmarshal(req.Params, &req.call)
	var version string
	_ = json.Unmarshal(req.call.Meta[versionKey], &version)
	req.standalone = version > assumedVersion
	if req.Method != methodCall || req.ID == nil {
		return req, nil
	}
	if req.call.Arguments == nil || string(req.call.Arguments) == "null" {
		req.call.Arguments = json.RawMessage("{}")
	}
	if err != nil || req.call.Name == "" || req.call.Arguments[0] != '{' {
		return req, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "a tool call has a name, and an object of arguments"}
	}
	// The SDK gets only what ParseCall reports, so the two cannot disagree.
	req.Params, _ = json.Marshal(req.call)
	return req, nil
}

// repeatsKey reads one valid value, and reports whether an object in it has a key twice.
func repeatsKey(dec *json.Decoder) bool {
	token, _ := dec.Token()
	open, nested := token.(json.Delim)
	if !nested {
		return false
	}
	seen := map[json.Token]bool{}
	for dec.More() {
		if open == '{' {
			key, _ := dec.Token()
			if seen[key] {
				return true
			}
			seen[key] = true
		}
		if repeatsKey(dec) {
			return true
		}
	}
	_, _ = dec.Token()
	return false
}

// miscased reports whether object has one of the keys in another letter case,
// which some readers would take for that key and others would not.
func miscased(object []byte, keys ...string) bool {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(object, &fields)
	for field := range fields {
		for _, key := range keys {
			if field != key && strings.EqualFold(field, key) {
				return true
			}
		}
	}
	return false
}

func invalid(message string) *jsonrpc.Error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: message}
}

func reply(id, result json.RawMessage, fault *jsonrpc.Error) []byte {
	data, _ := json.Marshal(struct {
		JSONRPC string          `json:"jsonrpc"`
		ID      json.RawMessage `json:"id"`
		Result  json.RawMessage `json:"result,omitempty"`
		Error   *jsonrpc.Error  `json:"error,omitempty"`
	}{"2.0", id, result, fault})
	return data
}
