package gate

import (
	"path"
	"strings"

	"github.com/supermux-go/supermux/internal/shell"
)

// trie indexes rules for commands by word, so that matching does not slow with their number.
type trie struct {
	next map[string]*trie
	// prefix and exact are the rules that end here.
	prefix, exact string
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
	if dir := path.Dir(w.Text); strings.Contains(w.Text, "/") && (!path.IsAbs(dir) || !strings.HasSuffix(dir, "bin")) {
		return "/" + w.Program()
	}
	return w.Program()
}

func (t *trie) insert(words []shell.Word, exact bool, rule string) {
	for _, word := range words {
		if t.next == nil {
			t.next = map[string]*trie{}
		}
		if t.next[key(word)] == nil {
			t.next[key(word)] = &trie{}
		}
		t = t.next[key(word)]
	}
	if exact {
		t.exact = rule
	} else {
		t.prefix = rule
	}
}

// match returns a rule that the words start with, word for word.
func (t *trie) match(words []shell.Word, home string) string {
	switch {
	case t == nil:
		return ""
	case t.prefix != "":
		return t.prefix
	case len(words) == 0:
		return t.exact
	case !words[0].Known():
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

// restrict is match for ask and deny rules. It looks through the program's folder
// and the options before a subcommand. A rule that an unknown word may match is not certain.
func (t *trie) restrict(words []shell.Word, home string) (rule string, certain bool) {
	if t.prefix != "" || t.next == nil {
		return t.prefix, true
	}
	name := words[0].Program()
	starts := [2]*trie{t.next[name]}
	if strings.Contains(words[0].Text, "/") {
		starts[1] = t.next["/"+name]
	}
	for _, start := range starts {
		for rest := words[1:]; start != nil; rest = rest[1:] {
			if found := start.match(rest, home); found != "" {
				return found, true
			}
			if rule == "" {
				rule = start.possible(rest)
			}
			// The word may be an option, or the value of the one before it.
			before := words[len(words)-len(rest)-1].Text
			if len(rest) == 0 || name == "git" || !strings.HasPrefix(rest[0].Text, "-") && (!strings.HasPrefix(before, "-") || strings.Contains(before, "=")) {
				break
			}
		}
	}
	return rule, false
}

// possible returns a rule that the words could match once an unknown one among them is known.
func (t *trie) possible(words []shell.Word) (rule string) {
	for ; t != nil && len(words) > 0; t, words = t.next[key(words[0])], words[1:] {
		start, _, unknown := strings.Cut(words[0].Text, shell.Unknown)
		if !unknown {
			continue
		}
		for word, next := range t.next {
			if found := next.first(); strings.HasPrefix(word, start) && (rule == "" || found < rule) {
				rule = found
			}
		}
		break
	}
	return rule
}

// first returns the least rule at or below t, so that a reason does not vary.
func (t *trie) first() (rule string) {
	if rule = max(t.prefix, t.exact); rule != "" {
		return rule
	}
	for _, next := range t.next {
		if found := next.first(); rule == "" || found < rule {
			rule = found
		}
	}
	return rule
}
