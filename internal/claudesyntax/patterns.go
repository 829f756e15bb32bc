package claudesyntax

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/supermux-go/supermux/internal/lazy"
)

var (
	// plainWords are those that read the same as a rule of supermux's, and cannot be taken for another kind of rule.
	plainWords = lazy.Regexp(`^[a-z./][\w./-]*( [\w./:=@+,-]+)*$`)
	// freeRedirection needs no rule, and Claude Code leaves it in the rules that it saves.
	freeRedirection = lazy.Regexp(`( +(2>&1|[12&]?> ?/dev/null))+$`)
	windowsPath     = lazy.Regexp(`^[A-Za-z]:[\\/]|\\[\w.]`)
)

// commandRules translates the pattern of a Bash rule.
func commandRules(pattern string, restricts bool) []string {
	if pattern == "**" {
		return []string{"all:commands"}
	}
	start, isPrefix := strings.CutSuffix(pattern, ":*")
	rules := []string{}
	switch {
	case !isPrefix:
		start, isPrefix = strings.CutSuffix(pattern, " *")
	case !restricts:
		// Before ":*", Claude Code takes a star for itself.
		start = strings.ReplaceAll(strings.ReplaceAll(start, `\*`, "*"), "*", `\*`)
	case strings.HasSuffix(start, "="), strings.Contains(start, "://"):
		// "dd if=:*" and "curl https://host/:*" stop in the middle of a word.
		return []string{"like:" + start + "*"}
	case strings.Contains(start, " "):
		// "npm run deploy:*" is often meant for the script deploy:prod too.
		rules = append(rules, "like:"+pattern)
	}
	start = strings.TrimSpace(start)
	if !restricts {
		start = freeRedirection().ReplaceAllString(start, "")
	}
	plain := plainWords().MatchString(start) && !Is(start)
	rule := "like:" + start
	switch {
	case plain && isPrefix:
		rule = start
	case plain:
		rule = "exact:" + start
	case isPrefix:
		rule += " *"
	}
	return append([]string{rule}, rules...)
}

// pathRules translates a gitignore pattern. It starts from the root after "//",
// from the home folder after "~/", and otherwise from the workspace.
func pathRules(kind, pattern string, restricts bool) ([]string, error) {
	switch {
	case strings.HasPrefix(pattern, "!"):
		return nil, errors.New(`"!" makes no exception here; name only the paths that the rule is for`)
	case strings.HasSuffix(pattern, ":*"):
		return nil, errors.New(`":*" is for commands; write a folder as docs/**`)
	case windowsPath().MatchString(pattern):
		return nil, errors.New(`write a path with "/", and start an absolute one with "//"`)
	case strings.HasPrefix(pattern, "$"), strings.Contains("/"+pattern+"/", "/../"):
		return nil, errors.New(`".." and variables are not expanded; start a path outside the workspace with "//" or "~/"`)
	case pattern == "~":
		pattern = "~/"
	}
	globs := allowGlobs(pattern)
	if restricts {
		globs = restrictingGlobs(pattern)
	}
	if !restricts && strings.Contains(pattern, "{") {
		return nil, fmt.Errorf("Claude Code takes braces for themselves; to allow each choice, write %s%s", kind, globs[0]) //nolint:staticcheck // It is a name.
	}
	for i := range globs {
		globs[i] = kind + globs[i]
	}
	return globs, nil
}

func allowGlobs(pattern string) []string {
	glob := pattern
	switch {
	case strings.HasPrefix(pattern, "//"):
		glob = pattern[1:]
	case strings.HasPrefix(pattern, "/"):
		glob = "." + pattern
	}
	isFolder := strings.HasSuffix(glob, "/") || glob == "." || glob == "**"
	if isFolder {
		return []string{glob}
	}
	globs := []string{glob}
	if !strings.Contains(glob, "/") {
		globs[0] = "**/" + glob
	}
	if !strings.ContainsAny(path.Base(glob), "*?[") {
		globs = append(globs, glob+"/**") // The name may be a folder's.
	}
	return globs
}

func restrictingGlobs(pattern string) []string {
	switch {
	case strings.HasPrefix(pattern, "//"):
		return []string{pattern[1:]}
	case strings.HasPrefix(pattern, "/"):
		// One slash means the project, but people who write Read(/etc/shadow) mean the root.
		return []string{"." + pattern, pattern}
	case strings.HasPrefix(pattern, "~/"):
		return []string{pattern}
	}
	// A single name holds at any depth of the workspace, with or without "./" before it or "/**" after it.
	relative := strings.TrimPrefix(pattern, "./")
	name := strings.TrimSuffix(strings.TrimSuffix(relative, "/**"), "/")
	isSingleName := !strings.Contains(name, "/") && strings.Trim(name, ".*") != ""
	if isSingleName && strings.Contains(pattern, "/") {
		return []string{"./**/" + relative}
	}
	return []string{pattern}
}
