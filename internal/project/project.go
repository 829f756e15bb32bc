// Package project finds the project that a folder belongs to, without running git.
package project

import (
	"io"
	"os"
	"path/filepath"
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
