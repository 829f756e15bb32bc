package shell

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

var parsers = sync.Pool{New: func() any { return syntax.NewParser() }}

// walker goes through a line in the order that a shell would.
type walker struct {
	Script
	env Env
	scope

	depth, words, parsed, nodes int
	// guess counts from 1 while a command is read again with the values that its
	// variables may have. choices is the most values that one of them has.
	guess, choices int
	vars           map[string][]Word
	// These mark a line that may set HOME, PWD or CDPATH.
	reboundHome, reboundPWD, reboundCDPath bool
	// setsAnyVariable marks a line that may set variables whose names we did not see.
	setsAnyVariable bool
	// removed are the paths that the line has taken away, so that cd to them may fail.
	removed []string
	// made are the folders of a mkdir that has just run.
	made []string
	// consumer is the program whose arguments are being expanded, unless a function may have replaced it.
	consumer string
	// capturedProcesses marks a line that has kept the output of pgrep or the like, which kill may be given.
	capturedProcesses bool
	// capturedChanges marks one that has kept a list of changed files, which git checkout may be given.
	capturedChanges bool
	assignments
	visited []string
	traps   []trap
	aliases map[string]bool
}

// trap is shell text that runs later, with the variables that were known when it was set.
type trap struct {
	text  string
	bound *binding
}

// scope is what a nested shell does not hand back.
type scope struct {
	stdin   input
	funcs   map[string]function
	bound   *binding
	errexit bool
	// tested marks a condition, in which set -e does not act.
	tested bool
	// top is the depth of the statements that run whatever else happens.
	top int
}

type function struct {
	body *syntax.Stmt
	// certain marks a function that is surely defined by the time it is called.
	certain bool
}

// flow is where a statement may leave the shell, by its exit status.
type flow struct{ ok, failed spots }

func either(at spots) flow { return flow{at, at} }
func (f flow) all() spots  { return f.ok.union(f.failed) }

// Parse reads a line as bash would. It accepts any text: what does not parse
// is an [Opaque] hazard.
func Parse(line string, env Env) *Script {
	w := &walker{env: env}
	if len(line) > MaxBytes {
		w.stop("the command is longer than 1 MiB")
		return &w.Script
	}
	w.source(line, spots{{dir: env.Dir, old: Unknown}})
	if len(w.traps) > 0 {
		// A trap runs later, in any folder that the line has been in.
		at := spots{{dir: env.Dir, old: Unknown}}.with(w.visited)
		for i := 0; i < len(w.traps) && w.Unread == ""; i++ {
			w.bound = w.traps[i].bound
			w.source(w.traps[i].text, at)
		}
	}
	w.checkAssignments()
	return &w.Script
}

func (w *walker) stop(reason string) {
	if w.Unread == "" {
		w.Unread = reason
		w.Hazards = append(w.Hazards, Hazard{Kind: Opaque, Reason: reason})
	}
}

func (w *walker) hazard(kind, reason string) {
	w.Hazards = append(w.Hazards, Hazard{Kind: kind, Reason: reason})
}

// descend enters one level of nesting, unless a limit is passed. Pair it with ascend.
func (w *walker) descend() bool {
	w.depth++
	if w.depth > MaxDepth {
		w.tooDeep()
	}
	return w.spend(1)
}

func (w *walker) ascend() { w.depth-- }

func (w *walker) tooDeep() { w.stop(fmt.Sprintf("the command is nested more than %d deep", MaxDepth)) }

// bytesPerWord is how much of a long word counts as one more.
const bytesPerWord = 256

// spend counts work against [MaxWords], and reports whether to go on.
func (w *walker) spend(words int) bool {
	w.words += words
	if max(w.words, len(w.Uses)) > MaxWords && w.Unread == "" {
		w.stop(fmt.Sprintf("the command has more than %d words", MaxWords))
	}
	return w.Unread == ""
}

// source walks shell text.
func (w *walker) source(text string, at spots) flow {
	w.parsed += len(text)
	if w.parsed > 4*MaxBytes {
		w.stop("the command's shell strings are too long to read")
	}
	if !w.spend(1) {
		return either(at)
	}
	w.reboundHome = w.reboundHome || rebinds(text, "HOME")
	w.reboundPWD = w.reboundPWD || rebinds(text, "PWD")
	w.reboundCDPath = w.reboundCDPath || rebinds(text, "CDPATH") || rebinds(text, "cdpath")
	if strings.Contains(text, "\x00") {
		w.hazard(Opaque, "the command holds a NUL byte")
		text = strings.ReplaceAll(text, "\x00", "")
	}
	if args := plainCommand(text); args != nil {
		defer w.ascend()
		if !w.descend() || !w.spend(len(args)) {
			return either(at)
		}
		return w.runOrInvoke(&invocation{args: args, at: at, owner: -1})
	}
	file, err := parse(text)
	if err != nil {
		w.salvage(text, err, at)
		return either(at)
	}
	w.Commands, w.Uses = slices.Grow(w.Commands, 4), slices.Grow(w.Uses, 4)
	return w.list(file.Stmts, at)
}

func parse(text string) (*syntax.File, error) {
	p := parsers.Get().(*syntax.Parser)
	defer parsers.Put(p)
	// The parser takes a carriage return for a space. To a shell it is a letter like any other.
	return p.Parse(strings.NewReader(strings.ReplaceAll(text, "\r", "␍")), "")
}

// salvage reads what it can of text that does not parse. A shell runs the lines
// before the fault, and zsh accepts more than bash, so deny rules must see them.
func (w *walker) salvage(text string, err error, at spots) {
	if strings.Contains(err.Error(), "nesting is deeper") {
		w.tooDeep()
		return
	}
	w.hazard(Opaque, "the command does not parse: "+err.Error())
	if w.guess > 0 {
		return
	}
	w.guess++
	for piece := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune("\n;&|()`", r) }) {
		piece = strings.TrimSpace(piece)
		if first, rest, _ := strings.Cut(piece, " "); in("if then else elif while until do {", first) {
			piece = rest
		}
		if !w.spend(1) {
			break
		}
		file, err := parse(piece)
		if err != nil {
			file, err = parse(strings.NewReplacer(`"`, "", "'", "").Replace(piece))
		}
		if err == nil {
			w.list(file.Stmts, at)
		}
	}
	w.guess--
}

func (w *walker) list(stmts []*syntax.Stmt, at spots) flow {
	out, outer := either(at), w.bound
	for i, s := range stmts {
		if w.Unread != "" {
			break
		}
		before, bound := len(w.Commands), w.bound
		out = w.stmt(s, at)
		// A chain leaves behind only the assignment that it starts with, which is sure to have run.
		if _, isChain := s.Cmd.(*syntax.BinaryCmd); !isChain || s.Background || len(s.Redirs) > 0 {
			w.bound = bound
		}
		w.trustAssigned(s)
		_, simple := s.Cmd.(*syntax.CallExpr)
		if simple && w.errexit && !w.tested && !s.Negated {
			out.failed = nil
		}
		w.made = nil
		ranAlone := simple && !s.Background && len(s.Redirs) == 0 && len(w.Commands) == before+1
		if ranAlone && i+1 < len(stmts) {
			w.made = madeBy(w.Commands[before].Args, at)
		}
		if next := out.all(); len(next) > 0 {
			at = next
		}
	}
	w.bound = outer
	return out
}

func (w *walker) condition(stmts []*syntax.Stmt, at spots) flow {
	tested := w.tested
	w.tested = true
	out := w.list(stmts, at)
	w.tested = tested
	return out
}

func (w *walker) stmt(s *syntax.Stmt, at spots) flow {
	defer w.ascend()
	if !w.descend() || s == nil {
		return either(at)
	}
	stdin, errexit := w.stdin, w.errexit
	for _, r := range s.Redirs {
		w.redirect(r, at)
		w.clobber(s, r, at)
	}
	out := w.compound(s, at)
	w.stdin = stdin
	switch {
	case s.Background || s.Coprocess:
		w.errexit = errexit
		return either(at)
	case s.Negated:
		return flow{out.failed, out.ok}
	case len(s.Redirs) > 0:
		out.failed = out.failed.union(at)
	}
	return out
}

func (w *walker) compound(s *syntax.Stmt, at spots) flow {
	switch c := s.Cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		return w.call(c, at)
	case *syntax.BinaryCmd:
		return w.chain(c, at)
	case *syntax.Block:
		return w.list(c.Stmts, at)
	case *syntax.Subshell:
		w.subshell(c.Stmts, at)
	case *syntax.IfClause:
		return w.branches(c, at)
	case *syntax.WhileClause:
		return w.whileLoop(c, at)
	case *syntax.ForClause:
		return w.forLoop(c, at)
	case *syntax.CaseClause:
		return w.cases(c, at)
	case *syntax.FuncDecl:
		w.define(c, at, w.depth == w.top+1 && !s.Background)
	case *syntax.TimeClause:
		return w.stmt(c.Stmt, at)
	case *syntax.CoprocClause:
		w.stmt(c.Stmt, at)
	case *syntax.DeclClause:
		w.declare(c, at)
	case *syntax.TestClause, *syntax.ArithmCmd, *syntax.LetClause:
		w.scan(c, at)
	default:
		w.hazard(Opaque, "the command uses shell syntax that the gate does not know")
	}
	return either(at)
}

func (w *walker) subshell(stmts []*syntax.Stmt, at spots) {
	errexit := w.errexit
	w.list(stmts, at)
	w.errexit = errexit
}

// chain walks a && b || c | d without recursion, so that length is not depth.
func (w *walker) chain(last *syntax.BinaryCmd, at spots) flow {
	links := append(make([]*syntax.BinaryCmd, 0, 8), last)
	for {
		x := links[len(links)-1].X
		inner, ok := x.Cmd.(*syntax.BinaryCmd)
		if !ok || x.Negated || len(x.Redirs) > 0 {
			break
		}
		links = append(links, inner)
	}
	stdin, tested := w.stdin, w.tested
	w.tested = true
	first, stageStart := links[len(links)-1], len(w.Commands)
	out := w.stmt(first.X, at)
	if first.Op == syntax.AndStmt || first.Op == syntax.OrStmt {
		w.trustAssigned(first.X)
	}
	certain, processes, diff := w.bound, stdin.processes, stdin.diff
	for _, link := range slices.Backward(links) {
		if link.Op != syntax.AndStmt {
			w.bound = certain
		}
		bound := w.bound
		switch link.Op {
		case syntax.AndStmt:
			next := w.stmt(link.Y, out.ok.or(at))
			out = flow{next.ok, out.failed.union(next.failed)}
			// What follows a further && runs only if this has run.
			w.bound = bound
			w.trustAssigned(link.Y)
		case syntax.OrStmt:
			next := w.stmt(link.Y, out.failed.or(at))
			if len(out.failed) > 0 {
				out = flow{out.ok.union(next.ok), next.failed}
			}
			w.bound = bound
		default:
			processes = processes || findsProcesses(w.Commands[stageStart:])
			diff = cmp.Or(w.treeDiff(w.Commands[stageStart:], at), diff)
			stageStart = len(w.Commands)
			w.stdin = w.output(link.X, at)
			w.stdin.processes, w.stdin.diff = processes, diff
			if _, loops := link.Y.Cmd.(*syntax.WhileClause); loops || programOf(link.Y) == "xargs" {
				w.stdin.listed = w.listing(link.X, at, 0)
			}
			// zsh runs the last stage of a pipe in the shell itself; bash does not.
			out = either(at.union(w.stmt(link.Y, at).all()))
			w.stdin, w.bound = stdin, bound
		}
	}
	w.tested, w.bound = tested, certain
	return out
}

func (w *walker) branches(c *syntax.IfClause, at spots) flow {
	var out spots
	for ; c != nil; c = c.Else {
		if len(c.Cond) == 0 {
			return either(out.union(w.list(c.Then, at).all()))
		}
		cond := w.condition(c.Cond, at)
		out = out.union(w.list(c.Then, cond.ok.or(at)).all())
		at = cond.failed.or(at)
	}
	return either(out.union(at))
}

func (w *walker) cases(c *syntax.CaseClause, at spots) flow {
	w.scanWord(c.Word, at)
	for _, item := range c.Items {
		for _, pattern := range item.Patterns {
			w.scanWord(pattern, at)
		}
		at = at.union(w.list(item.Stmts, at).all())
	}
	return either(at)
}

// define walks a function's body at once, since a shell calls some functions by itself.
func (w *walker) define(c *syntax.FuncDecl, at spots, certain bool) {
	if c.Name != nil {
		if w.funcs == nil {
			w.funcs = map[string]function{}
		}
		if old, ok := w.funcs[c.Name.Value]; ok && old.body != c.Body {
			w.hazard(Opaque, "the function "+c.Name.Value+" is defined twice")
		}
		delete(w.funcs, c.Name.Value)
		defer func() { w.funcs[c.Name.Value] = function{c.Body, certain} }()
	}
	w.subshell([]*syntax.Stmt{c.Body}, at)
}

// invoke walks a function's body where it is called. Recursion ends at the depth limit.
func (w *walker) invoke(f function, args []Word, at spots) flow {
	w.positional(args[1:])
	seen := len(w.visited)
	out := w.stmt(f.body, at)
	if len(w.visited) > seen && w.Unread == "" && jumps([]*syntax.Stmt{f.body}) {
		return either(at.union(out.all()).with(w.visited[seen:]))
	}
	return out
}
