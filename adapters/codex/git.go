package codex

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/internal/project"
	"github.com/supermux-go/supermux/permission"
)

// Codex's workspace-write sandbox keeps all of .git read-only, so `git add` fails in
// it. Under a portable spec the thread gets a profile of its own instead: the same
// sandbox, with git's folder writable but for the parts that make git run programs.

const (
	gitProfile = "supermux"

	accessRead  = "read"
	accessWrite = "write"
)

// profile is one of the tables below "permissions" in Codex's config.
type profile struct {
	Extends string `json:"extends"`
	// Files maps paths to their access. The longest path that matches counts.
	Files   map[string]string `json:"filesystem"`
	Network networkGrant      `json:"network"`
}

// profileFor returns the profile that lets git commit, or nil if the plain sandbox stays.
// It keeps what the user's own config adds to that sandbox, or takes from it.
func profileFor(c adapters.Config, user writeConfig) *profile {
	if c.Spec.Kind != permission.FamilyPortable || policyFor(c, c.Spec).Sandbox != workspaceWrite {
		return nil
	}
	files := gitAccess(projectFolders(c.Dir)[0])
	if files == nil {
		return nil
	}
	for _, root := range user.WritableRoots {
		files[root] = accessWrite
	}
	if user.ExcludeSlashTmp {
		files[":slash_tmp"] = accessRead
	}
	if user.ExcludeTmpdirEnvVar {
		files[":tmpdir"] = accessRead
	}
	return &profile{Extends: ":workspace", Files: files, Network: networkGrant{Enabled: user.NetworkAccess}}
}

// gitAccess returns the access that committing needs in the work tree whose top is given.
// It is nil if there is no repository, or if its settings cannot be kept read-only.
func gitAccess(top string) map[string]string {
	own, shared := gitFolders(top)
	if own == "" {
		return nil
	}
	files := map[string]string{own: accessWrite, shared: accessWrite}
	// Codex stands an empty file in for a read-only path that is missing. These do no harm so.
	kept := []string{shared + "/config", shared + "/hooks", shared + "/config.worktree", own + "/config.worktree"}
	// These would: git stops at an empty commondir, and cannot make a folder where a file is.
	for _, path := range []string{shared + "/info", shared + "/modules", shared + "/worktrees", own + "/commondir", own + "/gitdir"} {
		if _, err := os.Lstat(path); err == nil {
			kept = append(kept, path)
		}
	}
	for _, path := range kept {
		// A link in a writable folder can be replaced, whatever is mounted where it leads.
		if info, err := os.Lstat(path); err == nil && info.Mode()&os.ModeSymlink != 0 {
			return nil
		}
		files[path] = accessRead
	}
	return files
}

// gitFolders returns the folder that holds a work tree's index, and the one that holds its
// objects. They differ for a linked worktree. Both are empty if top is not a work tree's.
func gitFolders(top string) (own, shared string) {
	dotGit := filepath.Join(top, ".git")
	if info, err := os.Lstat(dotGit); err == nil && info.IsDir() && isGitFolder(dotGit) {
		return dotGit, dotGit
	}
	root, err := os.OpenRoot(top)
	if err != nil {
		return "", ""
	}
	defer root.Close()
	target, isPointer := strings.CutPrefix(readDoc(root, ".git"), "gitdir: ")
	own, err = filepath.EvalSymlinks(resolve(top, target))
	if !isPointer || err != nil || !isGitFolder(own) {
		return "", ""
	}
	// Anyone can write a .git file, so it counts only if the repository that it names knows this work tree.
	if project.Of(top) != top {
		return own, filepath.Dir(filepath.Dir(own))
	}
	if superproject, _, found := strings.Cut(own, "/.git/modules/"); found && strings.HasPrefix(top, superproject+"/") {
		return own, own
	}
	return "", ""
}

// isGitFolder tells a repository from the empty .git that Codex's sandbox can leave behind.
func isGitFolder(folder string) bool {
	_, err := os.Lstat(filepath.Join(folder, "HEAD"))
	return err == nil
}
