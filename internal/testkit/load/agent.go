// Package load is an ACP agent that only makes traffic, for the fault tests and
// the benchmarks. It runs no command and touches no file but its log.
//
// A prompt is steps, separated by " ;; ":
//
//	stream N SIZE  N chunks of SIZE bytes, each "INDEX xxx\n"
//	pace N MICROS  N chunks "INDEX UNIXNANOS\n", that far apart
//	tools N        N finished tool calls, titled by their index
//	ask N          N permission requests, one after another, then a [Summary]
//	burst N        the same, all at once
//	noise          a line that is not JSON, an unknown update and an unknown request
//	deaf           stop reading stdin, for good
//	sleep MILLIS   wait
//	exit CODE      end the process
//
// If LOAD_LOG names a file, every answer that it gets is appended as an [Answer].
package load

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"sync"
	"time"
)

// Answer is what the agent was told about one request.
type Answer struct {
	Command string `json:"command"`
	// Outcome is allowed, rejected, cancelled or error.
	Outcome string `json:"outcome"`
}

type frame struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params struct {
		Prompt []struct {
			Text string `json:"text"`
		} `json:"prompt"`
	} `json:"params"`
	Result struct {
		Outcome struct {
			Outcome  string `json:"outcome"`
			OptionID string `json:"optionId"`
		} `json:"outcome"`
	} `json:"result"`
}

type agent struct {
	log *os.File

	mu      sync.Mutex
	out     *bufio.Writer
	asked   int
	waiting map[int]chan string
	cancel  context.CancelFunc
}

// Main serves stdio until it ends.
func Main() {
	a := &agent{out: bufio.NewWriterSize(os.Stdout, 64<<10), waiting: map[int]chan string{}, cancel: func() {}}
	if path := os.Getenv("LOAD_LOG"); path != "" {
		a.log, _ = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600) // its reader notices a missing one
	}
	for in := bufio.NewReaderSize(os.Stdin, 64<<10); ; {
		line, err := in.ReadBytes('\n')
		if err != nil {
			return
		}
		var f frame
		if json.Unmarshal(line, &f) == nil {
			a.take(f)
		}
	}
}

func (a *agent) take(f frame) {
	switch f.Method {
	case "initialize":
		a.reply(f.ID, `{"protocolVersion":1,"agentCapabilities":{"loadSession":true},"authMethods":[]}`)
	case "session/new":
		a.reply(f.ID, `{"sessionId":"load"}`)
	case "session/load":
		a.reply(f.ID, `{}`)
	case "session/prompt":
		a.begin(f)
	case "session/cancel":
		a.cancel()
	case "":
		a.answered(f)
	default:
		if f.ID != nil {
			a.send(true, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"unknown method"}}`, f.ID)
		}
	}
}

func (a *agent) begin(f frame) {
	var script string
	for _, block := range f.Params.Prompt {
		script += block.Text
	}
	if script == "deaf" {
		a.chunk(true, "deaf")
		time.Sleep(time.Hour)
	}
	var ctx context.Context
	ctx, a.cancel = context.WithCancel(context.Background())
	go func() {
		if err := a.play(ctx, script); err != nil {
			a.send(true, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32602,"message":%q}}`, f.ID, err.Error())
		} else if ctx.Err() != nil {
			a.reply(f.ID, `{"stopReason":"cancelled"}`)
		} else {
			a.reply(f.ID, `{"stopReason":"end_turn"}`)
		}
	}()
}

func (a *agent) answered(f frame) {
	id, err := strconv.Atoi(string(f.ID))
	if err != nil {
		return
	}
	outcome := map[string]string{"selectedyes": "allowed", "selectedno": "rejected", "cancelled": "cancelled"}[f.Result.Outcome.Outcome+f.Result.Outcome.OptionID]
	if outcome == "" {
		outcome = "error"
	}
	if a.log != nil {
		_ = json.NewEncoder(a.log).Encode(Answer{Command: Command(id), Outcome: outcome})
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if waiter := a.waiting[id]; waiter != nil {
		delete(a.waiting, id)
		waiter <- outcome
	}
}

func (a *agent) send(flush bool, format string, args ...any) {
	a.mu.Lock()
	defer a.mu.Unlock()
	fmt.Fprintf(a.out, format+"\n", args...)
	if flush {
		_ = a.out.Flush() // stdin ends too when the host has gone
	}
}

func (a *agent) reply(id json.RawMessage, result string) {
	a.send(true, `{"jsonrpc":"2.0","id":%s,"result":%s}`, id, result)
}

const (
	update    = `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"load","update":{"sessionUpdate":`
	chunkLine = update + `"agent_message_chunk","content":{"type":"text","text":"%s"}}}}`
)

// chunk takes text that is already escaped for JSON.
func (a *agent) chunk(flush bool, text string) {
	a.send(flush, chunkLine, text)
}
