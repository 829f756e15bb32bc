package gate

import (
	"path"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/internal/shell"
)

// form is an ask or deny rule with options, which a command may give in any
// spelling and order. The words before the first option lead to it in the trie.
type form struct {
	rule    string
	dialect *dialect
	options []wantedOption
	// operands are the other words after the first option. They too may come in any order.
	operands []wildcard
	// exact marks a rule that allows no further operands.
	exact bool
}

type wantedOption struct {
	spellings []string
	// start is set for a long option with a final wildcard, as in --force*.
	start string
	// value is nil if any will do.
	value wildcard
}

// givenOption is one option of a command. A long one has two dashes, however it was written.
type givenOption struct {
	name, value string
}

// arguments are a command's words, sorted.
type arguments struct {
	options  []givenOption
	operands []string
	// certainOperands are the known ones that cannot be the value of an option.
	certainOperands []string
	// mayHoldOptions marks an unknown word that could turn out to be options.
	mayHoldOptions bool
}

// read sorts words into options and operands.
func (d *dialect) read(words []shell.Word) (a arguments) {
	afterDashes, mayBeValue := false, false
	for i := 0; i < len(words); i++ {
		text := words[i].Text
		if !afterDashes && mayBecomeOption(text) {
			a.mayHoldOptions = true
		}
		switch {
		case afterDashes || !isOption(text):
			a.operands = append(a.operands, text)
			if !mayBeValue && words[i].Known() {
				a.certainOperands = append(a.certainOperands, text)
			}
			mayBeValue = false
		case text == "--":
			a.options = append(a.options, givenOption{name: text})
			afterDashes, mayBeValue = true, false
		default:
			a.options = d.appendOptions(a.options, text)
			last := &a.options[len(a.options)-1]
			mayBeValue = last.value == "" && !strings.Contains(text, "=")
			if mayBeValue && d.takesValue(last.name) && i+1 < len(words) && !isOption(words[i+1].Text) {
				i++
				last.value, mayBeValue = words[i].Text, false
			}
		}
	}
	return a
}

func mayBecomeOption(text string) bool {
	known, _, hasUnknown := strings.Cut(text, shell.Unknown)
	isOpenName := strings.HasPrefix(known, "-") && !strings.Contains(known, "=")
	return hasUnknown && (known == "" || isOpenName)
}

// appendOptions appends the options in one word, of which there is at least one.
func (d *dialect) appendOptions(options []givenOption, word string) []givenOption {
	name, value, _ := strings.Cut(word, "=")
	isNumber := strings.Trim(word[1:], "0123456789") == ""
	switch {
	case strings.HasPrefix(word, "--"), isNumber, d.group(name) != nil:
		return append(options, givenOption{name, value})
	case d.oneDash:
		return append(options, givenOption{"-" + name, value})
	}
	for i := 1; i < len(word); i++ {
		letter := "-" + word[i:i+1]
		if i+1 < len(word) && (d.takesValue(letter) || !isAlphanumeric(word[i+1])) {
			return append(options, givenOption{letter, strings.TrimPrefix(word[i+1:], "=")})
		}
		if longhand := d.shorthands[word[i]]; longhand != "" {
			options = d.appendOptions(options, "-"+longhand)
		} else {
			options = append(options, givenOption{name: letter})
		}
	}
	return options
}

func isAlphanumeric(c byte) bool {
	return strings.IndexByte("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789", c) >= 0
}

func hasOptions(command []shell.Word) bool {
	return slices.ContainsFunc(command[1:], func(w shell.Word) bool { return isOption(w.Text) })
}

// addForm files a rule that has options. Any word but the first may hold a wildcard.
func (t *trie) addForm(words []shell.Word, exact bool, rule string) {
	head := 1 + slices.IndexFunc(words[1:], func(w shell.Word) bool { return isOption(w.Text) || hasWild(w) })
	f := form{rule: rule, dialect: dialectOf(words[:head]), exact: exact}
	given := f.dialect.read(words[head:])
	for _, operand := range given.operands {
		if operand != shell.Wild {
			f.operands = append(f.operands, wildcardOf(tidyOperand(operand)))
		}
	}
	for _, option := range given.options {
		// "git checkout -- ." does the same without its dashes.
		if option.name != "--" || len(f.operands) == 0 {
			f.options = append(f.options, f.dialect.want(option))
		}
	}
	node := t.node(words[:head])
	node.forms = append(node.forms, f)
}

func (d *dialect) want(option givenOption) wantedOption {
	name, open := strings.CutSuffix(option.name, shell.Wild)
	wanted := wantedOption{spellings: d.spellings(name)}
	if open {
		wanted.start = name
	}
	if option.value != "" && option.value != shell.Wild {
		wanted.value = wildcardOf(option.value)
	}
	return wanted
}

// tidyOperand makes dist, ./dist and dist/ the same.
func tidyOperand(text string) string {
	if text == "" || strings.Contains(text, shell.Wild) {
		return text
	}
	return path.Clean(text)
}

func (w wildcard) matchesOperand(text, home string) bool {
	tidy := tidyOperand(text)
	return w.matches(text) || w.matches(tidy) || w.matches(withTilde(text, home)) || w.matches(withTilde(tidy, home))
}

// tryForms matches the forms at t, which the words before index at have led to.
func (s *ruleSearch) tryForms(t *trie, at int) {
	if len(t.forms) == 0 {
		return
	}
	// The forms of one node are for one command, so they read its words alike.
	d := t.forms[0].dialect
	a, before := d.read(s.words[at:]), d.read(s.words[1:at])
	a.options = append(a.options, before.options...)
	for i := range t.forms {
		if matches, certain := t.forms[i].match(&a, s.home); matches {
			s.found(t.forms[i].rule, certain)
		}
	}
}

func (f *form) match(a *arguments, home string) (matches, certain bool) {
	isFurther := func(text string) bool {
		return !slices.ContainsFunc(f.operands, func(wanted wildcard) bool { return wanted.matchesOperand(text, home) })
	}
	if f.exact && slices.ContainsFunc(a.certainOperands, isFurther) {
		return false, false
	}
	certain = true
	for _, wanted := range f.options {
		found, possible := wanted.among(a)
		if !found && !possible {
			return false, false
		}
		certain = certain && found
	}
	for _, wanted := range f.operands {
		isWanted := func(text string) bool { return wanted.matchesOperand(text, home) }
		// The rule's operand may be the value of an option, which a command can also join to it.
		isWantedValue := func(o givenOption) bool { return o.value != "" && isWanted(o.value) }
		found := slices.ContainsFunc(a.operands, isWanted) || slices.ContainsFunc(a.options, isWantedValue)
		if !found && !slices.ContainsFunc(a.operands, wanted.mayMatch) {
			return false, false
		}
		certain = certain && found
	}
	return true, certain
}

// among reports whether the option is given, or might be once an unknown word is known.
func (w *wantedOption) among(a *arguments) (found, possible bool) {
	possible = a.mayHoldOptions
	for _, given := range a.options {
		switch {
		case !w.isNamed(given.name):
		case w.value == nil, w.value.matches(given.value):
			return true, true
		case given.value == "" && slices.ContainsFunc(a.operands, w.value.matches):
			return true, true // The value is a word of its own.
		case w.value.mayMatch(given.value):
			possible = true
		}
	}
	return false, possible
}

func (w *wantedOption) isNamed(name string) bool {
	if w.start != "" && strings.HasPrefix(name, w.start) {
		return true
	}
	return slices.ContainsFunc(w.spellings, func(spelling string) bool {
		rest, starts := strings.CutPrefix(spelling, name)
		// --forc is short for --force, but --force is not short for --force-with-lease.
		abbreviates := len(name) > 2 && strings.HasPrefix(name, "--") && !strings.HasPrefix(rest, "-")
		return starts && (rest == "" || abbreviates)
	})
}
