package gate

import (
	"path/filepath"

	"github.com/supermux-go/supermux/internal/project"
)

// Project returns the folder that Always is remembered for: the main work tree
// of the git repository around dir, or else dir, with symlinks resolved.
func Project(dir string) string {
	if abs, err := filepath.Abs(dir); err == nil {
		dir = abs
	}
	var d disk
	return withoutFirmlink(project.Of(d.resolve(dir, true)))
}
