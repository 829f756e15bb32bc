package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// input is where a command's standard input comes from.
type input struct {
	// piped marks the output of another command; text is then only a guess at it.
	piped bool
	// here marks a here-document or here-string, which is text.
	here bool
	// file marks a named file.
	file bool
	text string
	// processes marks a pipe from ps or pgrep.
	processes bool
	// diff is set for a pipe from a git diff of the whole tree.
	diff diffDirection
	// listed is set for a pipe from a command that prints only the names of files.
	listed *fileList
}

// inherited reports whether the input is the agent's own, which it can type into later.
func (i input) inherited() bool { return !i.piped && !i.here && !i.file }

func (w *walker) redirect(r *syntax.Redirect, at spots) {
	w.scanWord(r.Word, at)
	w.scanWord(r.Hdoc, at)
	if r.N != nil && strings.HasPrefix(r.N.Value, "{") {
		w.setsVariable(strings.Trim(r.N.Value, "{}"))
	}
	stdin, op := w.stdin, Write
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		stdin = input{here: true, text: w.heredoc(r, at)}
	case syntax.WordHdoc:
		stdin = input{here: true, text: w.single(r.Word, at).Text}
	case syntax.DplIn:
		stdin = input{piped: true}
	case syntax.RdrIn:
		target := w.single(r.Word, at)
		stdin, op = input{file: true, piped: !target.Known() || isStream(target.Text)}, Read
		fallthrough
	default:
		if r.Op == syntax.DplOut && r.Word.Lit() != "" && strings.Trim(r.Word.Lit(), "0123456789-") == "" {
			return
		}
		w.withGuesses([]*syntax.Word{r.Word}, at, func(targets []Word) {
			for _, target := range targets {
				w.redirectTo(target, op, at)
			}
		})
	}
	if r.N == nil || r.N.Value == "0" {
		w.stdin = stdin
	}
}

// clobber follows zsh's >! and >>!, which bash and the parser take for a file whose name starts with "!".
func (w *walker) clobber(s *syntax.Stmt, r *syntax.Redirect, at spots) {
	if !strings.Contains(r.Op.String(), ">") || len(r.Word.Parts) == 0 {
		return
	}
	mark, ok := r.Word.Parts[0].(*syntax.Lit)
	if !ok || !strings.HasPrefix(mark.Value, "!") {
		return
	}
	target := &syntax.Word{Parts: slices.Clone(r.Word.Parts)}
	target.Parts[0] = &syntax.Lit{Value: mark.Value[1:], ValuePos: mark.ValuePos, ValueEnd: mark.ValueEnd}
	if r.Word.Lit() == "!" {
		call, _ := s.Cmd.(*syntax.CallExpr)
		if call == nil {
			return
		}
		next := slices.IndexFunc(call.Args, func(arg *syntax.Word) bool { return arg.Pos().After(r.OpPos) })
		if next < 0 {
			return
		}
		target = call.Args[next]
		if next == 0 && len(call.Args) > 1 {
			w.hazard(Opaque, "bash and zsh would run different programs after >!")
		}
	}
	w.withGuesses([]*syntax.Word{target}, at, func(files []Word) {
		for _, file := range files {
			w.redirectTo(file, Write, at)
		}
	})
}

func (w *walker) redirectTo(target Word, op Op, at spots) {
	switch {
	case isDevice(target.Text):
	case strings.HasPrefix(target.Text, "/dev/tcp/") || strings.HasPrefix(target.Text, "/dev/udp/"):
		w.unlistable("the connection to " + Show(target))
	default:
		w.Uses = append(w.Uses, Use{Path: target, Dirs: at.dirs(), Op: op, Owner: Redirection})
	}
}

// isDevice reports whether path is no file: a descriptor, or an endless source or sink.
func isDevice(path string) bool {
	name, ok := strings.CutPrefix(path, "/dev/")
	if fd, isFD := strings.CutPrefix(name, "fd/"); ok && isFD {
		return fd != "" && strings.Trim(fd, "0123456789") == ""
	}
	return ok && in("null stdin stdout stderr tty zero random urandom", name)
}

// isStream reports whether reading path gives what another command wrote.
func isStream(path string) bool {
	device := path != "/dev/null" && strings.HasPrefix(path, "/dev/")
	return device || strings.HasPrefix(path, "/proc/")
}

func quotedDelimiter(r *syntax.Redirect) bool {
	text := r.Word.Lit()
	return text == "" || strings.Contains(text, `\`)
}

func (w *walker) heredoc(r *syntax.Redirect, at spots) string {
	if r.Hdoc == nil {
		return ""
	}
	b := builder{flat: true}
	for i, part := range r.Hdoc.Parts {
		if lit, ok := part.(*syntax.Lit); !ok {
			w.build(&b, r.Hdoc.Parts[i:i+1], at, true)
		} else if quotedDelimiter(r) {
			b.text = append(b.text, lit.Value...)
		} else {
			b.text = append(b.text, unescape(lit.Value, "$`\\")...)
		}
	}
	w.spend(len(b.text) / bytesPerWord)
	return string(b.text)
}

// output guesses what a statement prints, where it is a literal echo or printf, or a find by name.
func (w *walker) output(s *syntax.Stmt, at spots) input {
	call, ok := s.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 {
		return input{piped: true}
	}
	var texts []string
	switch name := call.Args[0].Lit(); {
	case name == "cat" && len(s.Redirs) == 1 && s.Redirs[0].Hdoc != nil:
		texts = append(texts, w.heredoc(s.Redirs[0], at))
	case name == "find":
		if texts = findNamed(w.expand(call.Args[1:], at)); len(texts) > 0 {
			texts = append(texts, Unknown)
		}
	case name == "echo" || name == "printf" || name == "which":
		for _, arg := range call.Args[1:] {
			if text := w.single(arg, at).Text; len(texts) > 0 || !in(`-n -e %s %s\n`, text) {
				texts = append(texts, strings.ReplaceAll(text, `\n`, "\n"))
			}
		}
	}
	return input{piped: true, text: strings.Join(texts, " ")}
}
