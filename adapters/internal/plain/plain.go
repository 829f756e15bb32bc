// Package plain reads what an agent's CLI has stored, by asking it or from its files.
package plain

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"github.com/supermux-go/supermux/adapters/internal/rpc"
	"github.com/supermux-go/supermux/api"
)

// Ask starts a CLI that speaks JSON-RPC, has ask make its calls, and then ends the CLI.
func Ask(ctx context.Context, argv, env []string, dir string, ask func(*rpc.Client) error) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env, cmd.Dir = env, dir
	// A CLI from npm is a script that starts the real program.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	stdin, errIn := cmd.StdinPipe()
	stdout, errOut := cmd.StdoutPipe()
	if err := errors.Join(errIn, errOut); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return api.Errorf(api.ErrAgentNotInstalled, "cannot start %s: %v; supermux doctor says how to install it", argv[0], err)
	}
	c := &conn{stdin: stdin, lines: make(chan []byte)}
	go c.read(ctx, stdout)
	err := ask(rpc.NewClient(c))
	stop()
	_ = cmd.Wait() // it was killed
	for range c.lines {
	}
	if err != nil {
		return api.Errorf(api.ErrAgentFailed, "%s did not list its conversations: %v", argv[0], err)
	}
	return nil
}

// conn is a line straight to a process.
type conn struct {
	stdin io.Writer
	lines chan []byte
	calls int
}

func (c *conn) read(ctx context.Context, stdout io.Reader) {
	defer close(c.lines)
	for line := range linesOf(stdout) {
		select {
		case c.lines <- line:
		case <-ctx.Done():
			return
		}
	}
}

func (c *conn) Send(line []byte) error {
	_, err := c.stdin.Write(append(line, '\n'))
	return err
}

func (c *conn) Receive(ctx context.Context) ([]byte, error) {
	select {
	case line, open := <-c.lines:
		if !open {
			return nil, errors.New("it exited")
		}
		return line, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *conn) NewID() string {
	c.calls++
	return "list-" + strconv.Itoa(c.calls)
}

func linesOf(r io.Reader) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for lines := bufio.NewReader(r); ; {
			line, err := lines.ReadBytes('\n')
			if len(line) == 0 || !yield(line) || err != nil {
				return
			}
		}
	}
}

// maxHead is how much of a conversation's file is read to find how it began.
const maxHead = 16 << 20

// Records yields the first lines of a JSON Lines file, and passes over those that do not fit.
func Records[Record any](path string) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		file, err := os.Open(path)
		if err != nil {
			return // it has gone since it was listed
		}
		defer file.Close()
		for line := range linesOf(io.LimitReader(file, maxHead)) {
			var record Record
			if json.Unmarshal(line, &record) == nil && !yield(record) {
				return
			}
		}
	}
}

// Content is a message's content, which is a string or a list of parts. It keeps the texts.
type Content []string

// UnmarshalJSON reads either form.
func (c *Content) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*c = Content{text}
		return nil
	}
	var parts []struct {
		Text string `json:"text"`
	}
	err := json.Unmarshal(data, &parts)
	for _, part := range parts {
		*c = append(*c, part.Text)
	}
	return err
}

// Typed is the first text that a person wrote. What a CLI adds by itself is in tags.
func (c Content) Typed() string {
	for _, text := range c {
		if text != "" && text[0] != '<' {
			return text
		}
	}
	return ""
}
