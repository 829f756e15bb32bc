package cli

import (
	"context"
	"os"
	"runtime"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/sandbox"
)

func sandboxFlags(cmd *cobra.Command, o *supermux.SessionOptions) {
	confine := &parsedFlag{kind: "bool", parse: func(text string) (err error) {
		o.Sandbox, err = strconv.ParseBool(text)
		o.NoSandbox = !o.Sandbox
		return err
	}}
	const usage = "confine the agent to the workspace, and ask about other folders and hosts (default: sandbox.enabled)"
	cmd.Flags().VarPF(confine, "sandbox", "", usage).NoOptDefVal = "true"
	cmd.Flags().IntSliceVar(&o.Publish, "publish", nil, "reach a `PORT` of the sandbox on localhost; repeatable")
}

// noteSandbox reports how starting a sandbox went.
func (a *app) noteSandbox(err error) {
	switch {
	case err == nil && runtime.GOOS == "linux":
		a.notef("sandbox: it starts here\n")
	case err == nil:
		a.notef("sandbox: it starts here, but has never been tested on this system\n")
	default:
		a.notef("sandbox: it cannot start: %v\n", err)
	}
	if self, _ := os.Executable(); err != nil && runtime.GOOS == "linux" {
		a.notef("%s", sandbox.AppArmorAdvice(self))
	}
}

func (a *app) checkSandbox(ctx context.Context) error {
	err := sandbox.Probe(ctx)
	a.noteSandbox(err)
	if err != nil {
		return api.Errorf("no_sandbox", "the sandbox cannot start: %v", err)
	}
	return nil
}
