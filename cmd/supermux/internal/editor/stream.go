package editor

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"sync"

	"github.com/sourcegraph/jsonrpc2"
)

// maxLine leaves room for the largest prompt that a hub takes by default, in base64.
const maxLine = 64 << 20

// lineStream carries one JSON-RPC message a line. A line that is not one gets an
// error, where the library's own streams would end the connection.
type lineStream struct {
	lines *bufio.Scanner
	// ended is closed at the end of the input, and failure is set before that.
	ended   chan struct{}
	failure error
	// closed holds the end back from the connection, which could then send no more replies.
	closed chan struct{}

	mu  sync.Mutex
	out io.Writer
}

func newLineStream(in io.Reader, out io.Writer) *lineStream {
	s := &lineStream{lines: bufio.NewScanner(in), out: out, ended: make(chan struct{}), closed: make(chan struct{})}
	s.lines.Buffer(nil, maxLine)
	return s
}

func (s *lineStream) WriteObject(message any) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return json.NewEncoder(s.out).Encode(message)
}

func (s *lineStream) ReadObject(into any) error {
	for s.lines.Scan() {
		line := bytes.TrimSpace(s.lines.Bytes())
		if len(line) == 0 {
			continue
		}
		problem := check(line)
		if problem == nil {
			return json.Unmarshal(line, into)
		}
		_ = s.WriteObject(struct { // an editor that is gone ends the input too
			Version string          `json:"jsonrpc"`
			ID      *jsonrpc2.ID    `json:"id"`
			Error   *jsonrpc2.Error `json:"error"`
		}{"2.0", nil, problem})
	}
	s.failure = s.lines.Err()
	close(s.ended)
	<-s.closed
	return io.EOF
}

func (s *lineStream) Close() error { return nil }

func check(line []byte) *jsonrpc2.Error {
	if !json.Valid(line) {
		return &jsonrpc2.Error{Code: jsonrpc2.CodeParseError, Message: "the line is not JSON; send one JSON-RPC message a line"}
	}
	var message struct {
		ID     *jsonrpc2.ID    `json:"id"`
		Method *string         `json:"method"`
		Result json.RawMessage `json:"result"`
		Error  *jsonrpc2.Error `json:"error"`
	}
	err := json.Unmarshal(line, &message)
	isRequest, isResponse := message.Method != nil, message.Result != nil || message.Error != nil
	if err == nil && isRequest {
		err = json.Unmarshal(line, new(jsonrpc2.Request))
	}
	if err != nil || isRequest == isResponse {
		return &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidRequest, Message: "the line is not one JSON-RPC request or response"}
	}
	return nil
}
