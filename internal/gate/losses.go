package gate

import (
	"path"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/internal/shell"
)

// wipes notes that the call empties the workspace, or damages the history in git's folder.
func (in *inspector) wipes(owner int, file, reason string) {
	in.addHazard(hazard{kind: shell.WipeRepository, reason: reason, path: file, loss: owner >= 0, command: max(owner, 0)})
}

// checkEmptying notes a delete whose glob takes all that is in the workspace, as * and **/* do.
func (in *inspector) checkEmptying(u *shell.Use, dir string) {
	deletes := u.Op == shell.Erase || (u.Op == shell.Remove && !u.Tree)
	if !deletes || u.Path.Pattern == "" {
		return
	}
	folder, takesAll := strings.TrimRight(u.Path.Pattern, "/"), false
	for folder != "" && strings.Contains(path.Base(folder), "*") && strings.Trim(path.Base(folder), "*?") == "" {
		folder, takesAll = path.Dir(folder), true
	}
	folder, wild := unescapeGlob(folder)
	if takesAll && !wild && in.disk.resolve(from(dir, folder), true) == in.workspace {
		command := shell.Show(in.script.Commands[u.Owner].Args...)
		in.wipes(u.Owner, in.workspace, command+" empties the workspace")
	}
}

// inFreshFolder reports whether a path is, or lies in, a folder that the line has made with mktemp -d.
func (in *inspector) inFreshFolder(real string) bool {
	return slices.ContainsFunc(in.script.Fresh, func(folder string) bool { return within(real, in.disk.resolve(folder, false)) })
}

// spelledOut reports whether an allow rule or a remembered answer itself names the destructive form of a loss.
// "terraform destroy" does. "terraform" matches the same command, but whoever wrote it may not have thought of this.
func (c *check) spelledOut(h *hazard) bool {
	if !h.loss || c.f.unknown {
		return false
	}
	lists := []*index{c.allowRules()}
	for g := c.Grants; g != nil; g = g.next {
		lists = append(lists, g.project)
	}
	return slices.ContainsFunc(lists, func(x *index) bool {
		if x == nil {
			return false
		}
		return c.spells(&x.commands, h) || (c.f.call.Unsandboxed && c.spells(&x.unsandboxed, h))
	})
}

// spells reports whether a rule in t spells out the loss, for the command that causes it or the launcher in front of that.
func (c *check) spells(t *trie, h *hazard) bool {
	commands := c.f.script.Commands
	env := shell.Env{Dir: c.f.dir, Home: c.f.homeNamed, Workspace: c.f.workspace}
	for _, i := range [...]int{h.command, commands[h.command].Owner} {
		for _, words := range c.spellings(i) {
			for _, length := range ruleLengths(t, words) {
				// A loss that is known by its path is spelled out only by the whole command.
				namesPath := h.path != "" && length == len(words) && words[0].Program() != "xargs"
				if namesPath || shell.Loses(words[:length], h.kind, env) {
					return true
				}
			}
		}
	}
	return false
}

// spellings returns the forms of a command that rules are matched against.
func (c *check) spellings(i int) [][]shell.Word {
	command := &c.f.script.Commands[i]
	if command.Plain != nil && !c.f.leaves(i) {
		return [][]shell.Word{command.Args, command.Plain}
	}
	return [][]shell.Word{command.Args}
}

// ruleLengths returns the number of words in each rule of t that matches the command.
func ruleLengths(t *trie, words []shell.Word) (lengths []int) {
	for i, word := range words {
		t = t.next[key(word)]
		if t == nil || !word.Known() {
			break
		}
		matchesWhole := t.exact != "" && i+1 == len(words)
		if t.prefix != "" || matchesWhole {
			lengths = append(lengths, i+1)
		}
	}
	return lengths
}
