package cli

import (
	"cmp"
	"encoding"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/supermux-go/supermux/internal/spell"
	"github.com/supermux-go/supermux/permission"
)

// parsedFlag is a flag that is checked as it is read.
type parsedFlag struct {
	kind, text string
	parse      func(string) error
}

func (f *parsedFlag) String() string { return f.text }
func (f *parsedFlag) Type() string   { return f.kind }

func (f *parsedFlag) Set(text string) error {
	f.text = text
	return f.parse(text)
}

func durationFlag(cmd *cobra.Command, into encoding.TextUnmarshaler, name, usage string) {
	cmd.Flags().Var(&parsedFlag{kind: "DURATION", parse: func(text string) error { return into.UnmarshalText([]byte(text)) }}, name, usage)
}

// choiceFlag adds a flag that takes one of a few words, and completes them.
func choiceFlag[Word ~string](cmd *cobra.Command, into *Word, name, usage string, words ...Word) {
	cmd.Flags().Var(&parsedFlag{kind: "WORD", parse: func(text string) (err error) {
		*into, err = spell.Choose(text, words...)
		return err
	}}, name, usage)
	var names []string
	for _, word := range words {
		names = append(names, string(word))
	}
	completeFlag(cmd, name, cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp))
}

func completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(name, complete); err != nil {
		panic(err)
	}
}

// specFlags is --level and --permissions.
type specFlags struct {
	level permission.Level
	spec  permission.Spec
}

func (f *specFlags) register(cmd *cobra.Command) {
	choiceFlag(cmd, &f.level, "level", "a portable `LEVEL`: read-only, ask, allowlist, accept-edits, smart, auto or bypass", permission.Levels()...)
	cmd.Flags().Var(&parsedFlag{kind: "JSON", parse: func(text string) (err error) {
		f.spec, err = permission.ParseSpec([]byte(text))
		return err
	}}, "permissions", `a whole spec, such as {"kind":"claude","permissionMode":"plan"}`)
	exclusive(cmd, "level", "permissions")
}

// form is nil if neither flag was given.
func (f *specFlags) form() permission.Form {
	switch {
	case f.level != "":
		return permission.Portable{Level: f.level}
	case !f.spec.IsZero():
		return f.spec
	}
	return nil
}

// noteIdleRules warns if --allow is given with a level that ignores allow rules.
func (a *app) noteIdleRules(f specFlags, rules permission.Rules) {
	if level := cmp.Or(f.level, f.spec.Level); len(rules.Allow) > 0 && (level == permission.ReadOnly || level == permission.Ask) {
		a.notef("Level %s ignores allow rules; for --allow, use --level allowlist.", level)
	}
}

func ruleFlags(cmd *cobra.Command, rules *permission.Rules) {
	cmd.Flags().StringArrayVar(&rules.Allow, "allow", nil, "allow what matches a `RULE`, such as \"npm test\" or edit:docs/**; repeatable")
	cmd.Flags().StringArrayVar(&rules.Ask, "ask-rule", nil, "ask about what matches a `RULE`; repeatable")
	cmd.Flags().StringArrayVar(&rules.Deny, "deny", nil, "refuse what matches a `RULE`; repeatable")
}

func dirFlag(cmd *cobra.Command, into *string) {
	cmd.Flags().StringVarP(into, "dir", "C", ".", "the workspace `DIR`")
	completeFlag(cmd, "dir", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
}

// exclusive refuses more than one of the flags. Cobra's own check words that badly.
func exclusive(cmd *cobra.Command, names ...string) { countFlags(cmd, 0, names) }

// exactlyOne is [exclusive], and also refuses none.
func exactlyOne(cmd *cobra.Command, names ...string) { countFlags(cmd, 1, names) }

func countFlags(cmd *cobra.Command, least int, names []string) {
	cmd.Args = cobra.MatchAll(cmd.Args, func(cmd *cobra.Command, _ []string) error {
		given := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !cmd.Flags().Changed(name) })
		if len(given) > 1 {
			return fmt.Errorf("--%s do not go together; give one", strings.Join(given, " and --"))
		} else if len(given) < least {
			return fmt.Errorf("give --%s", strings.Join(names, " or --"))
		}
		return nil
	})
}

// takes checks for exactly these arguments. The last may end in "...", for any number.
func takes(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		wanted, open := len(names), len(names) > 0 && strings.HasSuffix(names[len(names)-1], "...")
		if open {
			wanted--
		}
		switch {
		case len(args) < wanted:
			return fmt.Errorf("%s is missing", names[len(args)])
		case len(args) == wanted || open:
			return nil
		case cmd.HasSubCommands():
			return unknownCommand(cmd, args[wanted])
		case slices.Contains(names, "PROMPT"):
			return fmt.Errorf("there is one PROMPT, and %.80q follows it; put the whole prompt in quotes", args[wanted])
		}
		return fmt.Errorf("the argument %.80q is one too many", args[wanted])
	}
}

// parent is a command that only holds others.
func parent(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Args: takes(), Annotations: map[string]string{noConfig: "yes"},
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(commands...)
	for _, sub := range commands {
		cmd.Example = strings.TrimPrefix(cmd.Example+"\n"+sub.Example, "\n")
	}
	return cmd
}
