package shell

import (
	"slices"
	"strings"
)

// githubReads are the subcommands of gh that only fetch. A "+" joins the two words of one.
const githubReads = "status version auth+status pr+view pr+list pr+ls pr+diff pr+checks pr+status " +
	"issue+view issue+list issue+ls issue+status run+view run+list run+ls run+watch workflow+view workflow+list " +
	"repo+view repo+list release+view release+list release+ls label+list cache+list gist+view gist+list org+list " +
	"ruleset+view ruleset+list ruleset+check project+view project+list project+item-list project+field-list " +
	"search+code search+commits search+issues search+prs search+repos"

// readsGitHub reports whether gh, given these arguments, only fetches from GitHub and prints the answer.
func readsGitHub(args []Word) bool {
	if slices.ContainsFunc(args, mayHideOption) {
		return false
	}
	if len(args) > 0 && args[0].Text == "api" {
		return githubAPIReads(args[1:])
	}
	if len(args) == 1 && args[0].Text == "--version" {
		return true
	}
	// gh finds its subcommand past any option, so only the one that names a repository may come first.
	start := args
	if len(start) > 2 && in("-R --repo", start[0].Text) {
		start = start[2:]
	}
	if _, ok := subcommand(githubReads, start); !ok {
		return false
	}
	valued, opensBrowser := "-R -q -S --repo --jq --search", "-w --web"
	if start[0].Text == "run" && in("list ls", start[1].Text) {
		valued, opensBrowser = valued+" -w", "--web" // Here -w names a workflow.
	}
	p := getopt(args, valued, false)
	showsToken := start[0].Text == "auth" && p.has("-t -h --show-token")
	return !showsToken && !p.has(opensBrowser) && !p.has("--hostname") && !filterEscapes(p) &&
		!slices.ContainsFunc(p.values("-R --repo"), repositoryElsewhere) && !slices.ContainsFunc(p.operands, addressElsewhere) &&
		(start[0].Text != "repo" || !slices.ContainsFunc(p.operands, repositoryElsewhere))
}

// mayHideOption reports whether the shell could turn a word into an option that the text does not show.
func mayHideOption(word Word) bool {
	if word.Pattern == "" {
		return !word.Known()
	}
	startsAsPath := isNameByte(word.Text[0]) || word.Text[0] == '/' || word.Text[0] == '.'
	return !word.Known() || !startsAsPath
}

// filterEscapes reports whether a --jq filter can print the environment, which holds the token.
func filterEscapes(p parsed) bool {
	return slices.ContainsFunc(p.values("-q --jq"), func(filter Word) bool { return jqEscapes().MatchString(filter.Text) })
}

// repositoryElsewhere reports whether [HOST/]OWNER/REPO names another host than GitHub.
func repositoryElsewhere(repository Word) bool {
	name := strings.TrimPrefix(strings.TrimPrefix(repository.Text, "https://"), "github.com/")
	return strings.Count(name, "/") > 1 || strings.Contains(name, ":")
}

func addressElsewhere(word Word) bool {
	onGitHub := strings.HasPrefix(word.Text, "https://github.com/") || strings.HasPrefix(word.Text, "https://api.github.com/")
	return strings.Contains(word.Text, "://") && !onGitHub
}

// githubAPIReads reports whether gh api sends a GET, or a GraphQL query that changes nothing.
func githubAPIReads(args []Word) bool {
	const (
		fieldOptions = "-f -F --raw-field --field"
		valued       = fieldOptions + " -X -H -q -t -p --method --header --jq --template --preview --cache"
	)
	p := getopt(args, valued, false)
	if !p.only(valued, "-i --include --paginate --slurp --silent") || len(p.operands) != 1 {
		return false
	}
	if addressElsewhere(p.operands[0]) || filterEscapes(p) || slices.ContainsFunc(p.values("-H --header"), unusualHeader) {
		return false
	}
	fields, methods := p.values(fieldOptions), p.values("-X --method")
	sendsFile := func(field Word) bool { return strings.Contains(field.Text, "=@") }
	if slices.ContainsFunc(fields, sendsFile) {
		return false
	}
	if strings.Contains(p.operands[0].Text, "graphql") && strings.Contains(joinWords(args), "mutation") {
		return false
	}
	if len(methods) == 0 {
		return len(fields) == 0 || p.operands[0].Text == "graphql" // A field makes it a POST.
	}
	return !slices.ContainsFunc(methods, func(method Word) bool { return !in("GET HEAD", strings.ToUpper(method.Text)) })
}

// unusualHeader reports whether a header does more than choose the answer's format. One can override the method.
func unusualHeader(header Word) bool {
	name, _, _ := strings.Cut(strings.ToLower(header.Text), ":")
	return !in("accept x-github-api-version", name)
}
