package cli

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/supermux-go/supermux/internal/testkit/golden"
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
	golden.Check(t, "testdata/commands.golden", got.String(), *update, commandPromises)
}

// commandPromises lists each command, and each of its aliases and flags. The
// placeholders in capitals are left out, since a script does not depend on them.
func commandPromises(text string) (promises []string) {
	var command string
	for _, line := range golden.Lines(text) {
		words := slices.DeleteFunc(strings.Fields(strings.ReplaceAll(line, ",", "")), func(word string) bool {
			return !regexp.MustCompile(`^(-.+|[a-z][a-z-]*)$`).MatchString(word)
		})
		if !strings.HasPrefix(line, " ") {
			command, words = strings.Join(words, " "), []string{""}
		}
		for i := range words {
			promises = append(promises, command+" "+strings.Join(words[:i+1], " "))
		}
	}
	return promises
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
