package launch

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/policy"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/core/internal/record"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/blackout"
	"github.com/supermux-go/supermux/keeper"
	"github.com/supermux-go/supermux/permission"
)

const (
	// maxUnacked is how far an agent may run ahead of the stored events.
	maxUnacked = 64 << 20
	// keeperPatience is how long a keeper may take to answer before it counts as dead.
	keeperPatience = 30 * time.Second
	// resumeAllowance is for loading a conversation, which may have to wait a minute.
	resumeAllowance = 90 * time.Second
)

// Request is what a session wants of a launch.
type Request struct {
	Policy *policy.Policy
	// Env is what the agent's environment starts from.
	Env      []string
	Settings adapters.Settings
	// Schema is the one that goes with the next prompt, if one does.
	Schema json.RawMessage
	// HasTools says that the session is offered host tools.
	HasTools bool
	// MustResume says that there is a conversation to go on with, and Conversation
	// is the agent's id for it. With Fork it is the one to copy.
	MustResume, Fork bool
	Conversation     string
	// Carry is the decoder's last state in that conversation.
	Carry json.RawMessage
}

// Blueprint is a launch that has been checked, and has had no effect yet.
type Blueprint struct {
	record.Launch
	Agent policy.Agent
	About api.Agent
	// Filter is set by [Launcher.Prepare].
	Filter *blackout.Filter

	request Request
	plan    adapters.Plan
	program string
	// lacking tells of the config's skills and servers that cannot be had.
	lacking []event.Warning
}

// Plan checks that the session's agent can work with those settings. It changes nothing.
func (l *Launcher) Plan(r Request) (*Blueprint, error) {
	wantsRunOutside := r.Policy.Sandboxed() && !r.Policy.Options.NoTools && !r.Policy.Managed.Sandbox
	b, err := l.plan(r, wantsRunOutside)
	if err == nil || !wantsRunOutside {
		return b, err
	}
	// An agent may take no MCP server in a repository that it must not trust. It can still be confined there.
	b, planErr := l.plan(r, false)
	if planErr == nil {
		b.lacking = append(b.lacking, event.Warning{Code: "left_out", Message: "the agent does not get run_outside: " + err.Error()})
	}
	return b, planErr
}

func (l *Launcher) plan(r Request, wantsRunOutside bool) (*Blueprint, error) {
	o := r.Policy.Options
	agent, about, err := r.Policy.Agent(o.Agent)
	if err := cmp.Or(err, r.Policy.CheckManaged(r.Settings.Spec)); err != nil {
		return nil, err
	}
	b := &Blueprint{Agent: agent, About: about, request: r}
	b.Number = l.NextNumber()
	dir := l.Folder.LaunchDir(b.Number)
	b.Config = adapters.Config{
		Command: agent.Command, Env: l.AgentEnv(r.Env, agent), Dir: o.Dir,
		FilesDir: filepath.Join(dir, "files"), Nonce: uuid.NewString(),
		Spec: r.Settings.Spec, Veto: r.Policy.NeedsVeto(r.Settings.Spec),
		TrustWorkspace: agent.TrustWorkspace || r.Policy.Trusted(), Sandbox: agent.Sandbox,
		Resume: r.Conversation, Fork: r.Fork, Carry: r.Carry,
		Model: r.Settings.Model, Effort: r.Settings.Effort, Instructions: o.Instructions,
		Schema:      adapters.SchemaFor(agent.Adapter, adapters.SchemaPerLaunch, r.Schema),
		MCPServers:  slices.Clone(o.MCPServers),
		HookCommand: keeper.SideCommand(dir, projection.HookChannel, false),
	}
	b.Config.Confined = r.Policy.Sandboxed()
	canRunOutside := wantsRunOutside && about.Capabilities.MCP
	if b.Config.Confined && about.Capabilities.Instructions {
		b.Config.Instructions = confinedInstructions(b.Config.Instructions, canRunOutside)
	}
	if (about.Capabilities.MCP && r.HasTools) || canRunOutside {
		bridge := keeper.SideCommand(dir, projection.HostTool.Channel, true)
		b.Config.MCPServers = append(b.Config.MCPServers, api.MCPServer{Name: projection.HostServer, Command: bridge})
	}
	if err := policy.CheckAbilities(about, b.Config); err != nil {
		return nil, err
	}
	b.lacking = r.Policy.Equipment().AddTo(&b.Config, agent.Adapter, about)
	b.plan, err = agent.Adapter.Plan(b.Config)
	if err != nil {
		return nil, api.AsError(err, api.ErrInvalidInput)
	}
	return b, nil
}

// Prepare is Plan for a launch that is about to start. It also checks the folder,
// the program and the secrets.
func (l *Launcher) Prepare(r Request) (*Blueprint, error) {
	if err := policy.CheckDir(r.Policy.Options.Dir); err != nil {
		return nil, err
	}
	b, err := l.Plan(r)
	if err != nil {
		return nil, err
	}
	canResume := b.About.Capabilities.Resume && r.Conversation != ""
	if r.MustResume && !canResume {
		return nil, api.Errorf(api.ErrUnsupportedOperation,
			"the conversation with %s cannot be resumed; start a new session", b.About.Name)
	}
	b.program, err = findProgram(b.plan, b.About)
	if err != nil {
		return nil, err
	}
	b.Filter, err = l.Filter(r.Policy.Settings, b.Config.MCPServers, b.plan.Env)
	return b, err
}

// Start starts the keeper of a prepared launch, and with it the agent. Life is the hub's.
func (l *Launcher) Start(life context.Context, b *Blueprint) (*Keeper, error) {
	if err := writeFiles(b.Config.FilesDir, b.plan); err != nil {
		return nil, CannotWrite(err)
	}
	limits := b.request.Policy.Limits
	config := keeper.Config{
		Dir: l.Folder.LaunchDir(b.Number), Binary: l.KeeperBinary,
		Path: b.program, Args: b.plan.Command, Env: b.plan.Env, Memo: b.request.Env,
		WorkDir: b.Config.Dir, TTY: b.Agent.TTY,
		ParkedDeadline: limits.ParkedDeadline, MaxLine: limits.MaxLine, MaxJournal: limits.MaxJournal, MaxUnacked: maxUnacked,
		Requests: parkingPatterns(b.plan.Requests),
	}
	if b.Config.Confined {
		if err := l.confine(b, &config); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(life, keeperPatience)
	defer cancel()
	k, err := l.Keepers.Start(ctx, config)
	switch {
	case err != nil && life.Err() != nil:
		return nil, ErrLeaving // the agent has not failed, and the next hub will start it
	case err != nil:
		return nil, api.Errorf(api.ErrAgentFailed, "cannot start %s: %v", b.About.Name, err)
	}
	return k, nil
}

// Attach takes over the keeper of a launch that an earlier hub started.
func (l *Launcher) Attach(life context.Context, at record.Launch) (*Keeper, error) {
	ctx, cancel := context.WithTimeout(life, keeperPatience)
	defer cancel()
	return l.Keepers.Attach(ctx, l.Folder.LaunchDir(at.Number), at.Entry)
}

// CannotWrite is the error for a launch that the state folder has no room for.
func CannotWrite(err error) error {
	return api.Errorf(api.ErrInternal, "cannot write to the state folder: %v; make room there, then try again", err)
}

// HandshakeLimit is how long the agent may take to become ready.
func (b *Blueprint) HandshakeLimit() time.Duration {
	limit := b.request.Policy.Limits.Handshake + b.plan.SlowStart
	if b.Config.Resume != "" {
		limit += resumeAllowance
	}
	return limit
}

// Warnings are what the user should hear as the launch begins.
func (b *Blueprint) Warnings() (warnings []event.Warning) {
	if b.About.Verified == "" && b.Config.Spec.Kind == permission.FamilyPortable {
		warnings = append(warnings, event.Warning{
			Code:    "unverified_agent",
			Message: b.About.Name + " is not verified on its real CLI: the gate sees only what it chooses to ask about",
		})
	}
	if _, missing, _ := b.request.Policy.SecretValues(b.plan.Env); len(missing) > 0 {
		warnings = append(warnings, event.Warning{
			Code: "missing_secret", Message: strings.Join(missing, ", ") + " is not there, and so is not blacked out",
		})
	}
	return append(warnings, b.lacking...)
}

// parkingPatterns tells the keeper how to refuse each kind of request while no hub runs.
func parkingPatterns(requests []adapters.RequestPattern) (patterns []keeper.Pattern) {
	for _, source := range projection.SideSources {
		pattern := source.Parking
		pattern.Channel = source.Channel
		patterns = append(patterns, pattern)
	}
	for _, r := range requests {
		pattern := keeper.Pattern{Match: r.Match, ID: r.ID, Refusal: r.Refusal}
		if r.Hook {
			pattern.Channel = projection.HookChannel
		}
		patterns = append(patterns, pattern)
	}
	return patterns
}

func writeFiles(dir string, plan adapters.Plan) error {
	err := os.MkdirAll(dir, 0o700)
	for name, data := range plan.Files {
		path := filepath.Join(dir, name)
		err = cmp.Or(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600))
	}
	for name, target := range plan.Links {
		path := filepath.Join(dir, name)
		err = cmp.Or(err, os.MkdirAll(filepath.Dir(path), 0o700), os.Symlink(target, path))
	}
	return err
}
