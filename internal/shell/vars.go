package shell

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxGuesses bounds how often one command is read again with a variable's values.
const maxGuesses = 64

// guessed is Unknown on the first reading of a command. On each further one it
// is the next value that the line or the environment gave the variable. So
// f=AGENTS.md; rm $f is seen to remove that file, though $f is never trusted.
func (w *walker) guessed(name string, fallback Word) Word {
	values := w.vars[name]
	if len(values) == 0 {
		for _, pair := range w.env.Vars {
			// Only folders: another value may be a secret, and a reason may quote it.
			if rest, ok := strings.CutPrefix(pair, name); ok && strings.HasPrefix(rest, "=/") {
				values = []Word{{Text: rest[1:]}}
			}
		}
	}
	if fallback.Text != "" {
		values = append(slices.Clip(values), fallback)
	}
	w.choices = max(w.choices, len(values))
	if w.guess == 0 || len(values) == 0 {
		return Word{Text: Unknown}
	}
	return values[(w.guess-1)%len(values)]
}

// withGuesses calls read once, and again for each guess at the variables that it expands.
func (w *walker) withGuesses(words []*syntax.Word, at spots, read func(args []Word)) {
	w.choices = 0
	args := w.expand(words, at)
	rounds, outer := min(w.choices, maxGuesses), w.guess
	read(args)
	for round := 1; round <= rounds && outer == 0 && w.Unread == ""; round++ {
		w.guess = round
		read(w.expand(words, at))
	}
	w.guess = outer
}

func (w *walker) remember(name string, values ...Word) {
	if w.vars == nil {
		w.vars = map[string][]Word{}
	}
	for _, v := range values {
		if known := w.vars[name]; v.Text != Unknown && len(v.Text) < 4096 && len(known) < maxGuesses && !slices.Contains(known, v) {
			w.vars[name] = append(known, v)
		}
	}
}

func (w *walker) positional(args []Word) {
	texts := make([]string, len(args))
	for i, arg := range args {
		w.remember(strconv.Itoa(i+1), arg)
		texts[i] = arg.Text
	}
	w.remember("@", Word{Text: strings.Join(texts, " ")})
}

func (w *walker) unlistable(what string) { w.Unlistable = append(w.Unlistable, what) }

// declare reads export, local and their like.
func (w *walker) declare(c *syntax.DeclClause, at spots) {
	args := []Word{{Text: c.Variant.Value}}
	role := Free
	w.setsAnyVariable = w.setsAnyVariable || in("readonly nameref", c.Variant.Value) // A later assignment may not take.
	if c.Variant.Value != "export" || len(c.Args) == 0 {
		role = Listed
	}
	for _, a := range slices.Concat(c.Assigns, c.Args) {
		if a.Naked && a.Name == nil && a.Value != nil && strings.HasPrefix(a.Value.Lit(), "-") {
			args, role = append(args, Word{Text: a.Value.Lit()}), Listed
			w.setsAnyVariable = true // As through declare -n.
			continue
		}
		w.assign(a, at, true)
	}
	w.record(&invocation{args: args, owner: -1}, role)
}

// setsVariable notes a loop or arithmetic variable that a program might read.
func (w *walker) setsVariable(name string) {
	w.unbind(name)
	if !harmless(name) && !w.isPrivate(name) {
		w.unlistable("the assignment to " + name)
	}
}

// subscript notes text such as a[$(cmd)], which bash runs when it is taken as a number.
func (w *walker) subscript(text string) {
	if _, index, ok := strings.Cut(text, "["); ok && (strings.Contains(index, "$(") || strings.Contains(index, "`")) {
		w.hazard(Opaque, "a quoted array index holds a command")
	}
}

func (w *walker) scanWord(word *syntax.Word, at spots) {
	if word == nil {
		return
	}
	for _, part := range word.Parts {
		switch part.(type) {
		case *syntax.Lit, *syntax.SglQuoted:
		default:
			w.scan(part, at)
		}
	}
}

// scan walks the commands that run while root is expanded.
func (w *walker) scan(root syntax.Node, at spots) {
	depth := w.depth
	_, isTest := root.(syntax.Command)
	syntax.Walk(root, func(n syntax.Node) bool {
		if n == nil {
			depth--
			return true
		}
		w.nodes++
		if w.nodes%16 == 0 {
			w.spend(1)
		}
		// One level of the shell's nesting is several of the tree's.
		if depth > 4*MaxDepth {
			w.tooDeep()
		}
		if w.Unread != "" || !w.scanNode(n, at, isTest) {
			return false
		}
		depth++
		return true
	})
}

func (w *walker) scanNode(n syntax.Node, at spots, isTest bool) (descend bool) {
	w.evaluates = w.evaluates || evaluatesVariables(n)
	switch n := n.(type) {
	case *syntax.CmdSubst:
		if n.TempFile || n.ReplyVar {
			w.hazard(Opaque, "${ ...; } runs in the shell itself")
		}
		if _, text := w.quotedText(n); !text {
			tested, before := w.tested, len(w.Commands)
			w.tested = true // A substitution does not inherit set -e.
			w.subshell(n.Stmts, at)
			w.tested = tested
			w.capturedProcesses = w.capturedProcesses || findsProcesses(w.Commands[before:])
			w.capturedChanges = w.capturedChanges || listsChanges(w.Commands[before:])
		}
		return false
	case *syntax.ProcSubst:
		stdin := w.stdin
		if n.Op == syntax.CmdOut {
			w.stdin = input{piped: true}
		}
		w.subshell(n.Stmts, at)
		w.stdin = stdin
		return false
	case *syntax.ExtGlob:
		if strings.ContainsAny(n.Pattern.Value, "$`:'\"+{[<") {
			w.hazard(Opaque, "an extended glob may run a command")
		}
	case *syntax.ParamExp:
		w.scanParameter(n)
	case *syntax.ArithmExp:
		if !isTest {
			w.scan(&syntax.ArithmCmd{X: n.X}, at)
			return false
		}
	case *syntax.BinaryArithm:
		if name, ok := n.X.(*syntax.Word); ok && strings.HasSuffix(n.Op.String(), "=") && !in("== != <= >=", n.Op.String()) {
			w.setsVariable(name.Lit())
		}
	case *syntax.Word:
		if isTest {
			w.subscript(w.single(n, at).Text)
		}
	}
	return true
}

func (w *walker) scanParameter(p *syntax.ParamExp) {
	switch {
	case p.Exp == nil || p.Param == nil:
	case p.Exp.Op == syntax.AssignUnset || p.Exp.Op == syntax.AssignUnsetOrNull:
		w.unbind(p.Param.Value)
		w.unlistable("the assignment to " + p.Param.Value)
	case p.Exp.Op == syntax.OtherParamOps && p.Exp.Word != nil && p.Exp.Word.Lit() == "P":
		w.hazard(Opaque, "${"+p.Param.Value+"@P} runs the commands in a variable")
	}
}
