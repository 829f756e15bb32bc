package core

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/blackout"
	"github.com/supermux-go/supermux/internal/wire"
	"github.com/supermux-go/supermux/keeper"
	"github.com/supermux-go/supermux/permission"
)

// maxUnacked is how far an agent may run ahead of the stored events.
const maxUnacked = 64 << 20

// blueprint is a launch that has been checked and has had no effect yet.
type blueprint struct {
	launchRecord
	agent   Agent
	about   api.Agent
	plan    adapters.Plan
	program string
	filter  *blackout.Filter
}

// planLaunch checks that the session's agent can start with those settings.
func (s *session) planLaunch(env []string, to adapters.Settings) (*blueprint, error) {
	settings := s.hub.settings.Load()
	agent, about, err := settings.agent(s.options.Agent)
	if err != nil {
		return nil, err
	}
	b := &blueprint{agent: agent, about: about}
	b.Number = s.hub.nextNumber()
	dir := s.hub.folder.LaunchDir(b.Number)
	b.Config = adapters.Config{
		Command: agent.Command, Env: s.hub.agentEnv(env, agent), Dir: s.options.Dir, FilesDir: filepath.Join(dir, "files"),
		Nonce: uuid.NewString(), Spec: to.Spec, Veto: s.policy().needsVeto(to.Spec), TrustWorkspace: agent.TrustWorkspace, Sandbox: agent.Sandbox,
		Model: to.Model, Effort: to.Effort, Instructions: s.options.Instructions, MCPServers: slices.Clone(s.options.MCPServers),
		HookCommand: keeper.SideCommand(dir, projection.HookChannel, false),
	}
	if about.Capabilities.MCP && len(s.tools()) > 0 {
		bridge := api.MCPServer{Name: projection.HostServer, Command: keeper.SideCommand(dir, projection.ToolsChannel, true)}
		b.Config.MCPServers = append(b.Config.MCPServers, bridge)
	}
	if s.view.Prompted {
		b.Config.Resume, b.Config.Carry = s.view.Conversation, s.record.Decoder
	} else if s.record.ForkOf != "" {
		b.Config.Resume, b.Config.Fork, b.Config.Carry = s.record.ForkOf, true, s.record.Decoder
	}
	if err := checkAbilities(about, b.Config); err != nil {
		return nil, err
	}
	if b.plan, err = agent.Adapter.Plan(b.Config); err != nil {
		return nil, api.AsError(err, api.ErrInvalidInput)
	}
	return b, nil
}

// start launches the agent. The record names the keeper before there is one, so
// that no process can exist that the next hub does not know of.
func (s *session) start(offered wire.Environment) error {
	h := s.hub
	if h.closing.Load() {
		return errLeaving
	}
	env, err := s.chooseEnv(offered)
	if err = cmp.Or(s.stranded, err); err != nil {
		return err
	}
	s.env, s.applied, s.record.EnvChosen = env, nil, s.record.EnvChosen || offered.Chosen
	b, err := s.prepareLaunch(env)
	if err != nil {
		return err
	}
	if err := h.reserveLaunch(b.Number); err != nil {
		return err
	}
	s.record.Launch = &b.launchRecord
	link, err := s.startKeeper(b)
	if err != nil {
		s.record.Launch = nil
		h.dropLaunch(b.Number)
		_ = s.save() // else the next hub finds a launch with no keeper, and fails it
		return err
	}
	s.failure = nil
	s.follow(link, b.agent.Adapter, b.Config, b.filter)
	s.launch.head = 0
	s.commit(projection.Note{Began: true, Warning: unverifiedWarning(b.about, b.Config.Spec)})
	if _, missing, _ := h.settings.Load().secretValues(b.plan.Env); len(missing) > 0 {
		s.commit(projection.Note{Warning: &event.Warning{Code: "missing_secret", Message: strings.Join(missing, ", ") + " is not there, and so is not blacked out"}})
	}
	s.shakeHands(b)
	return nil
}

func (s *session) prepareLaunch(env []string) (*blueprint, error) {
	if err := checkDir(s.options.Dir); err != nil {
		return nil, err
	}
	b, err := s.planLaunch(env, s.settingsNow())
	if err != nil {
		return nil, err
	}
	if s.view.Prompted && (!b.about.Capabilities.Resume || b.Config.Resume == "") {
		return nil, api.Errorf(api.ErrUnsupportedOperation, "the conversation with %s cannot be resumed; start a new session", b.about.Name)
	}
	if b.program, err = findProgram(b.plan, b.about); err != nil {
		return nil, err
	}
	if b.filter, err = s.newFilter(b.plan.Env); err != nil {
		return nil, err
	}
	return b, s.checkStreams()
}

func (s *session) settingsNow() adapters.Settings {
	return adapters.Settings{Spec: s.view.Spec, Model: s.view.Model, Effort: s.view.Effort}
}

func (s *session) startKeeper(b *blueprint) (*keeper.Link, error) {
	if err := cmp.Or(s.save(), writeFiles(b.Config.FilesDir, b.plan.Files)); err != nil {
		return nil, api.Errorf(api.ErrInternal, "cannot write to the state folder: %v; make room there, then try again", err)
	}
	limits := s.hub.settings.Load().Limits
	config := keeper.Config{
		Dir: s.hub.folder.LaunchDir(b.Number), Binary: s.hub.options.KeeperBinary,
		Path: b.program, Args: b.plan.Command, Env: b.plan.Env, Memo: s.env, WorkDir: s.options.Dir, TTY: b.agent.TTY,
		ParkedDeadline: limits.ParkedDeadline, MaxLine: limits.MaxLine, MaxJournal: limits.MaxJournal, MaxUnacked: maxUnacked,
		Requests: parkingPatterns(b.plan.Requests),
	}
	ctx, cancel := context.WithTimeout(s.hub.life, keeperPatience)
	defer cancel()
	link, err := keeper.Start(ctx, config)
	if err != nil && s.hub.life.Err() != nil {
		return nil, errLeaving // the agent has not failed, and is the next hub's to start
	} else if err != nil {
		return nil, api.Errorf(api.ErrAgentFailed, "cannot start %s: %v", b.about.Name, err)
	}
	return link, nil
}

func parkingPatterns(requests []adapters.RequestPattern) []keeper.Pattern {
	patterns := []keeper.Pattern{{
		Channel: projection.ToolsChannel, Match: map[string]string{"id": "", "method": ""}, ID: "id",
		Refusal: `{"jsonrpc":"2.0","id":{{id}},"error":{"code":-32000,"message":"The host is not running."}}`,
	}}
	for _, r := range requests {
		pattern := keeper.Pattern{Match: r.Match, ID: r.ID, Refusal: r.Refusal}
		if r.Hook {
			pattern.Channel = projection.HookChannel
		}
		patterns = append(patterns, pattern)
	}
	return patterns
}

func writeFiles(dir string, files map[string][]byte) error {
	err := os.MkdirAll(dir, 0o700)
	for name, data := range files {
		path := filepath.Join(dir, name)
		err = cmp.Or(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600))
	}
	return err
}

func checkDir(dir string) error {
	info, err := os.Stat(dir)
	switch {
	case !filepath.IsAbs(dir):
		return invalid("the folder is %q; give an absolute path", dir)
	case errors.Is(err, fs.ErrNotExist):
		return invalid("the folder %s does not exist; create it, or name another", dir)
	case err != nil:
		return invalid("cannot use the folder: %v", err)
	case !info.IsDir():
		return invalid("%s is a file; name the folder to work in", dir)
	}
	return nil
}

func unverifiedWarning(about api.Agent, spec permission.Spec) *event.Warning {
	if about.Verified != "" || spec.Kind != permission.FamilyPortable {
		return nil
	}
	return &event.Warning{Code: "unverified_agent", Message: about.Name + " is not verified on its real CLI: the gate sees only what it chooses to ask about"}
}

func (h *Hub) reserveLaunch(number uint64) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if limit := h.settings.Load().Limits.MaxSessions; len(h.launches) >= limit {
		return api.Errorf(api.ErrLimitExceeded, "the hub has %d open sessions; close one, or raise limits.max_sessions", limit)
	}
	h.launches[number] = 0
	return nil
}

func (h *Hub) dropLaunch(number uint64) {
	_ = os.RemoveAll(h.folder.LaunchDir(number)) // else the next hub removes it
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.launches, number)
}
