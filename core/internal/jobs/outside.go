package jobs

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/internal/hosttools"
)

const (
	// keptOutput is how much of the end of a command's output the model gets.
	keptOutput = 30 << 10
	// outputPatience is how long a process that the command left running may hold its output open.
	outputPatience = 2 * time.Second
)

const outsideDescription = "Run a shell command outside the sandbox, in the workspace, with all of the user's own access. " +
	"The user is asked first. Use it only for a command that cannot work inside, such as one that needs credentials, ssh or " +
	"Docker. To write in another folder or reach a host, run the command as usual: the sandbox then asks for just that."

// WithRunOutside adds the tool that runs a command outside the sandbox, in place of any of that name.
// The gate has judged the command by the time that it is called. Env is the environment that the user gave.
func WithRunOutside(tools []hosttools.Tool, dir string, env []string) []hosttools.Tool {
	run := func(ctx context.Context, in projection.OutsideArguments) (string, error) {
		cmd := exec.CommandContext(ctx, "/bin/sh", "-c", in.Command)
		if bash, err := exec.LookPath("bash"); err == nil { // it is what models write, and what the gate reads
			cmd.Path = bash
			cmd.Args[0] = bash
		}
		var output tail
		cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, append([]string{}, env...), &output, &output
		cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setsid: true}, outputPatience
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
		if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
			return "", fmt.Errorf("%s\n(%w)", output.String(), err)
		}
		return output.String() + "\n(exit status 0)", nil
	}
	others := slices.DeleteFunc(slices.Clone(tools), func(t hosttools.Tool) bool { return t.Name == projection.RunOutside })
	return append(others, hosttools.New(projection.RunOutside, outsideDescription, run))
}

// tail keeps the end of what is written to it.
type tail struct {
	kept []byte
	cut  bool
}

func (t *tail) Write(p []byte) (int, error) {
	t.kept = append(t.kept, p...)
	if extra := len(t.kept) - keptOutput; extra > 0 {
		t.kept, t.cut = t.kept[extra:], true
	}
	return len(p), nil
}

func (t *tail) String() string {
	text := strings.ToValidUTF8(string(t.kept), "?")
	if t.cut {
		return "(the start of the output is left out)\n" + text
	}
	return text
}
