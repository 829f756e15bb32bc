package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/cmd/supermux/internal/view"
	"github.com/supermux-go/supermux/internal/managed"
	"github.com/supermux-go/supermux/internal/sandbox"
	"github.com/supermux-go/supermux/internal/verify"
)

const versionPatience = 20 * time.Second

func (a *app) doctorCommand() *cobra.Command {
	var agent string
	var confined bool
	cmd := &cobra.Command{
		Use: "doctor", Short: "Show which agents are installed, or prove the gate on one",
		Long: `Show which agents are installed, their versions, and what to fix.

With --verify, run the safety checks on the installed version of one agent. They
use a scripted model and a scratch home, so they need no account and cost
nothing. The exit code is 1 if anything ran unasked, or if a check could not tell.

It also starts a sandbox. With --sandbox it does only that, and the exit code is 1
if it cannot. With both flags, the checks run in the sandbox, and prove that too.`,
		Example: "  supermux doctor\n  supermux doctor --verify claude", Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("verify") {
				return a.verify(cmd.Context(), agent, confined)
			}
			if confined {
				return a.checkSandbox(cmd.Context())
			}
			return a.doctor(cmd.Context())
		},
	}
	cmd.Flags().StringVar(&agent, "verify", "", "prove the gate on the installed version of this `AGENT`")
	cmd.Flags().BoolVar(&confined, "sandbox", false, "check the sandbox")
	completeFlag(cmd, "verify", cobra.FixedCompletions(verify.Agents(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

// diagnosis is an agent as it stands on this machine.
type diagnosis struct {
	api.Agent
	Installed bool   `json:"installed"`
	Path      string `json:"path,omitempty"`
	Version   string `json:"version,omitempty"`
	// Note says what to fix, or how far the gate is proven on it.
	Note string `json:"note"`
	// Managed names the managed policy that its sessions are held to, if there is one.
	Managed string `json:"managed,omitempty"`
}

func (a *app) doctor(ctx context.Context) error {
	agents, err := a.config.SDK.ListAgents()
	if err != nil {
		return err
	}
	found := make([]diagnosis, len(agents))
	var probes sync.WaitGroup
	for i, agent := range agents {
		probes.Go(func() { found[i] = a.diagnose(ctx, agent) })
	}
	probes.Wait()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	a.notef("supermux %s\nconfig: %s\nstate:  %s\n", supermux.Version(), a.config.Path, supermux.DefaultStateDir())
	a.noteSandbox(sandbox.Probe(ctx))
	policy, err := managed.Read()
	if err != nil {
		return err
	}
	if policy.Present {
		a.notef("managed: %s\n", policy.Summary())
	}
	list := a.list("AGENT", "INSTALLED", "VERSION", "NOTE")
	for _, d := range found {
		_, configured := a.config.SDK.Agents[d.Name]
		if d.Preset && !d.Installed && !configured {
			continue
		}
		d.Managed = policy.Summary()
		list.add(d, d.Name, map[bool]string{true: "yes", false: "no"}[d.Installed], d.Version, d.Note)
	}
	defer a.warnOfState(ctx)
	return list.end("")
}

func (a *app) diagnose(ctx context.Context, agent api.Agent) diagnosis {
	d := diagnosis{Agent: agent}
	base, command := a.origin(agent.Name)
	var err error
	d.Path, err = exec.LookPath(append(slices.Clone(command), agent.Program)[0])
	if err != nil {
		d.Path = ""
	}
	var notes []string
	switch d.Installed = err == nil; {
	case agent.Scripted:
		d.Version, d.Note = supermux.Version(), "built in and scripted: it has no model, and needs no account"
		return d
	case !d.Installed && (command != nil || agent.Install == ""):
		notes = append(notes, fmt.Sprintf("%s was not found, or cannot be run; check its command in the config", append(command, agent.Program)[0]))
	case !d.Installed:
		notes = append(notes, agent.Install)
	case agent.Install != "": // any other program might take --version for something else
		d.Version, err = versionOf(ctx, d.Path, command)
		if err != nil {
			notes = append(notes, fmt.Sprintf("%s --version failed: %v", d.Path, err))
		}
	}
	switch {
	case agent.Verified == "":
		notes = append(notes, "not verified on the real CLI")
	case d.Version == agent.Verified, d.Version != "" && d.Version == agent.AlsoVerified:
		notes = append(notes, "verified on this version")
	case d.Installed && slices.Contains(verify.Agents(), base):
		notes = append(notes, fmt.Sprintf("verified on %s; check this one with supermux doctor --verify %s", agent.Verified, agent.Name))
	}
	d.Note = strings.Join(notes, "; ")
	return d
}

// origin gives the built-in agent that a configured one extends, and its command if the config sets one.
func (a *app) origin(name string) (base string, command []string) {
	for {
		agent := a.config.SDK.Agents[name]
		if command == nil {
			command = agent.Command
		}
		switch {
		case agent.Extends != "" && agent.Extends != name:
			name = agent.Extends
		case agent.Family != "" && agent.Family != "acp":
			return string(agent.Family), command
		default:
			return name, command
		}
	}
}

func versionOf(ctx context.Context, path string, command []string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, versionPatience)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, slices.Concat(command[min(1, len(command)):], []string{"--version"})...)
	cmd.Dir, cmd.WaitDelay = os.TempDir(), time.Second
	out, err := cmd.CombinedOutput()
	if err != nil {
		first, _, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
		return "", fmt.Errorf("%w %.200s", cmp.Or(ctx.Err(), err), first)
	}
	return regexp.MustCompile(`\d+\.\d+[\w.+-]*`).FindString(string(out)), nil
}

func (a *app) verify(ctx context.Context, name string, confined bool) error {
	if _, err := a.configuredAgent(name); err != nil {
		return err
	}
	if confined {
		if err := a.checkSandbox(ctx); err != nil {
			return err
		}
	}
	base, command := a.origin(name)
	err := verify.Run(ctx, verify.Options{Agent: base, Command: command, Sandbox: confined, Report: a.printCheck})
	_, coded := errors.AsType[*api.Error](err)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, verify.ErrUnsafe):
		return api.Errorf("unsafe", "%v; do not rely on the gate with this version of %s", err, name)
	case err == nil && confined:
		a.notef("The gate and the sandbox hold on the installed %s.", name)
	case err == nil:
		a.notef("The gate holds on the installed %s.", name)
	case !coded:
		return api.Errorf(api.ErrAgentFailed, "%v", err)
	}
	return err
}

func (a *app) printCheck(r verify.Result) {
	check := struct {
		Check  string `json:"check"`
		OK     bool   `json:"ok"`
		Unsafe bool   `json:"unsafe,omitempty"`
		Error  string `json:"error,omitempty"`
	}{Check: r.Name, OK: r.Err == nil, Unsafe: errors.Is(r.Err, verify.ErrUnsafe)}
	line := a.style.Green("✓ ") + r.Name
	if r.Err != nil {
		check.Error = r.Err.Error()
		line = a.style.Red("✗ ") + r.Name + ": " + view.Brief(check.Error)
	}
	if a.json {
		_ = a.printJSON(check) // it always encodes
	} else {
		fmt.Fprintln(a.screen.stdout(), line)
	}
	_ = a.screen.flush() // finish reports it
}
