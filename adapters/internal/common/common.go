// Package common holds the small conversions that several adapters need.
package common

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// Diff returns the change from before to after as a unified diff. A text that stays
// the same gives only the file's header, so that a reader can tell it from a missing diff.
func Diff(path, before, after string) string {
	if before == after && before != "" {
		return "--- " + path + "\n+++ " + path + "\n"
	}
	return udiff.Unified(path, path, before, after)
}

// Host returns the URL's host in lower case and without its port, or "" if it
// has none.
func Host(rawURL string) string {
	// Agents parse URLs as browsers do, where a backslash ends the host.
	u, err := url.Parse(strings.ReplaceAll(strings.TrimSpace(rawURL), `\`, "/"))
	if err != nil {
		return ""
	}
	return strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
}

// GlobPath returns the path that a search's pattern names if it can lead out of
// the folder, or else "".
func GlobPath(folder, pattern string) string {
	switch {
	case filepath.IsAbs(pattern), strings.HasPrefix(pattern, "~"):
		return pattern
	case strings.Contains(pattern, ".."):
		return folder + "/" + pattern
	}
	return ""
}

// Getenv returns the variable's value in env. As for a process, the last one counts.
func Getenv(env []string, name string) string {
	for _, pair := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

// SetEnv returns a copy of env in which the variable has the value.
func SetEnv(env []string, name, value string) []string {
	return append(UnsetEnv(env, name), name+"="+value)
}

// UnsetEnv returns a copy of env without the variables.
func UnsetEnv(env []string, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(names, name)
	})
}

// ShellLine quotes the words so that a POSIX shell runs them as they are.
func ShellLine(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}

// SkillLinks returns [adapters.Plan.Links] that gather the skills in one folder.
func SkillLinks(folder string, skills []string) map[string]string {
	links := map[string]string{}
	for _, skill := range skills {
		links[filepath.Join(folder, filepath.Base(skill))] = skill
	}
	return links
}
