package claude

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/internal/lazy"
)

const (
	maxInstructionBytes = 256 << 10
	maxImportDepth      = 5
)

var (
	importPattern = lazy.Regexp(`(?i)(?:^|\s)@(\S+\.md)\b`)
	codePattern   = lazy.Regexp("(?s)```.*?```|`[^`\n]*`")
)

// projectInstructions gathers the CLAUDE.md files and rules from the
// repository's top down to dir, which the CLI drops along with the repository's
// settings. Its own way back to them, --add-dir, follows a link to any file on
// the machine. Here only Markdown that really lies in the repository is read.
func projectInstructions(dir string) string {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return ""
	}
	folders := foldersFromTop(dir)
	g := gatherer{top: folders[0], seen: map[string]bool{}}
	for _, folder := range folders {
		g.add(filepath.Join(folder, "CLAUDE.md"), 0)
		g.add(filepath.Join(folder, ".claude", "CLAUDE.md"), 0)
		_ = filepath.WalkDir(filepath.Join(folder, ".claude", "rules"), func(path string, _ fs.DirEntry, _ error) error {
			g.add(path, 0)
			return nil
		})
		g.add(filepath.Join(folder, "CLAUDE.local.md"), 0)
	}
	return g.text.String()
}

// foldersFromTop lists the folders from the git repository's top down to dir,
// or just dir if it is in no repository.
func foldersFromTop(dir string) []string {
	var folders []string
	for folder := dir; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		folders = slices.Insert(folders, 0, folder)
		if _, err := os.Lstat(filepath.Join(folder, ".git")); err == nil {
			return folders
		}
	}
	return []string{dir}
}

type gatherer struct {
	top  string
	seen map[string]bool
	text strings.Builder
}

func (g *gatherer) add(path string, depth int) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil || g.seen[path] || depth > maxImportDepth || !strings.EqualFold(filepath.Ext(path), ".md") {
		return
	}
	g.seen[path] = true
	if name, err := filepath.Rel(g.top, path); err != nil || !filepath.IsLocal(name) {
		return
	}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return
	}
	if info.Size() > int64(maxInstructionBytes-g.text.Len()) {
		if g.text.Len() < maxInstructionBytes {
			fmt.Fprintf(&g.text, "The project's instructions in %s are too long to include here.\n\n", path)
		}
		return
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return
	}
	fmt.Fprintf(&g.text, "Contents of %s (the project's instructions, from its repository):\n\n%s\n\n", path, content)
	for _, match := range importPattern().FindAllSubmatch(codePattern().ReplaceAll(content, nil), -1) {
		imported := string(match[1])
		if !filepath.IsAbs(imported) {
			imported = filepath.Join(filepath.Dir(path), imported)
		}
		g.add(imported, depth+1)
	}
}
