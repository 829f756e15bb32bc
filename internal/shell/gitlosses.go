package shell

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
		return p.has("-f -p --force --patch") || !makesBranch && len(p.operands) > 0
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
