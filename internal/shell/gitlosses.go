package shell

import (
	"path"
	"slices"
	"strings"
)

// gitLosses notes the work that a git subcommand throws away. The forms that depend on paths are here, and the
// others are in losses.txt.
func (w *walker) gitLosses(c *invocation, sub string, args []Word) {
	if in("status diff log show add commit", sub) {
		return // The commonest lose nothing, and need not pay for the look-up.
	}
	w.lookUpLoss(c, "git", slices.Concat([]Word{{Text: sub}}, args))
	if !gitDiscards(sub, args) {
		return
	}
	w.Discards = true
	p := getopt(args, "-b -B -s --source --orphan", false)
	paths := p.operands
	if p.dashes >= 0 {
		paths = paths[p.dashes:]
	}
	wholeTree := slices.ContainsFunc(paths, func(spec Word) bool { return w.namesWholeTree(c, spec) }) || onlyExcludes(paths)
	// The one operand of git checkout "$X" is more likely a branch.
	arePaths := sub == "restore" || p.dashes >= 0 || len(paths) > 1 || c.fed || w.capturedChanges
	unseen := (arePaths && slices.ContainsFunc(paths, isUnknown)) || p.has("--pathspec-from-file")
	switch {
	case onlyRehearses(args) || p.has("-h -p --patch"):
	case sub == "rm" && wholeTree:
		w.loss(c, WipeRepository)
	case sub == "checkout" && p.has("-f --force") && p.dashes < 0:
		w.loss(c, DiscardWork)
	case in("checkout restore", sub) && (wholeTree || unseen):
		w.loss(c, DiscardWork)
	}
}

// namesWholeTree reports whether a pathspec takes in the whole of the current folder, the repository or the workspace.
func (w *walker) namesWholeTree(c *invocation, spec Word) bool {
	text := spec.Text
	for _, magic := range [...]string{":/", ":(top)", ":(glob)"} {
		text = strings.TrimPrefix(text, magic)
	}
	text = path.Clean(text)
	for text != "." && strings.Trim(path.Base(text), "*") == "" {
		text = path.Dir(text)
	}
	if strings.Trim(text, "./") == "" {
		return true
	}
	return slices.ContainsFunc(c.at.dirs(), func(dir string) bool {
		named := path.Clean(join(dir, Word{Text: text}))
		return named == dir || strings.HasPrefix(w.env.Workspace+"/", named+"/")
	})
}

// onlyExcludes reports whether the pathspecs only leave files out, so that git takes all the others.
func onlyExcludes(specs []Word) bool {
	includes := func(spec Word) bool { return !hasAnyPrefix(spec.Text, ":! :^ :(exclude") }
	return len(specs) > 0 && !slices.ContainsFunc(specs, includes)
}

// gitDiscards reports whether a git subcommand may overwrite or remove files that hold uncommitted work.
func gitDiscards(sub string, args []Word) bool {
	if !in("reset clean rm restore checkout switch stash merge rebase cherry-pick revert am apply read-tree checkout-index worktree submodule", sub) {
		return false
	}
	p := getopt(args, "-b -B -c -C -m -s --source --orphan", false)
	switch sub {
	case "reset":
		return p.has("--hard --merge")
	case "clean":
		return !p.has("-n --dry-run") || p.has("--no-dry-run")
	case "rm":
		return !p.has("--cached -n --dry-run")
	case "restore":
		return !onlyUnstages(p)
	case "checkout":
		// One operand may be a branch or a file, and only the repository knows which.
		makesBranch := p.has("-b -B --orphan --detach")
		mayNameFile := !makesBranch && len(p.operands) > 0
		return mayNameFile || p.has("-f -p --force --patch --pathspec-from-file")
	case "stash":
		// A stash takes the edits out of the files, and a later call may drop it.
		return len(p.operands) == 0 || !in("list show apply pop branch create store", p.operands[0].Text)
	case "apply":
		return p.has("-R --reverse")
	case "read-tree":
		return p.has("-u")
	case "switch", "checkout-index", "worktree", "submodule":
		return p.has("-f --force --discard-changes")
	}
	return p.has("--abort --skip")
}

// onlyUnstages reports whether git restore leaves the files alone.
func onlyUnstages(p parsed) bool { return p.has("-S --staged") && !p.has("-W --worktree") }

// listsChanges reports whether one of the commands prints the names of a repository's changed or tracked files.
func listsChanges(commands []Command) bool {
	return slices.ContainsFunc(commands, func(c Command) bool {
		isGit := len(c.Args) > 1 && c.Args[0].Program() == "git"
		return isGit && in("diff ls-files status", c.Args[1].Text)
	})
}

// diffDirection says which way a patch of a tree's edits runs. It is zero for any other text.
type diffDirection uint8

const (
	forwardDiff diffDirection = iota + 1
	reverseDiff
)

// treeDiff tells whether one of the commands prints the edits of a whole tree as a patch.
func (w *walker) treeDiff(commands []Command, at spots) diffDirection {
	for _, c := range commands {
		if len(c.Args) < 2 || c.Args[1].Text != "diff" || c.Args[0].Program() != "git" {
			continue
		}
		p := getopt(c.Args[2:], "", false)
		narrows := false
		for i, operand := range p.operands {
			// Before "--" a word may be a revision. One with a dot is a file or a range of commits.
			isPath := p.dashes >= 0 && i >= p.dashes
			if isPath || strings.Contains(operand.Text, ".") {
				narrows = narrows || !w.namesWholeTree(&invocation{at: at}, operand)
			}
		}
		switch {
		case narrows:
		case p.has("-R"):
			return reverseDiff
		default:
			return forwardDiff
		}
	}
	return 0
}

// checkUndoing notes a loss if git apply or patch, with these options, takes back the edits that are piped to it.
func (w *walker) checkUndoing(c *invocation, p parsed) {
	undoing := reverseDiff
	if p.has("-R --reverse") {
		undoing = forwardDiff
	}
	if w.stdin.diff == undoing && !onlyRehearses(c.args) {
		w.loss(c, DiscardWork)
	}
}
