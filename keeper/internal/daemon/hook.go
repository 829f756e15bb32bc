// Package daemon is the keeper process and the side program. Importing it makes
// any program able to be either.
//
// Go runs a package's init as soon as its imports are ready, so this package
// and those beneath it import almost nothing: the hook then takes over before
// the rest of the program has spent memory or started timers. A test guards that.
package daemon

import (
	"os"
	"syscall"

	"github.com/supermux-go/supermux/keeper/internal/wire"
)

func init() {
	switch args := os.Args; {
	case len(args) == 3 && args[1] == wire.KeeperArg:
		runKeeper()
	case len(args) == 5 && args[1] == wire.SideArg:
		if err := runSideProgram(args[2], args[3], args[4]); err != nil {
			refuse(err.Error())
		}
		syscall.Exit(0)
	}
}

// failure is an error with what was being done.
type failure struct {
	doing string
	cause error
}

func (f failure) Error() string { return f.doing + ": " + f.cause.Error() }
func (f failure) Unwrap() error { return f.cause }

func while(doing string, err error) error {
	if err == nil {
		return nil
	}
	return failure{doing, err}
}
