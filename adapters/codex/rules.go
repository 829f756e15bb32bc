package codex

import (
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/syntax"

	"github.com/supermux-go/supermux/adapters/internal/settings"
	"github.com/supermux-go/supermux/internal/vendors"
	"github.com/supermux-go/supermux/permission"
)

// A file of Codex's rules is a Starlark program. It may come from a repository
// that nobody has read, so it is parsed and never run: a rule counts if its
// arguments are literals, or names that the file has given a literal.

// maxPrefixes bounds the commands that one pattern's choices spell out.
const maxPrefixes = 1000

var decisions = map[string]permission.Decision{
	"allow": permission.Allow, "prompt": vendors.Ask, "forbidden": permission.Deny, "deny": permission.Deny,
}

// ruleFile holds the values that a file has named so far.
type ruleFile struct {
	settings.File
	named map[string]syntax.Expr
}

func readRules(file settings.File) (rules []vendors.Rule) {
	text, err := file.Text()
	if err != nil {
		return file.Unreadable(err)
	}
	program, err := (&syntax.FileOptions{}).Parse(file.Path, text, 0)
	if err != nil {
		return file.Unreadable(err)
	}
	f := ruleFile{file, map[string]syntax.Expr{}}
	for _, statement := range program.Stmts {
		if assignment, ok := statement.(*syntax.AssignStmt); ok {
			f.assign(assignment)
		}
		// A call in a loop or a function depends on values that only running the file would give.
		_, plain := statement.(*syntax.ExprStmt)
		syntax.Walk(statement, func(node syntax.Node) bool {
			if call, ok := node.(*syntax.CallExpr); ok {
				rules = append(rules, f.rulesOf(call, plain)...)
			}
			return true
		})
	}
	return rules
}

func (f ruleFile) assign(assignment *syntax.AssignStmt) {
	name, ok := assignment.LHS.(*syntax.Ident)
	switch {
	case !ok:
	case assignment.Op == syntax.EQ:
		f.named[name.Name] = f.value(assignment.RHS)
	default:
		delete(f.named, name.Name)
	}
}

func (f ruleFile) value(e syntax.Expr) syntax.Expr {
	if name, ok := e.(*syntax.Ident); ok {
		return f.named[name.Name]
	}
	return e
}

func (f ruleFile) text(e syntax.Expr) (string, bool) {
	literal, ok := f.value(e).(*syntax.Literal)
	if !ok {
		return "", false
	}
	text, ok := literal.Value.(string)
	return text, ok
}

// argument returns the argument of that name, or else the one at that place.
func argument(call *syntax.CallExpr, name string, place int) (found syntax.Expr) {
	for i, e := range call.Args {
		pair, ok := e.(*syntax.BinaryExpr)
		if !ok || pair.Op != syntax.EQ {
			if i == place {
				found = e
			}
		} else if key, ok := pair.X.(*syntax.Ident); ok && key.Name == name {
			return pair.Y
		}
	}
	return found
}

// rulesOf returns the rule that a call makes, if it makes one.
func (f ruleFile) rulesOf(call *syntax.CallExpr, plain bool) []vendors.Rule {
	function, ok := call.Fn.(*syntax.Ident)
	if !ok {
		return nil
	}
	var rules []string
	var given syntax.Expr
	switch function.Name {
	case "prefix_rule":
		rules, given = f.prefixes(argument(call, "pattern", 0)), argument(call, "decision", 1)
	case "network_rule":
		given = argument(call, "decision", 2)
		if host, ok := f.text(argument(call, "host", 0)); ok {
			rules = []string{"fetch:" + host}
		}
	default:
		return nil
	}
	decision, known := permission.Allow, true
	if given != nil {
		name, _ := f.text(given)
		decision, known = decisions[name]
	}
	if !known {
		decision = permission.Deny
	}
	if !known || !plain || rules == nil {
		rule := f.Rule(decision, fmt.Sprintf("%s on line %d", function.Name, function.NamePos.Line))
		rule.Problem = "its arguments are computed, or are not ones that Codex takes"
		return []vendors.Rule{rule}
	}
	shown := strings.Join(rules[:min(len(rules), 8)], " | ")
	rule := f.Rule(decision, function.Name+"("+shown+")")
	rule.Rules = rules
	return []vendors.Rule{rule}
}

// prefixes spells out a pattern, a list whose items are words or lists of choices. It is nil if that cannot be done.
func (f ruleFile) prefixes(pattern syntax.Expr) (rules []string) {
	list, ok := f.value(pattern).(*syntax.ListExpr)
	if !ok || len(list.List) == 0 || len(list.List) > 64 {
		return nil
	}
	starts := [][]string{nil}
	for _, item := range list.List {
		choices := []syntax.Expr{item}
		if inner, ok := f.value(item).(*syntax.ListExpr); ok {
			choices = inner.List
		}
		if len(starts)*len(choices) > maxPrefixes {
			return nil
		}
		var longer [][]string
		for _, choice := range choices {
			word, ok := f.text(choice)
			if !ok {
				return nil
			}
			for _, start := range starts {
				longer = append(longer, append(slices.Clone(start), word))
			}
		}
		starts = longer
	}
	for _, words := range starts {
		rules = append(rules, settings.CommandWords(words))
	}
	return rules
}
