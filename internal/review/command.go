// Package review makes hooks and the judge out of what a config can name: a
// command, or a model's endpoint.
package review

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/supermux-go/supermux/internal/tether"
	"github.com/supermux-go/supermux/permission"
)

const (
	maxOutput = 64 << 10
	maxStderr = 2 << 10
	// pipeGrace bounds the wait for a hook's children to let go of its output.
	pipeGrace = time.Second
)

// Command returns a hook that runs argv with a [permission.Review] on stdin, and
// reads a [permission.Ruling] from stdout. No output passes the call on.
//
// It runs in the root folder, so that nothing an agent wrote in its workspace
// is picked up as the hook's code or settings.
func Command(argv []string) permission.Hook {
	argv = slices.Clone(argv)
	if len(argv) > 0 && strings.Contains(argv[0], "/") {
		if path, err := filepath.Abs(argv[0]); err == nil {
			argv[0] = path
		}
	}
	return func(ctx context.Context, r permission.Review) (permission.Ruling, error) {
		if len(argv) == 0 {
			return permission.Ruling{}, errors.New("the hook's command is empty; name a program")
		}
		stderr := tail{limit: maxStderr}
		ruling, err := run(ctx, argv, r, &stderr)
		if err == nil {
			return ruling, nil
		}
		if text := strings.TrimSpace(strings.ToValidUTF8(string(stderr.data), "")); text != "" {
			err = fmt.Errorf("%w; its stderr ends: %s", err, text)
		}
		return permission.Ruling{}, fmt.Errorf("hook %s: %w", argv[0], err)
	}
}

func run(ctx context.Context, argv []string, r permission.Review, stderr io.Writer) (permission.Ruling, error) {
	// Left unescaped, so that a hook can grep for "&&" or ">".
	var stdin bytes.Buffer
	enc := json.NewEncoder(&stdin)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(r); err != nil {
		return permission.Ruling{}, err
	}
	stdout := tail{limit: maxOutput}
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir = "/"
	cmd.Stdin, cmd.Stdout, cmd.Stderr = &stdin, &stdout, stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = pipeGrace
	err := tether.Run(cmd)
	if errors.Is(err, exec.ErrWaitDelay) {
		_ = cmd.Cancel()
		err = errors.New("it left a process holding its output open; redirect that process's output")
	}
	switch {
	case ctx.Err() != nil:
		return permission.Ruling{}, ctx.Err()
	case err != nil:
		return permission.Ruling{}, err
	case stdout.cut:
		return permission.Ruling{}, fmt.Errorf("it printed more than %d KiB", maxOutput>>10)
	case len(bytes.TrimSpace(stdout.data)) == 0:
		return permission.Ruling{}, nil
	}
	return parseRuling(stdout.data)
}

// tail keeps the last bytes written to it.
type tail struct {
	limit int
	data  []byte
	cut   bool
}

func (t *tail) Write(p []byte) (int, error) {
	t.data = append(t.data, p...)
	if extra := len(t.data) - t.limit; extra > 0 {
		t.data, t.cut = t.data[:copy(t.data, t.data[extra:])], true
	}
	return len(p), nil
}
