package launch

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/supermux-go/supermux/core/internal/policy"
	"github.com/supermux-go/supermux/internal/tether"
)

const (
	// maxShellOutput is how much of the end of a command's output is kept.
	maxShellOutput = 16 << 10
	// shellLinger is how long a child that outlives the shell may keep its output open.
	shellLinger = time.Second
)

// Shell runs one of the user's own commands for a session, in the environment that
// its agent would get from env, and in a sandbox if the session has one. It returns the end of the output, which is not
// blacked out. Nothing that the command started is left running in its process group,
// even if the hub is killed.
func (l *Launcher) Shell(ctx context.Context, p *policy.Policy, env []string, dir, command string) (string, error) {
	agent, _, err := p.Agent(p.Options.Agent)
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", command)
	cmd.Dir, cmd.Env = dir, append(l.AgentEnv(env, agent), "PWD="+dir)
	release, err := p.Confine(cmd, l.ownFiles(), l.Grants)
	if err != nil {
		return "", err
	}
	defer release()
	return runAsGroup(ctx, cmd)
}

func runAsGroup(ctx context.Context, cmd *exec.Cmd) (string, error) {
	var output tail
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &output, &output, shellLinger
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	err := tether.Run(cmd)
	if cmd.Process == nil {
		return "", err
	}
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // the group is usually empty
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case errors.Is(err, exec.ErrWaitDelay):
		err = nil
	}
	return output.String(), err
}

// tail keeps the last bytes that were written to it.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	*t = append(*t, data...)
	*t = (*t)[max(0, len(*t)-maxShellOutput):]
	return len(data), nil
}

// String leaves out a first line that was cut, since half a secret would not be recognised.
func (t tail) String() string {
	text := strings.ToValidUTF8(string(t), "")
	if len(t) < maxShellOutput {
		return text
	}
	_, rest, _ := strings.Cut(text, "\n")
	return "(earlier output is left out)\n" + rest
}
