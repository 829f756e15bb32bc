// Command supermux drives coding agents behind one permission gate.
package main

import (
	"os"

	"github.com/supermux-go/supermux/cmd/supermux/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
