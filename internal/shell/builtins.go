package shell

import (
	"slices"
	"strings"
)

// variableSetters are the builtins of bash and zsh that set variables, or run code that may.
const variableSetters = "readarray mapfile getopts unset eval source . let declare typeset local export readonly " +
	"print vared getln zparseopts"

// builtin follows the commands that act on the shell itself.
func (w *walker) builtin(c *invocation) (flow, bool) {
	w.setsAnyVariable = w.setsAnyVariable || in(variableSetters, c.name)
	switch c.name {
	case "cd", "pushd", "popd":
		w.record(c, Free)
		return w.changeDir(c), true
	case "exit":
		w.record(c, Listed)
		w.Commands[c.index].Inspects = true
		w.evaluates = w.evaluates || strings.Trim(joinWords(c.args[1:]), "0123456789") != "" // zsh takes the status for a sum.
		return flow{}, true
	case "read":
		w.record(c, Listed)
		w.Commands[c.index].Inspects = w.read(c.args[1:])
	case "break", "continue", "wait":
		w.record(c, Listed)
		w.Commands[c.index].Inspects = strings.Trim(joinWords(c.args[1:]), "0123456789") == ""
		w.setsAnyVariable = w.setsAnyVariable || getopt(c.args[1:], "", true).has("-p")
	case "set":
		w.record(c, Listed)
		w.Commands[c.index].Inspects = w.set(c.args[1:])
	case "eval":
		w.record(c, Listed)
		w.hazard(Opaque, "eval runs text that cannot be known in advance")
		return either(w.source(asSource(c.args[1:]...), c.at).all().union(c.at)), true
	case "unset", "unfunction":
		w.record(c, Listed)
		for _, arg := range c.args[1:] {
			_, defined := w.funcs[arg.Text]
			mayBeDefined := w.funcs != nil && !arg.Literal()
			if defined || mayBeDefined {
				w.hazard(Opaque, c.name+" changes which program a later command runs")
			}
		}
	case "source", ".":
		w.record(c, Listed)
		w.scriptFile(c, c.args[1:])
	case "trap":
		w.record(c, Listed)
		if p := getopt(c.args[1:], "", true); len(p.operands) > 1 && p.operands[0].Text != "-" {
			w.requireLiteral(c, p.operands[0])
			w.traps = append(w.traps, trap{asSource(p.operands[0]), w.boundForTrap()})
			// A trap such as DEBUG runs between commands, and may change what they see.
			midLine := func(signal Word) bool { return !in("0 EXIT INT TERM HUP SIGINT SIGTERM", signal.Text) }
			assigns := strings.Contains(p.operands[0].Text, "=")
			w.setsAnyVariable = w.setsAnyVariable || assigns || slices.ContainsFunc(p.operands[1:], midLine)
		}
	case "alias":
		w.record(c, Listed)
		w.alias(c)
	case "hash", "enable":
		w.record(c, Listed)
		if getopt(c.args[1:], "", true).has("-p -f") {
			w.hazard(Opaque, c.name+" changes which program a later command runs")
		}
	case "repeat":
		w.record(c, Listed)
		w.setsAnyVariable = true
		w.run(c.behind(c.args[min(2, len(c.args)):]))
	case "command", "builtin", "noglob", "nocorrect", "-":
		w.record(c, Listed)
		p := getopt(c.args[1:], "", true)
		if p.has("-v -V") {
			w.Commands[c.index].Inspects = c.name == "command"
			break
		}
		next := c.behind(p.operands)
		next.external = false
		return w.run(next), true
	default:
		return flow{}, false
	}
	return either(c.at), true
}

// alias reads what an alias would run, and makes a later use of its name unknown.
func (w *walker) alias(c *invocation) {
	for _, arg := range c.args[1:] {
		w.requireLiteral(c, arg)
		if name, value, ok := strings.Cut(arg.Text, "="); ok {
			w.nested(asSource(Word{Text: value}), c.at, false)
			if w.aliases == nil {
				w.aliases = map[string]bool{}
			}
			w.aliases[name] = true
		}
	}
}

// set follows set -e, and reports whether the arguments only make the shell stricter.
func (w *walker) set(args []Word) (strict bool) {
	strict = len(args) > 0
	for i, arg := range args {
		text := arg.Text
		exportsAll := text == "allexport" || (strings.HasPrefix(text, "-") && strings.Contains(text, "a"))
		w.evaluates = w.evaluates || exportsAll // No variable is then the line's own.
		switch {
		case text == "--":
			w.positional(args[i+1:])
			return false
		case text == "errexit" && i > 0:
			w.errexit = strings.HasPrefix(args[i-1].Text, "-") && w.depth <= w.top+2
		case strings.HasPrefix(text, "-") || strings.HasPrefix(text, "+"):
			if strings.Contains(text, "e") {
				w.errexit = text[0] == '-' && w.depth <= w.top+2
			}
			w.setsAnyVariable = w.setsAnyVariable || strings.Contains(text, "A") // zsh sets an array.
			if strings.Contains(text, "k") {
				w.unlistable("set -k, which turns arguments into assignments,")
			}
			strict = strict && strings.Trim(text[1:], "euxo") == ""
		default:
			strict = strict && in("pipefail nounset xtrace", text)
		}
	}
	return strict
}
