package shell

import (
	"errors"
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// split reads text as the words of one command.
func split(text, home string) ([]Word, error) {
	if len(text) > MaxBytes || strings.ContainsAny(text, "\x00\n\r") {
		return nil, errors.New("it must be one line")
	}
	var source []*syntax.Word
	p := parsers.Get().(*syntax.Parser)
	defer parsers.Put(p)
	for word, err := range p.WordsSeq(strings.NewReader(text)) {
		if err != nil {
			return nil, fmt.Errorf("it is not one simple command (%w)", err)
		}
		source = append(source, word)
	}
	w := walker{env: Env{Home: home}}
	at := spots{{dir: Unknown}}
	for _, word := range source {
		if len(w.braces(word)) != 1 {
			return nil, errors.New("it has a list in braces")
		}
	}
	return w.expand(source, at), nil
}

// Words reads the command words of a rule. The home folder stays "~".
func Words(rule string) ([]Word, error) {
	words, err := split(rule, "~")
	if err != nil {
		return nil, err
	}
	for len(words) > 0 {
		name, _, assigns := strings.Cut(words[0].Text, "=")
		if !assigns || !syntax.ValidName(name) {
			break
		}
		if !harmless(name) {
			return nil, fmt.Errorf("no rule covers an assignment to %s", name)
		}
		words = words[1:]
	}
	for _, word := range words {
		if !word.Known() {
			return nil, errors.New("it has a variable or a substitution")
		}
	}
	if len(words) == 0 {
		return nil, errors.New("it names no command")
	}
	program := words[0].Text
	isKeyword := syntax.IsKeyword(program) && program != "time"
	if program == "" || isKeyword {
		return nil, fmt.Errorf("%q is not a program", program)
	}
	return words, nil
}

// Wild stands for a wildcard in the words that [WildWords] returns. It is a
// character for private use, which means nothing to a shell.
const Wild = "\uE000"

// markWildcards also quotes the tilde of "~*", which would otherwise name a user.
var markWildcards = strings.NewReplacer(`\\`, `\\`, `\*`, `\*`, "~*", `\~`+Wild, "*", Wild)

// WildWords is [Words] for a rule in which "*" is any text, in quotes or not, and "\*" is a star.
func WildWords(rule string) ([]Word, error) {
	if strings.Contains(rule, Wild) {
		return nil, errors.New("it holds the character U+E000")
	}
	return Words(markWildcards.Replace(rule))
}

// Unwrap strips what is looked through from the start of a command: timeout,
// time, nice and nohup.
func Unwrap(words []Word) []Word {
	for {
		inner := unwrap(words[0].Text, words)
		if len(inner) == 0 {
			return words
		}
		words = inner
	}
}

// Quote writes known words so that [Words] reads them back.
func Quote(words []Word) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if word.Pattern != "" {
			quoted[i] = quoteGlob(word.Pattern)
		} else if word.Text != "" && strings.IndexFunc(word.Text, needsQuotes) < 0 {
			quoted[i] = word.Text
		} else if text, err := syntax.Quote(word.Text, syntax.LangBash); err == nil {
			quoted[i] = text
		} else {
			quoted[i] = "$_" // Not known, so Words refuses it.
		}
	}
	return strings.Join(quoted, " ")
}

func needsQuotes(r rune) bool {
	if r >= 128 {
		return true
	}
	return !isNameByte(byte(r)) && !strings.ContainsRune("-./:=@%+,", r)
}

func quoteGlob(pattern string) string {
	var b strings.Builder
	for _, r := range pattern {
		if r < 128 && needsQuotes(r) && !strings.ContainsRune(`*?[]^\`, r) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}

// Inner returns the script in a line such as /bin/bash -lc 'SCRIPT', or else the line.
func Inner(line string) string {
	if len(line) > MaxBytes {
		return line
	}
	file, err := parse(line)
	if err != nil || len(file.Stmts) != 1 {
		return line
	}
	s := file.Stmts[0]
	call, ok := s.Cmd.(*syntax.CallExpr)
	if !ok || len(s.Redirs) > 0 || s.Background || s.Negated || len(call.Assigns) > 0 || len(call.Args) < 3 {
		return line
	}
	w := walker{}
	at := spots{{dir: Unknown}}
	args := w.expand(call.Args, at)
	if len(args) == 0 || !systemShell(args[0]) {
		return line
	}
	if sh := readShellCall(args); sh.inline && !sh.unusual && len(sh.operands) == 1 && sh.operands[0].Literal() {
		return sh.operands[0].Text
	}
	return line
}
