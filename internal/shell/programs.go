package shell

import (
	"net/url"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/internal/lazy"
)

// usage describes a program whose arguments have a regular shape.
type usage struct {
	// op is what it does to its operands. Hint stands for operands that are only text.
	op Op
	// valued are the options that take a value. Those in reads and writes take a file.
	valued, reads, writes string
	// pattern, if set, makes the first operand no file, unless one of its options is given.
	pattern string
	// tree lists the options that make it recursive, or is always.
	tree string
	// here marks a program that works on the current folder when given no operand.
	here bool
	// harmless lists the options with which it only reads, beside those in valued.
	harmless string
}

const (
	always     = "always"
	anyLetter  = "+abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	grepValued = "-e -m -A -B -C -d -D --regexp --max-count --after-context --before-context --context --include --exclude --exclude-dir"
	grepFlags  = "+abcEFGhHiIlLnoPqrRsTUvwxzZ --color --colour --recursive --line-number --ignore-case --invert-match --count " +
		"--files-with-matches --files-without-match --only-matching --word-regexp --line-regexp --fixed-strings --extended-regexp " +
		"--perl-regexp --quiet --no-messages --with-filename --no-filename --null --text --binary-files --line-buffered " +
		"--byte-offset --null-data --basic-regexp --dereference-recursive --initial-tab --label"
	rgValued = "-e -g -t -T -m -A -B -C -M -d -j -r -E --regexp --glob --iglob --type --type-not --max-count --after-context " +
		"--before-context --context --max-columns --max-depth --max-filesize --threads --replace --color --sort --sortr --type-add"
	rgFlags = "+.abcFhHiIlnNopPqsSuUvVwx --engine --no-column --context-separator --no-context-separator --null-data --files --hidden --no-ignore --no-ignore-vcs --line-number --no-line-number --column --heading " +
		"--no-heading --ignore-case --smart-case --case-sensitive --fixed-strings --word-regexp --line-regexp --invert-match --count " +
		"--count-matches --files-with-matches --files-without-match --only-matching --multiline --multiline-dotall --pcre2 --json " +
		"--vimgrep --with-filename --no-filename --no-messages --quiet --stats --trim --text --null --pretty --no-config --type-list --version " +
		"--no-ignore-parent --no-ignore-dot --no-require-git --one-file-system --passthru --max-columns-preview --glob-case-insensitive " +
		"--byte-offset --binary --crlf --unrestricted --no-ignore-global --no-ignore-exclude --include-zero"
)

var usages = byName(map[string]usage{
	"echo true false : pwd whoami id uname nproc basename dirname which type sleep seq tr":     {harmless: always},
	"uptime free groups tty locale lscpu sw_vers getconf whereis cal expr pgrep pidof vm_stat": {harmless: always},

	"cat tac nl rev fold expand od strings paste comm cmp hexdump": {op: Read, harmless: anyLetter + " --number"},
	"fmt unexpand join zcat gzcat bzcat xzcat":                     {op: Read, harmless: anyLetter},
	"md5":     {op: Read, valued: "-s", harmless: "+qr"},
	"lsof":    {op: List, valued: "-c -p -u", harmless: "+ainPtw"},
	"netstat": {op: Hint, harmless: anyLetter},
	"ss":      {op: Hint, harmless: "+aelnptux --listening --numeric --processes --tcp --udp"},
	"column":  {op: Read, valued: "-c -o -s", harmless: "+entx"},
	"md5sum sha1sum sha224sum sha256sum sha384sum sha512sum b2sum shasum cksum sum": {op: Read, valued: "-a", harmless: "+bt --tag"},

	"head tail": {op: Read, valued: "-n -c --lines --bytes", harmless: "+qvzfFr --quiet --follow"},
	"wc":        {op: Read, harmless: "+clmwL --lines --words --bytes --chars"},
	"cut":       {op: Read, valued: "-b -c -d -f --delimiter --fields --characters", harmless: "+sz --complement"},
	"base64":    {op: Read, valued: "-w", writes: "-o", harmless: "+dD --decode"},
	"file":      {op: Read, harmless: "+bhiIkL --brief --mime --mime-type --mime-encoding"},
	"sort": {op: Read, valued: "-k -t --key --field-separator", writes: "-o --output",
		harmless: "+bcCdfghimMnrRsuVz --check --reverse --unique --numeric-sort --human-numeric-sort --version-sort --ignore-case --stable"},
	"diff": {op: Read, tree: always, valued: "-U -C -x -I --exclude",
		harmless: "+abBcdEiNpqrstuwyZW --width --label --no-dereference --report-identical-files --brief --recursive --unified --color --new-file --side-by-side --suppress-common-lines " +
			"--ignore-all-space --ignore-space-change --ignore-blank-lines --strip-trailing-cr"},
	"jq": {op: Read, pattern: "-f --from-file", reads: "-f --from-file", valued: "--indent",
		harmless: "+acCejMnrRsS --raw-output --compact-output --slurp --sort-keys --null-input --exit-status --tab --raw-input --join-output --monochrome-output --ascii-output --stream"},
	"grep egrep fgrep": {op: Read, valued: grepValued, pattern: "-e -f --regexp --file", reads: "-f --file",
		tree: "-r -R -d --recursive --dereference-recursive --directories", harmless: grepFlags},
	"rg":       {op: Read, valued: rgValued, pattern: "-e -f --regexp --files", reads: "-f --file", tree: always, harmless: rgFlags},
	"ag ack":   {op: Read, valued: "-G -A -B -C -m --ignore", pattern: "-g", tree: always},
	"less bat": {op: Read},

	"ls": {op: List, here: true, valued: "-I --ignore",
		harmless: anyLetter + " --all --almost-all --color --human-readable --recursive --classify --sort --time-style --group-directories-first"},
	"tree":                   {op: List, here: true, valued: "--charset --filelimit", writes: "-o", harmless: "+adDfFhiCILnPprstu --du --dirsfirst --gitignore --noreport --prune"},
	"du":                     {op: List, here: true, valued: "-d --max-depth --exclude", harmless: "+aAbchkmsSx --summarize --human-readable --apparent-size --total --all --bytes"},
	"stat":                   {op: List, valued: "-c --format --printf", harmless: "+fLtx"},
	"readlink realpath df":   {op: List, harmless: anyLetter},
	"tee sponge":             {op: Write},
	"touch":                  {op: Write, valued: "-d -t --date", reads: "-r --reference"},
	"mkdir mkfifo":           {op: Write, valued: "-m --mode"},
	"truncate":               {op: Write, valued: "-s --size", reads: "-r --reference"},
	"shred":                  {op: Write, valued: "-n -s --iterations --size"},
	"ed ex vi vim nvim nano": {op: Write, valued: "-c -u --cmd"},
	"dos2unix unix2dos":      {op: Write},
	"chown chgrp":            {op: Write, pattern: "--reference", tree: "-R --recursive"},
	"chflags":                {op: Write, pattern: "--reference", tree: "-R"},
	"unlink rmdir":           {op: Remove},
	"trash trash-put":        {op: Remove, tree: always},
	"rimraf del-cli":         {op: Erase, tree: always},

	"cc c++ gcc g++ clang clang++ rustc pandoc": {op: Mention, writes: "-o --output"},
	"curl": {op: Mention, valued: "-H -X -u -A -w --header --request", reads: "-T -K --upload-file --config",
		writes: "-o -D -c --output --output-dir --dump-header --cookie-jar"},
	"wget": {op: Mention, writes: "-O -o -P --output-document --output-file --directory-prefix"},
})

// program notes what c does to files, and reports whether it only reads.
func (w *walker) program(c *invocation) (inspects bool) {
	args := c.args[1:]
	w.Discards = w.Discards || in("truncate shred trash trash-put", c.name)
	if c.name != "git" {
		w.lookUpLoss(c, c.name, args)
	}
	if u, ok := usages[c.name]; ok {
		return w.regular(c, u)
	}
	switch c.name {
	case "kill":
		w.kill(c)
	case "awk", "gawk", "mawk", "nawk":
		return w.awk(c)
	case "git":
		return w.git(c)
	case "git-push", "git-reset", "git-clean":
		w.gitSubcommand(c, c.name[len("git-"):], args)
	case "gh":
		w.Commands[c.index].ReadsGitHub = c.args[0].Text == "gh" && readsGitHub(args)
		w.tool(c, c.name, args)
	case "find":
		return w.find(c)
	case "fd", "fdfind":
		return w.fd(c)
	case "sed", "gsed":
		return w.sed(c)
	case "test", "[", "printf", "date", "hostname", "uniq", "xxd":
		return w.small(c)
	default:
		if !w.writer(c) && !w.interpreter(c) {
			w.tool(c, c.name, args)
		}
		if in("docker podman docker-compose kubectl oc heroku ssh", c.name) {
			w.lookInContainer(c)
		}
		if in("docker podman", c.name) && len(args) > 0 && in("kill rm", args[0].Text) {
			w.kill(c)
		}
		return w.onlyReports(c)
	}
	return false
}

// jqEscapes matches a filter that reads the environment or further files. A field or a key of such a name does neither.
var jqEscapes = lazy.Regexp(`(^|[^.\w"])((import|include)\b|env\b($|[^:]))|\$ENV`)

// lsofSelector matches -i:3000, -sTCP:LISTEN and the like, whose values would be read as further options.
var lsofSelector = lazy.Regexp(`^-[anPt]*(i[\w:,@.-]*|s(TCP|tcp):\w+)$`)

// cutJQVariables removes each --arg NAME VALUE that leads, whose two values getopt cannot tell from operands.
func cutJQVariables(args []Word) (rest []Word) {
	for len(args) > 0 {
		switch text := args[0].Text; {
		case in("--arg --argjson", text) && len(args) > 2 && args[1].Literal() && args[2].Literal():
			args = args[3:]
		case in("-r -c -e -n -s", text):
			rest, args = append(rest, args[0]), args[1:]
		default:
			return append(rest, args...)
		}
	}
	return rest
}

func (w *walker) regular(c *invocation, u usage) (inspects bool) {
	if u.harmless == always {
		for _, arg := range c.args[1:] {
			if arg.Pattern != "" && c.name == "echo" {
				w.use(c, arg, List, false)
			}
		}
		return true
	}
	valued := u.valued
	if u.reads != "" || u.writes != "" {
		valued += " " + u.reads + " " + u.writes
	}
	args := c.args[1:]
	if c.name == "jq" {
		args = cutJQVariables(args)
	}
	if c.name == "lsof" {
		args = slices.DeleteFunc(slices.Clone(args), func(arg Word) bool { return lsofSelector().MatchString(arg.Text) })
	}
	p := getopt(args, valued, false)
	w.useAll(c, p.values(u.reads), Read, false)
	w.useAll(c, p.values(u.writes), Write, false)
	operands := p.operands
	inspects = u.harmless != "" && p.only(u.harmless, u.valued, u.reads, "--version --help")
	if u.pattern != "" && !p.has(u.pattern) && len(operands) > 0 {
		// A glob in the place of the pattern expands to files too.
		inspects = inspects && (c.name != "jq" || !jqEscapes().MatchString(operands[0].Text))
		if operands[0].Pattern == "" {
			operands = operands[1:]
		}
	}
	op, tree := u.op, u.tree == always || p.has(u.tree)
	if c.name == "rg" && slices.ContainsFunc(p.options, func(o option) bool { return o.name == "--files" }) {
		op, tree = List, false
	}
	listsHere := u.here || (op == List && u.tree == always)
	searchesHere := tree && op == Read && (w.stdin.inherited() || u.tree != always)
	if len(operands) == 0 && (listsHere || searchesHere) {
		operands = []Word{{Text: "."}}
	}
	if op == Mention {
		w.download(c, p)
		return false
	}
	if !inspects {
		for _, o := range p.options {
			if !matches(valued, o.name) {
				w.use(c, o.value, Mention, false)
			}
		}
	}
	if c.name == "rimraf" || c.name == "del-cli" {
		operands = asGlobs(operands)
	}
	w.useAll(c, operands, op, tree)
	return inspects
}

// asGlobs returns the operands of a program that expands quoted wildcards itself.
func asGlobs(operands []Word) []Word {
	globs := slices.Clone(operands)
	for i, operand := range globs {
		if operand.Literal() && strings.Contains(operand.Text, "*") {
			globs[i].Pattern = operand.Text
		}
	}
	return globs
}

func (w *walker) download(c *invocation, p parsed) {
	w.mentions(c, c.args[1:])
	if c.name != "curl" && c.name != "wget" {
		return
	}
	keepsRemoteName := p.has("-O --remote-name")
	if c.name == "wget" {
		keepsRemoteName = !p.has("-O -P --output-document --directory-prefix --spider")
	}
	for _, operand := range p.operands {
		address := operand.Text
		if !strings.Contains(address, "://") {
			address = "http://" + address
		}
		address, _, _ = strings.Cut(address, Unknown)
		if u, err := url.Parse(address); err == nil && u.Host != "" {
			w.Hosts = append(w.Hosts, u.Hostname())
			if keepsRemoteName {
				w.use(c, Word{Text: u.Path[strings.LastIndexByte(u.Path, '/')+1:]}, Write, false)
			}
		}
	}
}

// small covers the programs that only read unless they are given one particular argument.
func (w *walker) small(c *invocation) (inspects bool) {
	args := c.args[1:]
	switch c.name {
	case "printf":
		assigns := len(args) > 0 && strings.HasPrefix(args[0].Text, "-v")
		mayAssign := len(args) > 1 && !args[0].Known()
		if assigns || mayAssign {
			w.setsAnyVariable = true
			w.unlistable("the assignment by printf -v")
			return false
		}
	case "date":
		p := getopt(args, "-d --date", false)
		return p.only("+uRI -d --date --utc --iso-8601") && !slices.ContainsFunc(p.operands, func(a Word) bool { return !strings.HasPrefix(a.Text, "+") })
	case "hostname":
		return len(args) == 0 || in("-s -f -i -I", joinWords(args))
	case "uniq", "xxd":
		valued := "-f -s -w"
		if c.name == "xxd" {
			valued = "-c -g -l -s"
		}
		p := getopt(args, valued, false)
		w.useAll(c, p.operands[:min(1, len(p.operands))], Read, false)
		w.useAll(c, p.operands[min(1, len(p.operands)):], Write, false)
		readsOneFile := len(p.operands) == 1 && p.operands[0].Literal()
		return len(p.operands) == 0 || readsOneFile
	default:
		for i, arg := range args {
			w.subscript(arg.Text)
			if i > 0 && in("-e -f -d -r -w -x -s -L -h -p -S", args[i-1].Text) {
				w.use(c, arg, List, false)
			}
		}
	}
	return true
}
