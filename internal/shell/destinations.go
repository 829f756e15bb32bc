package shell

import (
	"slices"
	"strings"
)

// destination describes a tool that is told where to write.
type destination struct {
	// when lists the subcommands, of at most two words joined by "+", with which it writes. Empty is always.
	when string
	// options take the destination as their value, and valued take another value.
	options, valued string
	// operand is the destination's place after the subcommand, from 1, or 0 for none.
	operand int
}

const (
	jsInstalls = "install i ci add update up upgrade uninstall remove rm prune dedupe"
	pipValued  = "-r -c -e -i -f -p --requirement --index-url --python --cache-dir"
)

var destinations = byName(map[string][]destination{
	"npm":  {{when: jsInstalls, options: "--prefix -C", valued: "-w --workspace"}},
	"pnpm": {{when: jsInstalls, options: "--prefix -C --dir", valued: "-F --filter"}},
	"yarn bun": {
		{when: jsInstalls, options: "--cwd --modules-folder"},
	},
	"pip pip3": {
		{when: "install", options: "-t --target --prefix --root", valued: pipValued},
		{when: "download wheel", options: "-d -w --dest --wheel-dir", valued: pipValued},
	},
	"uv": {
		{when: "pip+install pip+sync", options: "-t --target --prefix", valued: pipValued},
		{when: "venv init", operand: 1, valued: "-p --python --prompt --name"},
	},
	"venv virtualenv": {{operand: 1, valued: "-p --python --prompt"}},
	"cargo": {
		{when: "install", options: "--root"},
		{when: "new init", operand: 1, valued: "--name --vcs --edition"},
	},
	"gem":   {{when: "install", options: "-i --install-dir"}},
	"cmake": {{options: "-B --prefix"}},
	"gh": {
		{when: "repo+clone", operand: 2},
		{when: "run+download release+download", options: "-D --dir"},
	},
	"git":   {{when: "bundle+create", operand: 1}},
	"split": {{operand: 2, valued: "-a -b -C -l -n -t"}},
})

// byName spreads a table whose keys are lists of programs.
func byName[T any](lists map[string]T) map[string]T {
	table := map[string]T{}
	for names, value := range lists {
		for name := range strings.FieldsSeq(names) {
			table[name] = value
		}
	}
	return table
}

// subcommand returns the operands after one of the subcommands in list, if they start with one.
func subcommand(list string, operands []Word) (rest []Word, ok bool) {
	switch {
	case list == "":
		return operands, true
	case len(operands) > 0 && in(list, operands[0].Text):
		return operands[1:], true
	case len(operands) > 1 && strings.Contains(list, "+") && in(list, operands[0].Text+"+"+operands[1].Text):
		return operands[2:], true
	}
	return nil, false
}

// tool follows a program that may do anything with its arguments, and may be told where to write.
func (w *walker) tool(c *invocation, name string, args []Word) {
	w.mentions(c, args)
	for _, d := range destinations[name] {
		// What follows "--" is for another program.
		own := args
		if i := slices.Index(args, Word{Text: "--"}); i >= 0 {
			own = args[:i]
		}
		p := getopt(own, d.options+" "+d.valued, false)
		rest, ok := subcommand(d.when, p.operands)
		if !ok {
			continue
		}
		w.useAll(c, p.values(d.options), Write, false)
		if d.operand > 0 && d.operand <= len(rest) {
			w.use(c, rest[d.operand-1], Write, false)
		}
	}
	if f, ok := formatters[name]; ok {
		w.format(c, f, args)
	} else if copies, ok := copiers[name]; ok {
		w.remoteCopy(c, copies, args)
	}
}

// formatter describes a tool that rewrites its operands.
type formatter struct {
	// It writes given one of the options in with. Without such a list, it writes
	// with a subcommand in when, unless given an option in unless.
	with, when, unless string
	// skip is the number of operands before the files.
	skip int
}

const formatterValued = "--config --config-path --ignore-path --ignore-pattern --cache-location --plugin --exclude --style"

var formatters = byName(map[string]formatter{
	"prettier gofmt gofumpt goimports shfmt eslint stylelint markdownlint markdownlint-cli2 biome": {with: "-w --write --fix"},
	"clang-format yq":              {with: "-i --inplace"},
	"black isort rustfmt mdformat": {unless: "--check --check-only --diff"},
	"ruff":                         {when: "format", unless: "--check --diff"},
	"sd":                           {unless: "-p --preview", skip: 2},
})

func (w *walker) format(c *invocation, f formatter, args []Word) {
	valued := formatterValued
	if f.with != "" {
		valued += " -c"
	}
	p := getopt(args, valued, false)
	if files, ok := subcommand(f.when, p.operands); ok && (f.with == "" || p.has(f.with)) && !p.has(f.unless) {
		w.useAll(c, files[min(f.skip, len(files)):], Write, false)
	}
}

// copiers are the subcommands that copy to or from a container or a bucket.
var copiers = byName(map[string]string{
	"docker podman":                    "cp compose+cp container+cp",
	"docker-compose kubectl oc gsutil": "cp",
	"aws":                              "s3+cp s3+mv s3+sync",
	"gcloud":                           "storage+cp storage+mv",
})

func (w *walker) remoteCopy(c *invocation, copies string, args []Word) {
	p := getopt(args, "-c -f -n --container --context --file --kubeconfig --namespace --profile --region --endpoint-url --exclude --include", false)
	paths, ok := subcommand(copies, p.operands)
	if !ok || len(paths) < 2 || p.has("--dryrun") {
		return
	}
	// Options that we do not know may leave their values after the two ends.
	source, dest := paths[0], paths[1]
	if !isRemote(source) {
		w.use(c, source, Read, true)
	}
	if isRemote(dest) {
		return
	}
	if slices.ContainsFunc(p.options, func(o option) bool { return o.name == "--delete" }) {
		w.use(c, dest, Erase, true)
	}
	source = withoutHost(source)
	w.addUse(c, Use{Path: dest, Op: Write, Source: &source})
}
