package gate

import (
	"slices"

	"github.com/supermux-go/supermux/internal/shell"
)

// grantIn returns the remembered answer in x that allows n. An answer that keeps only a command's first words was given
// for work in the project, so it does not cover a command that reaches outside. Only the exact command does.
func (c *check) grantIn(x *index, n need) string {
	rule := c.allows(x, n)
	command := -1
	switch {
	case n.kind == needCommand:
		command = n.command
	case n.kind == needEdit && n.path != nil:
		command = n.path.owner
	}
	if rule == "" || command < 0 || !c.f.strays(command) {
		return rule
	}
	// In another folder, the same words name other files.
	movedAway := n.kind == needEdit && slices.ContainsFunc(c.f.paths, func(a access) bool { return a.op == shell.Enter && !a.inside })
	if exact := c.exactGrant(&x.commands, command); exact != "" && !movedAway {
		return exact
	}
	others := *x
	others.commands = trie{}
	return c.allows(&others, n)
}

// grantsUnsandboxed is [check.grantIn] for a command that asks to leave the agent's sandbox.
func (c *check) grantsUnsandboxed(x *index, n need) bool {
	if !c.coversUnsandboxed(x, n) {
		return false
	}
	return n.kind != needCommand || !c.f.strays(n.command) || c.exactGrant(&x.unsandboxed, n.command) != ""
}

// exactGrant returns the answer in t that names the whole of a command.
func (c *check) exactGrant(t *trie, command int) string {
	for _, words := range c.spellings(command) {
		node := t
		for i := 0; node != nil && i < len(words); i++ {
			node = node.next[key(words[i])]
		}
		if node != nil && node.exact != "" {
			return node.exact
		}
	}
	return ""
}

// strays reports whether a command names a path outside the workspace, or changes one that cannot be known.
func (f *Facts) strays(command int) bool {
	return slices.ContainsFunc(f.usesOf(command), func(a *access) bool {
		switch a.op {
		case shell.Hint:
			return false
		case shell.Mention:
			// Any word may be a file in the folder where the line starts, which is judged for itself.
			return a.outside() && a.plausible && (f.dir == "/" || !within(a.real, f.dir))
		}
		return a.outside() || (a.unknown && a.op.Changes())
	})
}
