package gate

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/internal/lazy"
	"github.com/supermux-go/supermux/internal/shell"
)

// wildcard is a pattern, as the pieces of text between its stars.
type wildcard []string

func wildcardOf(text string) wildcard { return strings.Split(text, shell.Wild) }

func (w wildcard) matches(text string) bool {
	text, starts := strings.CutPrefix(text, w[0])
	if !starts || len(w) == 1 {
		return starts && text == ""
	}
	for _, piece := range w[1 : len(w)-1] {
		_, after, found := strings.Cut(text, piece)
		if !found {
			return false
		}
		text = after
	}
	return strings.HasSuffix(text, w[len(w)-1])
}

// mayMatch reports whether text has an unknown part, and agrees with the pattern up to there.
func (w wildcard) mayMatch(text string) bool {
	known, _, hasUnknown := strings.Cut(text, shell.Unknown)
	return hasUnknown && (strings.HasPrefix(known, w[0]) || strings.HasPrefix(w[0], known))
}

// like is a rule with a wildcard.
type like struct {
	rule    string
	pattern wildcard
	// anyProgram marks a rule that starts with its wildcard. Every unknown word might
	// match such a rule, so it would ask about too much if that counted as a doubt.
	anyProgram bool
}

// wordBreak joins words for an allow rule, so that a space in the rule never matches one inside a quoted word.
const wordBreak = "\x01"

func hasWild(w shell.Word) bool { return strings.Contains(w.Text, shell.Wild) }

// addLike adds the pattern of a like: rule.
func (x *index) addLike(pattern, rule string) error {
	if pattern == "" {
		return errors.New("it names no command" + commandCure)
	}
	words, err := shell.WildWords(pattern)
	if err != nil && !x.restricts {
		return fmt.Errorf("%w"+commandCure, err)
	}
	if x.restricts && (err != nil || isDeclaration(words[0].Text)) {
		x.lines = append(x.lines, linePatternOf(pattern, rule))
		return nil
	}
	first, last := slices.IndexFunc(words, hasWild), len(words)-1
	endsOpen := last > 0 && words[last].Text == shell.Wild
	switch {
	case first < 0:
		x.addWords(&x.commands, words, true, rule)
	case first == last && endsOpen:
		x.addWords(&x.commands, words[:last], false, rule)
	case !x.restricts:
		x.commands.addLike(words, first, wordBreak, rule)
	default:
		if first > 0 {
			words[0] = shell.Word{Text: programKey(words[0])}
		}
		if first > 0 && hasOptions(words) {
			x.commands.addForm(words, false, rule)
		}
		x.commands.addLike(words, first, " ", rule)
		if endsOpen {
			x.commands.addLike(words[:last], first, " ", rule)
		}
	}
	return nil
}

// isDeclaration reports whether the shell's grammar, and not a command, reads a line that starts with name.
func isDeclaration(name string) bool {
	return slices.Contains([]string{"export", "declare", "typeset", "local", "readonly", "let"}, name)
}

// addLike files a rule under its words before index first, which holds the first wildcard.
func (t *trie) addLike(words []shell.Word, first int, separator, rule string) {
	pattern := wildcardOf(joinWords(words[first:], separator, ""))
	node := t.node(words[:first])
	node.likes = append(node.likes, like{rule: rule, pattern: pattern, anyProgram: first == 0 && pattern[0] == ""})
}

// joinWords writes paths in home with a tilde, unless home is empty.
func joinWords(words []shell.Word, separator, home string) string {
	var text strings.Builder
	for i, word := range words {
		if i > 0 {
			text.WriteString(separator)
		}
		text.WriteString(withTilde(word.Text, home))
	}
	return text.String()
}

func (t *trie) allowingLike(words []shell.Word, home string) string {
	holdsBreak := func(w shell.Word) bool { return strings.Contains(w.Text, wordBreak) }
	if len(t.likes) == 0 || len(words) == 0 || slices.ContainsFunc(words, holdsBreak) {
		return ""
	}
	text, short := joinWords(words, wordBreak, ""), joinWords(words, wordBreak, home)
	for _, l := range t.likes {
		if l.pattern.matches(text) || l.pattern.matches(short) {
			return l.rule
		}
	}
	return ""
}

func (s *ruleSearch) tryLikes(t *trie, words []shell.Word) {
	if len(t.likes) == 0 {
		return
	}
	text, short := joinWords(words, " ", ""), joinWords(words, " ", s.home)
	for _, l := range t.likes {
		if l.pattern.matches(text) || l.pattern.matches(short) {
			s.found(l.rule, true)
		} else if !l.anyProgram && l.pattern.mayMatch(text) {
			s.found(l.rule, false)
		}
	}
}

// linePattern is an ask or deny rule that is more than one command's words, such
// as "curl * | sh". It is looked for in the text of the line.
type linePattern struct {
	rule    string
	pattern wildcard
	// program, if set, must run in the line. That keeps a mere mention, as in a commit message, from matching.
	program string
}

var (
	// lineToken is an operator or a word. Quotes and brackets only part tokens.
	lineToken   = lazy.Regexp("[|&;<>]+|[^|&;<>\\s'\"`(){}]+")
	programName = lazy.Regexp(`^[a-z][\w.-]*$`)
)

// linePatternOf puts two spaces between tokens, so that each has its own on both sides and a star may match nothing.
func linePatternOf(pattern, rule string) linePattern {
	p := linePattern{rule: rule}
	tokens := lineToken().FindAllString(pattern, -1)
	text := "*"
	for i, token := range tokens {
		switch {
		case token == "*":
			text += token
		case token == "|" && i > 0:
			text += "* | " // "curl | sh" is meant for curl with any arguments.
		default:
			text += " " + token + " "
		}
	}
	if len(tokens) == 0 {
		text += " " + pattern + " "
	} else if _, err := shell.Words(tokens[0]); err == nil && programName().MatchString(tokens[0]) && !isDeclaration(tokens[0]) {
		p.program = tokens[0]
	}
	p.pattern = strings.Split(text+"*", "*")
	return p
}

// line returns a rule whose pattern is found in the call's command line.
func (x *index) line(f *Facts) string {
	if len(x.lines) == 0 || f.call.Command == "" || len(f.call.Command) > shell.MaxBytes {
		return ""
	}
	text := " " + strings.Join(lineToken().FindAllString(f.call.Command, -1), "  ") + " "
	withoutSudo := strings.ReplaceAll(text, " sudo ", "")
	for _, p := range x.lines {
		runsProgram := func(c shell.Command) bool { return c.Args[0].Program() == p.program }
		if p.program != "" && !slices.ContainsFunc(f.script.Commands, runsProgram) {
			continue
		}
		if p.pattern.matches(text) || p.pattern.matches(withoutSudo) {
			return p.rule
		}
	}
	return ""
}
