package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// textTools touch no file, whatever they are given.
	textTools = "echo basename dirname"
	// plainReaders have no option that runs or writes anything. That matters where the arguments are names of
	// files, which the repository chooses, and which can look like options.
	plainReaders = "cat wc head tail grep egrep fgrep ls stat du nl realpath readlink cksum md5 md5sum shasum sha1sum sha256sum"
)

// someFile stands for a file below the current folder, of which we know nothing more.
var someFile = Word{Text: "./..."}

// fileList is the output of a command that prints the names of files and nothing else.
type fileList struct {
	// files are globs that stand for those names.
	files []Word
	// rooted marks names that each start with a folder, and end in a NUL. None can be taken for an option.
	rooted bool
}

// xargs follows xargs and parallel, and reports whether the command that it runs only reads.
func (w *walker) xargs(c *invocation) (inspects bool) {
	const valued = "-a -d -E -I -J -L -n -P -R -s -S -j --arg-file --delimiter --max-args --max-procs --max-chars --jobs " +
		"--process-slot-var"
	p := getopt(c.args[1:], valued, true)
	w.useAll(c, p.values("-a --arg-file"), Read, false)
	command, stdin := p.operands, w.stdin
	w.stdin = input{file: true, processes: stdin.processes}
	defer func() { w.stdin = stdin }()
	if c.name == "parallel" {
		if i := slices.IndexFunc(command, func(a Word) bool { return strings.HasPrefix(a.Text, ":::") }); i >= 0 {
			command = command[:i]
		}
		w.requireLiteral(c, Word{Text: joinWords(command)})
		w.nested(strings.ReplaceAll(asSource(command...), "{}", "${_}")+" ${_}", c.at, false)
		return false
	}
	usual := p.only("+0rtnILP --null --no-run-if-empty --max-args --max-procs --verbose")
	if len(command) == 0 {
		return usual
	}
	mark := ""
	if marks := p.values("-I -J --replace"); len(marks) > 0 {
		mark = marks[0].Text
	} else if p.has("-i --replace") {
		mark = "{}"
	}
	run := func(items ...Word) (inspects bool) {
		next := c.behind(slices.Concat(command, items))
		if mark != "" {
			next.args = w.replace(command, mark, items)
		}
		next.fed, next.index = true, -1
		if w.spend(len(next.args)) {
			w.run(next)
		}
		return next.index >= 0 && w.Commands[next.index].Inspects
	}

	program, list := command[0].Text, stdin.listed
	_, isTool := usages[program]
	switch {
	case usual && in(textTools, program):
		return run(someFile)
	case list == nil || !usual:
	case in(plainReaders, program), isTool && list.rooted && p.has("-0 --null") && usages[program].op <= Read:
		return run(list.files...)
	case program == "rm" && slices.ContainsFunc(list.files, func(file Word) bool { return strings.HasSuffix(file.Pattern, "**/*") }):
		run(list.files...) // It may empty the workspace.
	}
	run(Word{Text: Unknown})
	guesses := strings.Fields(stdin.text)
	for _, item := range guesses[:min(len(guesses), maxGuesses)] {
		run(Word{Text: item})
	}
	return false
}

// listedBy returns globs for the files of a word such as $(git ls-files), or of a variable that loops over files,
// where they are given to a plain reader.
func (w *walker) listedBy(word *syntax.Word, at spots) []Word {
	if !in(plainReaders, w.consumer) {
		return nil
	}
	if p, ok := solePart(word).(*syntax.ParamExp); ok && p.Short && p.Param != nil {
		if b := w.bound.find(p.Param.Value); b != nil {
			return b.files
		}
	}
	if list := w.substitutedList(word, at); list != nil {
		return list.files
	}
	return nil
}

// substitutedList returns the files of a word such as $(git ls-files), or nil for any other word.
func (w *walker) substitutedList(word *syntax.Word, at spots) *fileList {
	sub, ok := word.Parts[0].(*syntax.CmdSubst)
	if !ok || len(word.Parts) != 1 || len(sub.Stmts) != 1 {
		return nil
	}
	consumer := w.consumer
	w.consumer = ""
	defer func() { w.consumer = consumer }()
	return w.listing(sub.Stmts[0], at, 0)
}

// listing returns the files that a statement names, if it prints nothing else. filters counts the stages after it.
func (w *walker) listing(s *syntax.Stmt, at spots, filters int) *fileList {
	const mostFilters = 8
	if pipe, ok := s.Cmd.(*syntax.BinaryCmd); ok && pipe.Op == syntax.Pipe && len(s.Redirs) == 0 && filters < mostFilters {
		filter := w.plainCall(pipe.Y)
		if filter == nil || !picksLines(w.expand(filter.Args, at)) {
			return nil
		}
		list := w.listing(pipe.X, at, filters+1)
		if list == nil {
			return nil
		}
		// We no longer know which files they are, only where.
		kept := &fileList{}
		for _, file := range list.files {
			if root, _, deep := strings.Cut(file.Text, "**/"); deep {
				file = Word{Text: root + "..."}
			}
			kept.files = append(kept.files, file)
		}
		return kept
	}
	call := w.plainCall(s)
	if call == nil || !in("find git ls grep rg fd", call.Args[0].Lit()) {
		return nil
	}
	args := w.expand(call.Args, at)
	if slices.ContainsFunc(args, isUnknown) {
		return nil
	}
	if args[0].Text == "find" {
		return w.findListing(args[1:])
	}
	if files := listedFiles(args[0].Text, args[1:]); files != nil {
		return &fileList{files: files}
	}
	return nil
}

// picksLines reports whether a command prints only whole lines of its input.
func picksLines(args []Word) bool {
	if len(args) == 0 || slices.ContainsFunc(args, func(arg Word) bool { return !arg.Literal() }) {
		return false
	}
	switch args[0].Text {
	case "grep", "egrep", "rg":
		p := getopt(args[1:], "-e", false)
		patterns := len(p.operands) + min(1, len(p.values("-e")))
		return p.only("+eEFivwxz") && patterns == 1 && !slices.ContainsFunc(args, isCount)
	case "head", "tail":
		p := getopt(args[1:], "-n", false)
		return p.only("-n") && len(p.operands) == 0
	case "sort", "uniq":
		p := getopt(args[1:], "", false)
		return p.only("+nruVz") && len(p.operands) == 0
	}
	return false
}

// listedFiles returns globs for what a lister other than find prints, or nil if its options make it print more.
func listedFiles(program string, args []Word) []Word {
	switch program {
	case "git":
		return gitListedFiles(args)
	case "ls":
		if p := getopt(args, "", false); p.only("+aAdrtS") {
			return append(p.operands, someFile)
		}
	case "fd":
		if p := getopt(args, "-e -t -E -d", false); p.only("+etEdgHIiu") {
			return append(p.operands[min(1, len(p.operands)):], someFile)
		}
	case "grep", "rg":
		const valued = "-e -g -t --glob --type --include --exclude --exclude-dir"
		p := getopt(args, valued, false)
		namesOnly := p.has("-l --files-with-matches") || slices.Contains(args, Word{Text: "--files"})
		flags := "+lEFiIwZ --files-with-matches --files --hidden --null"
		if program == "grep" {
			flags = "+lEFiIwZnrRs --files-with-matches --null"
		}
		if !namesOnly || !p.only(flags, valued) {
			return nil
		}
		if !p.has("-e --files") && len(p.operands) > 0 {
			p.operands = p.operands[1:]
		}
		return append(p.operands, someFile)
	}
	return nil
}

func gitListedFiles(args []Word) []Word {
	if len(args) == 0 {
		return nil
	}
	p := getopt(args[1:], "", false)
	for _, operand := range p.operands {
		if leadsOut(operand.Text+"/") || strings.Contains(operand.Text, "/..") || strings.HasPrefix(operand.Text, ":/") {
			return nil
		}
	}
	switch args[0].Text {
	case "ls-files":
		if !p.only("+cmoz --cached --modified --others --exclude-standard") {
			return nil
		}
		if len(args) == 1 || joinWords(args[1:]) == "-z" {
			return []Word{{Text: "./**/*", Pattern: "./**/*"}}
		}
		return append(slices.DeleteFunc(p.operands, func(spec Word) bool { return strings.HasPrefix(spec.Text, ":") }), someFile)
	case "diff":
		if p.has("--name-only") && p.only("-z --name-only --cached --staged --diff-filter --relative --merge-base") {
			return []Word{someFile}
		}
	case "grep":
		if p.has("-l --name-only") && p.only("+lEFiIwz --name-only") {
			return []Word{someFile}
		}
	}
	return nil
}

// findListing returns what find prints, if its expression only tests files and prints their names.
func (w *walker) findListing(args []Word) *fileList {
	var f finder
	args = f.readRoots(args)
	rooted := slices.Contains(args, Word{Text: "-print0"}) && !slices.Contains(args, Word{Text: "-print"})
	for i := 0; i < len(args); i++ {
		switch word := args[i].Text; {
		case word == "-printf" || word == "-ls":
			return nil
		case (in(findNarrowing, word) || in(findValued, word)) && i+1 < len(args):
			f.test(word, args[i+1], i > 0 && in("! -not", args[i-1].Text))
			i++
		case word == "-empty":
			f.narrowed = true
		case word == "-prune" && i+1 < len(args) && in("-o -or", args[i+1].Text):
			f.names, f.narrowed = nil, false
		case !in(findFlags, word):
			return nil
		}
	}
	if f.follows {
		return nil
	}
	return &fileList{files: f.found(w), rooted: rooted}
}
