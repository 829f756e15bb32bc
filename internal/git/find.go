package git

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// maxSmallFile bounds what is read of one of git's own text files.
const maxSmallFile = 1 << 20

// Repository is where the parts of a checkout are.
type Repository struct {
	// Top is the top of the work tree.
	Top string `json:"top"`
	// Dir has this work tree's HEAD and index, and Common the objects and refs.
	// They differ in a linked worktree.
	Dir    string `json:"dir"`
	Common string `json:"common"`
}

// Find returns the repository that dir is in. It runs nothing.
func Find(dir string) (Repository, bool) {
	for top := dir; ; top = filepath.Dir(top) {
		if repository, ok := At(top); ok {
			return repository, true
		}
		if top == filepath.Dir(top) {
			return Repository{}, false
		}
	}
}

// At returns the repository whose top is the folder.
func At(top string) (Repository, bool) {
	r := Repository{Top: top, Dir: filepath.Join(top, ".git")}
	if target, linked := strings.CutPrefix(ReadSmall(r.Dir), "gitdir: "); linked {
		r.Dir = absoluteFrom(top, target)
	}
	r.Common = absoluteFrom(r.Dir, ReadSmall(filepath.Join(r.Dir, "commondir")))
	return r, ReadSmall(filepath.Join(r.Dir, "HEAD")) != ""
}

// Command runs git in the repository, with the user's settings from env. It names
// every part, so that a .git file which is rewritten later cannot redirect it.
func (r Repository) Command(env []string) Command {
	parts := []string{"GIT_DIR=" + r.Dir, "GIT_COMMON_DIR=" + r.Common, "GIT_WORK_TREE=" + r.Top}
	return Command{Dir: r.Top, Env: append(UserEnv(env), parts...)}
}

// ReadSmall returns the text of a regular file, or "" for anything else. A pipe
// that was put in the file's place cannot make it wait.
func ReadSmall(path string) string {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, _ := io.ReadAll(io.LimitReader(file, maxSmallFile))
	return string(text)
}

func absoluteFrom(dir, path string) string {
	path = strings.TrimRight(path, "\r\n")
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
