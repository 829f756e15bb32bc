package gate

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/supermux-go/supermux/internal/shell"
	"github.com/supermux-go/supermux/internal/vendors"
)

// WorkingFiles are the running agent's own files outside the workspace, such as its long
// output and its skills. The gate treats them as if they lay in the workspace.
type WorkingFiles struct {
	// all has each folder both as it is named and with its symlinks resolved.
	all []vendors.WorkingFiles
}

// ResolveWorkingFiles follows the symlinks in the files' folders once, so that none that is made later can move them.
func ResolveWorkingFiles(all []vendors.WorkingFiles) WorkingFiles {
	var d disk
	var w WorkingFiles
	for _, files := range all {
		if !path.IsAbs(files.Folder) {
			continue
		}
		resolved := files
		// Anyone can put a link in the place of a folder in /tmp, so a writable one must be no link itself.
		resolved.Folder = d.resolve(files.Folder, !files.Writable)
		w.all = append(w.all, files, resolved)
	}
	return w
}

// hold reports whether file, which a uses, is a working file that needs no more care than one in the workspace.
func (w WorkingFiles) hold(a *access, file string) bool {
	// A folder that is removed or moved may hold anything, and an allowed command means something else in another folder.
	removesFolder := a.op >= shell.Remove && a.folder
	if a.unknown || removesFolder || a.op == shell.Enter {
		return false
	}
	return slices.ContainsFunc(w.all, func(files vendors.WorkingFiles) bool {
		permitted := files.Writable || !a.op.Changes()
		return permitted && matchesBelow(files.Folder, files.Glob, file)
	})
}

// matchesBelow reports whether file lies in folder, and glob matches the rest of its path.
func matchesBelow(folder, glob, file string) bool {
	return within(file, folder) && doublestar.MatchUnvalidated(glob, strings.TrimPrefix(file[len(folder):], "/"))
}
