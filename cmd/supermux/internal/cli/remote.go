package cli

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

const serverVariable = "SUPERMUX_URL"

// aboutThisMachine are the commands that never go to a server.
var aboutThisMachine = []string{"hub", "serve", "token", "doctor", "explain", "demo", "import", "login", "adopt"}

// chooseServer settles whether the command uses a server, or this machine's hub.
func (a *app) chooseServer(cmd *cobra.Command) error {
	name := strings.Fields(cmd.CommandPath())[1]
	hasFlag := cmd.Flags().Changed("server")
	if hasFlag && a.server == "" {
		return usagef("--server is empty; give a URL, or leave the flag out for this machine's hub")
	}
	if !slices.Contains(aboutThisMachine, name) {
		a.server = cmp.Or(a.server, os.Getenv(serverVariable))
		return nil
	}
	if hasFlag {
		return usagef("%s works only on the machine where it runs; run it on the server's, with no --server", name)
	}
	if os.Getenv(serverVariable) != "" && !a.json {
		a.notef("%s is about this machine, not the server in %s.", name, serverVariable)
	}
	return nil
}
