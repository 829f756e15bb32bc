package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/supermux-go/supermux/internal/lazy"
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
	// fed marks a command to which xargs adds arguments.
	fed bool
}

// behind returns the command that c starts with args.
func (c *invocation) behind(args []Word) *invocation {
	return &invocation{args: args, at: c.at, owner: c.owner, external: true}
}

func (w *walker) call(c *syntax.CallExpr, at spots) flow {
	for _, arg := range c.Args {
		w.scanWord(arg, at)
	}
	settings := len(w.codeSettings)
	w.assignAll(c, at)
	out, first, owner, start := either(at), true, -1, len(w.Commands)
	consumer := w.consumerOf(c)
	w.consumer = consumer
	w.withGuesses(c.Args, at, func(args []Word) {
		inv := &invocation{args: args, at: at, owner: owner}
		w.consumer = ""
		next := w.runOrInvoke(inv)
		w.consumer = consumer
		if first {
			out, first, owner = next, false, inv.owner
		} else {
			out = flow{out.ok.union(next.ok), out.failed.union(next.failed)}
		}
	})
	w.consumer = ""
	if len(c.Args) > 0 {
		w.settleCodeSettings(settings, w.Commands[start:])
	}
	return out
}

// consumerOf returns the program that a call names. A printf that only prints strings counts as echo,
// and so does a test that only compares them.
func (w *walker) consumerOf(c *syntax.CallExpr) string {
	if len(c.Args) == 0 || w.funcs != nil || w.aliases != nil {
		return ""
	}
	name := c.Args[0].Lit()
	if name == "printf" && len(c.Args) > 1 && plainFormat().MatchString(w.single(c.Args[1], nil).Text) {
		return "echo"
	}
	if (name == "[" || name == "test") && comparesText(c.Args[1:]) {
		return "echo"
	}
	return name
}

// comparesText reports whether test is given -n X, -z X or X = Y, in which it takes no quoted word for a file or a sum.
func comparesText(args []*syntax.Word) bool {
	if len(args) > 0 && args[len(args)-1].Lit() == "]" {
		args = args[:len(args)-1]
	}
	maySplit := func(arg *syntax.Word) bool {
		_, quoted := arg.Parts[0].(*syntax.DblQuoted)
		_, isPlain := plain(arg)
		return !isPlain && (!quoted || len(arg.Parts) > 1)
	}
	isUnary := len(args) == 2 && in("-n -z", args[0].Lit())
	isBinary := len(args) == 3 && in("= == !=", args[1].Lit())
	return (isUnary || isBinary) && !slices.ContainsFunc(args, maySplit)
}

// plainFormat matches a format that has no conversion but %s. Others can set variables, or work out sums.
var plainFormat = lazy.Regexp(`^(([^-%\x00]|%%|%-?\d*s)([^%\x00]|%%|%-?\d*s)*)$`)

// programOf returns the first word of a simple command, if it is plain text.
func programOf(s *syntax.Stmt) string {
	if call, ok := s.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 {
		return call.Args[0].Lit()
	}
	return ""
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
	isStream := u.Op < Remove && (u.Path.Text == "-" || isDevice(u.Path.Text))
	if u.Path.Text == "" || isStream {
		return
	}
	if c.dirs == nil {
		c.dirs = c.at.dirs()
	}
	u.Dirs, u.Owner = c.dirs, c.owner
	if u.Op >= Remove {
		w.takeAway(u.Path, c.dirs)
	}
	w.Uses = append(w.Uses, u)
}

// run records a command and all that it does.
func (w *walker) run(c *invocation) flow {
	defer w.ascend()
	if !w.descend() || len(c.args) == 0 {
		return either(c.at)
	}
	first := c.args[0]
	c.name = withoutGNUPrefix(first.Program())
	if c.name != "cd" && c.name != "pushd" {
		w.made = nil
	}
	if !first.Literal() || w.aliases[first.Text] {
		w.record(c, Listed)
		w.setsAnyVariable = true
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
	var inspects bool
	switch {
	case bare && w.printsVersion(c):
		inspects = true
	case c.name == "xargs" || c.name == "parallel":
		inspects = w.xargs(c)
	default:
		var isLauncher bool
		isLauncher, inspects = w.launcher(c)
		if !isLauncher {
			inspects = w.program(c)
		}
	}
	w.Commands[c.index].Inspects = inspects && bare && !slices.ContainsFunc(c.args, isUnknown)
	return either(c.at)
}

// withoutGNUPrefix returns the usual name of a GNU tool that Homebrew installs with a "g" before it.
func withoutGNUPrefix(name string) string {
	const tools = "cp mv ln tee find xargs chmod chown install env touch mkdir rmdir dd truncate shred nice nohup stdbuf"
	if rest, ok := strings.CutPrefix(name, "g"); ok && in(tools, rest) {
		return rest
	}
	return name
}
