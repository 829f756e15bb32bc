// Package slash expands a user's own slash commands into the prompts that they stand for.
//
// An agent that expanded one itself would run the shell lines in it, and read the files that
// it names, where the gate cannot see. Here they stay text, and the model does them through the gate.
package slash

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/pelletier/go-toml/v2"

	"github.com/supermux-go/supermux/internal/lazy"
	"github.com/supermux-go/supermux/internal/skills"
	"github.com/supermux-go/supermux/internal/textfile"
)

// Compact is the message that has an agent replace its conversation with a summary.
const Compact = "/compact"

// IsCompact reports whether a message is [Compact].
func IsCompact(text string) bool { return strings.TrimSpace(text) == Compact }

// Source is where an agent keeps commands.
type Source struct {
	// Pattern is the path of a command's file, with * for its name, as in /commands/*.md or /skills/*/SKILL.md.
	// A file that ends in .toml has its text under the key "prompt".
	Pattern string
	// Prefix may stand before a name, as "prompts:" does on Codex.
	Prefix string
	// FromZero says that $0 is the first argument, and not $1.
	FromZero bool
}

var (
	invocation  = lazy.Regexp(`(?s)^\s*/(\w[\w.-]{0,99}(?:[:/]\w[\w.-]{0,99}){0,4})(?:\s+(.*))?$`)
	placeholder = lazy.Regexp(`\$ARGUMENTS\[\d\]|\$ARGUMENTS|\$\d\b|\{\{args\}\}`)
	argument    = lazy.Regexp(`"[^"]*"|'[^']*'|\S+`)
	shellLine   = lazy.Regexp("(?m)(^|\\s)(!`[^`\n]+`|!\\{.+\\})")
)

const shellNote = "A command above that follows an exclamation mark has not been run. Run it first, and use its output in its place."

// Expand returns the prompt that a message stands for, or the message itself if it names no
// command. The skills come first, and then the sources in order. The error names a file that cannot be read.
func Expand(message string, skillFolders []string, sources []Source) (string, error) {
	if !strings.HasPrefix(strings.TrimSpace(message), "/") {
		return message, nil // most prompts, which need not wait for the expression to be compiled
	}
	match := invocation().FindStringSubmatch(message)
	if match == nil || IsCompact(message) {
		return message, nil
	}
	name, arguments := match[1], strings.TrimSpace(match[2])
	for _, skill := range skillFolders {
		if filepath.Base(skill) == name {
			return Source{FromZero: true}.expand(filepath.Join(skill, skills.File), arguments)
		}
	}
	for _, source := range sources {
		star := strings.LastIndexByte(source.Pattern, '*')
		below := strings.ReplaceAll(strings.TrimPrefix(name, source.Prefix), ":", "/")
		prompt, err := source.expand(source.Pattern[:star]+below+source.Pattern[star+1:], arguments)
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return prompt, err
		}
	}
	return message, nil
}

func (s Source) expand(path, arguments string) (string, error) {
	template, err := readTemplate(path)
	if err != nil {
		return "", fmt.Errorf("cannot use the command in %s: %w; correct the file", path, err)
	}
	prompt := s.fill(template, arguments)
	if filepath.Base(path) == skills.File {
		prompt = "Follow this skill. Its paths start from " + filepath.Dir(path) + ".\n\n" + prompt
	}
	if shellLine().MatchString(template) {
		prompt += "\n\n" + shellNote
	}
	return prompt, nil
}

func readTemplate(path string) (string, error) {
	content, err := textfile.Read(path)
	if err != nil {
		return "", err
	}
	var command struct {
		Prompt string `toml:"prompt"`
	}
	if filepath.Ext(path) == ".toml" {
		err = toml.Unmarshal(content, &command)
	} else {
		_, command.Prompt = skills.SplitHeader(string(content))
	}
	if err == nil && strings.TrimSpace(command.Prompt) == "" {
		err = errors.New("it holds no prompt")
	}
	return strings.TrimSpace(command.Prompt), err
}

// fill puts the arguments in their places, or after the text if it has no place for them.
func (s Source) fill(template, arguments string) string {
	words := argument().FindAllString(arguments, -1)
	used := false
	prompt := placeholder().ReplaceAllStringFunc(template, func(place string) string {
		index, err := strconv.Atoi(strings.Trim(place, "$ARGUMENTS[]"))
		if err != nil {
			used = true
			return arguments
		}
		if !s.FromZero && !strings.HasSuffix(place, "]") {
			index--
		}
		if index < 0 || index >= len(words) {
			return place // It may be a price, or part of a script.
		}
		used = true
		return unquoted(words[index])
	})
	if used || arguments == "" {
		return prompt
	}
	return prompt + "\n\n" + arguments
}

func unquoted(word string) string {
	quote := word[:1]
	if len(word) > 1 && strings.Contains(`"'`, quote) && strings.HasSuffix(word, quote) {
		return word[1 : len(word)-1]
	}
	return word
}
