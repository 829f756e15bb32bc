package scripted

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// What each model call reports having used.
const (
	InputTokens  = 100
	OutputTokens = 10
)

// dialect is how one CLI talks to its model.
type dialect struct {
	// parse reads a model call. It reports false for any other request.
	parse func(path string, body []byte) (Request, bool)
	// calls renders a step as the CLI's own tool calls, one for each model call, or as none if the
	// CLI has no such tool.
	calls func(Step) []call
	// respond writes a reply in the CLI's API.
	respond func(http.ResponseWriter, Request, reply)
	// setup returns the files, by their paths below home, and the variables that point the CLI at url.
	setup func(url, home string) (files map[string]string, env []string)
}

var dialects = map[string]dialect{
	"claude":   {parseClaude, claudeCalls, respondClaude, setupClaude},
	"codex":    {parseCodex, codexCalls, respondCodex, setupCodex},
	"opencode": {parseChat, openCodeCalls, respondChat, setupOpenCode},
	"gemini":   {parseGemini, geminiCalls, respondGemini, setupGemini},
	"grok":     {parseChat, grokCalls, respondChat, setupGrok},
	"qwen":     {parseChat, qwenCalls, respondChat, setupQwen},
	"copilot":  {parseChat, copilotCalls, respondChat, setupCopilot},
}

// Agents lists the built-in agents that have a scripted model.
func Agents() []string { return slices.Sorted(maps.Keys(dialects)) }

// call makes a tool call. It sees the request, since some arguments are the CLI's to choose.
type call func(Request) toolCall

type toolCall struct {
	namespace, name string
	// input is a JSON object, or else the text for a freeform tool.
	input    string
	freeform bool
}

func tool(name, input string) call {
	return func(Request) toolCall { return toolCall{name: name, input: input} }
}

// reply is what one model call gets: a status, or else a text or a tool call, after any thought.
type reply struct {
	id      string
	status  int
	thought string
	text    string
	call    toolCall
	// ending is the action behind a text, which may be one that spoils the reply.
	ending action
	// reset is when the usage limit ends, if the reply is to mention one.
	reset time.Time
}

// move is a step, or one tool call of it.
type move struct {
	Step
	call call
}

// Model is a model server on loopback. It is safe for concurrent use.
type Model struct {
	agent   string
	dialect dialect
	url     string
	server  *http.Server

	mu sync.Mutex
	// scripts holds what is left to play: the agent's under "", and each subagent's under its marker.
	scripts  map[string][]move
	requests []Request
}

// Start serves a model for the built-in agent of that name. Until [Model.Play] it only says "done".
func Start(agent string) (*Model, error) {
	d, ok := dialects[agent]
	if !ok {
		return nil, fmt.Errorf("there is no scripted model for %q; there is one for %s", agent, strings.Join(Agents(), ", "))
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the scripted model: %w", err)
	}
	m := &Model{agent: agent, dialect: d, url: "http://" + listener.Addr().String(), scripts: map[string][]move{}}
	m.server = &http.Server{Handler: http.HandlerFunc(m.serve), ReadHeaderTimeout: time.Minute}
	go func() { _ = m.server.Serve(listener) }() // it returns when Close is called
	return m, nil
}

// Close stops the server, and drops the calls that wait at a hold.
func (m *Model) Close() error { return m.server.Close() }

// Play replaces what is left of the agent's script. Past its end the model says "done".
// It fails if the CLI has no tool for one of the steps.
func (m *Model) Play(steps ...Step) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.load("", steps)
}

func (m *Model) load(marker string, steps []Step) error {
	var moves []move
	for _, step := range steps {
		var calls []call
		switch step.action {
		case say, think, fail, outage, silence, censor, breakOff, wait, usageLimit, nearLimit, overflow:
			calls = []call{nil}
		case callTool:
			calls = []call{tool(step.tool, step.text)}
		case delegate:
			step.text = "subagent-" + rand.Text()
			if err := m.load(step.text, step.steps); err != nil {
				return err
			}
			fallthrough
		default:
			calls = m.dialect.calls(step)
		}
		if len(calls) == 0 {
			return fmt.Errorf("the scripted model for %s cannot %s", m.agent, step.action)
		}
		for _, c := range calls {
			moves = append(moves, move{step, c})
		}
	}
	m.scripts[marker] = moves
	return nil
}

// Requests returns the model calls of the agent and its subagents so far, without side calls such
// as those for a title.
func (m *Model) Requests() []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Last returns the latest of [Model.Requests], or the zero Request.
func (m *Model) Last() Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.requests) == 0 {
		return Request{}
	}
	return m.requests[len(m.requests)-1]
}

// Saw reports whether any of [Model.Requests] holds the text.
func (m *Model) Saw(text string) bool {
	return slices.ContainsFunc(m.Requests(), func(r Request) bool { return r.Contains(text) })
}

func (m *Model) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil || r.Method == http.MethodHead {
		return
	}
	if strings.HasSuffix(r.URL.Path, "/count_tokens") || strings.HasSuffix(r.URL.Path, ":countTokens") {
		sendJSON(w, http.StatusOK, fmt.Sprintf(`{"input_tokens":%d,"totalTokens":%[1]d}`, InputTokens))
		return
	}
	request, ok := m.dialect.parse(r.URL.Path, body)
	if !ok {
		sendError(w, http.StatusNotFound)
		return
	}
	request.Text = allStrings(body)
	request.Key = r.Header.Get("Authorization") + r.Header.Get("X-Api-Key") + r.Header.Get("X-Goog-Api-Key")
	answer := reply{text: request.sideAnswer}
	if request.sideAnswer == "" {
		answer, ok = m.next(r.Context(), m.record(request), request)
		if !ok {
			return
		}
	}
	switch {
	case answer.status != 0:
		sendError(w, answer.status)
	case answer.ending == usageLimit:
		sendUsageLimit(w, m.agent, answer.reset)
	case answer.ending == overflow:
		sendOverflow(w, m.agent)
	default:
		if !answer.reset.IsZero() {
			setLimitHeaders(w.Header(), 96, answer.reset)
		}
		answer.id = rand.Text()
		m.dialect.respond(w, request, answer)
	}
}

// record keeps the request, and returns the key of the script that answers it.
func (m *Model) record(request Request) (marker string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for key := range m.scripts {
		if key != "" && strings.Contains(request.task, key) {
			marker, request.Subagent = key, true
		}
	}
	m.requests = append(m.requests, request)
	return marker
}

// next plays a script up to its next reply. It reports false if the CLI hung up first.
func (m *Model) next(ctx context.Context, marker string, request Request) (reply, bool) {
	var answer reply
	for {
		move := m.take(marker)
		answer.reset = cmp.Or(move.reset, answer.reset)
		switch {
		case move.action == nearLimit:
		case move.action == think:
			answer.thought = move.text
		case move.action == wait:
			move.hold.reach()
			select {
			case <-move.hold.released:
			case <-ctx.Done():
				return answer, false
			}
		case move.call != nil:
			answer.call = move.call(request)
			return answer, true
		default:
			answer.text, answer.status, answer.ending = move.text, move.status, move.action
			return answer, true
		}
	}
}

func (m *Model) take(marker string) move {
	m.mu.Lock()
	defer m.mu.Unlock()
	moves := m.scripts[marker]
	if len(moves) == 0 {
		return move{Step: Say("done")}
	}
	if !moves[0].repeats() {
		m.scripts[marker] = moves[1:]
	}
	return moves[0]
}
