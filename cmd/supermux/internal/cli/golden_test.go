package cli

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var update = flag.Bool("update", false, "rewrite the golden file")

func eachCommand(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, sub := range cmd.Commands() {
		eachCommand(sub, visit)
	}
}

// Scripts rely on these names, so a change to them must be meant.
func TestGoldenCommandsAndFlags(t *testing.T) {
	var got strings.Builder
	eachCommand((&app{}).root(), func(cmd *cobra.Command) {
		fmt.Fprintln(&got, strings.TrimSuffix(cmd.UseLine(), " [flags]"))
		for _, alias := range cmd.Aliases {
			fmt.Fprintln(&got, "  alias", alias)
		}
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			line := "  --" + f.Name
			if f.Shorthand != "" {
				line += ", -" + f.Shorthand
			}
			value, _ := pflag.UnquoteUsage(f)
			fmt.Fprintln(&got, strings.TrimRight(line+" "+value, " "))
		})
	})
	const path = "testdata/commands.golden"
	if *update {
		if err := os.WriteFile(path, []byte(got.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil || got.String() != string(want) {
		t.Errorf("the commands have changed (%v); if that is meant, run this test with -update\n%s", err, udiff.Unified("want", "got", string(want), got.String()))
	}
}

func TestEveryCommandIsDocumented(t *testing.T) {
	manual, err := os.ReadFile("../../../../docs/cli.md")
	if err != nil {
		t.Fatal(err)
	}
	eachCommand((&app{}).root(), func(cmd *cobra.Command) {
		if cmd.Short == "" || !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s needs a short description and an example", cmd.CommandPath())
		}
		if name := strings.TrimPrefix(cmd.CommandPath(), "supermux "); !strings.Contains(string(manual), "`"+name) {
			t.Errorf("docs/cli.md does not mention `%s`", name)
		}
	})
}
