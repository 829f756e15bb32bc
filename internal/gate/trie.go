package gate

import (
	"path"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/internal/shell"
)

// trie indexes rules for commands by word, so that matching does not slow with their number.
type trie struct {
	next map[string]*trie
	// prefix and exact are the rules that end here.
	prefix, exact string
	// likes are the rules that go on from here with a wildcard.
	likes []like
	// forms are the ask and deny rules that go on from here with options.
	forms []form
}

// key tells a glob from the same text in quotes.
func key(w shell.Word) string {
	if w.Pattern != "" {
		return shell.Unknown + w.Pattern
	}
	return w.Text
}

// programKey is how ask and deny rules name a program: "git" wherever it is
// installed, and "/deploy.sh" for a script in any folder.
func programKey(w shell.Word) string {
	dir := path.Dir(w.Text)
	installed := path.IsAbs(dir) && strings.HasSuffix(dir, "bin")
	if strings.Contains(w.Text, "/") && !installed {
		return "/" + w.Program()
	}
	return w.Program()
}

// node returns the node that the words lead to, and makes it if need be.
func (t *trie) node(words []shell.Word) *trie {
	for _, word := range words {
		if t.next == nil {
			t.next = map[string]*trie{}
		}
		if t.next[key(word)] == nil {
			t.next[key(word)] = &trie{}
		}
		t = t.next[key(word)]
	}
	return t
}

func (t *trie) insert(words []shell.Word, exact bool, rule string) {
	if exact {
		t.node(words).exact = rule
	} else {
		t.node(words).prefix = rule
	}
}

// match returns a rule that the words start with, word for word.
func (t *trie) match(words []shell.Word, home string) string {
	switch {
	case t == nil:
		return ""
	case t.prefix != "":
		return t.prefix
	case len(words) == 0 && t.exact != "":
		return t.exact
	}
	if rule := t.allowingLike(words, home); rule != "" {
		return rule
	}
	if len(words) == 0 || !words[0].Known() {
		return ""
	}
	if rule := t.next[key(words[0])].match(words[1:], home); rule != "" {
		return rule
	}
	if home != "" && words[0].Pattern == "" && within(words[0].Text, home) {
		return t.next["~"+words[0].Text[len(home):]].match(words[1:], home)
	}
	return ""
}

// restrict is match for ask and deny rules. It looks through the program's folder, and
// through options wherever they stand. A rule that an unknown word may match is not certain.
func (t *trie) restrict(words []shell.Word, home string) (rule string, certain bool) {
	if t.prefix != "" {
		return t.prefix, true
	}
	s := ruleSearch{words: words, home: home}
	name := words[0].Program()
	hasFolder := strings.Contains(words[0].Text, "/")
	s.tryLikes(t, words)
	if hasFolder && len(t.likes) > 0 {
		s.tryLikes(t, append([]shell.Word{{Text: name}}, words[1:]...))
	}
	s.visit(t.next[name], 1)
	if hasFolder {
		s.visit(t.next["/"+name], 1)
	}
	return s.rule, s.certain
}

// ruleSearch looks for the ask or deny rule that one command matches.
type ruleSearch struct {
	words []shell.Word
	home  string

	rule    string
	certain bool
}

// found keeps the first certain rule. Of the doubtful ones it keeps the least, so that a reason does not vary.
func (s *ruleSearch) found(rule string, certain bool) {
	if rule == "" || s.certain {
		return
	}
	if certain || s.rule == "" || rule < s.rule {
		s.rule, s.certain = rule, certain
	}
}

// maxLikeStarts bounds the places at which a wildcard rule is tried, so that the cost stays in step with the line.
const maxLikeStarts = 32

// visit matches the rules at and below t against the words from index at.
func (s *ruleSearch) visit(t *trie, at int) {
	if t == nil || s.certain {
		return
	}
	s.found(t.prefix, true)
	if at == len(s.words) {
		s.found(t.exact, true)
	}
	s.tryLikes(t, s.words[at:])
	s.tryForms(t, at)
	// The line's reader gives each git command a second time without the options before its subcommand.
	skipsOptions := at > 1 || s.words[0].Program() != "git"
	var visited []*trie
	for i := at; i < len(s.words) && !s.certain; i++ {
		word := s.words[i]
		isLast := !skipsOptions || !mayBeOption(s.words, i)
		if i > at && (isLast || i < at+maxLikeStarts) {
			s.tryLikes(t, s.words[i:])
		}
		if !word.Known() {
			s.tryUnknown(t, word)
		}
		// A word that comes again among the options leads nowhere new.
		if next := s.child(t, word); next != nil && (isLast || !slices.Contains(visited, next)) {
			visited = append(visited, next)
			s.visit(next, i+1)
		}
		if isLast {
			break
		}
	}
}

func (s *ruleSearch) child(t *trie, word shell.Word) *trie {
	if next := t.next[key(word)]; next != nil || word.Pattern != "" {
		return next
	}
	return t.next[withTilde(word.Text, s.home)]
}

// tryUnknown notes the rules that the word could lead to once it is known.
func (s *ruleSearch) tryUnknown(t *trie, word shell.Word) {
	start, _, _ := strings.Cut(word.Text, shell.Unknown)
	for text, next := range t.next {
		if strings.HasPrefix(text, start) {
			s.found(next.first(), false)
		}
	}
}

// mayBeOption reports whether words[i] is an option, or may be the value of the one before it.
func mayBeOption(words []shell.Word, i int) bool {
	before := words[i-1].Text
	mayBeValue := isOption(before) && before != "--" && !strings.Contains(before, "=")
	return isOption(words[i].Text) || mayBeValue
}

func isOption(text string) bool { return len(text) > 1 && text[0] == '-' }

// withTilde writes a path in the home folder as a rule does.
func withTilde(text, home string) string {
	if within(text, home) {
		return "~" + text[len(home):]
	}
	return text
}

// first returns the least rule at or below t, so that a reason does not vary.
func (t *trie) first() (rule string) {
	switch {
	case t.prefix != "" || t.exact != "":
		return max(t.prefix, t.exact)
	case len(t.forms) > 0:
		return t.forms[0].rule
	case len(t.likes) > 0:
		return t.likes[0].rule
	}
	for _, next := range t.next {
		if found := next.first(); rule == "" || found < rule {
			rule = found
		}
	}
	return rule
}
