package launch

import (
	"context"
	"fmt"
	"os/exec"
	"slices"

	"github.com/supermux-go/supermux/core/internal/policy"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/internal/hosttools"
)

const outsideDescription = "Run a shell command outside the sandbox, in the workspace, with all of the user's own access. " +
	"The user is asked first. Use it only for a command that cannot work inside, such as one that needs credentials, ssh or " +
	"Docker. To write in another folder or reach a host, run the command as usual: the sandbox then asks for just that."

// WithRunOutside adds the tool that runs a command outside the sandbox, in place of any of that name.
// The gate has judged the command by the time that it is called. Env is the environment that the user gave.
func (l *Launcher) WithRunOutside(tools []hosttools.Tool, dir string, env []string) []hosttools.Tool {
	run := func(ctx context.Context, in projection.OutsideArguments) (string, error) {
		shell, err := exec.LookPath("bash") // it is what models write, and what the gate reads
		if err != nil {
			shell = "/bin/sh"
		}
		cmd := exec.CommandContext(ctx, shell, "-c", in.Command)
		cmd.Dir, cmd.Env = dir, append(l.AgentEnv(env, policy.Agent{}), "PWD="+dir)
		output, err := runAsGroup(ctx, cmd)
		if err != nil {
			return "", fmt.Errorf("%s\n(%w)", output, err)
		}
		return output + "\n(exit status 0)", nil
	}
	others := slices.DeleteFunc(slices.Clone(tools), func(t hosttools.Tool) bool { return t.Name == projection.RunOutside })
	return append(others, hosttools.New(projection.RunOutside, outsideDescription, run))
}
