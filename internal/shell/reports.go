package shell

import (
	"slices"
	"strings"

	"github.com/supermux-go/supermux/internal/lazy"
)

// versionOptions lists how each tool is asked for its version. Those that the repository can make run its own code even
// then are left out: yarn, pnpm, bundle, mvn, gradle, pytest and their like.
var versionOptions = byName(map[string]string{
	"node npm npx bun deno ruby perl php gcc g++ clang make docker gh psql": "--version -v",
	"python python3 pip pip3 uv cargo rustc rustup tmux ssh curl wget":      "--version -V",
	"bash zsh cmake cc gem tar sed awk find sqlite3 redis-cli gofmt":        "--version",
	"java javac":      "--version -version",
	"go openssl helm": "version",
	"terraform tofu":  "version -version --version -v",
})

// printsVersion reports whether c only asks a tool for its version, or the machine for its kind.
func (w *walker) printsVersion(c *invocation) bool {
	if len(c.args) == 1 {
		return c.name == "arch"
	}
	if len(c.args) != 2 || !in(versionOptions[c.name], c.args[1].Text) {
		return false
	}
	if c.name == "make" || c.name == "psql" {
		return c.args[1].Text == "--version"
	}
	if !in("cargo rustc rustup", c.name) {
		return true
	}
	// A toolchain file can name a compiler inside the repository.
	return w.env.Disk != nil && !slices.ContainsFunc(c.at.dirs(), func(dir string) bool {
		return dir == Unknown || w.env.Disk.FindUp(dir, "rust-toolchain.toml") != "" || w.env.Disk.FindUp(dir, "rust-toolchain") != ""
	})
}

// onlyReports covers the tools that can change things, and reports whether these arguments only make one print.
func (w *walker) onlyReports(c *invocation) bool {
	args := c.args[1:]
	if slices.ContainsFunc(args, mayHideOption) {
		return false
	}
	switch c.name {
	case "ps":
		return psHidesEnvironment(args)
	case "printenv":
		secret := func(name Word) bool { return !harmless(name.Text) && !in(shownVars+" HOME PWD", name.Text) }
		return len(args) > 0 && !slices.ContainsFunc(args, secret)
	case "go":
		p := getopt(args, "", false)
		onlyPrints := !slices.ContainsFunc(args, func(arg Word) bool { return arg.Text != "-json" && strings.HasPrefix(arg.Text, "-") })
		return onlyPrints && len(p.operands) > 0 && p.operands[0].Text == "env"
	case "gofmt":
		p := getopt(args, "", true)
		w.useAll(c, p.operands, Read, true)
		return !slices.ContainsFunc(args[:len(args)-len(p.operands)], func(arg Word) bool { return !in("-l -d -e -s", arg.Text) })
	case "kubectl":
		return joinWords(args) == "version --client"
	case "yq":
		return w.yq(c)
	case "docker":
		if joinWords(args) == "compose version" {
			return true
		}
		p := getopt(args, "-f -n --filter --format", false)
		rest, lists := subcommand("ps images", p.operands)
		return lists && len(rest) <= 1 && p.only("+afnqs --all --filter --format --quiet --no-trunc")
	case "tar":
		// A name with a colon is on another machine, which tar reaches by running rsh.
		lists := len(args) == 2 && in("tf tvf tzf tvzf tzvf ztf ztvf tjf tJf", strings.TrimPrefix(args[0].Text, "-"))
		return lists && args[1].Literal() && !strings.Contains(args[1].Text, ":")
	case "unzip":
		return len(args) == 2 && args[0].Text == "-l" && !strings.HasPrefix(args[1].Text, "-")
	}
	return false
}

// yqEscapes matches a filter that reads the environment or further files, or runs a command, in either program named yq.
var yqEscapes = lazy.Regexp(`(?i)(^|[^.\w"])(\w*env\w*|load\w*|str_?load|xml_?load|eval|system|import|include)\b`)

// yq notes the files that yq reads, and reports whether it only prints.
func (w *walker) yq(c *invocation) bool {
	p := getopt(c.args[1:], "", false)
	operands := p.operands
	if len(operands) > 1 && in("e eval", operands[0].Text) {
		operands = operands[1:]
	}
	if len(operands) == 0 || !p.only("+rceCMP --raw-output --prettyPrint --output-format") {
		return false
	}
	// A first operand that names a file is taken for one.
	w.useAll(c, operands[:1], Mention, false)
	w.useAll(c, operands[1:], Read, false)
	filter := operands[0]
	return filter.Literal() && !leadsOut(filter.Text) && !yqEscapes().MatchString(filter.Text)
}

// psHidesEnvironment reports whether ps lists processes without their environments, which hold secrets.
func psHidesEnvironment(args []Word) bool {
	for i, arg := range args {
		text := arg.Text
		isValue := i > 0 && in("-o -eo -axo -Ao -p -u -U -C --sort --pid --ppid", args[i-1].Text)
		switch {
		case strings.Contains(text, "env"):
			return false
		case isValue || strings.HasPrefix(text, "--"):
		case strings.HasPrefix(text, "-"):
			// Beside a BSD option such as x, Linux reads -e as e.
			if strings.Contains(text, "E") || (strings.Contains(text, "e") && strings.Contains(text, "x")) {
				return false
			}
		case strings.Contains(text, "e"):
			return false
		}
	}
	return true
}
