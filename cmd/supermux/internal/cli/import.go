package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/supermux-go/supermux/cmd/supermux/internal/console"
	"github.com/supermux-go/supermux/internal/display"
	"github.com/supermux-go/supermux/internal/importer"
)

type importFlags struct {
	dir                          string
	dryRun, yes, trustRepository bool
}

func (a *app) importCommand() *cobra.Command {
	var f importFlags
	cmd := &cobra.Command{
		Use: "import AGENT", Short: "Bring an agent's own rules and MCP servers into the config",
		Long: `Show the permission rules and MCP servers in an agent's own settings, what each
becomes, and what cannot be carried over. Then add them to config.toml, where they
hold for every agent. AGENT is claude, codex, gemini, grok or opencode.

No allow rule is widened and no secret is copied. A repository's allow rules and
servers are asked about by themselves, and --yes does not take them.`,
		Example: "  supermux import claude --dry-run\n  supermux import codex --yes",
		Args:    takes("AGENT"), ValidArgs: importer.Agents(),
		RunE: func(cmd *cobra.Command, args []string) error { return a.importSettings(cmd.Context(), args[0], f) },
	}
	dirFlag(cmd, &f.dir)
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "only show what would be added")
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "add without asking")
	cmd.Flags().BoolVar(&f.trustRepository, "trust-repository", false, "take the repository's allow rules and servers too")
	return cmd
}

func (a *app) importSettings(ctx context.Context, agent string, f importFlags) error {
	plan, err := importer.Read(a.config, agent, f.dir)
	if err != nil {
		return err
	}
	if f.trustRepository {
		plan.TrustRepository()
	}
	if err := a.showImport(plan); err != nil {
		return err
	}
	if len(plan.Items) == 0 {
		a.notef("Found no rules or MCP servers of %s.", agent)
		return nil
	}
	accepted := f.yes
	if hasNew := plan.Count(importer.Add)+plan.Count(importer.Untrusted) > 0; hasNew && !f.yes && !f.dryRun {
		accepted, err = a.askImport(ctx, plan)
		if err != nil {
			return err
		}
	}
	switch count := plan.Count(importer.Add); {
	case count == 0:
		a.notef("There is nothing to add to %s.", a.config.Path)
	case f.dryRun:
		a.notef("Would add %d to %s.", count, a.config.Path)
	case !accepted:
		a.notef("Nothing was added.")
		return nil
	default:
		if err := plan.Apply(); err != nil {
			return err
		}
		a.notef("Added %d to %s. Allow rules count from level allowlist up.", count, a.config.Path)
	}
	if count := plan.Count(importer.Untrusted); count > 0 {
		a.notef("Left out %d from the repository. Read them, then pass --trust-repository to take them.", count)
	}
	return nil
}

var importMarks = map[importer.Status]string{
	importer.Add: "add", importer.Present: "present", importer.Untrusted: "if trusted", importer.Skipped: "cannot",
}

// showImport prints the items under the files that they come from.
func (a *app) showImport(plan *importer.Plan) error {
	var sources []string
	lines := map[string][]string{}
	for _, item := range plan.Items {
		if a.json {
			if err := a.printJSON(item); err != nil {
				return err
			}
			continue
		}
		heading := item.Source
		if item.Project != "" {
			heading += ", for " + item.Project + " only"
		}
		if lines[heading] == nil {
			sources = append(sources, heading)
		}
		lines[heading] = append(lines[heading], fmt.Sprintf("  %-10s %-5s %s", importMarks[item.Status], item.Kind, item.Found))
		const indent = "                     "
		for _, text := range item.Becomes {
			lines[heading] = append(lines[heading], indent+"→ "+text)
		}
		for _, note := range item.Notes {
			lines[heading] = append(lines[heading], indent+note)
		}
	}
	for _, heading := range sources {
		// A repository writes some of this text, and must not be able to start a line of its own.
		for _, line := range append([]string{heading}, lines[heading]...) {
			fmt.Fprintln(a.screen.stdout(), strings.ReplaceAll(display.Visible(line), "\n", `\n`))
		}
		fmt.Fprintln(a.screen.stdout())
	}
	return nil
}

// askImport asks about the repository's part, and then about the whole.
func (a *app) askImport(ctx context.Context, plan *importer.Plan) (accepted bool, err error) {
	if a.json || !console.Usable(os.Stdin) {
		if plan.Count(importer.Add) == 0 {
			return false, nil
		}
		return false, usagef("nothing was added, as there is no terminal to ask on; pass --yes to add, or --dry-run to only look")
	}
	terminal, err := console.Open()
	if err != nil {
		return false, err
	}
	confirm := func(format string, args ...any) bool {
		terminal.Discard()
		fmt.Fprint(a.screen.stderr(), display.Visible(fmt.Sprintf(format, args...))+" [y/N] ")
		_ = a.screen.flush() // the screen keeps its failure
		select {
		case line := <-terminal.Lines():
			answer := strings.ToLower(strings.TrimSpace(line.Text))
			return answer == "y" || answer == "yes"
		case <-ctx.Done():
			return false
		}
	}
	count := plan.Count(importer.Untrusted)
	if count > 0 && confirm(`Whoever can commit to the repository wrote the %d marked "if trusted". Take those too?`, count) {
		plan.TrustRepository()
	}
	count = plan.Count(importer.Add)
	accepted = count > 0 && ctx.Err() == nil && confirm("Add %d to %s?", count, a.config.Path)
	return accepted, ctx.Err()
}
