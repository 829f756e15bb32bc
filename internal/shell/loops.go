package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxUnrolledBytes bounds the text that walking each round of nested loops amounts to.
const maxUnrolledBytes = 16 << 10

// binding is what a variable holds: one that the line has assigned, or a loop's in the round that is being walked.
type binding struct {
	name  string
	value Word
	// rounds is how often the body is walked, counting the loops around it.
	rounds int
	outer  *binding
	// lost marks a variable that may have been set to something else.
	lost bool
	// assigned marks a value from an assignment. A loop's variable is instead checked after its body is walked.
	assigned bool
	// noGlob marks an unknown value that holds no wildcard.
	noGlob bool
	// files are set for an unknown value that is the name of one of these files.
	files []Word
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
	capitals := len(b.name) > 1 && b.name == strings.ToUpper(b.name)
	tooLong := b.rounds*int(c.End().Offset()-c.Pos().Offset()) > maxUnrolledBytes
	spelledOut := len(items) > 0 && !c.Select && !slices.ContainsFunc(items, isUnknown)
	if !spelledOut && len(iter.Items) == 1 && !c.Select {
		return w.loopOverFiles(b.name, w.substitutedList(iter.Items[0], at), c.Do, at)
	}
	if !spelledOut || tooLong || capitals || b.name == "_" || w.setsAnyVariable {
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

// whileLoop walks a while loop, which may read the names of files from a pipe.
func (w *walker) whileLoop(c *syntax.WhileClause, at spots) flow {
	if w.stdin.listed == nil || len(c.Cond) != 1 || programOf(c.Cond[0]) != "read" || len(c.Cond[0].Redirs) > 0 || w.funcs != nil {
		return w.loop(c.Cond, c.Do, at)
	}
	p := getopt(w.expand(c.Cond[0].Cmd.(*syntax.CallExpr).Args[1:], at), "", true)
	if !p.only("-r") || len(p.operands) != 1 {
		return w.loop(c.Cond, c.Do, at)
	}
	w.condition(c.Cond, at)
	return w.loopOverFiles(p.operands[0].Text, w.stdin.listed, c.Do, at)
}

// loopOverFiles walks a body whose variable names one of the listed files. list may be nil.
func (w *walker) loopOverFiles(name string, list *fileList, body []*syntax.Stmt, at spots) flow {
	if list == nil || w.setsAnyVariable || !w.isPrivate(name) || !w.keepPrivate(name, Word{Text: printedText}) {
		return w.loop(nil, body, at)
	}
	b := &binding{name: name, value: Word{Text: Unknown}, files: list.files, rounds: 1, outer: w.bound}
	if w.bound != nil {
		b.rounds = w.bound.rounds
	}
	w.bound = b
	out := w.loop(nil, body, at)
	w.bound = b.outer
	if b.lost || w.setsAnyVariable {
		return w.loop(nil, body, at)
	}
	return out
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

// unbind notes that a variable is set, so that the value it was known to have is no longer trusted.
func (w *walker) unbind(name string) {
	w.setsAnyVariable = w.setsAnyVariable || name == "IFS"
	w.movesTemp = w.movesTemp || name == "TMPDIR"
	w.movesGit = w.movesGit || in("GIT_DIR GIT_WORK_TREE GIT_CEILING_DIRECTORIES", name)
	for _, b := range w.assigned {
		b.lost = b.lost || b.name == name
	}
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

// round walks a loop's body. If the body changes a variable that was known before it, the next round
// will not see that value, so the body is walked again without it.
func (w *walker) round(cond, body []*syntax.Stmt, at spots) spots {
	for {
		trusted := w.countTrusted()
		out := w.walkBody(cond, body, at)
		if w.countTrusted() == trusted || w.Unread != "" {
			return out
		}
	}
}

func (w *walker) walkBody(cond, body []*syntax.Stmt, at spots) spots {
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
				leaves := len(n.Args) > 0 && in("break continue return", n.Args[0].Lit())
				found = found || leaves
				return false
			case syntax.ArithmExpr:
				return false
			}
			return !found
		})
	}
	return found
}
