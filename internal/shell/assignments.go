package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxAssigned bounds the variables of one line whose values are followed.
const maxAssigned = 64

// assignments is what the walk remembers of the variables that a line sets.
type assignments struct {
	// assigned holds every binding that an assignment has made, and pending those of the statement just walked.
	assigned, pending []*binding
	// private names the variables that the line sets for its own use.
	private []string
	// holdsText names one of those that may hold more than a number. That is harmless unless evaluates is set too:
	// the shell runs the commands in a value such as a[$(cmd)] when it takes the value for a number.
	holdsText string
	evaluates bool
	// codeSettings names the variables that make programs load code from the workspace.
	codeSettings []string
	// movesTemp and movesGit mark a line that changes where mktemp or git looks.
	movesTemp, movesGit bool
}

// assignAll reads the assignments that lead a simple command, or that are all of it.
func (w *walker) assignAll(c *syntax.CallExpr, at spots) {
	var made []*binding
	for _, a := range c.Assigns {
		splitsForRead := a.Name != nil && a.Name.Value == "IFS" && w.consumerOf(c) == "read"
		if splitsForRead {
			w.scan(a, at)
			continue
		}
		if b := w.assign(a, at, len(c.Args) > 0); b != nil {
			made = append(made, b)
		}
	}
	w.pending = made
}

// assign reads one assignment. Unless it is exported, it returns a binding for its value if that can be followed.
func (w *walker) assign(a *syntax.Assign, at spots, exported bool) *binding {
	w.scan(a, at)
	if a.Name == nil {
		w.setsAnyVariable = true
		w.unlistable("an assignment")
		return nil
	}
	name, value := a.Name.Value, w.single(a.Value, at)
	simple := a.Index == nil && a.Array == nil && !a.Append && !a.Naked
	switch {
	case simple && w.harmlessSetting(name, w.addedToPath(a, value, at), at):
	case a.Naked && harmless(name):
	case simple && !exported && w.isPrivate(name) && w.keepPrivate(name, w.asPrinted(a.Value, at)):
	default:
		w.unlistable("the assignment to " + name)
	}
	if strings.HasPrefix(name, "GIT_CONFIG_") && runsProgram(value.Text) {
		w.hazard(Opaque, name+" changes what git runs")
	}
	w.rememberGuesses(a, at)
	w.unbind(name)
	if exported || !simple || shellOwns(name) || len(w.assigned) == maxAssigned {
		return nil
	}
	b := &binding{name: name, value: value, assigned: true, noGlob: w.holdsNoGlob(a.Value)}
	w.assigned = append(w.assigned, b)
	return b
}

// addedToPath returns an assignment's value with "." for the search path that it extends, as in PYTHONPATH=src:$PYTHONPATH.
// The program would have got that part anyway.
func (w *walker) addedToPath(a *syntax.Assign, value Word, at spots) Word {
	if value.Known() || !in(searchPathVars, a.Name.Value) {
		return value
	}
	outer := w.bound
	w.bound = &binding{name: a.Name.Value, value: Word{Text: "."}, outer: outer}
	extended := w.single(a.Value, at)
	w.bound = outer
	// Only a whole entry will do. $PYTHONPATH/x may be anywhere.
	entries := strings.Split(extended.Text, ":")
	for i, entry := range strings.Split(value.Text, ":") {
		if strings.Contains(entry, Unknown) && (entry != Unknown || i >= len(entries)) {
			return value
		}
	}
	return extended
}

// rememberGuesses notes the values that an assignment may give, for [walker.guessed].
func (w *walker) rememberGuesses(a *syntax.Assign, at spots) {
	outer := w.guess
	w.guess = 1
	value := w.single(a.Value, at)
	w.guess = outer
	w.remember(a.Name.Value, value)
	if a.Array != nil {
		for _, elem := range a.Array.Elems {
			w.remember(a.Name.Value, w.single(elem.Value, at))
		}
	}
	if strings.HasPrefix(value.Text, "/") && !strings.Contains(value.Text, ":") {
		w.Uses = append(w.Uses, Use{Path: value, Op: Hint, Owner: Redirection})
	}
}

// asPrinted expands a word as echo would be given it in quotes. It is unknown if it may hold a secret.
func (w *walker) asPrinted(word *syntax.Word, at spots) Word {
	if word == nil {
		return Word{}
	}
	b := builder{flat: true}
	w.consumer = "echo"
	w.build(&b, word.Parts, at, true)
	w.consumer = ""
	return Word{Text: string(b.text)}
}

// keepPrivate notes a variable that only the line itself uses, and reports whether it needs no rule.
func (w *walker) keepPrivate(name string, value Word) bool {
	if !value.Known() || len(w.private) == maxAssigned {
		return false
	}
	if !slices.Contains(w.private, name) {
		w.private = append(w.private, name)
	}
	if value.Text != printedStatus && strings.Trim(value.Text, "0123456789") != "" {
		w.holdsText = name
	}
	return true
}

// trustAssigned makes the values of a statement that only assigns known to what follows it.
// The caller is sure that s has run by then.
func (w *walker) trustAssigned(s *syntax.Stmt) {
	call, ok := s.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) > 0 || len(s.Redirs) > 0 || s.Background || s.Coprocess {
		return
	}
	for _, b := range w.pending {
		b.outer, b.rounds = w.bound, 1
		if w.bound != nil {
			b.rounds = w.bound.rounds
		}
		w.bound = b
	}
	w.pending = nil
}

// trusts reports whether a variable still has the value of its binding.
func (w *walker) trusts(b *binding) bool {
	return !b.assigned || (!b.lost && !w.setsAnyVariable)
}

func (w *walker) countTrusted() (count int) {
	for b := w.bound; b != nil; b = b.outer {
		if b.assigned && w.trusts(b) {
			count++
		}
	}
	return count
}

// boundForTrap returns the bindings that a trap may rely on. A loop's variable will have moved on when it runs.
func (w *walker) boundForTrap() *binding {
	for b := w.bound; b != nil; b = b.outer {
		if !b.assigned {
			return nil
		}
	}
	return w.bound
}

// read follows the builtin of that name, and reports whether it only fills variables of the line's own.
func (w *walker) read(args []Word) (inspects bool) {
	p := getopt(args, "-d", true)
	invalid := func(name Word) bool { return !syntax.ValidName(name.Text) }
	if !p.only("-r -d") || len(p.operands) == 0 || slices.ContainsFunc(p.operands, invalid) {
		w.setsAnyVariable = true
		return false
	}
	inspects = !slices.ContainsFunc(args, isUnknown)
	for _, name := range p.operands {
		w.unbind(name.Text)
		inspects = inspects && w.isPrivate(name.Text) && w.keepPrivate(name.Text, Word{Text: printedText})
	}
	return inspects
}

// evaluatesVariables reports whether the shell may take a variable's text for a sum or for a name at this node.
func evaluatesVariables(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop:
		return true
	case *syntax.ParamExp:
		return n.Excl || n.Index != nil || n.Slice != nil
	case *syntax.BinaryTest:
		return in("-eq -ne -lt -le -gt -ge", n.Op.String())
	case *syntax.UnaryTest:
		return in("-v -R -t", n.Op.String())
	}
	return false
}

// checkAssignments judges, once the whole line has been seen, the assignments that depend on the rest of it.
func (w *walker) checkAssignments() {
	if w.holdsText != "" && w.evaluates {
		w.unlistable("the assignment to " + w.holdsText)
	}
	w.settleCodeSettings(0, w.Commands)
}
