package projection

import (
	"cmp"
	"encoding/json"
	"net"
	"strconv"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/internal/sandbox"
	"github.com/supermux-go/supermux/keeper"
	"github.com/supermux-go/supermux/permission"
)

// Sandbox is the source of the writes and connections that a sandbox holds. Its asks
// outlive their turn, since a grant still counts after the command has given up.
var Sandbox = &Source{
	Channel: sandbox.Channel,
	Parking: keeper.Pattern{
		Match: map[string]string{"id": "", "kind": ""}, ID: "id", Refusal: `{"id":{{id}},"reason":"nobody answered in time"}`,
	},
	Read: func(line []byte, _ permission.Spec) (adapters.Ask, bool) {
		return adapters.Ask{Call: SandboxCall(sandbox.ParseAsk(line)), Background: true}, true
	},
	Refuse: func(line []byte, message string) []byte { return sandbox.ParseAsk(line).Reply(false, message) },
	Allow:  func(line []byte) []byte { return sandbox.ParseAsk(line).Reply(true, "") },
}

// SandboxTool is the tool of every call that a sandbox holds.
const SandboxTool = "sandbox"

// SandboxCall words what a sandbox asks as a call. Asks for the same thing have the same title.
func SandboxCall(ask sandbox.Ask) permission.Call {
	if ask.Host != "" {
		target := net.JoinHostPort(ask.Host, strconv.Itoa(int(ask.Port)))
		return permission.Call{Tool: SandboxTool, Category: permission.Fetch, Title: "Connect to " + target, Host: ask.Host}
	}
	return permission.Call{
		Tool: SandboxTool, Category: permission.Edit, Title: "Write to " + cmp.Or(ask.Grant, ask.Path), Paths: []string{ask.Path},
	}
}

// RunOutside is the host tool by which a confined agent asks to run a command outside.
const RunOutside = "run_outside"

// OutsideArguments are those of [RunOutside].
type OutsideArguments struct {
	Command string `json:"command" jsonschema:"the shell command line"`
}

// Confine says whether the launch that has begun is in a sandbox. In any other,
// a tool named [RunOutside] is the program's own.
func (w *Waiting) Confine(confined bool) { w.confined = confined }

// RunsOutside reports whether an ask is about [RunOutside], at the agent or at the bridge.
func (w *Waiting) RunsOutside(a *Ask) bool {
	return w.confined && a.Call.Tool == hostToolPrefix+RunOutside
}

// showOutsideCommand makes a call at the bridge into the command that it would run.
// Nothing that the agent was allowed a moment ago vouches for it.
func (w *Waiting) showOutsideCommand(a *Ask) {
	if a.Source != HostTool || !w.RunsOutside(a) {
		return
	}
	// The tool's schema refuses any other key, also one that differs only in case.
	var arguments OutsideArguments
	_ = json.Unmarshal(a.Call.Input, &arguments) // with no command, the call counts as not shown
	a.Call.Category, a.Call.Command, a.Call.Unsandboxed = permission.Execute, arguments.Command, true
	a.Earlier, a.VetoOnly = nil, false
}

// HeldBySandbox returns the title of a call that the sandbox is holding, if there is one.
func (w *Waiting) HeldBySandbox() string {
	if a := w.find(func(a *Ask) bool { return a.Source == Sandbox && !a.Abandoned }); a != nil {
		return a.Call.Title
	}
	return ""
}
