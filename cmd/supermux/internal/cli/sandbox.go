package cli

import (
	"strconv"

	"github.com/spf13/cobra"

	"github.com/supermux-go/supermux"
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
