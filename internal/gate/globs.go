package gate

import (
	"errors"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// glob is the pattern of a read: or edit: rule.
type glob struct {
	rule string
	// pattern is relative to base.
	pattern string
	base    globBase
	// stem is the folder before the first wildcard.
	stem string
	// needle is the pairs of letters that every match holds, which rules out most rules at a glance.
	needle pairs
}

// pairs is a set of hashes of two adjacent bytes.
type pairs [4]uint64

func pairsOf(text string) (p pairs) {
	for i := 1; i < len(text); i++ {
		hash := text[i-1]*37 + text[i]
		p[hash/64] |= 1 << (hash % 64)
	}
	return p
}

func (p *pairs) holds(q *pairs) bool { return q[0]&^p[0]|q[1]&^p[1]|q[2]&^p[2]|q[3]&^p[3] == 0 }

type globBase uint8

const (
	fromWorkspace globBase = iota
	fromHome
	fromRoot
)

const globSpecials = `*?[]{}\`

func addGlob(into *[]glob, pattern, rule string, restricts bool) error {
	if pattern == "" || !doublestar.ValidatePattern(pattern) || strings.ContainsAny(pattern, "\x00\n") {
		return errors.New("give a glob with balanced brackets, such as docs/** or ~/notes/*.md")
	}
	if slices.Contains(strings.Split(pattern, "/"), "..") || strings.HasPrefix(pattern, "$") || pattern[0] == '~' && !strings.HasPrefix(pattern, "~/") {
		return errors.New(`".." and variables are not expanded; start a glob outside the workspace with "/" or "~/"`)
	}
	if restricts {
		pattern = foldCase(pattern)
	}
	g := glob{rule: rule}
	folder := strings.HasSuffix(pattern, "/") || pattern == "."
	switch name := strings.TrimSuffix(pattern, "/"); {
	case strings.HasPrefix(pattern, "~/"):
		g.base, pattern = fromHome, pattern[1:]
	case path.IsAbs(pattern):
		g.base = fromRoot
	case restricts && strings.HasPrefix(pattern, "**/"):
		g.base = fromRoot
	case restricts && !strings.Contains(name, "/") && name != "." && name != "*" && name != "**":
		g.base, pattern = fromRoot, "**/"+pattern
	}
	if g.pattern = strings.TrimPrefix(path.Clean("/"+pattern), "/"); folder || restricts && !strings.HasSuffix(g.pattern, "**") {
		g.pattern = path.Join(g.pattern, "**")
	}
	stem, needle := literals(g.pattern)
	g.stem, g.needle = stem, pairsOf(needle)
	*into = append(*into, g)
	return nil
}

func literals(pattern string) (stem, needle string) {
	if at := strings.IndexAny(pattern, globSpecials); at >= 0 {
		stem = pattern[:max(0, strings.LastIndexByte(pattern[:at], '/'))]
	}
	if at := strings.IndexAny(pattern, `[{\`); at >= 0 {
		pattern = pattern[:at]
	}
	for piece := range strings.FieldsFuncSeq(pattern, func(r rune) bool { return r == '*' || r == '?' }) {
		if piece = strings.Trim(piece, "/"); len(piece) > len(needle) {
			needle = piece
		}
	}
	return stem, needle
}

// foldCase lets ask and deny rules hold where the usual file system ignores case.
func foldCase(s string) string {
	if runtime.GOOS == "darwin" {
		return strings.ToLower(s)
	}
	return s
}

// matchGlobs returns the first rule that matches file. With above, a folder
// that holds the start of a pattern matches too.
func matchGlobs(globs []glob, file string, bases [3]string, above bool) string {
	if len(globs) == 0 {
		return ""
	}
	has := pairsOf(file)
	var rest [3]string
	var below [3]bool
	for i, base := range bases {
		if below[i] = within(file, base); below[i] {
			rest[i] = strings.TrimPrefix(file[len(base):], "/")
		}
	}
	for i := range globs {
		g := &globs[i]
		name := rest[g.base]
		if below[g.base] && (has.holds(&g.needle) && doublestar.MatchUnvalidated(g.pattern, name) ||
			above && g.stem != "" && (name == "" || within(g.stem, name))) {
			return g.rule
		}
	}
	return ""
}

// escapeGlob returns the pattern that matches only name.
func escapeGlob(name string) string {
	var b strings.Builder
	for i := range len(name) {
		if strings.IndexByte(globSpecials, name[i]) >= 0 || i == 0 && (name[i] == '~' || name[i] == '$' || name[i] == ' ') {
			b.WriteByte('\\')
		}
		b.WriteByte(name[i])
	}
	return b.String()
}

// within reports whether file is dir or lies below it.
func within(file, dir string) bool {
	return dir != "" && (len(file) == len(dir) || dir == "/" || len(file) > len(dir) && file[len(dir)] == '/') && strings.HasPrefix(file, dir)
}
