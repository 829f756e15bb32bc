package shell

import (
	"slices"
	"strings"
)

const (
	gitGlobalValued = "-C -c --git-dir --work-tree --namespace --config-env --attr-source"
	gitReading      = "status diff log show blame shortlog rev-parse rev-list ls-files ls-tree merge-base describe cat-file " +
		"show-ref for-each-ref diff-tree check-ignore name-rev count-objects whatchanged grep version cherry range-diff show-branch check-attr " +
		"diff-files diff-index verify-pack check-ref-format check-mailmap show-index patch-id annotate"
	// gitActing are the long options with which one of those runs a program, writes, or reads a file that is not an operand.
	gitActing = "--output --ext-diff --textconv --filters --open-files-in-pager --show-signature --help --contents --exclude-from " +
		"--exclude-per-directory --ignore-revs-file --pathspec-from-file --resolve-git-dir --stdin --stdin-paths --alternate-refs " +
		"--remerge-diff --diff-merges --file --broken"
	gitReadingValued = "--grep --author --committer --since --until --after --before --max-count --skip"
	gitReadingFlags  = "+abcdefghiklmnopqrstuvwzABCDEFGHILMPRUW --stat --shortstat --numstat --dirstat --summary --compact-summary " +
		"--name-only --name-status --cached --staged --patch --no-patch --raw --check --quiet --exit-code --color --no-color " +
		"--word-diff --color-words --unified --diff-filter --find-renames --no-renames --no-ext-diff --no-textconv --no-index " +
		"--ignore-all-space --ignore-space-change --ignore-blank-lines --minimal --patience --histogram --merge-base --relative " +
		"--function-context --oneline --graph --decorate --no-decorate --all --branches --tags --remotes --pretty --format " +
		"--abbrev --abbrev-commit --abbrev-ref --date --follow --reverse --merges --no-merges --first-parent --left-right " +
		"--cherry-pick --topo-order --date-order --count --short --branch --porcelain --long --verbose --ignored --untracked-files " +
		"--show-toplevel --show-prefix --git-dir --git-common-dir --is-inside-work-tree --is-ancestor --verify --symbolic-full-name " +
		"--others --modified --deleted --stage --exclude-standard --full-name --full-tree --error-unmatch --always --dirty --heads " +
		"--sort --contains --merged --no-merged --points-at --line-number --ignore-case --files-with-matches --no-commit-id " +
		"--numbered --email --list --show-current --get --get-all --get-regexp --local --show-origin --no-walk --submodule --untracked " +
		"--fixed-strings --extended-regexp --perl-regexp --regexp-ignore-case --word-regexp --invert-match --invert-grep --all-match " +
		"--files-without-match --only-matching --heading --break --full-history --ancestry-path --parents --pickaxe-regex " +
		"--line-porcelain --find-copies --no-prefix --ignore-submodules --show-stash --color-moved --ignore-space-at-eol " +
		"--ignore-cr-at-eol --stat-width --left-only --right-only --boundary --simplify-by-decoration --source --cherry-mark " +
		"--exact-match --match --absolute-git-dir --show-cdup --is-shallow-repository --is-bare-repository --eol --directory " +
		"--and --or --not --fork-point --no-abbrev --no-notes --full-diff --word-diff-regex --max-depth --context " +
		"--text --exclude --filter"
)

func (w *walker) git(c *invocation) (inspects bool) {
	global := getopt(c.args[1:], gitGlobalValued, true)
	plain := w.gitGlobals(c, global)
	if len(global.operands) == 0 {
		return len(c.args) == 2 && c.args[1].Text == "--version"
	}
	sub := global.operands[0]
	if slices.ContainsFunc(c.args, func(a Word) bool { return a.revision }) && in(gitReading, sub.Text) && sub.Text != "grep" {
		c.args, global.operands = withRevisions(c.args), withRevisions(global.operands)
	}
	if len(global.options) > 0 {
		stripped := append([]Word{c.args[0]}, global.operands...)
		if plain {
			w.Commands[c.index].Plain = stripped
		}
		w.record(c.behind(stripped), Hidden)
	}
	if !sub.Literal() {
		w.hazard(Opaque, "what "+Show(c.args...)+" does cannot be known from its text")
		return false
	}
	// These count even where they look like another option's value, since git may read them otherwise.
	acts := func(a Word) bool { return strings.HasPrefix(a.Text, "--output") || a.Text == "--ext-diff" }
	return w.gitSubcommand(c, sub.Text, global.operands[1:]) && plain && !slices.ContainsFunc(c.args, acts)
}

// gitGlobals follows the options before the subcommand, and reports whether all are looked through.
func (w *walker) gitGlobals(c *invocation, global parsed) (plain bool) {
	plain = true
	for _, o := range global.options {
		switch o.name {
		case "--no-pager", "-P", "--no-optional-locks", "--literal-pathspecs", "--no-replace-objects":
			continue
		case "-C":
			w.use(c, o.value, Enter, false)
			c.at, c.dirs = c.at.enter(o.value), nil
			continue
		case "-c", "--config-env":
			key, _, _ := strings.Cut(strings.ToLower(o.value.Text), "=")
			if o.name == "-c" && o.value.Literal() && onlyStyles(o.value.Text) {
				continue
			}
			if strings.HasPrefix(key, "alias.") || strings.HasPrefix(key, "include") || strings.Contains(key, Unknown) {
				w.hazard(Opaque, "git -c "+Show(Word{Text: key})+" changes what git runs")
			} else if strings.HasPrefix(key, "gc.") && strings.Contains(key, "expire") {
				w.loss(c, DropSavedWork)
			} else if forcesPush(key) && len(global.operands) > 0 && global.operands[0].Text == "push" {
				w.hazard(ForcePush, "git -c "+Show(Word{Text: key})+" can turn a push into a force-push")
			}
		default:
			w.use(c, o.value, Mention, false)
		}
		plain = false
	}
	return plain
}

func (w *walker) gitSubcommand(c *invocation, sub string, args []Word) (inspects bool) {
	w.gitLosses(c, sub, args)
	switch sub {
	case "push", "send-pack":
		p := getopt(args, "-o --push-option --repo --receive-pack --exec", false)
		if p.has("-f --force-with-lease --force-if-includes --mirror") ||
			slices.ContainsFunc(p.operands, func(a Word) bool { return strings.HasPrefix(a.Text, "+") }) {
			w.hazard(ForcePush, Show(c.args...)+" is a force-push")
		}
		w.unknownOption(c, p)
		w.useAll(c, p.operands[:min(1, len(p.operands))], Hint, false)
	case "reset":
		p := getopt(args, "", false)
		if p.has("--hard") {
			w.hazard(Reset, Show(c.args...)+" discards uncommitted work")
		}
		w.unknownOption(c, p)
	case "clean":
		if p := getopt(args, "-e --exclude", false); !p.has("-n --dry-run -h --help") || p.has("--no-dry-run") {
			w.hazard(Clean, Show(c.args...)+" deletes untracked files")
		}
	case "hash-object":
		p := getopt(args, "-t", false)
		w.useAll(c, p.operands, Read, false)
		return p.only("-t --stdin --no-filters")
	case "fsck":
		return getopt(args, "", false).only("--full --no-progress --no-dangling --dangling --unreachable --no-reflogs --connectivity-only")
	case "rm":
		if p := getopt(args, "", false); !p.has("--cached -n --dry-run") {
			w.useAll(c, p.operands, Remove, true)
		}
	case "mv":
		w.transfer(c, getopt(args, "", false), Remove, true)
	case "restore", "checkout":
		w.gitRestore(c, sub, getopt(args, "-s -b -B --source --orphan", false))
	case "config":
		return w.gitConfig(c, getopt(args, "-f --file --type --default", false))
	case "commit", "tag", "merge", "stash", "notes", "branch", "remote", "reflog":
		w.useAll(c, getopt(args, "-m -F --message --file", false).values("-F --file"), Read, false)
		// In a listing -m and -F take no value, so they must not hide the next word.
		return gitLists(sub, getopt(args, "--sort --format", false))
	case "symbolic-ref":
		p := getopt(args, "", false)
		return len(p.operands) == 1 && p.operands[0].Literal() && p.only("-q --quiet --short")
	case "clone", "init", "worktree":
		return w.gitCreate(c, sub, getopt(args, "-b -B -o -c -j --branch --depth --origin --config --filter --reference --jobs --initial-branch", false))
	case "apply":
		if p := getopt(args, "", false); !p.has("--check --stat --numstat --cached") {
			w.patchTargets(c, w.stdin.text)
			w.checkUndoing(c, p)
		}
		w.mentions(c, args)
	case "rebase", "submodule", "bisect":
		w.gitRuns(c, sub, args)
		return sub == "submodule" && slices.Contains([]string{"", "status", "status --recursive"}, joinWords(args))
	default:
		return w.gitReads(c, sub, args)
	}
	return false
}

// unknownOption notes an option such as --$MODE, which may be the dangerous one.
func (w *walker) unknownOption(c *invocation, p parsed) {
	if slices.ContainsFunc(p.options, func(o option) bool { return strings.ContainsAny(o.name, Unknown+"*?[") }) {
		w.hazard(Opaque, "an option of "+Show(c.args...)+" cannot be known from its text")
	}
}

func (w *walker) gitReads(c *invocation, sub string, args []Word) bool {
	if !in(gitReading, sub) {
		w.tool(c, "git", append([]Word{{Text: sub}}, args...))
		w.useAll(c, getopt(args, "-o --output", false).values("-o --output"), Write, false)
		return false
	}
	valued := gitValued(sub)
	p := getopt(args, valued+" --output", false)
	w.useAll(c, p.values("--output"), Write, false)
	operands := p.operands
	if sub == "grep" && !p.has("-e") && len(operands) > 0 {
		operands = operands[1:]
	}
	if len(operands) == 0 {
		operands = []Word{{Text: "."}}
	}
	for _, operand := range operands {
		if _, file, ok := strings.Cut(operand.Text, ":"); ok {
			w.use(c, Word{Text: file}, Hint, false) // As in HEAD:.env
		}
		w.use(c, operand, Read, p.has("--no-index") || (strings.HasPrefix(operand.Text, "/") && sub == "diff"))
	}
	return gitOptionsRead(p, valued) && (sub != "grep" || !p.has("-f"))
}

// gitOptionsRead reports whether a subcommand that only reads still does with these options. Git has hundreds that
// shape its output and a handful that do more, so a long option passes unless it is, or abbreviates, one of those.
func gitOptionsRead(p parsed, valued string) bool {
	for i, o := range p.options {
		if (parsed{options: p.options[i : i+1]}).only(gitReadingFlags, valued) {
			continue
		}
		if !strings.HasPrefix(o.name, "--") || matches(gitActing, o.name) || leadsOut(o.value.Text) || strings.ContainsAny(o.name, "*?[") {
			return false
		}
	}
	return true
}

// gitValued returns the options that take a value. A letter that takes one in git log may
// take none elsewhere, and would then hide the next word, as in git blame -e --output=FILE.
func gitValued(sub string) string {
	switch {
	case sub == "grep":
		return "-e"
	case sub == "blame" || sub == "annotate":
		return "-L " + gitReadingValued
	case in("log show diff diff-tree rev-list whatchanged", sub):
		return "-n -S -G -L " + gitReadingValued
	}
	return gitReadingValued
}

// gitLists reports whether a subcommand that can also change things only lists them.
func gitLists(sub string, p parsed) bool {
	first := ""
	if len(p.operands) > 0 {
		first = p.operands[0].Text
	}
	const filters = "--list --contains --no-contains --merged --no-merged --points-at"
	switch sub {
	case "branch":
		return p.only("+arvli --all --remotes --verbose --show-current --sort --format --color --no-color --column --no-abbrev", filters) && (first == "" || p.has("-l "+filters))
	case "tag":
		return p.only("+ln --sort --format --column", filters) && (first == "" || p.has("-l -n "+filters))
	case "notes":
		return (first == "" || in("list show", first)) && len(p.options) == 0
	case "remote":
		return p.only("-v --verbose") && (first == "" || first == "get-url")
	case "stash":
		return in("list show", first) && gitOptionsRead(p, "")
	case "reflog":
		changes := in("expire delete drop write", first) || (first != "" && !p.operands[0].Literal())
		return !changes && gitOptionsRead(p, "")
	}
	return false
}

func (w *walker) gitRestore(c *invocation, sub string, p parsed) {
	if sub == "restore" && onlyUnstages(p) {
		return
	}
	paths := p.operands
	if p.dashes >= 0 {
		paths = paths[p.dashes:]
	} else if sub == "checkout" && len(paths) > 0 && !strings.Contains(paths[0].Text, ".") {
		paths = paths[1:] // A branch.
	}
	w.useAll(c, paths, Write, false)
}

func (w *walker) gitCreate(c *invocation, sub string, p parsed) (inspects bool) {
	w.useAll(c, p.operands, Mention, false)
	switch n := len(p.operands); {
	case sub == "worktree" && n == 1:
		return p.operands[0].Text == "list" && p.only("-v -z --verbose --porcelain")
	case sub == "init" && n > 0:
		w.use(c, p.operands[0], Write, false)
	case sub == "worktree" && n > 2 && p.operands[0].Text == "move":
		w.useAll(c, p.operands[1:], Write, false)
	case n > 1:
		w.use(c, p.operands[1], Write, false)
	case sub != "worktree":
		w.use(c, Word{Text: "."}, Write, false)
	}
	return false
}

// gitRuns follows the subcommands that take a command of their own.
func (w *walker) gitRuns(c *invocation, sub string, args []Word) {
	var scripts []Word
	if sub == "rebase" {
		scripts = getopt(args, "-x --exec", false).values("-x --exec")
	} else if i := slices.IndexFunc(args, func(a Word) bool { return a.Text == "foreach" || a.Text == "run" }); i >= 0 {
		command := getopt(args[i+1:], "", true).operands
		if len(command) != 1 {
			w.run(c.behind(command))
			return
		}
		scripts = command
	}
	for _, script := range scripts {
		w.requireLiteral(c, script)
		w.nested(asSource(script), c.at, false)
	}
}
