package launch

import (
	"slices"
	"strings"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/project"
	"github.com/supermux-go/supermux/internal/sandbox"
	"github.com/supermux-go/supermux/internal/sandbox/layout"
	"github.com/supermux-go/supermux/internal/vendors"
	"github.com/supermux-go/supermux/keeper"
)

// sandboxInstructions tell the agent what is confined, and outsideInstructions how to get past it.
const (
	sandboxInstructions = "You run in a sandbox. You can write the workspace and a private /tmp. Git's config and hooks and the " +
		"agents' settings are read-only, and the user's credentials and secret variables are hidden. The network is reached " +
		"through the proxy in HTTPS_PROXY, so ssh and ping do not work. To write in another folder or reach a host, just do it: " +
		"the call waits while the user is asked, and then goes on. \"Read-only file system\" or a 403 from the proxy means that " +
		"it was refused; do not look for a way around that."
	outsideInstructions = " If a command cannot work in the sandbox, such as one that needs the user's credentials or Docker, " +
		"call the tool run_outside, which asks the user."
)

// confinedInstructions adds to a session's own instructions.
func confinedInstructions(own string, canRunOutside bool) string {
	text := sandboxInstructions
	if canRunOutside {
		text += outsideInstructions
	}
	return strings.TrimSpace(own + "\n\n" + text)
}

// confine has a keeper start the agent by way of a warden.
func (l *Launcher) confine(b *Blueprint, config *keeper.Config) error {
	c, p := b.Config, b.request.Policy
	in := layout.Input{
		Dir: c.Dir, Env: b.plan.Env, Given: c.Env, Visible: append([]string{b.program}, c.Spec.ReadableRoots...),
		Private: l.ownFiles(),
		// Never the whole folder: it holds the journal, and the socket on which a hub speaks.
		Shown: append(keeper.SideFiles(config.Dir), c.FilesDir),
	}
	if agent, knows := b.Agent.Adapter.(vendors.Confinable); knows {
		in.Needs = agent.Needs(vendors.Launch{Dir: c.Dir, Project: p.Project, Env: b.plan.Env})
	}
	in.Visible = append(in.Visible, c.Command...)
	for _, skill := range c.Skills {
		// What is shown is read-only, which a skill in the workspace must not become. And
		// a link there is the agent's to make, so it must not open a hidden folder.
		if !project.Crosses(skill, c.Dir, p.Place.Workspace) {
			in.Shown = append(in.Shown, skill)
		}
	}
	for _, server := range c.MCPServers {
		in.Visible, in.Needs.Endpoints = append(in.Visible, server.Command...), append(in.Needs.Endpoints, server.URL)
	}
	spec, err := p.SandboxSpec(in, l.Grants)
	if err != nil {
		return err
	}
	spec.Socket, spec.Greeting = keeper.SideAddress(config.Dir, sandbox.Channel)
	// An agent keeps its own sandbox where that is the stricter one.
	spec.Nested = slices.Contains([]string{c.Sandbox, c.Spec.Sandbox}, "read-only")
	for _, port := range slices.Compact(slices.Sorted(slices.Values(p.Options.Publish))) {
		spec.Publish = append(spec.Publish, uint16(port))
	}
	config.Args, config.Env, err = sandbox.Wrap(spec, b.program, slices.Concat(b.plan.Command, in.Needs.Args), b.plan.Env)
	if err == nil {
		config.Path, err = sandbox.Self()
	}
	if err != nil {
		return api.AsError(err, api.ErrInvalidInput)
	}
	return nil
}

// ownFiles are the hub's files outside its usual folders.
func (l *Launcher) ownFiles() []string { return append(slices.Clip(l.BusFiles), l.ConfigFile) }
