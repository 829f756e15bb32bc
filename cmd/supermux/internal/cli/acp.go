package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/cmd/supermux/internal/editor"
	"github.com/supermux-go/supermux/internal/spell"
	"github.com/supermux-go/supermux/permission"
)

func (a *app) acpCommand() *cobra.Command {
	f := runFlags{session: supermux.SessionOptions{Dir: "."}} // the editor names each session's real folder
	cmd := &cobra.Command{
		Use: "acp", Short: "Serve ACP on stdio, for an editor",
		Long: `Serve the Agent Client Protocol on stdio. Give this command to an editor as its agent.

The editor gets the agent behind the gate, and the levels as its modes. Requests
are asked in the editor, and other clients see them too. The flags hold for each
session that the editor creates. When stdin ends, those sessions are closed.`,
		Example: `  supermux acp --agent claude
  supermux acp --agent codex --level accept-edits --allow "npm test"`,
		Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.serveEditor(cmd, &f) },
	}
	o := &f.session
	cmd.Flags().SortFlags = false
	agentFlag(cmd, &o.Agent)
	f.specFlags.register(cmd)
	ruleFlags(cmd, &o.Rules)
	f.registerSettings(cmd)
	return cmd
}

func (a *app) serveEditor(cmd *cobra.Command, f *runFlags) error {
	ctx := cmd.Context()
	if err := f.check(cmd); err != nil {
		return err
	}
	agent, err := a.configuredAgent(cmp.Or(f.session.Agent, a.config.SDK.DefaultAgent, "claude"))
	if err != nil {
		return err
	}
	hub, err := a.connectAs(ctx, permission.ByEditor)
	if err != nil {
		return err
	}
	defer hub.Close(a.life)
	f.session.Agent, f.session.Permissions = agent.Name, f.form()
	create := func(ctx context.Context, o supermux.SessionOptions) (*supermux.Session, error) {
		return a.create(ctx, hub, o)
	}
	err = editor.Serve(ctx, a.life, hub, editor.Options{Agent: agent, Session: f.session, Create: create}, os.Stdin, os.Stdout)
	if err == nil && errors.Is(context.Cause(ctx), errHubStopped) {
		return errHubStopped
	}
	return err
}

func (a *app) configuredAgent(name string) (api.Agent, error) {
	agents, err := a.config.SDK.ListAgents()
	if err != nil {
		return api.Agent{}, err
	}
	var names []string
	for _, agent := range agents {
		names = append(names, agent.Name)
	}
	if i := slices.Index(names, name); i >= 0 {
		return agents[i], nil
	}
	return api.Agent{}, api.Errorf(api.ErrUnknownAgent, "there is no agent %.80q; %s", name, spell.Hint(name, names))
}
