//go:build !linux

package pinned

import (
	"errors"
	"os/exec"
)

var errNoNamespaces = errors.New("only Linux has namespaces")

func isolate() (int, error) { return 0, errNoNamespaces }

// AsRoot makes starting cmd fail, as it would need a user namespace.
func AsRoot(cmd *exec.Cmd) { cmd.Err = errNoNamespaces }
