package policy

import (
	"cmp"
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/internal/blackout"
	"github.com/supermux-go/supermux/internal/gate"
	"github.com/supermux-go/supermux/internal/git"
	"github.com/supermux-go/supermux/internal/managed"
	"github.com/supermux-go/supermux/internal/sandbox"
	"github.com/supermux-go/supermux/internal/sandbox/confine"
	"github.com/supermux-go/supermux/internal/sandbox/layout"
	"github.com/supermux-go/supermux/internal/state"
	"github.com/supermux-go/supermux/internal/wire"
	"github.com/supermux-go/supermux/permission"
)

// joinSandbox adds a project's settings to the session's.
func (p *Policy) joinSandbox(project api.Sandbox) {
	s := &p.Confinement
	s.Enabled, s.NoHold = s.Enabled || project.Enabled, s.NoHold || project.NoHold
	s.Env = slices.Concat(s.Env, project.Env)
}

// Sandboxed reports whether the session's next launch, and each command that the hub runs for it, is confined.
func (p *Policy) Sandboxed() bool {
	return p.Options.Sandbox || p.Managed.Sandbox || (p.Confinement.Enabled && !p.Options.NoSandbox)
}

// CheckSandbox checks a new session's options for the sandbox.
func (p *Policy) CheckSandbox(c wire.Caller) error {
	o := p.Options
	switch {
	case o.Sandbox && o.NoSandbox:
		return invalid("sandbox and noSandbox do not go together; give one")
	case o.NoSandbox && p.Managed.Sandbox:
		return invalid("the managed policy %s requires the sandbox; leave it on", managed.Path)
	case o.NoSandbox && p.Confinement.Enabled && !c.Local:
		return forbidden("the hub's config turns the sandbox on here, and only a local caller may turn it off")
	case len(o.Publish) > 0 && !p.Sandboxed():
		return invalid("a port can be published only from a sandbox; turn the sandbox on, or leave the port out")
	}
	for _, port := range o.Publish {
		if port < 1 || port > math.MaxUint16 {
			return invalid("%d is no port; publish one from 1 to %d", port, math.MaxUint16)
		}
	}
	return nil
}

// SandboxSpec completes what a caller knows of a sandbox with the session's rules and settings.
func (p *Policy) SandboxSpec(in layout.Input, store *state.Grants) (sandbox.Spec, error) {
	place := p.Place
	place.Env, place.Home = in.Env, cmp.Or(Getenv(in.Env, "HOME"), p.Home)
	lists := gate.ListsFor(place, p.RuleSet, p.sandboxGrants(store))
	named, _, err := p.SecretValues(in.Given)
	if err := cmp.Or(p.Broken, err); err != nil {
		return sandbox.Spec{}, api.AsError(err, api.ErrInvalidInput)
	}
	in.Workspace, in.Project, in.Home = place.Workspace, p.Project, place.Home
	in.Passed, in.Secret = p.Confinement.Env, blackout.New(named).Contains
	for _, file := range slices.Concat(in.Private, p.secretFiles()) {
		// A config file in the repository is no secret, and git would miss it.
		if filepath.Ext(file) == ".toml" && within(file, place.Workspace) {
			lists.Frozen = append(lists.Frozen, file)
		} else {
			lists.Private = append(lists.Private, file)
		}
	}
	// What a rule hides in a worktree is also in the checkout that it was made from.
	for _, file := range lists.Unreadable {
		if original := p.Origin(file); original != file {
			lists.Unreadable = append(lists.Unreadable, original)
		}
	}
	in.Secrets, in.Private, in.Startup, in.Settings = lists.Secrets, lists.Private, lists.Startup, lists.Settings
	in.Writable, in.Frozen, in.Unreadable, in.Hosts = lists.Writable, lists.Frozen, lists.Unreadable, lists.Hosts
	spec, err := layout.Build(in)
	if err != nil {
		return spec, invalid("%v", err)
	}
	for _, m := range spec.Mounts {
		if m.Access == confine.Writable {
			git.Distrust(m.Path)
		}
	}
	spec.Registries, spec.NoHold = lists.Registries, p.Confinement.NoHold
	return spec, nil
}

// Confine changes a command that has not started, so that it runs in a sandbox like
// the session's, if the session has one. Its folder is writable, and killing it ends all
// that it started. Nobody is asked: it gets what the rules and the grants allow.
// Private are the hub's own files. Call release once it has ended.
func (p *Policy) Confine(cmd *exec.Cmd, private []string, store *state.Grants) (release func(), err error) {
	if !p.Sandboxed() {
		return func() {}, nil
	}
	env := cmd.Environ()
	spec, err := p.SandboxSpec(layout.Input{Dir: cmp.Or(cmd.Dir, p.Place.Workspace), Env: env, Given: env, Private: private}, store)
	if err != nil {
		return nil, err
	}
	return sandbox.Confine(cmd, spec, func(ask sandbox.Ask) sandbox.Answer {
		v := gate.Decide(gate.Input{Facts: p.InspectHeld(ask), Rules: p.RuleSet, Grants: p.sandboxGrants(store), Unattended: true})
		return sandbox.Answer{Allow: v.Decision == permission.Allow, Reason: v.Reason}
	})
}

// secretFiles are those that the config's secrets are read from.
func (p *Policy) secretFiles() (files []string) {
	for _, secret := range p.Secrets {
		if file, isFile := strings.CutPrefix(secret, "file:"); isFile {
			files = append(files, file)
		}
	}
	return files
}

// sandboxGrants is [Policy.Grants] for any goroutine.
func (p *Policy) sandboxGrants(store *state.Grants) *gate.Grants {
	all, _ := store.List()
	return p.compileGrants(all, p.Options.Unattended, time.Now())
}

// InspectHeld is [Policy.Inspect] for what a sandbox asks.
func (p *Policy) InspectHeld(ask sandbox.Ask) *gate.Facts {
	held := gate.Held{Grant: ask.Grant, IsFile: ask.IsFile, Host: ask.Host, Private: ask.Private, Registry: ask.Registry}
	switch {
	case ask.Kind == sandbox.Unlisted:
		held.Refusal = ask.Host + " leads to the private address " + ask.Address + "; to allow that, add the rule fetch:" + ask.Address
	case ask.Host == "" && ask.Grant == "":
		held.Refusal = "the sandbox keeps " + ask.Path + " as it is, and never offers to change that"
	}
	return gate.InspectHeld(held, projection.SandboxCall(ask), p.Place)
}
