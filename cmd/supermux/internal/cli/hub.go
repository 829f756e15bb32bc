package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/cmd/supermux/internal/daemon"
	"github.com/supermux-go/supermux/cmd/supermux/internal/view"
	"github.com/supermux-go/supermux/internal/config"
)

func (a *app) hubCommand() *cobra.Command {
	return parent("hub", "Look at, stop or run the hub", a.hubStatusCommand(), a.hubStopCommand(), a.hubRunCommand())
}

// onRunningHub is the RunE of a command that must not start a hub.
func (a *app) onRunningHub(run func(ctx context.Context, hub *supermux.Hub, info api.Hub) error) runFunc {
	return func(cmd *cobra.Command, _ []string) error {
		hub, err := supermux.Connect(cmd.Context(), supermux.ConnectOptions{StateDir: supermux.DefaultStateDir()})
		if err != nil {
			a.warnOfLoneAgents()
			return err
		}
		defer hub.Close(a.life)
		info, err := hub.Info(cmd.Context())
		if err != nil {
			return err
		}
		a.warner.json = a.json
		a.warner.look(cmd.Context(), hub)
		return run(cmd.Context(), hub, info)
	}
}

func (a *app) hubStatusCommand() *cobra.Command {
	return &cobra.Command{
		Use: "status", Short: "Describe the running hub, or exit 1 if there is none",
		Example: "  supermux hub status", Args: takes(),
		RunE: a.onRunningHub(func(_ context.Context, _ *supermux.Hub, info api.Hub) error {
			listens := ""
			if info.Listen != "" {
				listens = "\nlisten:   " + info.Listen
			}
			return a.print(info, "hub:      %s\npid:      %d\nversion:  %s\nstarted:  %s\nsessions: %d open\nstate:    %s%s",
				info.ID, info.PID, info.Version, view.Time(info.StartedAt), info.Sessions, supermux.DefaultStateDir(), listens)
		}),
	}
}

func (a *app) hubStopCommand() *cobra.Command {
	var detach bool
	cmd := &cobra.Command{
		Use: "stop", Short: "Close every session and stop the hub, or exit 1 if there is none",
		Example: "  supermux hub stop\n  supermux hub stop --detach", Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.stopHub(cmd, detach) },
	}
	cmd.Flags().BoolVarP(&detach, "detach", "d", false, "leave the agents running, for the next hub")
	return cmd
}

// stopHub asks the hub to stop. One that does not answer is killed, and the next closes its sessions.
func (a *app) stopHub(cmd *cobra.Command, detach bool) error {
	answered := false
	stop := a.onRunningHub(func(ctx context.Context, hub *supermux.Hub, info api.Hub) error {
		answered = true
		if err := daemon.Stop(ctx, hub, info.PID, detach); err != nil {
			return err
		}
		fate := "closed"
		if detach {
			fate = "left running"
		}
		return a.print(info, "stopped the hub (pid %d); %s %s", info.PID, view.Count(info.Sessions, "session"), fate)
	})
	pid := daemon.Wake()
	err := stop(cmd, nil)
	if answered || !errors.Is(err, api.ErrHubUnavailable) || !daemon.Kill(cmd.Context(), pid) {
		return err
	}
	if detach {
		return a.print(api.Hub{PID: pid}, "killed the hub (pid %d), which did not answer; its sessions were left running", pid)
	}
	a.notef("The hub (pid %d) did not answer, and was killed. Another is started to close its sessions.", pid)
	if err := daemon.Start(); err != nil {
		return err
	}
	return stop(cmd, nil)
}

func (a *app) hubRunCommand() *cobra.Command {
	var background bool
	cmd := &cobra.Command{
		Use: "run", Short: "Run the hub in the foreground",
		Long:    "Run the hub in the foreground, logging to stderr. It stays when it is idle.\nCtrl-C or SIGTERM ends it and leaves the agents running, for the next hub.",
		Example: "  supermux hub run", Args: takes(),
		// A background hub must report a bad config to the command that started it.
		Annotations: map[string]string{noConfig: "yes"},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if background {
				return daemon.Background(cmd.Context())
			}
			c, err := config.Load(config.DefaultPath())
			if err == nil {
				err = daemon.Foreground(cmd.Context(), c)
			}
			if errors.Is(err, api.ErrStateLocked) {
				return api.Errorf(api.ErrStateLocked, "another hub has %s; supermux hub stop --detach makes way, and leaves the agents running", supermux.DefaultStateDir())
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&background, "background", false, "be the hub that another command started")
	cmd.Flags().Lookup("background").Hidden = true
	return cmd
}
