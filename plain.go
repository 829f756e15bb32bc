package supermux

import (
	"context"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core"
	"github.com/supermux-go/supermux/internal/blackout"
	"github.com/supermux-go/supermux/internal/display"
	"github.com/supermux-go/supermux/internal/vendors"
)

// plainAgent is an agent as a person would run it from this process, without a hub.
type plainAgent struct {
	core.Agent
	vendors.Plain
	about    api.Agent
	env      []string
	settings *core.Settings
}

func (c Config) plainAgent(name string) (plainAgent, error) {
	settings, err := c.compile()
	if err != nil {
		return plainAgent{}, err
	}
	if name == "" {
		name = settings.DefaultAgent
	}
	agent, about, err := settings.Agent(name)
	if err != nil {
		return plainAgent{}, err
	}
	env := os.Environ()
	for _, variable := range slices.Sorted(maps.Keys(agent.Env)) {
		env = append(env, variable+"="+agent.Env[variable])
	}
	return plainAgent{agent, vendors.PlainOf(agent.Adapter), about, env, settings}, nil
}

// Conversations lists what an agent's own CLI has stored for a folder on this machine, the newest
// first. Give one's NativeID as [SessionOptions.Adopt]. It needs no hub, but may start the CLI.
func (c Config) Conversations(ctx context.Context, agent, dir string) ([]api.Conversation, error) {
	a, err := c.plainAgent(agent)
	if err != nil {
		return nil, err
	}
	if a.List == nil {
		return nil, api.Errorf(api.ErrUnsupportedOperation, "%s cannot list its conversations; give the id of one", a.about.Name)
	}
	dir, err = filepath.EvalSymlinks(absolute(dir))
	if err != nil {
		return nil, api.Errorf(api.ErrInvalidInput, "cannot use the folder: %v", err)
	}
	ctx, cancel := context.WithTimeout(ctx, vendors.ListPatience)
	defer cancel()
	found, err := a.List(ctx, a.CLI(), vendors.Launch{Dir: dir, Env: a.env})
	if err != nil {
		return nil, api.AsError(err, api.ErrAgentFailed)
	}
	secrets, _ := a.settings.SecretsIn(a.env) // one that cannot be read stops a session, but not this
	filter := blackout.New(secrets)
	for i := range found {
		found[i].Title = display.Title(filter.String(found[i].Title))
	}
	slices.SortStableFunc(found, func(a, b api.Conversation) int { return b.UpdatedAt.Compare(a.UpdatedAt) })
	return found, nil
}

// LoginCommand returns an agent's own sign-in, for its account folder, which it makes if need be. Give
// the command a terminal, and run it.
func (c Config) LoginCommand(agent string) (*exec.Cmd, error) {
	a, err := c.plainAgent(agent)
	switch {
	case err != nil:
		return nil, err
	case a.about.Scripted:
		return nil, api.Errorf(api.ErrUnsupportedOperation, "%s has no model, and needs no account", a.about.Name)
	case a.Login == nil:
		return nil, api.Errorf(api.ErrUnsupportedOperation, "supermux does not know how %s signs in; use that agent's own command", a.about.Name)
	}
	argv := append(a.CLI(), a.Login...)
	cmd := exec.Command(argv[0], argv[1:]...)
	if _, err := exec.LookPath(argv[0]); err != nil {
		return nil, api.Errorf(api.ErrAgentNotInstalled, "agent %s needs the program %s, which was not found; to install it: %s", a.about.Name, argv[0], a.about.Install)
	}
	cmd.Env = a.env
	for _, folder := range a.AccountFolders() {
		if filepath.IsAbs(folder) {
			_ = os.MkdirAll(folder, 0o700) // the CLI says so if it needs the folder
		}
	}
	return cmd, nil
}
