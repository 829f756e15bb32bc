package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// invocation is a command on its way through the wrappers around it.
type invocation struct {
	args []Word
	name string
	at   spots
	dirs []string
	// index is its place in Commands. owner is that of the command that speaks for it, or -1.
	index, owner int
	// external marks a command that a program starts, so that it cannot change the shell.
	external bool
}

// behind returns the command that c starts with args.
func (c *invocation) behind(args []Word) *invocation {
	return &invocation{args: args, at: c.at, owner: c.owner, external: true}
}

func (w *walker) call(c *syntax.CallExpr, at spots) flow {
	for _, arg := range c.Args {
		w.scanWord(arg, at)
	}
	for _, a := range c.Assigns {
		w.assign(a, at)
	}
	out, first, owner := either(at), true, -1
	w.withGuesses(c.Args, at, func(args []Word) {
		inv := &invocation{args: args, at: at, owner: owner}
		next := w.runOrInvoke(inv)
		if first {
			out, first, owner = next, false, inv.owner
		} else {
			out = flow{out.ok.union(next.ok), out.failed.union(next.failed)}
		}
	})
	return out
}

func (w *walker) runOrInvoke(c *invocation) flow {
	if len(c.args) == 0 {
		return either(c.at)
	}
	f, defined := w.funcs[c.args[0].Text]
	if !defined {
		return w.run(c)
	}
	out := w.invoke(f, c.args, c.at)
	if f.certain {
		w.record(c, Free)
		return out
	}
	return either(out.all().union(w.run(c).all()))
}

// record adds c to the commands, in the given role unless another speaks for it.
func (w *walker) record(c *invocation, role Role) {
	c.index = len(w.Commands)
	if c.owner >= 0 || w.guess > 0 {
		role = Hidden
	}
	if c.owner < 0 {
		c.owner = c.index
	}
	w.Commands = append(w.Commands, Command{Args: c.args, Role: role, Owner: c.owner})
}

func (w *walker) use(c *invocation, path Word, op Op, tree bool) {
	w.addUse(c, Use{Path: path, Op: op, Tree: tree})
}

func (w *walker) useAll(c *invocation, paths []Word, op Op, tree bool) {
	for _, path := range paths {
		w.use(c, path, op, tree)
	}
}

func (w *walker) addUse(c *invocation, u Use) {
	if u.Path.Text == "" || u.Path.Text == "-" && u.Op < Remove || u.Op < Remove && isDevice(u.Path.Text) {
		return
	}
	if c.dirs == nil {
		c.dirs = c.at.dirs()
	}
	u.Dirs, u.Owner = c.dirs, c.owner
	w.removed = w.removed || u.Op >= Remove
	w.Uses = append(w.Uses, u)
}

// run records a command and all that it does.
func (w *walker) run(c *invocation) flow {
	defer w.ascend()
	if !w.descend() || len(c.args) == 0 {
		return either(c.at)
	}
	first := c.args[0]
	c.name = first.Program()
	if !first.Literal() {
		w.record(c, Listed)
		w.hazard(Opaque, "the program that "+Show(c.args...)+" runs cannot be known from its text")
		w.mentions(c, c.args[1:])
		return either(c.at)
	}
	bare := first.Text == c.name
	if inner := unwrap(c.name, c.args); bare && len(inner) > 0 {
		next := c.behind(inner)
		w.record(c, Free)
		w.run(next)
		c.owner = next.owner
		return either(c.at)
	}
	if bare && !c.external {
		if out, ok := w.builtin(c); ok {
			return out
		}
	}
	if in(shells, c.name) {
		w.shell(c)
		return either(c.at)
	}
	w.record(c, Listed)
	if strings.Contains(first.Text, "/") {
		w.use(c, first, Hint, false)
	}
	if !w.launcher(c) {
		inspects := w.program(c)
		w.Commands[c.index].Inspects = inspects && bare && !slices.ContainsFunc(c.args, func(a Word) bool { return !a.Known() })
	}
	return either(c.at)
}

// builtin follows the commands that act on the shell itself.
func (w *walker) builtin(c *invocation) (flow, bool) {
	switch c.name {
	case "cd", "pushd", "popd":
		w.record(c, Free)
		return w.changeDir(c), true
	case "exit":
		w.record(c, Listed)
		w.Commands[c.index].Inspects = true
		return flow{}, true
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
			if _, defined := w.funcs[arg.Text]; defined || w.funcs != nil && !arg.Literal() {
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
			w.traps = append(w.traps, asSource(p.operands[0]))
		}
	case "alias", "hash", "enable":
		w.record(c, Listed)
		if c.name == "alias" && strings.Contains(asSource(c.args...), "=") || getopt(c.args[1:], "", true).has("-p -f") && c.name != "alias" {
			w.hazard(Opaque, c.name+" changes which program a later command runs")
		}
	case "command", "builtin", "noglob", "nocorrect":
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

// set follows set -e, and reports whether the arguments only make the shell stricter.
func (w *walker) set(args []Word) (strict bool) {
	strict = len(args) > 0
	for i, arg := range args {
		text := arg.Text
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
			s.errexit = s.errexit || text[0] == '-' && strings.Contains(text, "e")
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
	return word.Literal() && in("sh bash zsh dash ksh", name) &&
		(word.Text == name || in(shellDirs, path.Dir(word.Text)) && word.Text == path.Dir(word.Text)+"/"+name)
}

func (w *walker) shell(c *invocation) {
	s := readShellCall(c.args)
	role := Listed
	if systemShell(c.args[0]) && !s.unusual {
		role = Free
	}
	fromStdin := s.stdin || len(s.operands) == 0 || s.operands[0].Text == "/dev/stdin"
	switch {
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
	if !args[0].Known() || isStream(args[0].Text) {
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
