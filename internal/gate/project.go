package gate

import (
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// Project returns the folder that Always is remembered for: the main work tree
// of the git repository around dir, or else dir, with symlinks resolved.
func Project(dir string) string {
	if abs, err := filepath.Abs(dir); err == nil {
		dir = abs
	}
	var d disk
	dir = d.resolve(dir, true)
	for top := dir; ; top = path.Dir(top) {
		// Codex's sandbox leaves empty .git folders behind, even in /tmp. They are no repository.
		if exists, _ := d.kind(top + "/.git/HEAD"); exists {
			return top
		}
		if exists, folder := d.kind(top + "/.git"); exists && !folder {
			return mainWorkTree(top)
		}
		if top == path.Dir(top) {
			return dir
		}
	}
}

// mainWorkTree follows the .git file of a linked worktree. Anyone can write such
// a file, so it counts only if the repository's own records point back at it.
func mainWorkTree(top string) string {
	var d disk
	target, ok := strings.CutPrefix(firstLine(top+"/.git"), "gitdir: ")
	if !ok {
		return top
	}
	record := d.resolve(absoluteFrom(top, target), true)
	back := firstLine(record + "/gitdir")
	if path.Base(path.Dir(record)) != "worktrees" || back == "" || d.resolve(absoluteFrom(record, back), false) != path.Join(top, ".git") {
		return top
	}
	repository := path.Dir(path.Dir(record))
	if path.Base(repository) == ".git" {
		return path.Dir(repository)
	}
	// A bare repository has no main work tree. A project with a folder named worktrees is not one.
	if head := firstLine(repository + "/HEAD"); head != "" && firstLine(repository+"/config") != "" {
		if exists, _ := d.kind(repository + "/.git"); !exists {
			return repository
		}
	}
	return top
}

func firstLine(name string) string {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, maxPathBytes))
	line, _, _ := strings.Cut(string(data), "\n")
	return strings.TrimSpace(line)
}
