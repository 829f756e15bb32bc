package layout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/supermux-go/supermux/internal/git"
	"github.com/supermux-go/supermux/internal/sandbox/confine"
	"github.com/supermux-go/supermux/internal/textfile"
)

// repository lets git commit in the repository around a folder, but change nothing
// that would make the user's own git run a program.
func (b *builder) repository(folder string) {
	top, own, shared := b.gitFolders(folder)
	if own == "" {
		return
	}
	b.mount(confine.Shown, top)
	b.mount(confine.Writable, shared)
	if own != filepath.Join(top, ".git") {
		b.mount(confine.Guarded, filepath.Join(top, ".git"))
	}
	b.guardGitFolder(shared)
	worktrees, _ := os.ReadDir(filepath.Join(shared, "worktrees"))
	for _, worktree := range worktrees {
		b.mount(confine.Guarded, below(filepath.Join(shared, "worktrees", worktree.Name()), "commondir", "gitdir", "config.worktree")...)
	}
	b.guardModules(filepath.Join(shared, "modules"))
	if own != shared {
		b.guardModules(filepath.Join(own, "modules"))
	}
	// A relative core.hooksPath in the user's own config lies in this work tree too.
	configHome := cmp.Or(b.getenv("XDG_CONFIG_HOME"), filepath.Join(b.Home, ".config"))
	users := cmp.Or(b.getenv("GIT_CONFIG_GLOBAL"), filepath.Join(b.Home, ".gitconfig"))
	for _, config := range []string{filepath.Join(shared, "config"), users, filepath.Join(configHome, "git", "config")} {
		b.guardNamedFiles(top, config)
	}
}

func (b *builder) guardGitFolder(folder string) {
	_ = os.Mkdir(filepath.Join(folder, "hooks"), 0o777) // a mount needs it, and a read-only repository needs no mount
	b.mount(confine.Guarded, below(folder, "config", "config.worktree", "hooks")...)
	// This file would have git take its config and hooks from another folder.
	if redirect := filepath.Join(folder, "commondir"); exists(redirect) {
		b.mount(confine.Guarded, redirect)
	} else {
		b.mount(confine.Forbidden, redirect)
	}
}

// guardModules finds the submodules' own folders, whose names may hold slashes.
func (b *builder) guardModules(folder string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		switch path := filepath.Join(folder, entry.Name()); {
		case !entry.IsDir():
		case exists(filepath.Join(path, "HEAD")):
			b.guardGitFolder(path)
			b.guardModules(filepath.Join(path, "modules"))
		default:
			b.guardModules(path)
		}
	}
}

// guardNamedFiles protects the hooks and further settings that a config file names.
func (b *builder) guardNamedFiles(top, config string) {
	text, _ := readText(config)
	if text = strings.ToLower(text); !strings.Contains(text, "hookspath") && !strings.Contains(text, "include") {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	output, err := git.Command{Dir: "/", Env: []string{"HOME=" + b.Home}}.Run(ctx, nil,
		"config", "--file", config, "--null", "--type=path", "--get-regexp", `^(core\.hookspath|include.*\.path)$`)
	const noMatch = 1
	if err != nil && git.ExitCode(err) != noMatch && !errors.Is(err, git.ErrNotInstalled) {
		b.fail(fmt.Errorf("the sandbox cannot tell which hooks %s names: %w; check that git can read it", config, err))
	}
	for _, entry := range git.Fields(output) {
		key, path, _ := strings.Cut(entry, "\n")
		if path == "" {
			continue
		}
		if key != "core.hookspath" {
			b.mount(confine.Guarded, from(filepath.Dir(config), path))
			continue
		}
		// Husky's hooks only call those in the folder above.
		if hooks := strings.TrimSuffix(from(top, path), "/_"); hooks != top {
			b.mount(confine.Guarded, hooks)
		}
	}
}

// gitFolders returns the top of the work tree around a folder, the folder with its
// index, and the one with its objects. All are empty if there is none.
func (b *builder) gitFolders(folder string) (top, own, shared string) {
	for top = folder; ; top = filepath.Dir(top) {
		dotGit := filepath.Join(top, ".git")
		info, err := os.Lstat(dotGit)
		switch {
		case err == nil && info.IsDir() && exists(filepath.Join(dotGit, "HEAD")):
			return top, dotGit, dotGit
		case err == nil && info.Mode().IsRegular():
			own, shared = b.linkedFolders(top)
			return top, own, shared
		case top == "/":
			return "", "", ""
		}
	}
}

// linkedFolders follows a .git file. An agent could have written it, so it counts
// only if the repository that it names knows this work tree.
func (b *builder) linkedFolders(top string) (own, shared string) {
	pointer, _ := readText(filepath.Join(top, ".git"))
	target, isPointer := strings.CutPrefix(strings.TrimSpace(pointer), "gitdir: ")
	own = b.real(from(top, target))
	if !isPointer || !exists(filepath.Join(own, "HEAD")) {
		return "", ""
	}
	back, _ := readText(filepath.Join(own, "gitdir"))
	repository := filepath.Dir(filepath.Dir(own))
	isWorktree := filepath.Base(filepath.Dir(own)) == "worktrees" && exists(filepath.Join(repository, "objects"))
	if isWorktree && b.real(from(own, strings.TrimSpace(back))) == filepath.Join(top, ".git") {
		return own, repository
	}
	if superproject, _, found := strings.Cut(own, "/.git/modules/"); found && confine.Within(top, superproject) {
		return own, own
	}
	return "", ""
}

func from(folder, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(folder, path)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func readText(path string) (string, error) {
	text, err := textfile.Read(path)
	return string(text), err
}
