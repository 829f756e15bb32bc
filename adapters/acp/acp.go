// Package acp drives agents that speak version 1 of the Agent Client Protocol:
// any such agent through [New], and the ones whose quirks we know through
// constructors of their own.
//
// An ACP agent is launched so that it asks about as much as it can be made to,
// whatever the spec. The hub answers, so a policy can change at any moment.
package acp

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/vendors"
	"github.com/supermux-go/supermux/permission"
)

// New returns the adapter for any ACP agent, whose program and arguments are
// [adapters.Config.Command]. It claims what a handshake can confirm, and fails
// with [api.ErrUnsupportedOperation] if the agent turns out to lack it.
func New() adapters.Adapter { return generic() }

func generic() *vendor {
	return &vendor{title: "the agent", plain: vendors.Plain{List: listByProtocol()}, agent: api.Agent{
		Capabilities: api.Capabilities{
			Questions: true, Resume: true, Model: true, LiveModel: true, Images: true, MCP: true,
			Escapes: []string{
				"The gate sees only the calls that the agent chooses to ask about.",
				"The agent's own settings and modes, a repository's included, may switch its asking off or run commands at launch.",
			},
		},
	}}
}

// vendor is one ACP agent. Every function is optional, and stands for a way in
// which that agent differs from the protocol.
type vendor struct {
	// title names the agent in a message.
	title string
	agent api.Agent
	own   ownership
	plain vendors.Plain
	// defaultArgs follow the program, unless the config gives a command.
	defaultArgs []string

	// launch adds arguments, variables and files to the plan.
	launch func(adapters.Config, *adapters.Plan) error
	// sessionMeta goes with every call that opens a session.
	sessionMeta func(adapters.Config) json.RawMessage
	// resume goes on with a conversation, and fork returns the id of a copy.
	resume func(*task, string) error
	fork   func(*task, string) (string, error)
	// rewind makes the agent forget so many of its latest prompts.
	rewind func(*task, int) error
	// starting knows the error of an agent that cannot open a session yet, and has waited before it said so.
	starting func(failure) bool
	// opened runs once the session exists.
	opened func(*task) error
	// mode turns a spec's native mode into the agent's id for it, or refuses it.
	mode func(c adapters.Config, native string) (string, error)

	// lostInstructions returns what the agent forgets when its model changes.
	lostInstructions func(adapters.Config) string
	// prompt rewords a message that the agent would misread.
	prompt func(string) string

	// describe corrects what the protocol alone makes of a call.
	describe func(*decoder, *record, *permission.Call)
	// text returns true for a chunk of a message that it has dealt with.
	text func(*decoder, string) bool
	// observe sees the agent's notifications and requests first, and returns
	// true for one that it has dealt with.
	observe func(*decoder, *frame) bool
	// exchanges are further requests that wait for a person, by method.
	exchanges map[string]exchange

	// ownRefusal matches the output of a call that the agent refused by itself.
	ownRefusal func() *regexp.Regexp

	// silentAsks marks an agent that reports a call neither before it asks nor
	// after a refusal.
	silentAsks bool
	// stopsAtRefusal marks an agent that ends its turn when a call is refused, and so is told to go on.
	stopsAtRefusal bool
	// hooked marks Copilot CLI, whose calls reach the gate through a hook.
	hooked bool
	// serversAtLaunch marks an agent that gets the session's MCP servers from its launch.
	serversAtLaunch bool
	// exactKinds marks an agent whose kinds can be believed, so that a stray
	// "command" among a read's arguments does not make it a command.
	exactKinds bool
	// hidesServerFailures marks an agent that says nothing when an MCP server does not start.
	hidesServerFailures bool
	// readOnlyMode is a mode to use at level read-only, for an agent that would otherwise edit unasked.
	readOnlyMode string
	// takesSchema marks an agent that takes a strict schema with each prompt.
	takesSchema bool
	// steers marks an agent that takes a second prompt into the running turn.
	steers bool
	// promptInstructions marks one that takes instructions only in a prompt.
	promptInstructions bool
}

func (v *vendor) Describe() api.Agent {
	a := v.agent
	a.Family = permission.FamilyACP
	a.Capabilities.Asks, a.Capabilities.Veto, a.Capabilities.Steer = true, true, v.steers
	a.Capabilities.Escapes = slices.Clone(a.Capabilities.Escapes)
	return a
}

func (v *vendor) Plan(c adapters.Config) (adapters.Plan, error) {
	p := adapters.Plan{Command: slices.Clone(c.Command), Env: slices.Clone(c.Env), Requests: v.patterns()}
	if len(p.Command) == 0 {
		if v.agent.Program == "" {
			return adapters.Plan{}, api.Errorf(api.ErrInvalidInput,
				`an ACP agent needs a command; set one, such as command = ["my-agent", "--acp"]`)
		}
		p.Command = append([]string{v.agent.Program}, v.defaultArgs...)
	}
	if _, err := v.modeID(c, c.Spec.NativeMode); err != nil {
		return adapters.Plan{}, err
	}
	if v.launch != nil {
		if err := v.launch(c, &p); err != nil {
			return adapters.Plan{}, err
		}
	}
	return p, nil
}

func (v *vendor) Open(c adapters.Config, state json.RawMessage) (adapters.Decoder, adapters.Driver) {
	d := newDecoder(v, c, state)
	if v.steers {
		return d, steeringDriver{driver{d}}
	}
	return d, driver{d}
}

func (v *vendor) modeID(c adapters.Config, native string) (string, error) {
	if v.mode == nil {
		return native, nil
	}
	return v.mode(c, native)
}

func (v *vendor) exchange(method string) (exchange, bool) {
	switch method {
	case methodElicit:
		return elicitation, true
	case methodPermission:
		return permissionQuestions, true
	case methodChoice:
		return choice, true
	}
	x, ok := v.exchanges[method]
	return x, ok
}

func (v *vendor) patterns() []adapters.RequestPattern {
	pattern := func(method string, result json.RawMessage) adapters.RequestPattern {
		return adapters.RequestPattern{
			Match:   map[string]string{"method": method, "id": ""},
			ID:      "id",
			Refusal: string(resultLine([]byte("{{id}}"), result)),
		}
	}
	// Some agents take a cancellation for the end of the turn, so it is only for want of an option.
	const rejectOption = "params.options.kind=reject_once.optionId"
	reject := pattern(methodPermission, selected([]byte("{{"+rejectOption+"}}"), v.agent.Capabilities.RefusalMessage, "Nobody answered in time, so this did not run."))
	reject.Match[rejectOption] = ""
	all := []adapters.RequestPattern{reject, pattern(methodPermission, []byte(cancelledOutcome))}
	for _, method := range append(slices.Sorted(maps.Keys(v.exchanges)), methodElicit) {
		x, _ := v.exchange(method)
		all = append(all, pattern(method, x.answer(nil, adapters.Verdict{Cancelled: true})))
	}
	return all
}

// onlyModes returns a [vendor.mode] that takes the listed modes. The first is
// the one for a spec that names none.
func onlyModes(title string, modes ...string) func(adapters.Config, string) (string, error) {
	return func(_ adapters.Config, native string) (string, error) {
		if native == "" {
			return modes[0], nil
		}
		if !slices.Contains(modes, native) {
			return "", api.Errorf(api.ErrInvalidInput,
				"nativeMode %q is not a mode in which %s keeps asking; use one of %q, and the policy to choose what is approved",
				native, title, modes)
		}
		return native, nil
	}
}
