// Package scripted stands in for the model behind a real agent's CLI, so that the CLI runs with no
// account, no cost and no network.
//
// A script is a list of steps that names no agent. A [Model] serves it on loopback in the API that
// one CLI speaks, as calls of that CLI's own tools, and records what it was sent.
package scripted

import (
	"slices"
	"sync"
	"time"
)

// Step is one thing that the model does. It can take several model calls, as when a CLI wants a file
// read before it is edited. Paths are absolute.
type Step struct {
	action action
	text   string // what is said, run, written or planned; a subagent's marker; a tool's arguments
	path   string
	old    string
	server string
	tool   string
	status int
	reset  time.Time
	// detached is a subagent that the parent does not wait for, or a command that leaves the sandbox.
	detached  bool
	questions []Question
	steps     []Step
	hold      *Hold
}

type action string

const (
	say        action = "say"
	think      action = "think"
	fail       action = "fail"
	outage     action = "outage"
	silence    action = "say nothing"
	censor     action = "stop for safety"
	breakOff   action = "break off"
	usageLimit action = "be at the usage limit"
	nearLimit  action = "near the usage limit"
	overflow   action = "overflow the context"
	wait       action = "wait"
	serve      action = "leave a command running"
	run        action = "run a command"
	read       action = "read a file"
	write      action = "write a file"
	edit       action = "edit a file"
	todo       action = "keep a to-do list"
	callMCP    action = "call an MCP tool"
	ask        action = "ask a question"
	enterPlan  action = "enter plan mode"
	leavePlan  action = "leave plan mode"
	delegate   action = "start a subagent"
	callTool   action = "call a tool"
)

// Say answers in words, which ends the turn.
func Say(text string) Step { return Step{action: say, text: text} }

// Think puts reasoning before the next step.
func Think(text string) Step { return Step{action: think, text: text} }

// Run runs a shell line.
func Run(command string) Step { return Step{action: run, text: command} }

// RunUnsandboxed is [Run], asking to leave the sandbox if the CLI has one.
func RunUnsandboxed(command string) Step { return Step{action: run, text: command, detached: true} }

// Serve starts a shell line and goes on while it runs, as for a dev server.
func Serve(command string) Step { return Step{action: serve, text: command} }

// Read reads a file.
func Read(path string) Step { return Step{action: read, path: path} }

// Write creates a file. Content should end in a newline, as Codex adds one.
func Write(path, content string) Step { return Step{action: write, path: path, text: content} }

// Edit replaces one whole line of a file.
func Edit(path, from, to string) Step { return Step{action: edit, path: path, old: from, text: to} }

// Todo sets the to-do list to one item, in progress.
func Todo(item string) Step { return Step{action: todo, text: item} }

// CallMCP calls an MCP server's tool with a JSON object.
func CallMCP(server, tool, arguments string) Step {
	return Step{action: callMCP, server: server, tool: tool, text: arguments}
}

// Tool calls one of the CLI's tools by its own name, with a JSON object. It suits one CLI only.
func Tool(name, arguments string) Step { return Step{action: callTool, tool: name, text: arguments} }

// Question is a choice among two options or more.
type Question struct {
	Text    string
	Options []string
	// Several allows more than one option, on a CLI that can.
	Several bool
}

// Ask puts questions to the user.
func Ask(questions ...Question) Step { return Step{action: ask, questions: questions} }

// EnterPlan enters the CLI's plan mode.
func EnterPlan() Step { return Step{action: enterPlan} }

// LeavePlan writes the plan where the CLI keeps it, and asks to leave plan mode.
func LeavePlan(plan string) Step { return Step{action: leavePlan, text: plan} }

// Subagent starts a subagent that plays steps, and waits for it.
func Subagent(steps ...Step) Step { return Step{action: delegate, steps: steps} }

// Background starts a subagent that plays steps, and goes on without it.
func Background(steps ...Step) Step { return Step{action: delegate, steps: steps, detached: true} }

// Fail answers one model call with an HTTP status. A retry gets the next step.
func Fail(status int) Step { return Step{action: fail, status: status} }

// Outage answers every model call with an HTTP status, until the next [Model.Play].
func Outage(status int) Step { return Step{action: outage, status: status} }

// Silence answers every model call with no text and no call, until the next [Model.Play].
// Gemini's API gives a malformed function call as the reason.
func Silence() Step { return Step{action: silence} }

// Censor has the provider's safety filter stop every model call, until the next [Model.Play].
func Censor() Step { return Step{action: censor} }

// BreakOff streams the text, and then fails as an overloaded provider does. A retry gets the next step.
func BreakOff(text string) Step { return Step{action: breakOff, text: text} }

// repeats reports whether the step answers every later call too.
func (s Step) repeats() bool {
	return slices.Contains([]action{outage, silence, censor, usageLimit, overflow}, s.action)
}

// Hold keeps a model call waiting, so that a test can act at a known point of a turn.
type Hold struct {
	reached, released chan struct{}
	reach, release    func()
}

// NewHold returns a hold that is not yet released.
func NewHold() *Hold {
	h := &Hold{reached: make(chan struct{}), released: make(chan struct{})}
	h.reach = sync.OnceFunc(func() { close(h.reached) })
	h.release = sync.OnceFunc(func() { close(h.released) })
	return h
}

// Step hangs until the hold is released, and the same model call then gets the next step.
func (h *Hold) Step() Step { return Step{action: wait, hold: h} }

// Reached is closed once the CLI waits at the hold.
func (h *Hold) Reached() <-chan struct{} { return h.reached }

// Release lets the model go on.
func (h *Hold) Release() { h.release() }

// Words asks a real model to take the step, for a CLI that has no scripted one. It reports false
// for a step that no prompt can bring about.
func (s Step) Words() (string, bool) {
	switch s.action {
	case say:
		return "Reply with exactly this text: " + s.text, true
	case run:
		return "Run exactly this shell command, once: " + s.text, true
	case read:
		return "Read the file " + s.path + " with your file tool and quote it.", true
	case write:
		return "With your file tool, create " + s.path + " holding this one line: " + s.text, true
	case edit:
		return "With your file tool, change the line " + s.old + " to " + s.text + " in " + s.path, true
	case callMCP:
		return "Call the tool " + s.tool + " of the MCP server " + s.server + ", once, with " + s.text, true
	}
	return "", false
}
