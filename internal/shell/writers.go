package shell

import (
	"slices"
	"strings"
)

// writer follows the programs that write files in a way of their own, and reports whether c is one.
func (w *walker) writer(c *invocation) bool {
	args := c.args[1:]
	const target = "-t -S --target-directory --suffix"
	switch c.name {
	case "rm", "grm", "srm":
		p := getopt(args, "", false)
		if p.has("-r -R --recursive") {
			w.useAll(c, p.operands, Erase, true)
		} else {
			w.useAll(c, p.operands, Remove, false)
		}
		w.unknownOption(c, p)
	case "cp":
		p := getopt(args, target, false)
		if p.has("-s -l --symbolic-link --link") {
			w.link(c, p, p.has("-s --symbolic-link"))
		} else {
			w.transfer(c, p, Read, p.has("-r -R -a --recursive --archive"))
		}
	case "ditto":
		w.ditto(c, getopt(args, "--arch --bom", false))
	case "mv":
		w.transfer(c, getopt(args, target, false), Remove, true)
	case "ln", "link":
		p := getopt(args, target, false)
		if len(p.operands) == 1 && !p.has("-t --target-directory") {
			p.operands = append(p.operands, Word{Text: "."})
		}
		w.link(c, p, p.has("-s --symbolic"))
	case "install":
		if p := getopt(args, target+" -m -o -g --mode --owner --group", false); p.has("-d --directory") {
			w.useAll(c, p.operands, Write, false)
		} else {
			w.transfer(c, p, Read, false)
		}
	case "rsync", "scp":
		w.sync(c)
	case "chmod":
		w.chmod(c)
	case "dd":
		for _, arg := range args {
			if name, file, _ := strings.Cut(arg.Text, "="); name == "of" {
				w.use(c, Word{Text: file}, Write, false)
			} else if name == "if" {
				w.use(c, Word{Text: file}, Read, false)
			}
		}
	case "tar", "gtar", "bsdtar":
		w.tar(c)
	case "unzip":
		w.unzip(c)
	case "security":
		// The macOS keychain's own tool names no path.
		if len(args) > 0 && in("find-generic-password find-internet-password dump-keychain export", args[0].Text) {
			w.use(c, Word{Text: w.home() + "/Library/Keychains"}, Read, false)
		}
		w.mentions(c, args)
	case "zip":
		p := getopt(args, "-x -i", false)
		w.useAll(c, p.operands[:min(1, len(p.operands))], Write, false)
		w.useAll(c, p.operands[min(1, len(p.operands)):], Read, p.has("-r -R --recurse-paths"))
	case "gzip", "gunzip", "bzip2", "xz", "zstd":
		p := getopt(args, "", false)
		w.useAll(c, p.operands, pick(p.has("-c -k -l -t --stdout --keep"), Read, Write), p.has("-r"))
	case "patch":
		p := getopt(args, "-p -i -o -d --input --output --directory", false)
		w.useAll(c, slices.Concat(p.values("-i --input"), p.operands[min(1, len(p.operands)):]), Read, false)
		w.useAll(c, slices.Concat(p.values("-o -d --output --directory"), p.operands[:min(1, len(p.operands))]), Write, false)
		w.patchTargets(c, w.stdin.text)
		w.checkUndoing(c, p)
	case "apply_patch", "applypatch":
		w.patchTargets(c, w.stdin.text+"\n"+joinWords(args))
	case "go":
		w.mentions(c, args)
		if i := slices.IndexFunc(args, func(a Word) bool { return a.Text == "-o" }); i >= 0 && i+1 < len(args) {
			w.use(c, args[i+1], Write, false)
		}
	default:
		return false
	}
	return true
}

// patchTargets notes the files that a unified diff, or a patch in Codex's format, changes.
func (w *walker) patchTargets(c *invocation, patch string) {
	for line := range strings.Lines(patch) {
		for _, mark := range [...]string{"+++ b/", "--- a/", "*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "} {
			if name, ok := strings.CutPrefix(strings.TrimSpace(line), mark); ok && w.spend(1) {
				name, _, _ = strings.Cut(name, "\t")
				w.use(c, Word{Text: name}, Write, false)
			}
		}
	}
}

func pick(condition bool, yes, no Op) Op {
	if condition {
		return yes
	}
	return no
}

// ends splits the operands of cp and its like. into marks a destination that must be a folder.
func ends(p parsed) (sources []Word, dest Word, into bool) {
	if dirs := p.values("-t --target-directory"); len(dirs) > 0 {
		return p.operands, dirs[0], true
	}
	if len(p.operands) == 0 {
		return nil, Word{}, false
	}
	last := len(p.operands) - 1
	return p.operands[:last], p.operands[last], last > 1 || strings.HasSuffix(p.operands[last].Text, "/")
}

// transfer follows a copy or a move, which does op to its sources.
func (w *walker) transfer(c *invocation, p parsed, op Op, tree bool) {
	sources, dest, into := ends(p)
	if len(sources) == 0 {
		// One glob or variable may expand to both ends.
		w.use(c, dest, pick(dest.Literal(), Mention, Write), false)
	}
	w.useAll(c, sources, op, tree)
	for _, source := range sources {
		merges := tree && p.has("-T --no-target-directory")
		if merges || source.Text == "." || strings.HasSuffix(source.Text, "/.") {
			source, into = below(source, "*"), true
		}
		w.addUse(c, Use{Path: dest, Op: Write, Source: &source, Into: into})
	}
}

// ditto follows the macOS tool, which copies what is in a folder rather than the folder, or makes an archive.
func (w *walker) ditto(c *invocation, p parsed) {
	sources, dest, _ := ends(p)
	w.useAll(c, sources, Read, true)
	w.use(c, dest, Write, false)
	if p.has("-c -x") {
		return
	}
	for _, source := range sources {
		contents := below(source, "*")
		w.addUse(c, Use{Path: dest, Op: Write, Source: &source})
		w.addUse(c, Use{Path: dest, Op: Write, Source: &contents, Into: true})
	}
}

func (w *walker) link(c *invocation, p parsed, symbolic bool) {
	sources, dest, into := ends(p)
	// A hard link is a second name by which to write the file, and no later call would show it.
	w.useAll(c, sources, pick(symbolic, Mention, Write), false)
	for _, source := range sources {
		w.addUse(c, Use{Path: dest, Op: Write, Source: &source, Into: into, Link: symbolic})
	}
}

func (w *walker) sync(c *invocation) {
	valued := "-e -f --rsh --exclude --include --filter --exclude-from --include-from --files-from --chmod --chown"
	if c.name == "scp" {
		valued = "-i -P -o -F -J -l -c"
	}
	p := getopt(c.args[1:], valued, false)
	w.useAll(c, p.values("-i -F --exclude-from --include-from --files-from"), Read, false)
	if len(p.operands) < 2 {
		w.useAll(c, p.operands, List, false)
		return
	}
	dry := c.name == "rsync" && p.has("-n --dry-run")
	sources, dest := p.operands[:len(p.operands)-1], p.operands[len(p.operands)-1]
	deletes := !dry && slices.ContainsFunc(p.options, func(o option) bool { return o.name == "--del" || strings.HasPrefix(o.name, "--delete") })
	if deletes && isRemote(dest) {
		w.use(c, Word{Text: Unknown}, Erase, true)
	}
	for _, source := range sources {
		if !isRemote(source) {
			w.use(c, source, pick(p.has("--remove-source-files"), Remove, Read), true)
		}
		if dry || isRemote(dest) {
			continue
		}
		erased := dest.Text + "/" + source.Text[strings.LastIndexAny(source.Text, "/:")+1:]
		if deletes {
			w.use(c, Word{Text: erased}, Erase, true)
		}
		if strings.HasSuffix(source.Text, "/") || source.Text == "." {
			source = below(source, "*")
		}
		source = withoutHost(source)
		w.addUse(c, Use{Path: dest, Op: Write, Source: &source, Into: len(sources) > 1 || source.Dots})
	}
}

func isRemote(path Word) bool {
	host, _, found := strings.Cut(path.Text, ":")
	return found && !strings.Contains(host, "/")
}

// withoutHost keeps of a remote path the name that its copy gets. Nothing on this disk matches it.
func withoutHost(file Word) Word {
	if !isRemote(file) {
		return file
	}
	return Word{Text: Unknown + "/" + file.Text[strings.LastIndexAny(file.Text, "/:")+1:]}
}

// chmod needs no getopt: a mode such as -x looks like an option.
func (w *walker) chmod(c *invocation) {
	tree, mode := false, true
	for _, arg := range c.args[1:] {
		text := arg.Text
		isCluster := len(text) > 1 && text[0] == '-' && strings.Trim(text, "-Rfvch") == ""
		switch {
		case isCluster || strings.HasPrefix(text, "--"):
			tree = tree || strings.Contains(text, "R") || strings.HasPrefix(text, "--rec")
			mode = mode && !strings.HasPrefix(text, "--ref")
		case mode:
			// A folder without its x bit cannot be entered.
			mode = false
			if strings.Trim(text, "ugoa+rwxX") != "" {
				w.takeAway(Word{Text: Unknown}, []string{Unknown})
			}
		default:
			w.use(c, arg, Write, tree)
		}
	}
}

func (w *walker) unzip(c *invocation) {
	p := getopt(c.args[1:], "-d -P -x", false)
	w.useAll(c, p.operands[:min(1, len(p.operands))], Read, false)
	if len(p.operands) == 0 || p.has("-l -t -p -c -v -z -Z") {
		return
	}
	dir := append(p.values("-d"), Word{Text: "."})[0]
	w.use(c, dir, Write, false)
	for _, member := range p.operands[1:] {
		w.use(c, Word{Text: dir.Text + "/" + member.Text}, Write, false)
	}
}

func (w *walker) tar(c *invocation) {
	args := slices.Clone(c.args[1:])
	if len(args) > 0 && !strings.HasPrefix(args[0].Text, "-") {
		// In the old style f need not come last in its cluster.
		if letters := args[0].Text; strings.Contains(letters, "f") {
			args[0].Text = strings.ReplaceAll(letters, "f", "") + "f"
		}
		args[0].Text = "-" + args[0].Text
	}
	p := getopt(args, "-f -C -T -X --file --directory --exclude --files-from", false)
	creates, extracts := p.has("-c -r -u --create --append --update"), p.has("-x --extract --get") && !p.has("-O --to-stdout")
	w.useAll(c, p.values("-f --file"), pick(creates, Write, Read), false)
	w.useAll(c, p.values("-T -X"), Read, false)
	for _, dir := range p.values("-C --directory") {
		w.use(c, dir, Enter, false)
		c.at, c.dirs = c.at.enter(dir), nil
	}
	switch {
	case creates:
		w.useAll(c, p.operands, pick(p.has("--remove-files"), Erase, Read), true)
	case extracts:
		w.useAll(c, append(p.operands, Word{Text: "."}), Write, false)
	}
}
