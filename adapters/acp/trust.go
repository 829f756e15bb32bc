package acp

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/lazy"
)

const maxProjectFile = 1 << 20

// projectFolders lists dir and those above it, up to the top of its git
// repository. With no repository it goes on up, but leaves out the home folder,
// whose settings are the user's own.
func projectFolders(dir, home string) (folders []string) {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	if resolved, err := filepath.EvalSymlinks(home); err == nil {
		home = resolved
	}
	for {
		if dir != home {
			folders = append(folders, dir)
		}
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil || dir == filepath.Dir(dir) {
			return folders
		}
		dir = filepath.Dir(dir)
	}
}

// refuseUntrusted fails if the project has a file that the agent cannot be kept
// from obeying, unless the workspace is trusted.
func refuseUntrusted(c adapters.Config, why string, patterns ...string) error {
	if c.TrustWorkspace {
		return nil
	}
	for _, folder := range projectFolders(c.Dir, common.Getenv(c.Env, "HOME")) {
		for _, pattern := range patterns {
			if found, _ := fs.Glob(os.DirFS(folder), pattern); len(found) > 0 {
				return untrusted(filepath.Join(folder, found[0]), why)
			}
		}
	}
	return nil
}

// mentions reports whether a settings file matches. One that cannot be read
// whole, or that spells a letter as an escape, is taken to.
func mentions(path string, words *regexp.Regexp) bool {
	info, err := os.Stat(path)
	if err != nil {
		return false
	}
	if !info.Mode().IsRegular() || info.Size() > maxProjectFile {
		return true
	}
	text, err := os.ReadFile(path)
	return err != nil || words.Match(text) || escapedLetter().Match(text)
}

var escapedLetter = lazy.Regexp(`\\u00[4-7]`)

func untrusted(path, why string) error {
	return api.Errorf(api.ErrUnsupportedOperation,
		"the workspace has %s, and %s without asking; remove it, or set trust_workspace for this agent if you trust the repository",
		path, why)
}

// projectInstructions returns the instruction files of an untrusted project,
// which its agent would otherwise go without: all those of the first name that
// it has. A link that leads out of its folder is left out.
func projectInstructions(folders []string) (files []string) {
	for _, name := range []string{"AGENTS.md", "CLAUDE.md"} {
		for _, folder := range slices.Backward(folders) {
			path, err := filepath.EvalSymlinks(filepath.Join(folder, name))
			if err != nil || !strings.HasPrefix(path, folder+"/") {
				continue
			}
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() <= maxProjectFile {
				files = append(files, path)
			}
		}
		if files != nil {
			break
		}
	}
	return files
}
