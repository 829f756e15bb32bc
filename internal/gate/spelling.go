package gate

import (
	"os"
	"strings"
)

// dataVolume is where macOS mounts the volume that holds /Users and the other writable folders. They are joined to the
// root by firmlinks, which no system call reports as links.
const dataVolume = "/System/Volumes/Data"

var firmlinked = set("users applications library volumes private opt usr cores home vault")

// withoutFirmlink returns the short name of a path on the data volume, which is the one that the lists hold.
// It does so on every system, so that explain gives the same answer wherever it is run.
func withoutFirmlink(file string) string {
	rest, found := cutFolderAnyCase(file, dataVolume)
	if !found {
		return file
	}
	if rest == "" {
		return "/"
	}
	if top, _, _ := strings.Cut(rest[1:], "/"); firmlinked[strings.ToLower(top)] {
		return rest
	}
	return file
}

// inWorkspaceCase respells a path that names the workspace in other letter case, if the disk says that both are one
// folder. On macOS, a user may start in ~/code/app while the agent reports ~/Code/app.
func inWorkspaceCase(file, workspace string, same func(a, b string) bool) string {
	if len(workspace) < 2 || strings.HasPrefix(file, workspace) {
		return file
	}
	if rest, found := cutFolderAnyCase(file, workspace); found && same(file[:len(workspace)], workspace) {
		return workspace + rest
	}
	// A folder above the workspace is respelled too, so that removing it is seen to remove the workspace.
	if _, found := cutFolderAnyCase(workspace, file); found && !within(workspace, file) && same(file, workspace[:len(file)]) {
		return workspace[:len(file)]
	}
	return file
}

// cutFolderAnyCase returns what follows dir in file, if file is dir or lies below it in any letter case.
func cutFolderAnyCase(file, dir string) (rest string, found bool) {
	if len(file) < len(dir) || !strings.EqualFold(file[:len(dir)], dir) {
		return "", false
	}
	rest = file[len(dir):]
	return rest, rest == "" || rest[0] == '/'
}

// sameFolder reports whether two names are one folder. A symlink to a folder is not that folder.
func sameFolder(a, b string) bool {
	first, err := os.Lstat(a)
	if err != nil {
		return false
	}
	second, err := os.Lstat(b)
	return err == nil && os.SameFile(first, second)
}
