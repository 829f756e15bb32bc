// Package lineagent is an adapter whose protocol is plain words, for tests of the
// core that write the agent's side by hand.
//
// The agent's lines are "say TEXT", "ask COMMAND", "use TOKENS", "begin", "end",
// "leave" (an end that leaves work going), "done" (the end of that work), "fail MESSAGE",
// "limit" and "panic". The hub's are "prompt TEXT", "allow", "deny" and "stop".
package lineagent

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

// Agent is its own adapter, decoder and driver, and has no state.
type Agent struct{}

func (Agent) Describe() api.Agent {
	return api.Agent{Family: "lines", Verified: "1", Capabilities: api.Capabilities{Asks: true, Resume: true, Tokens: true}}
}

func (Agent) Plan(c adapters.Config) (adapters.Plan, error) {
	return adapters.Plan{Command: []string{"/bin/sh"}, Env: c.Env}, nil
}

func (a Agent) Open(adapters.Config, json.RawMessage) (adapters.Decoder, adapters.Driver) {
	return a, a
}

func (Agent) Checkpoint() (json.RawMessage, bool) { return nil, true }
func (Agent) Handshake() adapters.Task            { return nil }
func (Agent) Interrupt(string) []adapters.Frame   { return []adapters.Frame{{Line: []byte("stop")}} }

func (Agent) Prompt(p adapters.Prompt) ([]adapters.Frame, error) {
	return []adapters.Frame{{Line: []byte("prompt " + strings.Join(strings.Fields(p.Text), " "))}}, nil
}

func (Agent) Answer(ask adapters.Ask, v adapters.Verdict) []adapters.Frame {
	line := "deny"
	if v.Allow {
		line = "allow"
	}
	return []adapters.Frame{{To: ask.Entry, Line: []byte(line)}}
}

func (Agent) Decode(e adapters.Entry, out []adapters.Output) []adapters.Output {
	verb, text, _ := strings.Cut(string(e.Line), " ")
	id := strconv.FormatUint(e.Seq, 10)
	switch verb {
	case "prompt":
		return append(out, adapters.Conversation{ID: "talk"})
	case "say":
		return append(out, adapters.Emit{Body: event.AssistantDelta{MessageID: "m", Text: text}})
	case "ask":
		call := permission.Call{CallID: "c" + id, Tool: "shell", Category: permission.Execute, Command: text}
		return append(out, adapters.Ask{Entry: e.Seq, Call: call})
	case "use":
		tokens, _ := strconv.ParseInt(text, 10, 64) // anything else is none
		return append(out, adapters.Emit{Body: event.Usage{InputTokens: tokens}})
	case "begin":
		return append(out, adapters.TurnBegan{})
	case "end":
		return append(out, adapters.TurnEnded{Reason: event.ReasonOK})
	case "fail":
		failure := &event.Error{Code: string(api.ErrAgentFailed), Message: text}
		return append(out, adapters.TurnEnded{Reason: event.ReasonError, Error: failure})
	case "leave":
		return append(out, adapters.TurnEnded{Reason: event.ReasonOK, Continues: true})
	case "done":
		return append(out, adapters.WorkEnded{})
	case "limit":
		failure := &event.Error{Code: string(api.ErrAgentFailed), Message: "no quota", Cause: event.CauseUsageLimit}
		return append(out, adapters.TurnEnded{Reason: event.ReasonError, Error: failure})
	case "panic":
		panic("a bug in the decoder")
	}
	return out
}
