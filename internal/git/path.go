package git

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"

	"github.com/supermux-go/supermux/internal/project"
)

// distrusted is for the whole process, as PATH is: one session's folder can be on it when another's git runs.
var distrusted struct {
	sync.Mutex
	folders []string
}

// Distrust keeps git, and the filters that it starts, from being looked for in a folder that a
// sandboxed agent can write. An activated virtual environment puts such a folder first on PATH.
func Distrust(folder string) {
	distrusted.Lock()
	defer distrusted.Unlock()
	if !slices.Contains(distrusted.folders, folder) {
		distrusted.folders = append(distrusted.folders, folder)
	}
}

// searchPath is PATH without the folders that an agent has a say in.
func searchPath() []string {
	distrusted.Lock()
	folders := distrusted.folders
	distrusted.Unlock()
	return slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(entry string) bool {
		return !filepath.IsAbs(entry) || project.Crosses(entry, folders...)
	})
}

func findGit(path []string) (string, error) {
	for _, folder := range path {
		if program, err := exec.LookPath(filepath.Join(folder, "git")); err == nil {
			return program, nil
		}
	}
	return "", ErrNotInstalled
}
