package shell

import (
	"slices"
	"strings"
)

func forcesPush(key string) bool {
	return strings.HasPrefix(key, "remote.") && (strings.HasSuffix(key, ".mirror") || strings.HasSuffix(key, ".push"))
}

// runsProgram reports whether a git setting names something for git to run, or changes what a push does.
func runsProgram(key string) bool {
	key = strings.ToLower(strings.Trim(key, "'"))
	section, _, _ := strings.Cut(key, ".")
	return strings.Contains(key, ".") && (in("alias include includeif filter pager", section) || forcesPush(key) ||
		in("hookspath fsmonitor sshcommand editor pager askpass helper external textconv command cmd driver program", key[strings.LastIndexByte(key, '.')+1:]))
}

// onlyStyles reports whether git -c KEY=VALUE changes nothing but how the output looks.
func onlyStyles(setting string) bool {
	key, value, _ := strings.Cut(setting, "=")
	key = strings.ToLower(key)
	if key == "core.pager" {
		return value == "cat"
	}
	return hasAnyPrefix(key, "color. advice.") || in("core.quotepath core.abbrev diff.noprefix diff.renames log.date", key)
}

// isPreference reports whether a git setting is known to hold a plain choice. Any other may name a program to run,
// or a place to read, write or send to: git has too many of those to list.
func isPreference(key string) bool {
	const (
		sections = "user. author. committer. color. advice. pull. push. fetch. branch. rebase. rerere. status. log. column. i18n."
		keys     = "init.defaultbranch commit.gpgsign commit.verbose tag.gpgsign tag.sort merge.ff merge.conflictstyle gc.auto " +
			"diff.algorithm diff.renames diff.colormoved diff.noprefix http.postbuffer http.version core.autocrlf core.eol " +
			"core.safecrlf core.filemode core.ignorecase core.quotepath core.longpaths core.whitespace core.abbrev " +
			"core.commentchar core.precomposeunicode core.sparsecheckout"
	)
	key = strings.ToLower(key)
	// git remote sets these two just as well.
	ofRemote := strings.HasPrefix(key, "remote.") && (strings.HasSuffix(key, ".url") || strings.HasSuffix(key, ".fetch"))
	return (hasAnyPrefix(key, sections) || in(keys, key) || ofRemote) && !runsProgram(key)
}

// gitConfig notes the file that git config writes, and reports whether it only reads.
func (w *walker) gitConfig(c *invocation, p parsed) (inspects bool) {
	const (
		scopes  = "--local --global --system --worktree"
		getters = "-l --list --get --get-all --get-regexp --get-urlmatch"
		formats = "-z --null --show-origin --show-scope --name-only --includes --type --bool --int --path --default --all --regexp"
	)
	operands, verb := p.operands, ""
	if len(operands) > 0 && in("set unset get list edit", operands[0].Text) {
		verb, operands = operands[0].Text, operands[1:]
	}
	namesOneKey := verb == "" && len(operands) == 1 && operands[0].Literal() && p.only(scopes, formats, "-f --file")
	if namesOneKey || in("get list", verb) || p.has(getters) {
		w.useAll(c, p.values("-f --file"), Read, false)
		return p.only(scopes, getters, formats, "-f --file") && !in("set unset edit", verb)
	}
	setsPreference := len(operands) > 0 && operands[0].Literal() && isPreference(operands[0].Text) &&
		!slices.ContainsFunc(p.options, func(o option) bool { return strings.HasPrefix(o.name, "--ren") })
	switch {
	case p.has("-f --file"):
		w.useAll(c, p.values("-f --file"), Write, false)
	case p.has("--global"):
		w.use(c, Word{Text: w.home() + "/.gitconfig"}, Write, false)
	case p.has("--system"):
		w.use(c, Word{Text: "/etc/gitconfig"}, Write, false)
	case !setsPreference:
		w.use(c, Word{Text: ".git/config"}, Write, false)
	}
	return false
}
