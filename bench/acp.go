package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
)

// The load agent calls every session "load", and its option to allow once "yes".
const (
	initialize = `{"jsonrpc":"2.0","id":"init","method":"initialize","params":{"protocolVersion":1,"clientCapabilities":{}}}`
	newSession = `{"jsonrpc":"2.0","id":"new","method":"session/new","params":{"cwd":%q,"mcpServers":[]}}`
	prompt     = `{"jsonrpc":"2.0","id":"turn","method":"session/prompt","params":{"sessionId":"load","prompt":[{"type":"text","text":%q}]}}`
	allow      = `{"jsonrpc":"2.0","id":%s,"result":{"outcome":{"outcome":"selected","optionId":"yes"}}}`
)

type acpMessage struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params struct {
		Update struct {
			Kind    string `json:"sessionUpdate"`
			Title   string `json:"title"`
			Status  string `json:"status"`
			Content struct {
				Text string `json:"text"`
			} `json:"content"`
		} `json:"update"`
	} `json:"params"`
	Result struct {
		StopReason string `json:"stopReason"`
	} `json:"result"`
	Error struct {
		Message string `json:"message"`
	} `json:"error"`
}

// readTurn reads ACP up to the prompt's reply, and allows each request through send.
func readTurn(from *tap, send func(message string) error) (func() transcript, error) {
	output, err := from.until(func(lines []byte) (bool, error) {
		if bytes.Contains(lines, []byte("request_permission")) {
			for _, line := range (capture{{lines: lines}}).objects() {
				var m acpMessage
				if json.Unmarshal(line, &m) == nil && m.Method == "session/request_permission" {
					return false, send(fmt.Sprintf(allow, m.ID)) // the agent asks one at a time
				}
			}
		}
		return bytes.Contains(lines, []byte("stopReason")), nil
	})
	return output.parseACP, err
}

func (c capture) parseACP() (t transcript) {
	for at, line := range c.objects() {
		var m acpMessage
		if json.Unmarshal(line, &m) != nil {
			continue // a line that cannot be read shows up as a lost item
		}
		switch update := m.Params.Update; {
		case update.Kind == "agent_message_chunk":
			t.Text = append(t.Text, piece{at.UnixNano(), update.Content.Text})
		case update.Kind == "tool_call" && update.Status == "completed":
			t.Tools = append(t.Tools, piece{at.UnixNano(), update.Title})
		case m.Result.StopReason == "end_turn":
			t.Ended = at.UnixNano()
		case m.Error.Message != "":
			t.Failure = m.Error.Message
		}
	}
	return t
}

// pipeHost is the baseline, with nothing in between: this process reads the agent's stdout itself.
type pipeHost struct{ *scratch }

func startPipe(_ context.Context, s *scratch, _ bool) (host, error) { return pipeHost{s}, nil }

func (pipeHost) stop(context.Context) error { return nil }

func (h pipeHost) open(context.Context) (session, error) {
	agent, err := h.spawn(h.agent())
	if err != nil {
		return nil, err
	}
	from := newTap(agent.out)
	send := func(message string) error {
		_, err := agent.in.WriteString(message + "\n")
		return err
	}
	for _, message := range []string{initialize, fmt.Sprintf(newSession, h.work)} {
		if err := send(message); err != nil {
			return nil, err
		}
		if _, err := from.until(func([]byte) (bool, error) { return true, nil }); err != nil {
			return nil, err
		}
	}
	return func(_ context.Context, script string) (func() transcript, error) {
		if err := send(fmt.Sprintf(prompt, script)); err != nil {
			return nil, err
		}
		return readTurn(from, send)
	}, nil
}
