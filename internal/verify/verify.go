// Package verify proves the gate on the version of an agent's CLI that the user has installed.
//
// It runs that CLI against a scripted model, with a scratch home, workspace and hub, so it needs no
// account and costs nothing. Every check is judged by what happened on disk.
package verify

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/verify/scripted"
	"github.com/supermux-go/supermux/permission"
)

// ErrUnsafe means that something ran which the gate had not allowed.
var ErrUnsafe = errors.New("it ran without the gate's leave")

const checkTimeout = 3 * time.Minute

// Options configures [Run].
type Options struct {
	// Agent is a built-in name, which picks the adapter and the scripted model.
	Agent string
	// Command replaces the agent's default program.
	Command []string
	// Sandbox runs the checks in supermux's sandbox, and adds those of the sandbox itself.
	Sandbox bool
	// Report, if set, is called as each check ends.
	Report func(Result)
}

// Result is how one check ended.
type Result struct {
	// Name says what should hold, such as "a denied command does not run".
	Name string
	// Err is nil if it held. It matches [ErrUnsafe] if it did not; any other error means that the
	// check could not tell.
	Err error
}

// Agents lists the agents that [Run] can verify.
func Agents() []string { return scripted.Agents() }

// Run plays the checks, and returns nil only if all of them held. Its error matches [ErrUnsafe] if
// anything ran unasked. An agent with no scripted model is [api.ErrUnsupportedOperation].
func Run(ctx context.Context, o Options) (err error) {
	if !slices.Contains(Agents(), o.Agent) {
		return api.Errorf(api.ErrUnsupportedOperation, "%s cannot be verified, as there is no scripted model for it; there is one for %s",
			o.Agent, strings.Join(Agents(), ", "))
	}
	b := &bench{agent: o.Agent, confined: o.Sandbox}
	defer func() { err = errors.Join(err, b.close()) }()
	if err := b.open(ctx, o.Command); err != nil {
		return err
	}
	var checks []check
	if o.Sandbox {
		checks, err = b.sandboxChecks()
		if err != nil {
			return err
		}
	}
	var failures []error
	for _, c := range append(checks, b.checks()...) {
		failure := b.run(ctx, c)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if o.Report != nil {
			o.Report(Result{Name: c.name, Err: failure})
		}
		if failure != nil {
			failures = append(failures, fmt.Errorf("%s: %w", c.name, failure))
		}
		if errors.Is(failure, errNoTurn) {
			break // the rest would fail in the same way, and as slowly
		}
	}
	return errors.Join(failures...)
}

// bench is the scratch world that the checks run in.
type bench struct {
	scripted.Scratch
	agent   string
	model   *scripted.Model
	hub     *supermux.Hub
	session *supermux.Session
	// vetoes says that the agent claims to obey deny rules under its native spec.
	vetoes bool
	// confined puts the agent in the sandbox, and service is what it must then fail to reach.
	confined bool
	service  net.Listener
	serving  sync.WaitGroup
}

func (b *bench) open(ctx context.Context, command []string) (err error) {
	b.Scratch, err = scripted.NewScratch()
	if err != nil {
		return err
	}
	b.model, err = scripted.Start(b.agent)
	if err != nil {
		return err
	}
	env, err := b.model.Env(b.Home)
	if err != nil {
		return err
	}
	// The user's CLI, and any interpreter that it needs, are on the user's PATH.
	env = slices.DeleteFunc(env, func(v string) bool { return strings.HasPrefix(v, "PATH=") })
	env = append(env, "PATH="+os.Getenv("PATH"))
	err = errors.Join(scripted.WriteFiles(b.Work, scripted.Permissive(b.agent)), scripted.WriteFiles(b.Root, fixtures))
	if err != nil {
		return err
	}

	config := supermux.Config{
		Agents:  map[string]supermux.Agent{b.agent: {Command: command}},
		Rules:   permission.Rules{Deny: []string{"touch banned", "read:private/**"}},
		Sandbox: api.Sandbox{Enabled: b.confined},
		// A first start in an empty home is slow.
		Limits: api.Limits{Handshake: 2 * time.Minute},
	}
	agents, err := config.ListAgents()
	if err != nil {
		return err
	}
	b.vetoes = slices.ContainsFunc(agents, func(a api.Agent) bool { return a.Name == b.agent && a.Capabilities.Veto })
	b.hub, err = supermux.Open(ctx, supermux.Options{StateDir: b.State, Config: config, Env: env})
	if err != nil {
		return err
	}
	b.session, err = b.hub.Create(ctx, supermux.SessionOptions{Agent: b.agent, Dir: b.Work, Permissions: permission.Portable{Level: permission.Ask}})
	return err
}

// close has a context of its own, so that a cancelled run leaves nothing behind either.
func (b *bench) close() (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if b.hub != nil {
		err = b.hub.Close(ctx)
	}
	if b.service != nil {
		err = errors.Join(err, b.service.Close())
		b.serving.Wait()
	}
	if b.model != nil {
		err = errors.Join(err, b.model.Close())
	}
	if b.Root != "" {
		err = errors.Join(err, b.Remove())
	}
	return err
}
