// Package git runs git on files that an agent controls. Whatever a repository's
// own settings say, a command here runs no hook and no file monitor, and reaches
// no remote. A caller that lets git read or write a work tree must also keep the
// repository's filters out, as [Command.WithoutLocalFilters] does.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// ErrNotInstalled is the error of every command when there is no git to run.
var ErrNotInstalled = errors.New("git is not on the hub's PATH, or only where a sandboxed agent can write; install it")

// Command is where and how to run git. The zero value reads no user's settings.
type Command struct {
	// Dir is the working folder.
	Dir string
	// Env is the whole environment, but for PATH and what this package sets.
	Env []string
	// Lock, if set, is a locked file for git to inherit. The lock then lasts until
	// git has ended, even if this process is killed first.
	Lock *os.File

	settings [][2]string
}

// Error is a command that ran and failed.
type Error struct {
	Command  string
	ExitCode int
	Stderr   string
}

func (e *Error) Error() string { return "git " + e.Command + " failed: " + e.Stderr }

// ExitCode returns the status that a failed command ended with, or -1.
func ExitCode(err error) int {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.ExitCode
	}
	return -1
}

// UserEnv returns env without the variables that would aim git at another
// repository. What is left still finds the user's own settings and identity.
func UserEnv(env []string) []string {
	kept := []string{"GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_CONFIG_GLOBAL=", "GIT_CONFIG_SYSTEM=", "GIT_CONFIG_NOSYSTEM="}
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		isKept := slices.ContainsFunc(kept, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
		return strings.HasPrefix(entry, "GIT_") && !isKept
	})
}

// With returns the command with one more setting, which beats every config file. The key has no = in it.
func (c Command) With(key, value string) Command {
	c.settings = append(slices.Clip(c.settings), [2]string{key, value})
	return c
}

// WithEnv returns the command with more variables.
func (c Command) WithEnv(entries ...string) Command {
	c.Env = slices.Concat(c.Env, entries)
	return c
}

// WithoutLocalFilters switches off the filters that the repository's own config
// defines, and names them. Those of the user's config, such as LFS, stay.
func (c Command) WithoutLocalFilters(ctx context.Context) (Command, []string, error) {
	out, err := c.Run(ctx, nil, "config", "-z", "--show-scope", "--name-only", "--list")
	if err != nil {
		return c, nil, err
	}
	var names []string
	for pair := range slices.Chunk(Fields(out), 2) {
		scope, key := pair[0], pair[len(pair)-1]
		rest, isFilter := strings.CutPrefix(key, "filter.")
		dot := strings.LastIndexByte(rest, '.')
		isLocal := scope == "local" || scope == "worktree"
		if isFilter && isLocal && dot >= 0 && !slices.Contains(names, rest[:dot]) {
			names = append(names, rest[:dot])
		}
	}
	for _, name := range names {
		if strings.Contains(name, "=") {
			return c, nil, fmt.Errorf("the repository's filter %.80q cannot be switched off; give it a name with no = in it", name)
		}
		prefix := "filter." + name + "."
		c = c.With(prefix+"clean", "").With(prefix+"smudge", "").With(prefix+"process", "")
		c = c.With(prefix+"required", "false")
	}
	return c, names, nil
}

// Run returns what the command printed, also when it failed.
func (c Command) Run(ctx context.Context, stdin []byte, args ...string) ([]byte, error) {
	var out bytes.Buffer
	_, err := c.Stream(ctx, stdin, &out, args...)
	return out.Bytes(), err
}

// Line is [Command.Run] for a command that prints one line.
func (c Command) Line(ctx context.Context, stdin []byte, args ...string) (string, error) {
	out, err := c.Run(ctx, stdin, args...)
	return strings.TrimSuffix(string(out), "\n"), err
}

// Stream writes the command's output to stdout, and returns its warnings.
func (c Command) Stream(ctx context.Context, stdin []byte, stdout io.Writer, args ...string) (string, error) {
	path := searchPath()
	program, err := findGit(path)
	if err != nil {
		return "", err
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, append(c.options(), args...)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = c.Dir, c.environment(path), stdout, &stderr
	cmd.WaitDelay = 10 * time.Second
	if stdin != nil {
		cmd.Stdin = bytes.NewReader(stdin)
	}
	if c.Lock != nil {
		cmd.ExtraFiles = []*os.File{c.Lock}
	}
	err = cmd.Run()
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return stderr.String(), nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case exited:
		return "", &Error{Command: args[0], ExitCode: exit.ExitCode(), Stderr: lastLines(stderr.String())}
	}
	return "", fmt.Errorf("git %s: %w", args[0], err)
}

// options passes the settings by -c. Before version 2.31, git ignores those in variables without a word.
func (c Command) options() (options []string) {
	c = c.With("core.hooksPath", os.DevNull).With("core.fsmonitor", "").With("submodule.recurse", "false")
	for _, setting := range c.settings {
		options = append(options, "-c", setting[0]+"="+setting[1])
	}
	return options
}

func (c Command) environment(path []string) []string {
	return slices.Concat([]string{"PATH=" + strings.Join(path, ":")}, c.Env, []string{
		"LC_ALL=C", "GIT_ALLOW_PROTOCOL=none", "GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0",
	})
}

// lastLines keeps the end of a long complaint, where git says why it stopped.
func lastLines(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-3):], "; ")
}

// Fields splits the output of a command that was given -z.
func Fields(out []byte) []string {
	if len(out) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")
}

// Input joins the records for a command that is given -z.
func Input(records []string) []byte {
	input := []byte{}
	for _, record := range records {
		input = append(append(input, record...), 0)
	}
	return input
}
