// Package cli is the supermux command. Each subcommand is a method of app that
// returns a cobra command, and is listed in commands.go.
package cli

import (
	"cmp"
	"context"
	"os"
	"slices"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/cmd/supermux/internal/view"
	"github.com/supermux-go/supermux/internal/config"
)

// app is what one run of the command shares.
type app struct {
	// life ends when there is no point in going on. Commands get a context
	// that also ends at the first signal, and clean up under life.
	life    context.Context
	end     context.CancelCauseFunc
	signals *signals

	json bool
	// server is the URL of the hub to use, or empty for this machine's.
	server string
	// command is the one that runs, such as "supermux hub stop".
	command string
	// config is loaded and checked before a command runs.
	config *config.Config
	// configErr is what is wrong with the config, for a command that goes on all the same.
	configErr error
	// standIn is the hub that such a command opened, as none was running.
	standIn atomic.Pointer[supermux.Hub]
	// screen buffers stdout and stderr. Main flushes it at the end; a command
	// that goes on to wait must flush it first.
	screen *screen
	// style is that of stdout.
	style view.Style
	// warner says what is wrong around the hub.
	warner warner
	// running is set once the command line has been accepted.
	running bool
}

// Main runs the command, and returns its exit code.
func Main(args []string) int {
	a := &app{screen: newScreen(os.Stdout, os.Stderr), style: view.StyleOf(os.Stdout)}
	a.life, a.end = context.WithCancelCause(context.Background())
	defer a.warner.watching.Wait()
	defer a.end(nil)
	a.signals = watchSignals(a.life)
	root := a.root()
	checkHelpTopic(root)
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(a.signals.ctx)
	if err != nil && !a.running {
		a.json = a.json || slices.Contains(args, "--json")
		err = usageError(cmd, args, err)
	}
	return a.finish(cmp.Or(err, a.dismissStandIn()))
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "supermux",
		Short: "Drive coding agents behind one permission gate",
		Long: `supermux drives Claude Code, Codex and other coding agents behind one permission gate.

Like tmux, it starts a hub in the background when none is running. Wherever an
id is asked for, a unique start of one will do.

Exit codes: 0 done, 1 failed, 2 bad usage, input or config, 3 something was
refused other than by a person, 4 over budget, 5 a check failed, 130 interrupted.`,
		Example: `  supermux run -a demo "try it, with no account"
  supermux run -a claude --level accept-edits "fix the failing test"
  supermux run -a codex -d "update the docs" && supermux requests`,
		// No template is set anywhere: one would keep the linker from dropping 5 MB of unused methods.
		Version: supermux.Version(), SilenceErrors: true, SilenceUsage: true, DisableSuggestions: true,
	}
	cobra.EnableCommandSorting = false
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print one JSON object per line")
	root.PersistentFlags().StringVar(&a.server, "server", "",
		"use the hub behind this `URL`, with $SUPERMUX_TOKEN (default: $SUPERMUX_URL)")
	a.addCommands(root)
	return root
}

// checkHelpTopic makes help on an unknown command bad usage, as the command itself is.
func checkHelpTopic(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Args = func(_ *cobra.Command, topic []string) error {
		if cmd, rest, _ := root.Find(topic); len(rest) > 0 && cmd.HasSubCommands() {
			return unknownCommand(cmd, rest[0])
		}
		return nil
	}
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print this program's version",
		Example: "  supermux version", Args: takes(), Annotations: map[string]string{noConfig: "yes"},
		RunE: func(*cobra.Command, []string) error {
			return a.print(struct {
				Version string `json:"version"`
			}{supermux.Version()}, "supermux version %s", supermux.Version())
		},
	}
}

// noConfig is an annotation for a command that does not have the config checked for it.
const noConfig = "no-config"

// prepare has a command and those below it check the config before they run.
func (a *app) prepare(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		a.prepare(sub)
	}
	if cmd.ValidArgsFunction == nil && cmd.ValidArgs == nil {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		a.running = true
		if err := a.chooseServer(cmd); err != nil {
			return err
		}
		if cmd.Annotations[noConfig] == "" {
			err = a.loadConfig(cmd)
			if err != nil {
				return err
			}
		}
		return run(cmd, args)
	}
}
