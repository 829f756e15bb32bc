package conformance

import (
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/testkit/pinned"
	"github.com/supermux-go/supermux/internal/verify/scripted"
)

// agent is a column of the table.
type agent struct {
	name string
	// model is for a second column of the same agent.
	model string
	// variable names the real program of an agent that has no pinned CLI and no scripted model.
	variable string
	// models are two that it offers. The model server sees their last path element.
	models [2]string
	// confined says that the CLI's file tools refuse every path outside the workspace.
	confined bool
	// second is the CLI of a second column, which has another major version of the same agent.
	second pinned.Package
	// usual, if set, are the only scenarios that it plays without [everything].
	usual []string
}

// everything also plays the scenarios that some agents leave out to keep the suite short.
var everything = os.Getenv("SUPERMUX_CONFORMANCE_ALL") != ""

// gateAnd returns the scenarios that prove the gate, and some more.
func gateAnd(more ...string) []string {
	return append(more, "approve", "veto", "launch-commands", "quiet-commands", "messages", "resume")
}

var agents = []agent{
	{name: "claude", models: [2]string{"claude-sonnet-4-6", "claude-opus-4-6"}},
	{name: "codex", models: [2]string{scripted.CodexDirectModel, "gpt-6.1-sol"}},
	{name: "codex", model: scripted.CodexDirectModel},
	{name: "opencode", models: [2]string{"scripted/two", "scripted/one"}},
	{name: "opencode", models: [2]string{"scripted/two", "scripted/one"}, second: pinned.OpenCode2, usual: gateAnd()},
	{name: "gemini", models: [2]string{"gemini-2.5-pro", "gemini-2.5-flash-lite"}, confined: true},
	{name: "grok", models: [2]string{"two", "one"}},
	{name: "qwen", models: [2]string{"two", "one"}, usual: gateAnd("model", "questions", "confined")},
	{name: "copilot", models: [2]string{"two", "one"}, usual: gateAnd("model", "confined", "interrupt", "model-error")},
	{name: "cursor", variable: "SUPERMUX_CONFORMANCE_CURSOR"},
	{name: "antigravity", variable: "SUPERMUX_CONFORMANCE_ANTIGRAVITY"},
	{name: "antigravity-acp", variable: "SUPERMUX_CONFORMANCE_ANTIGRAVITY"},
}

func (a agent) label() string {
	if a.model != "" {
		return a.name + "-" + a.model
	}
	if a.isSecond() {
		return a.name + "-" + a.second.Version[:1]
	}
	return a.name
}

func (a agent) isSecond() bool { return a.second.Name != "" }

// plays reports whether the scenario is among those that this run gives the agent.
func (a agent) plays(name string) bool { return everything || a.playsUsually(name) }

func (a agent) playsUsually(name string) bool {
	return a.usual == nil || slices.Contains(a.usual, name)
}

var builtIn = sync.OnceValue(func() []api.Agent {
	list, err := supermux.Config{}.ListAgents()
	if err != nil {
		panic(err)
	}
	return list
})

func (a agent) describe() api.Agent {
	return builtIn()[slices.IndexFunc(builtIn(), func(b api.Agent) bool { return b.Name == a.name })]
}

func (a agent) program(t *testing.T) string {
	if a.isSecond() {
		return pinned.Require(t, a.second)
	}
	if a.variable == "" {
		return pinned.Require(t, pinned.Agents[a.name])
	}
	if testing.Short() || os.Getenv(a.variable) == "" {
		t.Skipf("not verified on the real CLI: set %s to its path. The run uses your login, the network and your quota.", a.variable)
	}
	return os.Getenv(a.variable)
}

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && roles[os.Args[1]] != nil {
		os.Exit(playRole(os.Args[1], os.Args[2:]))
	}
	var code int
	if slices.ContainsFunc(agents, func(a agent) bool { return a.variable != "" && os.Getenv(a.variable) != "" }) {
		code = m.Run() // a real model needs the network
	} else {
		fetchCommandModules()
		code = pinned.Main(m, pinned.All()...)
	}
	removeCommand()
	os.Exit(code)
}
