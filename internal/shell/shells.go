package shell

import (
	"path"
	"slices"
	"strings"
)

const (
	shells = "sh bash zsh dash ksh ash mksh fish csh tcsh"
	// shellDirs are where a shell is the system's own, not a program that shares its name.
	shellDirs = "/bin /usr/bin /usr/local/bin /opt/homebrew/bin /run/current-system/sw/bin"
)

// shellCall is how a shell was started.
type shellCall struct {
	// inline marks -c, stdin marks -s, and unusual any option that loads further code.
	inline, stdin, unusual, errexit bool
	operands                        []Word
}

func readShellCall(args []Word) (s shellCall) {
	for i := 1; i < len(args); i++ {
		text := args[i].Text
		switch {
		case text == "--" || text == "-":
			s.operands = args[i+1:]
			return s
		case strings.HasPrefix(text, "--"):
			s.unusual = s.unusual || !in("--login --noprofile --norc --posix --no-rcs", text)
			s.inline = s.inline || text == "--command"
			if in("--rcfile --init-file", text) {
				i++
			}
		case len(text) > 1 && (text[0] == '-' || text[0] == '+'):
			s.inline = s.inline || strings.Contains(text, "c")
			s.stdin = s.stdin || strings.Contains(text, "s")
			setsErrexit := text[0] == '-' && strings.Contains(text, "e")
			s.errexit = s.errexit || setsErrexit
			s.unusual = s.unusual || strings.Trim(text[1:], "clseuxvfo") != ""
			if n := strings.Count(strings.ToLower(text), "o"); n > 0 {
				i += n
				s.unusual = s.unusual || n > 1 || i >= len(args) || !in("pipefail errexit nounset xtrace", args[i].Text)
			}
		default:
			s.operands = args[i:]
			return s
		}
	}
	return s
}

// systemShell reports whether word names a shell whose language we read.
func systemShell(word Word) bool {
	name := word.Program()
	if !word.Literal() || !in("sh bash zsh dash ksh", name) {
		return false
	}
	dir, inFolder := strings.CutSuffix(word.Text, "/"+name)
	return word.Text == name || (inFolder && in(shellDirs, dir))
}

func (w *walker) shell(c *invocation) {
	s := readShellCall(c.args)
	role := Listed
	if systemShell(c.args[0]) && !s.unusual {
		role = Free
	}
	fromStdin := s.stdin || len(s.operands) == 0 || s.operands[0].Text == "/dev/stdin"
	switch {
	case len(c.args) == 3 && c.args[1].Text == "-n" && !strings.HasPrefix(c.args[2].Text, "+"):
		w.record(c, Listed) // It only checks the syntax.
		w.use(c, c.args[2], Read, false)
		w.Commands[c.index].Inspects = in("sh bash", c.args[0].Text) && c.args[2].Literal() && !strings.HasPrefix(c.args[2].Text, "-")
	case s.inline && len(s.operands) > 0:
		w.record(c, role)
		w.requireLiteral(c, s.operands[0])
		if len(s.operands) > 2 {
			w.positional(s.operands[2:])
		}
		w.nested(asSource(s.operands[0]), c.at, s.errexit)
	case fromStdin && w.stdin.here:
		w.record(c, role)
		w.Commands[c.index].Fed = true
		w.requireLiteral(c, Word{Text: w.stdin.text})
		w.nestedFromStdin(c)
	case fromStdin || s.inline:
		w.record(c, Listed)
		if len(c.args) == 2 && in("--version --help", c.args[1].Text) {
			w.Commands[c.index].Inspects = c.args[0].Text == c.name && w.printsVersion(c)
			return
		}
		w.Commands[c.index].Fed = true
		if w.stdin.piped || w.stdin.inherited() {
			w.hazard(Opaque, Show(c.args...)+" runs whatever it is given as input")
			w.nestedFromStdin(c)
		}
	default:
		w.record(c, Listed)
		w.scriptFile(c, s.operands)
	}
}

func (w *walker) nestedFromStdin(c *invocation) {
	text := asSource(Word{Text: w.stdin.text})
	stdin := w.stdin
	w.stdin = input{piped: true}
	w.nested(text, c.at, false)
	w.stdin = stdin
}

// nested walks text as a new shell would.
func (w *walker) nested(text string, at spots, errexit bool) {
	outer := w.scope
	w.scope = scope{stdin: outer.stdin, errexit: errexit, top: w.depth}
	w.source(text, at)
	w.scope = outer
}

// scriptFile notes a script that a shell runs. What is in it stays unseen.
func (w *walker) scriptFile(c *invocation, args []Word) {
	if len(args) == 0 {
		return
	}
	// A name such as nvm.sh says as much in a folder that is not known as in one that is.
	named := !strings.Contains(path.Base(args[0].Text), Unknown) && path.Ext(args[0].Text) != ""
	unseen := !args[0].Known() && !named
	if unseen || isStream(args[0].Text) {
		w.hazard(Opaque, "the script that "+Show(c.args...)+" runs cannot be known from its text")
		if w.stdin.text != "" {
			w.nestedFromStdin(c)
		}
	}
	w.use(c, args[0], Read, false)
	w.mentions(c, args[1:])
	script := slices.Clone(args)
	if !strings.Contains(script[0].Text, "/") {
		script[0].Text = "./" + script[0].Text
	}
	w.record(c.behind(script), Hidden)
}

func (w *walker) requireLiteral(c *invocation, code Word) {
	if !code.Literal() {
		w.hazard(Opaque, "the commands that "+c.name+" is given cannot be known from the text")
	}
}

// asSource joins words into shell text in which what was unknown stays so.
func asSource(words ...Word) string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = strings.ReplaceAll(word.Text, Unknown, "${_}")
	}
	return strings.Join(texts, " ")
}
