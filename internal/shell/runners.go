package shell

import "strings"

// runnerStarts are the starts of commands that run a tool of the project. A "+" joins the two words of one.
const runnerStarts = "npx bunx uvx uv+run poetry+run pipenv+run pdm+run hatch+run pipx+run bundle+exec " +
	"npm+exec pnpm+exec pnpm+dlx yarn+exec yarn+dlx bun+x"

// runnerFlags are the options of those runners that are known to take no value, and to change nothing of what runs.
const runnerFlags = "-- -y --yes --no-install -q --quiet --frozen --locked --no-sync --offline --no-project --all-extras --dev --bun -r"

// Runner splits a command such as "uv run pytest -q" or "python -m pytest -q" into the number of words
// that belong to the runner, and the command of the tool. It returns no command for any other.
func Runner(words []Word) (skipped int, tool []Word) {
	name := words[0].Program()
	rest, found := subcommand(runnerStarts, append([]Word{{Text: name}}, words[1:]...))
	switch {
	case found:
		rest = afterRunnerOptions(rest)
	case strings.HasPrefix(name, "python") && len(words) > 2 && words[1].Text == "-m":
		rest = words[2:]
	case language(name) != "" && len(words) > 2 && in("manage.py artisan", words[1].Program()):
		rest = words[1:]
	}
	if len(rest) == 0 || strings.HasPrefix(rest[0].Text, "-") {
		return 0, nil
	}
	return len(words) - len(rest), append([]Word{withoutVersion(rest[0])}, rest[1:]...)
}

func afterRunnerOptions(words []Word) []Word {
	for len(words) > 0 {
		switch text := words[0].Text; {
		case in(runnerFlags, text):
			words = words[1:]
		case in("--with --extra --group --python --project", text) && len(words) > 1 && words[1].Literal():
			words = words[2:]
		default:
			return words
		}
	}
	return nil
}
