package gate

import (
	"slices"
	"strings"

	"github.com/supermux-go/supermux/internal/lazy"
	"github.com/supermux-go/supermux/internal/shell"
)

func set(names string) map[string]bool {
	m := map[string]bool{}
	for name := range strings.FieldsSeq(names) {
		m[strings.ReplaceAll(name, "+", " ")] = true
	}
	return m
}

var (
	// exactOnly are the starts, beside interpreters, after which any word may do anything.
	exactOnly = set(`rm grm rmdir unlink shred dd rimraf cd pushd popd kill pkill killall deno srm
		zx nodemon vite-node babel-node watchexec entr pdb ipdb timeit cprofile profile runpy trace coverage+run pdm+run hatch+run
		npm+exec npm+x pnpm+exec pnpm+dlx yarn+exec yarn+dlx bun+x bundle+exec direnv+exec poetry+run pipenv+run pipx+run uv+run conda+run
		mise+exec mise+x doppler+run op+run aws-vault+exec asdf+exec
		go+run docker+run docker+exec podman+run podman+exec kubectl+exec docker+compose+run docker+compose+exec git+config gh+api
		manage.py+shell manage.py+dbshell artisan+tinker`)
	// grouped are the starts that need one more word to say what they do.
	grouped = set(`git npm pnpm yarn bun go cargo docker podman kubectl helm terraform gh aws gcloud az brew apt apt-get pip pip3 uv
		poetry bundle dotnet systemctl conda pipenv pipx direnv pdm hatch coverage manage.py artisan
		npm+run pnpm+run yarn+run bun+run go+mod go+tool uv+pip docker+compose docker+image docker+container docker+volume docker+system
		git+submodule git+worktree git+bisect`)
	// plainTools take no subcommand, so their second word is only an argument.
	plainTools = set(`ls cat head tail wc echo printf grep egrep rg find sort uniq cut tr tee touch mkdir cp mv ln chmod diff jq tree du
		stat file which test sleep fd xxd pytest jest vitest tsc eslint prettier gofmt mypy black curl wget true false set exit
		unittest rspec rubocop mocha flake8 pylint pyright isort`)

	subcommand = lazy.Regexp(`^[A-Za-z][\w:-]*$`)
)

// commandRule returns the rule that Always keeps for a command. That is its first words, such as "npm test", where they
// say what it does. Otherwise, and for a command that reaches outside the workspace, it is the exact command.
func (c *check) commandRule(i int, exact bool) string {
	command := &c.f.script.Commands[i]
	words := command.Args
	if command.Plain != nil && !c.f.leaves(i) {
		words = command.Plain
	}
	kind := ""
	n := shortStart(words)
	// Always on "dropdb --help" must not leave a rule that spells out a loss.
	keepsStart := n > 0 && !exact && !c.launchesExactOnly(i) && !c.f.strays(i) && !shell.Loses(words[:n], "", shell.Env{})
	switch {
	case keepsStart:
		words = words[:n]
	case command.Fed || c.runsUnseen(i):
		return ""
	default:
		kind = "exact:"
	}
	if slices.ContainsFunc(words, func(w shell.Word) bool { return !w.Known() || c.secret(w.Text) }) {
		return ""
	}
	return kind + shell.Quote(words)
}

// launchesExactOnly reports whether a command, such as yarn rimraf, starts another program that is only ever remembered whole.
func (c *check) launchesExactOnly(i int) bool {
	commands := c.f.script.Commands
	return slices.ContainsFunc(commands, func(inner shell.Command) bool {
		return inner.Owner == i && inner.Args[0] != commands[i].Args[0] && shortStart(inner.Args) == 0
	})
}

// runsUnseen reports whether a command, such as xargs rm, gives unknown words to one that
// is only ever remembered whole. Its own words would then cover any target.
func (c *check) runsUnseen(i int) bool {
	return slices.ContainsFunc(c.f.script.Commands, func(inner shell.Command) bool {
		return inner.Owner == i && slices.ContainsFunc(inner.Args, func(w shell.Word) bool { return !w.Known() }) && shortStart(inner.Args) == 0
	})
}

// shortStart returns how many words say what a command does, or 0 if only all of them do.
func shortStart(words []shell.Word) int {
	if !words[0].Literal() {
		return 0
	}
	if skipped, tool := shell.Runner(words); tool != nil {
		if n := shortStart(tool); n > 0 {
			return skipped + n
		}
		return 0
	}
	start := words[0].Program()
	deletes := start == "find" && slices.Contains(words, shell.Word{Text: "-delete"})
	if deletes || shell.IsInterpreter(start) {
		return 0
	}
	for n := 1; ; n++ {
		more := n < len(words) && words[n].Literal() && subcommand().MatchString(words[n].Text)
		// The cloud tools name a service, then what to do with it.
		namesService := n == 2 && slices.Contains([]string{"gh", "aws", "gcloud", "az"}, words[0].Program())
		wants := grouped[start] || namesService
		mayHaveSubcommand := n == 1 && !plainTools[start]
		optional := mayHaveSubcommand || start == "git stash" || start == "git remote"
		switch {
		case exactOnly[start], wants && !more:
			return 0
		case !more, !wants && !optional:
			return n
		}
		start += " " + words[n].Text
	}
}
