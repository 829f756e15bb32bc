package acp

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"unicode"
)

// arguments are those of a call that matter to the gate, under any of the names
// that agents give them.
type arguments struct {
	command, dir, url, glob, plan string
	// operands follow the command, where an agent gives them apart from it.
	operands string
	paths    []string
	// unclear says that what runs may be other than the line, and twoURLs the
	// same of the URL.
	unclear, twoURLs bool
}

func readArguments(input []byte) (a arguments) {
	for name, value := range members(input) {
		switch string(name) {
		case "command", "cmd", "CommandLine":
			a.takeWords(&a.command, value)
		case "args", "arguments", "argv":
			a.takeWords(&a.operands, value)
		case "cwd", "workdir", "Cwd", "working_directory":
			a.unclear = !agree(&a.dir, stringOf(value)) || a.unclear
		case "env":
			a.unclear = a.unclear || !isEmpty(value)
		case "url", "Url", "uri":
			a.twoURLs = !agree(&a.url, stringOf(value)) || a.twoURLs
		case "glob", "glob_pattern", "include":
			a.glob = stringOf(value)
		case "plan":
			a.plan = stringOf(value)
		case "path", "Path", "filePath", "filepath", "file_path", "absolute_path", "target_file", "target_directory",
			"dir_path", "source", "destination", "old_path", "new_path", "oldPath", "newPath":
			a.paths = addPath(a.paths, stringOf(value))
		case "paths":
			for _, path := range parse[[]string](value) {
				a.paths = addPath(a.paths, path)
			}
		}
	}
	return a
}

// agree keeps the first value that is given, and reports false for a second
// that differs: there is no telling which name the agent reads.
func agree(kept *string, value string) bool {
	*kept = cmp.Or(*kept, value)
	return value == "" || value == *kept
}

// takeWords reads a part of a command that is a line, or a list of words.
func (a *arguments) takeWords(into *string, value []byte) {
	line := stringOf(value)
	if line == "" && !isEmpty(value) {
		var words []string
		a.unclear = json.Unmarshal(value, &words) != nil || a.unclear
		line = quoted(words)
	}
	a.unclear = !agree(into, line) || a.unclear
}

func isEmpty(value []byte) bool {
	return slices.Contains([]string{"null", `""`, "[]", "{}"}, string(value))
}

func quoted(words []string) string {
	for i, word := range words {
		if word == "" || strings.ContainsFunc(word, needsQuotes) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

func needsQuotes(r rune) bool {
	alphanumeric := unicode.IsLetter(r) || unicode.IsDigit(r)
	plain := alphanumeric || strings.ContainsRune("-_./:@%+,", r)
	return r > unicode.MaxASCII || !plain
}

// line is the whole command.
func (a *arguments) line() string {
	if a.command == "" || a.operands == "" {
		return a.command
	}
	return a.command + " " + a.operands
}

// fillFrom adds what a request left out and an earlier update had.
func (a *arguments) fillFrom(b arguments) {
	a.command = cmp.Or(a.command, b.command)
	if a.command == b.command {
		a.operands, a.unclear = cmp.Or(a.operands, b.operands), a.unclear || b.unclear
	}
	if a.url == "" {
		a.url, a.twoURLs = b.url, b.twoURLs
	}
	a.dir, a.glob, a.plan = cmp.Or(a.dir, b.dir), cmp.Or(a.glob, b.glob), cmp.Or(a.plan, b.plan)
	for _, path := range b.paths {
		a.paths = addPath(a.paths, path)
	}
}

func addPath(paths []string, path string) []string {
	if path == "" || slices.Contains(paths, path) {
		return paths
	}
	return append(paths, path)
}
