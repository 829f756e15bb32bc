package codex

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/adapters/internal/rpc"
)

// maxProjectDoc is how much of an AGENTS.md Codex itself reads by default.
const maxProjectDoc = 32 << 10

// trustOverride settles, for this process only, whether the workspace's .codex
// folders count. The user's config may trust a project already, so silence is
// not enough to keep them out.
func trustOverride(c adapters.Config) string {
	level, folders := "untrusted", distrusted(c)
	if c.TrustWorkspace {
		level, folders = "trusted", projectFolders(c.Dir)
	}
	var entries []string
	for _, folder := range folders {
		entries = append(entries, tomlString(folder)+`={trust_level="`+level+`"}`)
		if real, err := filepath.EvalSymlinks(folder); err == nil {
			entries = append(entries, tomlString(real)+`={trust_level="`+level+`"}`)
		}
	}
	if len(entries) == 0 {
		return ""
	}
	slices.Sort(entries)
	return "projects={" + strings.Join(slices.Compact(entries), ",") + "}"
}

// mustDistrust reports whether the workspace's own settings have to stay out.
func mustDistrust(c adapters.Config) bool { return hooked(c) && !c.TrustWorkspace }

// distrusted lists the folders to mark as untrusted. It is empty if there are
// no settings to keep out, since the mark also makes Codex skip AGENTS.md.
func distrusted(c adapters.Config) []string {
	if !mustDistrust(c) {
		return nil
	}
	home := cmp.Or(common.Getenv(c.Env, "CODEX_HOME"), filepath.Join(common.Getenv(c.Env, "HOME"), ".codex"))
	var folders []string
	for _, folder := range ancestors(c.Dir) {
		if settings := filepath.Join(folder, ".codex"); holdsSettings(settings) && !sameFile(settings, home) {
			folders = append(folders, folder)
		}
	}
	if len(folders) == 0 {
		return nil
	}
	return append(folders, projectFolders(c.Dir)...)
}

// holdsSettings passes over the empty folder that Codex's sandbox can leave behind.
func holdsSettings(folder string) bool {
	entries, err := os.ReadDir(folder)
	return len(entries) > 0 || os.IsPermission(err)
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// ancestors lists dir and the folders above it, as the agent's process sees them.
func ancestors(dir string) []string {
	if real, err := filepath.EvalSymlinks(dir); err == nil {
		dir = real
	}
	folders := []string{dir}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		folders = append(folders, filepath.Dir(dir))
	}
	return folders
}

// projectFolders lists the folders from the repository's root down to dir, or
// only dir outside a repository.
func projectFolders(dir string) []string {
	folders := ancestors(dir)
	root := slices.IndexFunc(folders, func(folder string) bool {
		_, err := os.Lstat(filepath.Join(folder, ".git"))
		return err == nil
	})
	folders = folders[:max(root, 0)+1]
	slices.Reverse(folders)
	return folders
}

// projectDocs returns the AGENTS.md files that Codex skips in an untrusted project.
func projectDocs(dir string) (docs []string) {
	folders := projectFolders(dir)
	root, err := os.OpenRoot(folders[0])
	if err != nil {
		return nil
	}
	defer root.Close()
	for _, folder := range folders {
		below, _ := filepath.Rel(folders[0], folder)
		text := cmp.Or(readDoc(root, filepath.Join(below, "AGENTS.override.md")), readDoc(root, filepath.Join(below, "AGENTS.md")))
		if text != "" {
			docs = append(docs, "The repository's AGENTS.md for "+folder+" says:\n\n"+text)
		}
	}
	return docs
}

// readDoc goes through root, so that a symlink cannot hand the model a file
// from outside the repository.
func readDoc(root *os.Root, name string) string {
	if info, err := root.Stat(name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := root.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, maxProjectDoc))
	return strings.TrimSpace(string(text))
}

// tomlString quotes text. A JSON string is a TOML one, but for DEL.
func tomlString(text string) string {
	return strings.ReplaceAll(string(rpc.Marshal(text)), "\x7f", `\u007f`)
}
