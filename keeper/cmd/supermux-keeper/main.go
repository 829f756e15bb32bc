// Command supermux-keeper is the keeper as a small program of its own, for hosts
// that would rather not start their own executable again. A hub runs it.
package main

import (
	"os"

	_ "github.com/supermux-go/supermux/internal/sandbox"       // a keeper starts a sandbox from its own executable
	_ "github.com/supermux-go/supermux/keeper/internal/daemon" // its init hook does the work
)

func main() {
	_, _ = os.Stderr.WriteString("supermux-keeper is started by a supermux hub, not by hand: name it as the hub's keeper binary\n")
	os.Exit(2)
}
