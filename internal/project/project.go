// Package project finds the project that a folder belongs to, without running git.
package project

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxLine is the longest path that the kernel takes.
const maxLine = 4096

// Of returns the main work tree of the git repository around dir, or else dir, which is absolute.
func Of(dir string) string {
	dir = resolved(dir)
	for top := dir; ; top = filepath.Dir(top) {
		// Codex's sandbox leaves empty .git folders behind, even in /tmp. They are no repository.
		if exists(top + "/.git/HEAD") {
			return top
		}
		if info, err := os.Stat(top + "/.git"); err == nil && !info.IsDir() {
			return mainWorkTree(top)
		}
		if top == filepath.Dir(top) {
			return dir
		}
	}
}

// mainWorkTree follows the .git file of a linked worktree. Anyone can write such
// a file, so it counts only if the repository's own records point back at it.
func mainWorkTree(top string) string {
	target, ok := strings.CutPrefix(firstLine(top+"/.git"), "gitdir: ")
	if !ok {
		return top
	}
	record := resolved(from(top, target))
	back, isGitFile := strings.CutSuffix(firstLine(record+"/gitdir"), "/.git")
	if filepath.Base(filepath.Dir(record)) != "worktrees" || !isGitFile || resolved(from(record, back)) != top {
		return top
	}
	repository := filepath.Dir(filepath.Dir(record))
	if filepath.Base(repository) == ".git" {
		return filepath.Dir(repository)
	}
	// A bare repository has no main work tree. A project with a folder named worktrees is not one.
	if firstLine(repository+"/HEAD") != "" && firstLine(repository+"/config") != "" && !exists(repository+"/.git") {
		return repository
	}
	return top
}

// Crosses reports whether an absolute path lies in one of the folders, or leads through one.
// Whoever can write there can then choose what the path names. The folders have no symlink in them.
func Crosses(path string, folders ...string) bool {
	for path = filepath.Clean(path); len(folders) > 0 && path != filepath.Dir(path); path = filepath.Dir(path) {
		real := resolved(path) + "/"
		if slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(real, folder+"/") }) {
			return true
		}
	}
	return false
}

func from(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return dir + "/" + path
}

func resolved(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	}
	return filepath.Clean(path)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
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
	data, _ := io.ReadAll(io.LimitReader(file, maxLine))
	line, _, _ := strings.Cut(string(data), "\n")
	return strings.TrimSpace(line)
}
