package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxUnrolledBytes bounds the text that walking each round of nested loops amounts to.
const maxUnrolledBytes = 16 << 10

// binding is what a loop's variable holds in the round that is being walked.
type binding struct {
	name  string
	value Word
	// rounds is how often the body is walked, counting the loops around it.
	rounds int
	outer  *binding
	// lost marks a variable that the body may set to something else.
	lost bool
}

func (b *binding) find(name string) *binding {
	for b != nil && b.name != name {
		b = b.outer
	}
	return b
}

// forLoop walks a body once for each of the words, where the text tells them all.
// Otherwise, or if the body may set the variable, it is walked with the variable unknown.
func (w *walker) forLoop(c *syntax.ForClause, at spots) flow {
	iter, ok := c.Loop.(*syntax.WordIter)
	if !ok {
		w.scan(c.Loop, at)
		return w.loop(nil, c.Do, at)
	}
	items := w.loopWords(iter, at)
	b := &binding{name: iter.Name.Value, rounds: len(items), outer: w.bound}
	if w.bound != nil {
		b.rounds *= w.bound.rounds
	}
	// Names in capitals include those that the shell sets by itself.
	special := b.name == "_" || len(b.name) > 1 && b.name == strings.ToUpper(b.name)
	if len(items) == 0 || c.Select || special || w.setsAnyVariable || b.rounds*int(c.End().Offset()-c.Pos().Offset()) > maxUnrolledBytes ||
		slices.ContainsFunc(items, func(item Word) bool { return !item.Known() }) {
		return w.loop(nil, c.Do, at)
	}
	w.bound = b
	for _, b.value = range items {
		if b.value.Pattern == "" {
			at = w.round(nil, c.Do, at)
		} else {
			at = w.loop(nil, c.Do, at).all()
		}
	}
	w.bound = b.outer
	if b.lost || w.setsAnyVariable {
		return w.loop(nil, c.Do, at)
	}
	return either(at)
}

func (w *walker) loopWords(iter *syntax.WordIter, at spots) (words []Word) {
	for _, item := range iter.Items {
		w.scanWord(item, at)
	}
	w.setsVariable(iter.Name.Value)
	w.withGuesses(iter.Items, at, func(items []Word) {
		if words == nil {
			words = items
		}
		for _, item := range items {
			w.subscript(item.Text)
		}
		w.remember(iter.Name.Value, items...)
	})
	return words
}

// unbind notes that a variable is set, so that no loop around this point can vouch for it.
func (w *walker) unbind(name string) {
	w.setsAnyVariable = w.setsAnyVariable || name == "IFS"
	for b := w.bound.find(name); b != nil; b = b.outer.find(name) {
		b.lost = true
	}
}

// loop walks a body once, and again from an unknown folder if it ends elsewhere than it began.
func (w *walker) loop(cond, body []*syntax.Stmt, at spots) flow {
	out := w.round(cond, body, at)
	if !slices.Equal(out.dirs(), at.dirs()) {
		out = w.round(cond, body, out.union(spots{{dir: Unknown, old: Unknown}}))
	}
	return either(out)
}

func (w *walker) round(cond, body []*syntax.Stmt, at spots) spots {
	seen := len(w.visited)
	at = at.union(w.condition(cond, at).all())
	out := at.union(w.list(body, at).all())
	if len(w.visited) > seen && w.Unread == "" && jumps(body) {
		out = out.with(w.visited[seen:])
	}
	return out
}

// jumps reports whether the statements may be left before their end.
func jumps(stmts []*syntax.Stmt) (found bool) {
	for _, s := range stmts {
		syntax.Walk(s, func(n syntax.Node) bool {
			switch n := n.(type) {
			case *syntax.CallExpr:
				found = found || len(n.Args) > 0 && in("break continue return", n.Args[0].Lit())
				return false
			case syntax.ArithmExpr:
				return false
			}
			return !found
		})
	}
	return found
}
