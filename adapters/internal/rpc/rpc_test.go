package rpc

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"testing"
	"testing/synctest"
	"time"
)

// script is an agent whose lines are fixed. After the last it ends, or hangs.
type script struct {
	lines, sent []string
	ids         int
	hang        bool
	sendErr     error
}

func (s *script) Send(line []byte) error {
	s.sent = append(s.sent, string(line))
	return s.sendErr
}

func (s *script) NewID() string {
	s.ids++
	return "c" + strconv.Itoa(s.ids)
}

func (s *script) Receive(ctx context.Context) ([]byte, error) {
	if len(s.lines) > 0 {
		line := s.lines[0]
		s.lines = s.lines[1:]
		return []byte(line), nil
	}
	if s.hang {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return nil, io.ErrUnexpectedEOF
}

func TestCallReadsOnlyUpToItsResponse(t *testing.T) {
	agent := &script{lines: []string{
		"a banner", `{}`, `[1]`, `{"method":"note"}`, `{"id":"c1","method":"ask"}`, `{"id":"old","result":{"N":1}}`,
		`{"id":"c1","result":{"N":2}}`, `{"id":"c2","error":{"code":-32600,"message":"no"}}`, `{"id":"c3"}`, "later",
	}}
	c := NewClient(agent)
	var got struct{ N int }
	if err := c.Call(t.Context(), "a", struct{}{}, &got); err != nil || got.N != 2 {
		t.Fatalf("got %v, %v", got, err)
	}
	if e, ok := errors.AsType[*Error](c.Call(t.Context(), "b", struct{}{}, nil)); !ok || e.Message != "no" {
		t.Fatalf("got %v, want the agent's error", e)
	}
	if err := c.Call(t.Context(), "c", struct{}{}, nil); err != nil || len(agent.lines) != 1 {
		t.Fatalf("got %v with %q unread", err, agent.lines)
	}
	if want := `{"id":"c1","jsonrpc":"2.0","method":"a","params":{}}`; agent.sent[0] != want {
		t.Errorf("sent %s", agent.sent[0])
	}
}

func TestAnErrorOfAnyShapeEndsTheCall(t *testing.T) {
	for line, want := range map[string]string{
		`{"id":null,"error":{"code":-32600,"message":"no"}}`: "no",
		`{"id":"c1","error":"no"}`:                           "no",
		`{"id":"c1","error":{"code":"E1"}}`:                  `{"code":"E1"}`,
	} {
		agent := &script{lines: []string{`{"level":"warn","error":"only a log"}`, line}}
		err := NewClient(agent).Call(t.Context(), "a", struct{}{}, nil)
		if e, ok := errors.AsType[*Error](err); !ok || e.Message != want {
			t.Errorf("%s gave %v, want %s", line, err, want)
		}
	}
}

func TestCallGivesTheCauseOfAFailure(t *testing.T) {
	for want, agent := range map[error]*script{
		io.ErrUnexpectedEOF:      {},
		io.ErrClosedPipe:         {sendErr: io.ErrClosedPipe},
		context.DeadlineExceeded: {hang: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			if err := NewClient(agent).Call(ctx, "a", struct{}{}, nil); !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
		})
	}
}

func TestLines(t *testing.T) {
	for want, got := range map[string][]byte{
		`{"jsonrpc":"2.0","id":"x","method":"m","params":"a && b"}`:       Request("x", "m", "a && b"),
		`{"jsonrpc":"2.0","method":"m","params":{}}`:                      Notification("m", struct{}{}),
		`{"jsonrpc":"2.0","id":0,"result":null}`:                          Result[*int](json.RawMessage("0"), nil),
		`{"jsonrpc":"2.0","id":7,"error":{"code":-32601,"message":"no"}}`: Failure(json.RawMessage("7"), CodeMethodNotFound, "no"),
	} {
		if _, ok := Parse(got); !ok || string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
