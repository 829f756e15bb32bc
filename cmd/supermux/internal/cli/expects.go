package cli

import (
	"context"
	"encoding/json"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/cmd/supermux/internal/console"
	"github.com/supermux-go/supermux/internal/textfile"
	"github.com/supermux-go/supermux/internal/typed"
)

// pipelineFlags are those of run and send that a script needs.
type pipelineFlags struct {
	report
	stdin    bool
	schema   string
	checks   []string
	attempts int
}

func (f *pipelineFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.stdin, "stdin", false, "add piped input to the prompt")
	flags.StringVar(&f.schema, "schema", "", "hold the answer to the JSON Schema in `FILE`")
	flags.StringArrayVar(&f.checks, "check", nil, "run `COMMAND` after the turn, and send a failure back to the agent; repeatable")
	flags.IntVar(&f.attempts, "attempts", 0, "give the agent `N` tries to pass the checks (default 3)")
	f.report.register(cmd)
}

// turnMessage builds the message of run or send, before anything is started.
func (a *app) turnMessage(cmd *cobra.Command, f *turnFlags, prompt string) (m api.Message, err error) {
	switch {
	case f.detach && f.wanted():
		return m, usagef("--detach returns before there is a result; give --result or --artifacts to supermux wait")
	case cmd.Flags().Changed("attempts") && (f.attempts < 1 || len(f.checks) == 0):
		return m, usagef("--attempts must be 1 or more, and needs --check")
	}
	if f.stdin && prompt != "-" {
		prompt, err = a.withInput(cmd.Context(), prompt)
		if err != nil {
			return m, err
		}
	}
	m, err = a.message(cmd.Context(), prompt, f.images)
	if err != nil {
		return m, err
	}
	m.Checks, m.Attempts = f.checks, f.attempts
	if cmd.Flags().Changed("schema") {
		m.Schema, err = readSchema(f.schema)
	}
	return m, err
}

// withInput adds stdin to a prompt, marked off so that the agent can tell the two apart.
func (a *app) withInput(ctx context.Context, prompt string) (string, error) {
	if console.Usable(os.Stdin) {
		return "", usagef("--stdin is for piped input, and stdin is a terminal; pipe something in, or leave the flag out")
	}
	data, err := readUpTo(ctx, os.Stdin, a.promptRoom(), "the input")
	input := strings.TrimRight(strings.TrimPrefix(string(data), "\ufeff"), "\r\n")
	if err != nil || input == "" {
		return prompt, err
	}
	return prompt + "\n\n<stdin>\n" + input + "\n</stdin>", nil
}

func readSchema(path string) (json.RawMessage, error) {
	text, err := textfile.Read(path)
	if err == nil {
		_, err = typed.Compile(text)
	}
	if err != nil {
		return nil, usagef("--schema %s: %v", path, err)
	}
	return text, nil
}

// noteUnreadInput says so if stdin is a pipe with data that the prompt does not get. It reads none of it.
func (a *app) noteUnreadInput(f *turnFlags, prompt string) {
	info, err := os.Stdin.Stat()
	if f.stdin || prompt == "-" || err != nil || info.Mode()&os.ModeNamedPipe == 0 {
		return
	}
	stdin := []unix.PollFd{{Fd: int32(unix.Stdin), Events: unix.POLLIN}}
	if _, err := unix.Poll(stdin, 0); err == nil && stdin[0].Revents&unix.POLLIN != 0 {
		a.notef("The piped input is not part of the prompt; add it with --stdin.")
	}
}
