package vendors

import "github.com/supermux-go/supermux/permission"

// RuleReader is an adapter whose agent has permission rules of its own.
type RuleReader interface {
	// OwnRules reads the user's rules and the repository's, allow rules included.
	// It changes nothing. A file that cannot be read comes back as a rule with a Problem.
	OwnRules(Launch) []Rule
}

// Ask is the decision of a rule that asks.
const Ask = permission.Undecided

// Rule is one rule in an agent's own settings.
type Rule struct {
	// Decision is Allow, Deny or [Ask]. An allow rule never allows anything in a
	// session: it only makes an exception, as Priority describes.
	Decision permission.Decision
	// Text is the rule as its file has it. It is empty where the whole file cannot be read.
	Text string
	// Tool is the agent's name for the tool that the rule is about. It may end in *, and is empty if there may be several.
	Tool string
	// Source is the file, and Repository says that the file is the repository's and not the user's.
	Source     string
	Repository bool
	// Priority is for agents where a looser rule can win. A looser rule with a higher priority
	// is an exception to this one, if both are the user's or both are the repository's.
	Priority int

	// Rules say the same in supermux's syntax. For an allow rule they never say more.
	Rules []string
	// Base is the folder where their relative globs start.
	Base string
	// Command is a regular expression for a command's words, joined by spaces. It
	// matches beside Rules, and stands for what they cannot say.
	Command string
	// Pattern says the same as Command with * and ?, if the rule was written so.
	Pattern string
	// Problem says why the rule has neither.
	Problem string
	// From names the session that handed the rule on, if it is another agent's. Only a
	// rule from the same session can be an exception to it.
	From string
	// Kept says that the agent itself still applies the rule in this launch.
	Kept bool
}

// Restricts reports whether the rule denies or asks.
func (r Rule) Restricts() bool { return r.Decision != permission.Allow }

// Name is how a reason or a warning names the rule.
func (r Rule) Name() string { return r.Text + " in " + r.Source }

// Warning words a Problem for the user. It is empty if nothing that restricts is lost.
func (r Rule) Warning() string {
	switch {
	case r.Problem == "" || r.Kept || !r.Restricts():
		return ""
	case r.Text == "":
		return "no rule in " + r.Source + " holds in this session: " + r.Problem + "; correct the file"
	}
	return "the agent's own " + string(r.Decision) + " rule " + r.Name() + " does not hold in this session: " +
		r.Problem + "; give supermux a rule in its place"
}
