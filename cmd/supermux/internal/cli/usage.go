package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/supermux-go/supermux/internal/spell"
)

// usageError words what cobra found wrong with a command line, on one line.
func usageError(cmd *cobra.Command, args []string, err error) error {
	if _, _, unknown := cmd.Root().Find(args); unknown != nil {
		if i := slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-") }); i >= 0 {
			err = unknownCommand(cmd.Root(), args[i])
		}
	}
	problem := err.Error()
	if number, ok := errors.AsType[*strconv.NumError](err); ok && number.Func != "ParseBool" {
		problem = strings.Replace(problem, number.Error(), "write a number in range, in digits", 1)
	}
	if strings.HasSuffix(problem, "?") {
		return usagef("%s See %s --help", problem, cmd.CommandPath())
	}
	return usagef("%s; see %s --help", problem, cmd.CommandPath())
}

func unknownCommand(parent *cobra.Command, name string) error {
	var names []string
	for _, sub := range parent.Commands() {
		if sub.IsAvailableCommand() {
			names = append(names, sub.Name())
		}
	}
	return fmt.Errorf("unknown command %.80q; %s", name, spell.Hint(name, names))
}
