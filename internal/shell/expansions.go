package shell

import (
	"cmp"
	"path"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/supermux-go/supermux/internal/lazy"
)

// shownVars hold no secret, so echo may print them, as it may the harmless variables.
const shownVars = "PATH SHELL USER LOGNAME HOSTNAME OSTYPE OLDPWD TMPDIR EDITOR PAGER UID EUID PPID SHLVL RANDOM SECONDS " +
	"BASH_VERSION ZSH_VERSION GOPATH GOROOT GOBIN GOFLAGS GOWORK GOCACHE GOMODCACHE GOTOOLCHAIN JAVA_HOME ANDROID_HOME " +
	"VIRTUAL_ENV CONDA_PREFIX CONDA_DEFAULT_ENV PYTHONPATH NODE_PATH NVM_DIR CARGO_HOME DISPLAY TERM_PROGRAM " +
	"XDG_CONFIG_HOME XDG_CACHE_HOME XDG_DATA_HOME XDG_STATE_HOME"

// These stand for text that is only printed, and so need not be known.
const (
	printedStatus = "$?"
	printedText   = "$(...)"
)

// parameter returns what a variable expands to.
func (w *walker) parameter(p *syntax.ParamExp, at spots, quoted bool) Word {
	if p.Param == nil || p.Excl || p.Length || p.Slice != nil || p.Repl != nil {
		return Word{Text: Unknown}
	}
	name := p.Param.Value
	hasDefault := p.Exp != nil && (p.Exp.Op == syntax.DefaultUnset || p.Exp.Op == syntax.DefaultUnsetOrNull)
	switch {
	case hasDefault:
		fallback := w.single(p.Exp.Word, at)
		if fallback.Known() && p.Index == nil && w.mayPrint(name, quoted) {
			return Word{Text: printedText}
		}
		return w.guessed(name, fallback)
	case p.Exp != nil && p.Exp.Op != syntax.ErrorUnset && p.Exp.Op != syntax.ErrorUnsetOrNull:
		return Word{Text: Unknown}
	case in("echo printf", w.consumer) && in("? ! $ PIPESTATUS", name):
		return Word{Text: printedStatus}
	case p.Index != nil:
		return w.guessed(name, Word{})
	case name == "HOME":
		return whole(w.home(), quoted)
	case name == "PWD":
		return whole(w.pwd(at), quoted)
	}
	b := w.bound.find(name)
	trusted := b != nil && w.trusts(b)
	switch {
	case trusted && whole(b.value.Text, quoted).Known():
		return b.value
	case w.mayPrint(name, quoted):
		return Word{Text: printedText}
	case trusted && b.value.revision && (quoted || b.value.Text == Unknown):
		return b.value
	}
	return w.guessed(name, Word{})
}

// mayPrint reports whether a variable is only being printed, and holds nothing that the line could not read anyway.
func (w *walker) mayPrint(name string, quoted bool) bool {
	if w.consumer != "echo" || w.setsAnyVariable {
		return false
	}
	if harmless(name) || in(shownVars, name) {
		return true
	}
	// Without quotes, the value could be a glob that lists any folder.
	b := w.bound.find(name)
	noGlob := b != nil && b.noGlob && w.trusts(b)
	if (!quoted && !noGlob) || !slices.Contains(w.private, name) {
		return false
	}
	// If the assignment did not run, a name in capitals may hold a secret from the user's own shell.
	return b != nil || name == strings.ToLower(name)
}

// substitution returns what $(...) expands to. Its commands are judged for themselves.
func (w *walker) substitution(c *syntax.CmdSubst, at spots, quoted bool) Word {
	if text, ok := w.quotedText(c); ok {
		return whole(strings.TrimRight(text, "\n"), quoted)
	}
	consumer := w.consumer
	if consumer == "echo" && (quoted || w.printsNoGlob(c)) {
		return Word{Text: printedText}
	}
	if len(c.Stmts) != 1 {
		return Word{Text: Unknown}
	}
	w.consumer = ""
	defer func() { w.consumer = consumer }()
	if call := w.plainCall(c.Stmts[0]); call != nil {
		switch value := w.knownOutput(call, at); {
		case value.revision && consumer == "echo":
			return Word{Text: printedText}
		case value.revision:
			return value
		case value.Text != "":
			return whole(value.Text, quoted)
		}
	}
	if len(c.Stmts[0].Redirs) > 0 {
		return Word{Text: Unknown}
	}
	if out := w.output(c.Stmts[0], at); out.text != "" {
		w.choices = max(w.choices, 1)
		if w.guess > 0 {
			return Word{Text: out.text}
		}
	}
	return Word{Text: Unknown}
}

// holdsNoGlob reports whether a word is one substitution whose output cannot be a glob.
func (w *walker) holdsNoGlob(word *syntax.Word) bool {
	c, ok := solePart(word).(*syntax.CmdSubst)
	return ok && w.printsNoGlob(c)
}

// solePart returns the only part of a word, in double quotes or not, or nil if it has several.
func solePart(word *syntax.Word) syntax.WordPart {
	if word == nil || len(word.Parts) != 1 {
		return nil
	}
	if quoted, ok := word.Parts[0].(*syntax.DblQuoted); ok && len(quoted.Parts) == 1 {
		return quoted.Parts[0]
	}
	return word.Parts[0]
}

// globFree matches the commands that print a count, a date or the name of a git ref.
var globFree = lazy.Regexp(`^(wc( -[clmw])*|grep -c \w+|date( \+[\w%:-]+)?|whoami|nproc|uname( -\w)?|` +
	`git (branch --show-current|rev-parse --abbrev-ref HEAD|describe( --tags| --always| --abbrev=0)*|rev-list --count [\w./@^~-]+))$`)

// printsNoGlob reports whether a substitution is safe to print without quotes.
func (w *walker) printsNoGlob(c *syntax.CmdSubst) bool {
	if len(c.Stmts) != 1 || w.funcs != nil || w.aliases != nil {
		return false
	}
	last := c.Stmts[0]
	if pipe, ok := last.Cmd.(*syntax.BinaryCmd); ok && pipe.Op == syntax.Pipe {
		last = pipe.Y
	}
	call, ok := last.Cmd.(*syntax.CallExpr)
	if !ok {
		return false
	}
	texts := make([]string, len(call.Args))
	for i, arg := range call.Args {
		texts[i] = cmp.Or(arg.Lit(), Unknown)
	}
	return globFree().MatchString(strings.Join(texts, " "))
}

// plainCall returns a statement's simple command, if nothing on the line changes what it prints.
func (w *walker) plainCall(s *syntax.Stmt) *syntax.CallExpr {
	call, ok := s.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 || len(call.Assigns) > 0 || s.Background || w.aliases != nil {
		return nil
	}
	if _, replaced := w.funcs[call.Args[0].Lit()]; replaced {
		return nil
	}
	for _, r := range s.Redirs {
		dropsErrors := r.N != nil && r.N.Value == "2" && r.Word.Lit() == "/dev/null"
		if !dropsErrors {
			return nil
		}
	}
	return call
}

// knownOutput returns what one of a few commands is sure to print, and no text for any other.
func (w *walker) knownOutput(call *syntax.CallExpr, at spots) Word {
	switch call.Args[0].Lit() {
	case "pwd":
		if len(call.Args) == 1 {
			return Word{Text: w.pwd(at)}
		}
	case "mktemp":
		return Word{Text: w.freshFolder(call.Args[1:], at)}
	case "git":
		args := w.expand(call.Args[1:], at)
		if printsRevisions(args) {
			return Word{Text: Unknown, revision: true}
		}
		if joinWords(args) == "rev-parse --show-toplevel" && w.env.Disk != nil && !w.movesGit && w.pwd(at) != Unknown {
			return Word{Text: w.env.Disk.WorkTree(w.pwd(at))}
		}
	}
	return Word{}
}

// freshFolder returns a path that stands for the folder which mktemp -d makes. It returns "" for any other use of
// mktemp, and for one that is likely to fail, since "$d/x" would then be /x.
func (w *walker) freshFolder(words []*syntax.Word, at spots) string {
	p := getopt(w.expand(words, at), "-p --suffix", false)
	makesFolder := p.has("-d --directory") && p.only("+dqtp --directory --quiet --tmpdir")
	if !makesFolder || len(p.operands) > 1 || w.env.Temp == "" || w.movesTemp {
		return ""
	}
	parent, name := "", "tmp.XXXXXXXXXX"
	if len(p.operands) == 0 || p.has("-t --tmpdir") {
		parent = w.env.Temp + "/"
	}
	for _, dir := range p.values("-p --tmpdir") {
		parent = dir.Text + "/"
	}
	if len(p.operands) == 1 {
		name = p.operands[0].Text
	}
	if rest, ok := strings.CutPrefix(name, Unknown); ok && startsWithTempDir(words[len(words)-1]) {
		name = w.env.Temp + rest
	}
	if runtime.GOOS == "darwin" && p.has("-t") {
		name += ".XXXXXXXX" // There the name is only a prefix.
	}
	folder := path.Clean(join(w.pwd(at), Word{Text: parent + name}))
	if strings.Contains(folder, Unknown) || strings.Contains(parent+name, "..") || !strings.HasSuffix(name, "XXX") {
		return ""
	}
	if above := path.Dir(folder); above != w.env.Temp && above != "/tmp" && !w.canEnter(above) {
		return ""
	}
	if !slices.Contains(w.Fresh, folder) && w.spend(len(w.Fresh)) {
		w.Fresh = append(w.Fresh, folder)
	}
	return folder
}

// startsWithTempDir recognises "${TMPDIR:-/tmp}/...".
func startsWithTempDir(word *syntax.Word) bool {
	part := word.Parts[0]
	if quoted, ok := part.(*syntax.DblQuoted); ok && len(quoted.Parts) > 0 {
		part = quoted.Parts[0]
	}
	p, ok := part.(*syntax.ParamExp)
	if !ok || p.Param == nil || p.Exp == nil || p.Exp.Word == nil {
		return false
	}
	return p.Param.Value == "TMPDIR" && p.Exp.Op == syntax.DefaultUnsetOrNull && p.Exp.Word.Lit() == "/tmp"
}

var revisionName = lazy.Regexp(`^[\w@][\w@{}~^/-]*(\.{1,3}[\w@][\w@{}~^/-]*)*$`)

// printsRevisions reports whether git prints only the ids of commits. The name of a branch or a tag would not do:
// the repository chooses it, and can make it look like an option.
func printsRevisions(args []Word) bool {
	if len(args) < 2 {
		return false
	}
	p := getopt(args[1:], "-n", false)
	for _, operand := range p.operands {
		if !revisionName().MatchString(operand.Text) {
			return false // git rev-parse prints back what it cannot read.
		}
	}
	switch args[0].Text {
	case "merge-base":
		return p.only("--fork-point --octopus")
	case "rev-parse":
		return p.only("-q --quiet --verify --short") && !slices.ContainsFunc(args, isCount)
	case "rev-list":
		return p.only("-n --max-count --max-parents --first-parent --before --since --tags")
	case "log":
		formats := p.values("--format --pretty")
		return len(formats) == 1 && in("%H %h format:%H format:%h", formats[0].Text) && p.only("-n --format --pretty")
	}
	return false
}

// isCount reports whether a word is an option such as -20.
func isCount(word Word) bool {
	return len(word.Text) > 1 && word.Text[0] == '-' && '0' <= word.Text[1] && word.Text[1] <= '9'
}

// withRevisions puts HEAD in place of each commit id in the arguments of a git command that only reads. The id is
// missing if its command fails, so a word stays unknown if it would then be an option or lead out of the folder.
func withRevisions(args []Word) []Word {
	args = slices.Clone(args)
	for i, arg := range args {
		rest := strings.ReplaceAll(arg.Text, Unknown, "")
		leavesFolder := leadsOut(rest) || strings.Contains(rest, "../")
		if arg.revision && !strings.HasPrefix(rest, "-") && !leavesFolder {
			args[i] = Word{Text: strings.ReplaceAll(arg.Text, Unknown, "HEAD")}
		}
	}
	return args
}

// quotedText recognises $(cat <<'EOF' ... EOF), which runs nothing of note.
func (w *walker) quotedText(c *syntax.CmdSubst) (string, bool) {
	if len(c.Stmts) != 1 || len(c.Stmts[0].Redirs) != 1 || w.funcs["cat"].body != nil {
		return "", false
	}
	call, ok := c.Stmts[0].Cmd.(*syntax.CallExpr)
	r := c.Stmts[0].Redirs[0]
	onlyCat := ok && len(call.Assigns) == 0 && len(call.Args) == 1 && call.Args[0].Lit() == "cat"
	hereDocument := r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc
	if !onlyCat || !hereDocument || r.N != nil || !quotedDelimiter(r) {
		return "", false
	}
	return w.heredoc(r, nil), true
}
