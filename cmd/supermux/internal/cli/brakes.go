package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/config"
	"github.com/supermux-go/supermux/internal/display"
)

// brakes are the commands that stop agents. A mistake in the config must not keep them from working.
var brakes = []string{"supermux requests", "supermux deny", "supermux interrupt", "supermux close", "supermux hub stop"}

// loadConfig reads the config for a command. For one of the brakes, a mistake is only a warning.
func (a *app) loadConfig(cmd *cobra.Command) (err error) {
	a.command = cmd.CommandPath()
	a.config, err = config.Load(config.DefaultPath())
	if err == nil || !slices.Contains(brakes, a.command) {
		return err
	}
	a.configErr = err
	a.warn("config", api.AsError(err, api.ErrInvalidInput).Message+"; nothing new can start until that is mended")
	return nil
}

// warn tells of something that does not stop the command. Unlike a note, it is also given with --json.
func (a *app) warn(code api.Code, message string) {
	if a.json {
		a.report(&api.Error{Code: code, Message: message})
		return
	}
	fmt.Fprintln(a.screen.stderr(), "supermux: warning:", display.Visible(message))
}

// openStandIn opens a hub in this process, for as long as the command runs. Agents outlive their hub,
// and a background hub does not start with a bad config.
func (a *app) openStandIn(ctx context.Context) error {
	hub, err := supermux.Open(ctx, config.StandIn(config.DefaultPath(), a.configErr))
	if err == nil {
		a.standIn.Store(hub)
	} else if !errors.Is(err, api.ErrStateLocked) {
		return err
	}
	return nil
}

// dismissStandIn leaves the agents that the command did not stop to the next hub.
func (a *app) dismissStandIn() error {
	if hub := a.standIn.Load(); hub != nil {
		return hub.Detach(a.life)
	}
	return nil
}
