package shell

import (
	"slices"
	"strings"
)

// unwrap returns the command behind a wrapper that changes nothing of what it does.
func unwrap(name string, args []Word) []Word {
	var valued, flags string
	skip := 0
	switch name {
	case "timeout":
		valued, flags, skip = "-k -s --kill-after --signal", "-v --verbose --foreground --preserve-status", 1
	case "nice":
		valued = "-n --adjustment"
	case "time":
		valued, flags = "-f --format", "-p -v -l --verbose --portability"
	case "nohup":
	default:
		return nil
	}
	p := getopt(args[1:], valued, true)
	if len(p.operands) <= skip || !p.only(valued, flags) {
		return nil
	}
	inner := p.operands[skip:]
	if slices.ContainsFunc(args[:len(args)-len(inner)], func(a Word) bool { return !a.Literal() }) {
		return nil
	}
	return inner
}

// launch describes a program that runs the command in its arguments.
type launch struct {
	// valued are the options that take a value. That of a chdir option is the
	// command's folder, and that of a script option is shell text.
	valued, chdir, script string
	// after lists the subcommands that make it a launcher, if it is not always one.
	after string
	// bins marks a package manager that runs a package's program without such a subcommand.
	bins bool
	// each marks a launcher whose every operand is shell text.
	each bool
	// skip is the number of operands before the command.
	skip int
	// joins marks a launcher that hands its operands to a shell as one string.
	joins bool
	// dashes marks a launcher whose command follows "--", if there is one.
	dashes bool
}

var launches = map[string]launch{
	"sudo": {chdir: "-D --chdir", valued: "-u -g -h -p -C -D -R -T -U -r -t --user --group --host --prompt --chdir " +
		"--chroot --close-from --command-timeout --other-user --role --type"},
	"doas":         {valued: "-u -C"},
	"pkexec":       {valued: "--user"},
	"su":           {valued: "-c -s -g -G --command --shell --group", script: "-c --command"},
	"runuser":      {valued: "-c -s -u -g -G --command --shell --user --group", script: "-c --command"},
	"env":          {valued: "-u -C -S -P -a --unset --chdir --split-string --argv0", chdir: "-C --chdir"},
	"command":      {},
	"exec":         {valued: "-a"},
	"busybox":      {},
	"timeout":      {valued: "-k -s --kill-after --signal", skip: 1},
	"gtimeout":     {valued: "-k -s --kill-after --signal", skip: 1},
	"nice":         {valued: "-n --adjustment"},
	"time":         {valued: "-f -o --format --output"},
	"nohup":        {},
	"setsid":       {},
	"unbuffer":     {},
	"chronic":      {},
	"fakeroot":     {},
	"caffeinate":   {valued: "-t -w"},
	"arch":         {},
	"xcrun":        {},
	"sandbox-exec": {valued: "-f -n -p -D"},
	"taskpolicy":   {valued: "-c -d -g -t -l"},
	"lockf":        {valued: "-t", skip: 1},
	"stdbuf":       {valued: "-i -o -e --input --output --error"},
	"ionice":       {valued: "-c -n --class --classdata"},
	"chrt":         {skip: 1},
	"taskset":      {skip: 1},
	"chroot":       {skip: 1},
	"strace":       {valued: "-e -o -p -s -u -E -P"},
	"xvfb-run":     {valued: "-s -n -e -f -w --server-args"},
	"flock":        {valued: "-c -w -E --command --timeout", script: "-c --command", skip: 1},
	"script":       {valued: "-c --command", script: "-c --command", skip: 1},
	"watch":        {valued: "-n --interval", joins: true},
	"cross-env":    {},
	"dotenv":       {valued: "-e -f -v", dashes: true},
	"mise":         {after: "exec x", dashes: true},
	"doppler":      {after: "run", dashes: true},
	"op":           {after: "run", dashes: true},
	"aws-vault":    {after: "exec", skip: 1, dashes: true},
	"asdf":         {after: "exec"},
	"npx":          {valued: "-p -c --package --call", script: "-c --call"},
	"bunx":         {valued: "-p --package"},
	"uvx":          {valued: "--from --with --python"},
	"shx":          {},
	"pipx":         {after: "run", valued: "--spec --python"},
	"npm":          {after: "exec x", valued: "-c -w --package --call --workspace --prefix", script: "-c --call"},
	"pnpm":         {after: "exec dlx", bins: true, valued: "-C -F --dir --filter --package", chdir: "-C --dir"},
	"yarn":         {after: "exec dlx", bins: true, valued: "-p --cwd --package", chdir: "--cwd"},
	"bun":          {after: "x", bins: true, valued: "-p --cwd --package", chdir: "--cwd"},
	"concurrently": {each: true, valued: "-c -n -p -s --names --prefix --prefix-colors --success"},
	"hyperfine": {each: true, script: "-p -s -c --prepare --setup --cleanup",
		valued: "-p -s -c -w -r -m -M -n -S --prepare --setup --cleanup --warmup --runs --min-runs --max-runs --command-name --shell"},
	"bundle": {after: "exec"},
	"direnv": {after: "exec", skip: 1},
	"poetry": {after: "run"},
	"pdm":    {after: "run"},
	"hatch":  {after: "run"},
	"pipenv": {after: "run"},
	"uv":     {after: "run", valued: "-p --with --python --project --package --directory --extra --group --env-file", chdir: "--directory"},
	"conda":  {after: "run", valued: "-n -p --name --prefix"},
}

// launcher follows sudo, env, npx and their like, and reports whether c is one, and whether it only reads.
func (w *walker) launcher(c *invocation) (isLauncher, inspects bool) {
	l, ok := launches[c.name]
	args := c.args[1:]
	if ok && l.after != "" {
		args, ok = l.withoutSubcommand(args)
	}
	if !ok {
		return false, false
	}
	if c.name == "arch" || c.name == "xcrun" {
		args = withoutAppleOptions(args)
	}
	p := getopt(args, l.valued, !l.each)
	inner := p.operands[min(l.skip, len(p.operands)):]
	if l.dashes {
		if i := slices.Index(args, Word{Text: "--"}); i >= 0 && (i < len(args)-len(inner) || l.after != "") {
			inner = args[i+1:]
		}
	}
	if l.each {
		w.mentions(c, args)
	} else {
		w.mentions(c, args[:len(args)-len(inner)])
	}
	at := c.at
	for _, dir := range p.values(l.chdir) {
		w.use(c, dir, Enter, false)
		at = at.enter(dir)
	}
	scripts := p.values(l.script)
	if len(inner) > 0 && l.script != "" && (c.name == "su" || strings.HasPrefix(inner[0].Text, "-")) {
		scripts, inner = append(scripts, getopt(inner, l.valued, false).values(l.script)...), nil
	}
	opensShell := c.name == "su" || (c.name == "sudo" && p.has("-s -i --shell --login"))
	switch {
	case l.each:
		scripts, inner = append(scripts, inner...), nil
	case len(inner) > 0 && in("npx bunx uvx npm pnpm yarn bun", c.name):
		inner = slices.Concat([]Word{withoutVersion(inner[0])}, inner[1:])
	case l.joins:
		scripts, inner = []Word{{Text: joinWords(inner)}}, nil
	case c.name == "env":
		inner = slices.Concat(w.splitString(c, p.values("-S --split-string")), inner)
	case c.name == "time":
		w.useAll(c, p.values("-o --output"), Write, false)
	case c.name == "command" && p.has("-v -V"):
		inner = nil
	case len(inner)+len(scripts) == 0 && opensShell:
		inner = []Word{{Text: "sh"}}
	}
	for _, script := range scripts {
		w.requireLiteral(c, script)
		w.nested(asSource(script), at, false)
	}
	next := c.behind(w.skipAssignments(c, inner))
	next.at, next.fed, next.index = at, c.fed, -1
	w.run(next)
	onlySets := c.name == "env" && len(p.options) == 0 && allHarmless(inner[:len(inner)-len(next.args)])
	return true, onlySets && next.index >= 0 && w.Commands[next.index].Inspects
}

// allHarmless reports whether each word gives a harmless variable a value that the line spells out.
func allHarmless(assignments []Word) bool {
	return !slices.ContainsFunc(assignments, func(word Word) bool {
		name, _, _ := strings.Cut(word.Text, "=")
		return !word.Literal() || !harmless(name) || strings.Contains(word.Text, "$(")
	})
}

// withoutAppleOptions removes the options of arch and xcrun, whose long names have one dash and so look like clusters.
func withoutAppleOptions(args []Word) []Word {
	for len(args) > 0 && strings.HasPrefix(args[0].Text, "-") {
		switch option := strings.TrimLeft(args[0].Text, "-"); {
		case in("f find", option):
			return nil // It only prints the tool's path.
		case in("arch d e sdk toolchain", option) && len(args) > 1:
			args = args[2:]
		default:
			args = args[1:]
		}
	}
	return args
}

// packageBins are the programs from packages that we follow. Any other word
// after yarn or pnpm is more likely a subcommand, or a script of the project.
const packageBins = "rimraf del-cli shx cross-env dotenv concurrently prettier eslint stylelint biome markdownlint markdownlint-cli2 " +
	"prisma drizzle-kit supabase sequelize sequelize-cli typeorm mikro-orm knex wrangler cdk cdktf sst serverless sls " +
	"vercel netlify firebase pm2"

// withoutSubcommand removes the subcommand that makes a program a launcher, and reports whether there is one.
func (l launch) withoutSubcommand(args []Word) ([]Word, bool) {
	rest := getopt(args, l.valued, true).operands
	options := args[:len(args)-len(rest)]
	if l.bins && len(rest) > 2 && rest[0].Text == "workspace" {
		rest = rest[2:]
	}
	if len(rest) > 0 && in(l.after, rest[0].Text) {
		return slices.Concat(options, rest[1:]), true
	}
	if len(rest) > 0 && rest[0].Text == "run" {
		rest = rest[1:]
	}
	if l.bins && len(rest) > 0 && in(packageBins, rest[0].Text) {
		return slices.Concat(options, rest), true
	}
	return nil, false
}

// withoutVersion turns a package such as rimraf@5 into its program.
func withoutVersion(name Word) Word {
	if at := strings.LastIndexByte(name.Text, '@'); at > 0 && name.Literal() && !strings.Contains(name.Text[at:], "/") {
		name.Text = name.Text[:at]
	}
	return name
}

func joinWords(words []Word) string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = word.Text
	}
	return strings.Join(texts, " ")
}

// splitString reads the values of env -S, which may hold further options of env.
func (w *walker) splitString(c *invocation, values []Word) []Word {
	if len(values) == 0 {
		return nil
	}
	words, err := split(joinWords(values), w.env.Home)
	if err != nil || strings.Contains(joinWords(values), `\`) {
		w.requireLiteral(c, Word{Text: Unknown})
	}
	return append([]Word{{Text: "env"}}, words...)
}

func (w *walker) skipAssignments(c *invocation, args []Word) []Word {
	for ; len(args) > 0; args = args[1:] {
		name, value, assigns := strings.Cut(args[0].Text, "=")
		if args[0].Text != "-" && args[0].Text != "--" && (!assigns || name == "" || strings.ContainsAny(name, "/"+Unknown)) {
			break
		}
		if strings.HasPrefix(name, "GIT_CONFIG_") && runsProgram(value) {
			w.hazard(Opaque, name+" changes what git runs")
		}
		w.remember(name, Word{Text: value})
		w.use(c, Word{Text: value}, Hint, false)
	}
	return args
}

// replace puts each of the values where an argument holds mark.
func (w *walker) replace(args []Word, mark string, values []Word) (out []Word) {
	for _, arg := range args {
		marks := strings.Count(arg.Text, mark)
		if marks == 0 {
			out = append(out, arg)
			continue
		}
		for _, v := range values {
			if !w.spend(1 + marks*len(v.Text)/64) {
				return nil
			}
			next := Word{Text: strings.ReplaceAll(arg.Text, mark, v.Text), Dots: v.Dots}
			if v.Pattern != "" {
				next.Pattern = strings.ReplaceAll(EscapeGlob(arg.Text), mark, v.Pattern)
			}
			out = append(out, next)
		}
	}
	return out
}

// EscapeGlob returns the pattern that matches only text.
func EscapeGlob(text string) string {
	var b builder
	b.quoted(text)
	return string(b.pattern)
}
