package shell

import (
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
	if len(c.Args) > 0 && w.funcs == nil && in("echo printf", c.Args[0].Lit()) {
		w.printer = c.Args[0].Lit()
	}
	w.withGuesses(c.Args, at, func(args []Word) {
		inv := &invocation{args: args, at: at, owner: owner}
		next := w.runOrInvoke(inv)
		if first {
			out, first, owner = next, false, inv.owner
		} else {
			out = flow{out.ok.union(next.ok), out.failed.union(next.failed)}
		}
	})
	w.printer = ""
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
	if c.name = first.Program(); c.name != "cd" && c.name != "pushd" {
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
	if !w.launcher(c) {
		inspects := w.program(c)
		w.Commands[c.index].Inspects = inspects && bare && !slices.ContainsFunc(c.args, func(a Word) bool { return !a.Known() })
	}
	return either(c.at)
}
