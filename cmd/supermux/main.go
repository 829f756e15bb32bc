// Command supermux drives coding agents behind one permission gate.
package main

import (
	"os"

	"github.com/supermux-go/supermux/cmd/supermux/internal/cli"
	"github.com/supermux-go/supermux/cmd/supermux/internal/gc"
)

func main() {
	go gc.Pace()
	os.Exit(cli.Main(os.Args[1:]))
}
